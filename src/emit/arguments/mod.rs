//! The statements that make a call's arguments from the input.

mod memory;
mod objects;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::catalog::{Catalog, symbol_identifier};
use super::syntax::{self, Scope, byte_string, comment, identifier, slice};
use crate::api::Type;
use crate::contracts::{Argument, Constant, Count, Need, Object, Role, Symbol, Takes, Values};
use crate::pattern::pattern;
use crate::vocabulary::{Name, hint};

/// One field of the input that the statements read.
pub struct Field {
    /// The runtime's `Shape`.
    pub shape: String,
    /// Changes whenever the field's bytes would be read differently.
    pub meaning: String,
}

/// An argument that has been made.
#[derive(Clone, Default)]
pub struct Made {
    /// What to pass.
    pub value: String,
    /// The variable for its `Block`; empty if it has none.
    pub block: String,
    /// For an object, the variable that holds its pointer.
    pub object: Option<String>,
    pub members: Vec<Made>,
}

pub struct Writer<'a, 'b> {
    pub catalog: &'a Catalog<'a>,
    pub scope: &'b mut Scope<'a>,
    pub code: String,
    pub fields: Vec<Field>,
    /// The argument or member that the call mainly works on, and the expression for its bytes.
    pub main_data: Option<(&'a Argument, &'static str)>,
    /// Whether that argument deserves the mutator's attention.
    pub is_deep: bool,
    /// Whether the call has an object, in which a name may be looked up.
    pub has_object: bool,
    /// Its position among the fields, once written.
    pub main_field: Option<usize>,
    pub is_in_pieces: bool,
}

/// Objects first, as they may be missing; then memory, inputs before outputs; then what refers to that.
fn phase(role: &Role) -> u8 {
    match role {
        Role::Object(Object { need: Need::Read | Need::Change, .. }) => 0,
        Role::Object(Object { need: Need::Member(..), .. }) => 1,
        Role::Object(Object { need: Need::Unrelated, .. }) => 2,
        Role::Object(_) => 3,
        Role::Output { .. } | Role::Advancing { is_input: false } => 5,
        Role::SpareRoom { .. } | Role::Huge { .. } | Role::Rows { .. } => 6,
        Role::Length { .. }
        | Role::LengthCell { .. }
        | Role::Index { .. }
        | Role::Inside { .. }
        | Role::Setting { .. }
        | Role::Start { .. }
        | Role::End { .. } => 7,
        // A socket among the arguments sets the replies too.
        Role::Replies => 8,
        _ => 4,
    }
}

/// What follows a size in bytes, to give it in this unit.
fn per(unit: u64) -> String {
    if unit == 1 { String::new() } else { format!(" / {unit}") }
}

/// The gist of its evidence, without the line numbers that would change the harness whenever a header grows.
fn reason(argument: &Argument) -> String {
    let evidence = pattern!(r", line \d+|(\.\w+):\d+").replace_all(&argument.evidence, "$1");
    evidence.split(": ").next().unwrap_or_default().to_owned()
}

impl<'a> Writer<'a, '_> {
    /// Makes siblings. `given` has the variables of those that are objects from earlier calls.
    pub fn group(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Argument>,
        given: &BTreeMap<usize, String>,
    ) -> Vec<Made> {
        let arguments = Vec::from_iter(arguments);
        let names: Vec<&str> = arguments.iter().map(|argument| argument.name.as_str()).collect();
        let mut made = vec![Made::default(); arguments.len()];
        for index in (0..arguments.len()).sorted_by_key(|index| phase(&arguments[*index].role)) {
            let argument = arguments[index];
            let is_plain = given.contains_key(&index)
                || matches!(argument.role, Role::Float | Role::End { .. } | Role::Length { .. });
            if !is_plain {
                let (name, what) = (&argument.name, argument.summary(&names));
                self.comment(&format!("{name}: {what} ({}).", reason(argument)));
            }
            made[index] = self.argument(argument, &made, given.get(&index));
        }
        made
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.code += line.as_ref();
        self.code.push('\n');
    }

    pub fn comment(&mut self, text: &str) {
        self.code += &comment("//", text);
    }

    pub fn bind(&mut self, name: &str, value: &str) -> String {
        let variable = self.scope.fresh(name);
        self.line(format!("let {variable} = {value};"));
        variable
    }

    pub fn bind_pointer(&mut self, ty: &Type, name: &str, value: &str) -> String {
        let (variable, ty) = (self.scope.fresh(name), syntax::pointer_type(self.catalog.api, ty));
        self.line(format!("let {variable}: {ty} = {value};"));
        variable
    }

    /// Notes that `expression` reads the next field.
    fn reading(&mut self, argument: &Argument, shape: &str, expression: String) -> String {
        let meaning = format!("{} {expression}", argument.name);
        self.fields.push(Field { shape: shape.to_owned(), meaning });
        expression
    }

    /// The expression for a number up to `most`, from a field that is no argument's.
    pub fn count(&mut self, name: &str, most: usize) -> String {
        let expression = format!("run.index({})", most + 1);
        self.fields.push(Field { shape: "Number".into(), meaning: format!("{name} {expression}") });
        expression
    }

    /// Binds `bytes` to the argument's data.
    fn bytes(&mut self, argument: &Argument) {
        let main = self.main_data.filter(|(main, _)| std::ptr::eq(*main, argument));
        let is_deep = main.is_some() && self.is_deep;
        let source = match (main, &argument.role) {
            (Some((_, source)), _) if !source.is_empty() => source.into(),
            (_, Role::Text { words, .. }) if !words.is_empty() => {
                format!("run.word({})", slice(words, |word| byte_string(word)))
            }
            _ if is_deep => "run.main_data()".into(),
            _ => "run.data()".into(),
        };
        self.main_field = main.map(|_| self.fields.len()).or(self.main_field);
        let is_payload = main.is_some_and(|(_, source)| !source.is_empty());
        let is_key = matches!(argument.role, Role::Text { .. })
            && self.has_object
            && Name::new(&argument.name).says(hint::KEY);
        let shape = match () {
            _ if is_key && !is_payload => "Key",
            _ if is_deep => "Data",
            _ => "Text",
        };
        self.reading(argument, shape, "bytes".into());
        self.line(format!("let bytes = {source};"));
    }

    fn number(&mut self, argument: &Argument, values: &Values) -> String {
        let list = |constants| slice(constants, syntax::constant);
        let (shape, expression) = match values {
            Values::OneOf(constants) if constants.len() == 1 => {
                return match &constants[0] {
                    Constant { name: None, value } => format!("{value}_i64"),
                    named => syntax::constant(named),
                };
            }
            Values::OneOf(constants) => {
                ("Choice", format!("run.one_of::<i64>({})", list(constants)))
            }
            Values::Flags(flags) => ("Flags", format!("run.flags({})", slice(flags, syntax::flag))),
            Values::Packed(parts) => {
                let choices = parts.iter().map(|it| format!("run.one_of::<i64>({})", list(it)));
                let choices = choices.collect_vec();
                choices
                    .iter()
                    .skip(1)
                    .for_each(|it| _ = self.reading(argument, "Choice", it.clone()));
                ("Choice", choices.join(" | "))
            }
            Values::Any { offered } => ("Number", format!("run.number({})", list(offered))),
            Values::Range { min, max, offered } => {
                let (min, max) = (syntax::number(*min), syntax::number(*max));
                ("Number", format!("run.number_in({min}..={max}, {})", list(offered)))
            }
        };
        let expression = match argument.usual {
            Some(usual) => format!("run.usually({}, |run| {expression})", syntax::number(usual)),
            None => expression,
        };
        self.reading(argument, shape, expression)
    }

    fn setting(
        &mut self,
        argument: &Argument,
        selector: &Made,
        cases: &[(Constant, Takes)],
    ) -> String {
        let case = |(option, takes): &(Constant, Takes)| {
            let takes = match takes {
                Takes::Number { min, max, offered } => {
                    let (min, max) = (syntax::number(*min), syntax::number(*max));
                    format!("Number({min}, {max}, {})", slice(offered, syntax::constant))
                }
                other => format!("{other:?}"),
            };
            format!("({}, Takes::{takes}),\n", syntax::constant(option))
        };
        self.reading(argument, "Number", "number".into());
        self.reading(argument, "Text", "bytes".into());
        format!("run.setting({}, &[\n{}])", selector.value, cases.iter().map(case).join(""))
    }

    fn argument(
        &mut self,
        argument: &'a Argument,
        siblings: &[Made],
        given: Option<&String>,
    ) -> Made {
        let name = &argument.name;
        let count =
            |of: &usize, unit: &u64| format!("{}.size(){}", siblings[*of].block, per(*unit));
        let number = match &argument.role {
            Role::Number(values) => self.number(argument, values),
            Role::Length { of, unit, sentinel: None } => count(of, unit),
            Role::Length { of, unit, sentinel: Some(sentinel) } => {
                self.reading(argument, "Choice", String::new());
                format!("run.length_or({}, {sentinel})", count(of, unit))
            }
            Role::Index { of, unit, is_checked } => {
                let beyond = if *is_checked { " + 2" } else { "" };
                self.reading(argument, "Number", format!("run.index({}{beyond})", count(of, unit)))
            }
            Role::Counted(Count { counter, may_equal }) => {
                self.reading(argument, "Number", "counted".into());
                let count = format!("c::{}({})? as i64", identifier(counter), siblings[0].value);
                format!("run.below({count}{})?", if *may_equal { " + 1" } else { "" })
            }
            Role::Final => {
                self.reading(argument, "Choice", "final".into());
                match self.is_in_pieces {
                    true => "run.is_last(&piece)".into(),
                    false => "run.one_of::<i64>(&[1, 0])".into(),
                }
            }
            Role::Descriptor => {
                self.bytes(argument);
                "run.descriptor(bytes)".into()
            }
            Role::Socket => {
                self.bytes(argument);
                "run.socket(bytes)".into()
            }
            Role::Replies => {
                self.bytes(argument);
                self.line("run.replies(bytes);");
                return Made::default();
            }
            Role::Float => {
                let value = self.reading(argument, "Number", "run.float()".into());
                return Made { value: self.bind(name, &value), ..Made::default() };
            }
            Role::Object(object) => return self.object(argument, object, given),
            _ => return self.pointer(argument, siblings),
        };
        Made { value: format!("{} as _", self.bind(name, &number)), ..Made::default() }
    }

    fn pointer(&mut self, argument: &'a Argument, siblings: &[Made]) -> Made {
        let name = &argument.name;
        let pointer = match &argument.role {
            Role::Null => "std::ptr::null_mut()".into(),
            Role::Lazy => format!("run.lazy({name:?})"),
            Role::UserData => "run.user_data().cast()".into(),
            Role::Element => self.reading(argument, "Number", "run.element().cast()".into()),
            Role::Setting { of, cases } => self.setting(argument, &siblings[*of], cases),
            Role::Start { of } => format!("{}.start()", siblings[*of].block),
            Role::End { of } => format!("{}.end()", siblings[*of].block),
            Role::Inside { of } => {
                self.reading(argument, "Number", format!("run.inside({})", siblings[*of].block))
            }
            Role::Stream | Role::Path => {
                self.bytes(argument);
                let method = if matches!(argument.role, Role::Stream) { "stream" } else { "path" };
                format!("run.{method}(bytes)")
            }
            Role::Symbol(symbols) => {
                // Several readers share the first one's data.
                if symbols.iter().any(Symbol::is_reader) && !self.code.contains("run.source(") {
                    self.bytes(argument);
                    self.line("run.source(bytes);");
                }
                let address = |symbol: &Symbol| format!("symbols::{}", symbol_identifier(symbol));
                let chosen = match symbols.as_slice() {
                    [only] => address(only),
                    all => {
                        let choice = format!("run.one_of({})", slice(all, address));
                        self.reading(argument, "Choice", choice)
                    }
                };
                format!("{chosen}.address() as _")
            }
            _ => return self.memory(argument, siblings),
        };
        let mut value = self.bind_pointer(&argument.ty, name, &pointer);
        if argument.is_nullable && !matches!(argument.role, Role::Null | Role::End { .. }) {
            self.reading(argument, "Choice", "null".into());
            value = self.bind(&format!("{name}_or_null"), &format!("run.rarely_null({value})"));
        }
        Made { value, ..Made::default() }
    }
}
