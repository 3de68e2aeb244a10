//! The statements that make a call's arguments from the input.

use std::collections::BTreeMap;

use super::catalog::{Catalog, symbol_identifier};
use super::syntax::{self, Scope, byte_string, comment, slice};
use crate::api::{Kind, Type};
use crate::contracts::{
    Argument, Constant, Member, Need, Object, Results, Role, Symbol, Takes, Values,
};
use crate::pattern::pattern;

/// One field of the input that the statements read.
#[derive(Clone)]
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
    /// The variable for its `Block`, if it has one.
    pub block: Option<String>,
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
        Role::Output { .. } => 5,
        Role::SpareRoom { .. } | Role::Huge { .. } | Role::Rows { .. } => 6,
        Role::Length { .. }
        | Role::LengthCell { .. }
        | Role::Index { .. }
        | Role::Inside { .. }
        | Role::Setting { .. }
        | Role::End { .. } => 7,
        _ => 4,
    }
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
        arguments: &[&'a Argument],
        given: &BTreeMap<usize, String>,
    ) -> Vec<Made> {
        let names: Vec<&str> = arguments.iter().map(|argument| argument.name.as_str()).collect();
        let mut order: Vec<usize> = (0..arguments.len()).collect();
        order.sort_by_key(|index| phase(&arguments[*index].role));
        let mut made = vec![Made::default(); arguments.len()];
        for index in order {
            let argument = arguments[index];
            let is_plain = given.contains_key(&index)
                || matches!(argument.role, Role::Float | Role::End { .. } | Role::Length { .. });
            if !is_plain {
                let (name, what) = (&argument.name, argument.summary(&names));
                self.code += &comment("//", &format!("{name}: {what} ({}).", reason(argument)));
            }
            made[index] = self.argument(argument, &made, given.get(&index));
        }
        made
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.code += line.as_ref();
        self.code.push('\n');
    }

    fn bind(&mut self, name: &str, value: &str) -> String {
        let variable = self.scope.fresh(name);
        self.line(format!("let {variable} = {value};"));
        variable
    }

    fn bind_pointer(&mut self, argument: &Argument, name: &str, value: &str) -> String {
        let variable = self.scope.fresh(name);
        self.line(format!(
            "let {variable}: {} = {value};",
            syntax::pointer_type(self.catalog.api, &argument.ty)
        ));
        variable
    }

    /// Notes that `expression` reads the next field.
    fn reading(&mut self, argument: &Argument, shape: &str, expression: String) -> String {
        self.fields.push(Field {
            shape: shape.to_owned(),
            meaning: format!("{} {expression}", argument.name),
        });
        expression
    }

    /// Binds `bytes` to the argument's data.
    fn bytes(&mut self, argument: &Argument) {
        let main = self.main_data.filter(|(main, _)| std::ptr::eq(*main, argument));
        let own = match &argument.role {
            Role::Text { words, .. } if !words.is_empty() => {
                format!("run.word({})", slice(words, |word| byte_string(word)))
            }
            _ if main.is_some() && self.is_deep => "run.main_data()".into(),
            _ => "run.data()".into(),
        };
        self.main_field = main.map(|_| self.fields.len()).or(self.main_field);
        self.reading(
            argument,
            if main.is_some() && self.is_deep { "Data" } else { "Text" },
            "bytes".into(),
        );
        self.line(format!(
            "let bytes = {};",
            main.map(|(_, source)| source).filter(|source| !source.is_empty()).unwrap_or(&own)
        ));
    }

    fn number(&mut self, argument: &Argument, values: &Values) -> String {
        let list = |constants| slice(constants, syntax::constant);
        let (shape, expression) = match values {
            Values::OneOf(constants) if constants.len() == 1 => {
                return constants[0].name.as_ref().map_or_else(
                    || format!("{}_i64", constants[0].value),
                    |_| syntax::constant(&constants[0]),
                );
            }
            Values::OneOf(constants) => {
                ("Choice", format!("run.one_of::<i64>({})", list(constants)))
            }
            Values::Flags(flags) => ("Flags", format!("run.flags({})", slice(flags, syntax::flag))),
            Values::Any { offered } => ("Number", format!("run.number({})", list(offered))),
            Values::Range { min, max, offered } => (
                "Number",
                format!(
                    "run.number_in({}..={}, {})",
                    syntax::number(*min),
                    syntax::number(*max),
                    list(offered)
                ),
            ),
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
                Takes::Number { min, max, offered } => format!(
                    "Number({}, {}, {})",
                    syntax::number(*min),
                    syntax::number(*max),
                    slice(offered, syntax::constant)
                ),
                other => format!("{other:?}"),
            };
            format!("({}, Takes::{takes}),\n", syntax::constant(option))
        };
        self.reading(argument, "Number", "number".into());
        self.reading(argument, "Text", "bytes".into());
        format!(
            "run.setting({}, &[\n{}])",
            selector.value,
            cases.iter().map(case).collect::<String>()
        )
    }

    fn argument(
        &mut self,
        argument: &'a Argument,
        siblings: &[Made],
        given: Option<&String>,
    ) -> Made {
        let name = &argument.name;
        let block_of = |of: &usize| siblings[*of].block.clone().unwrap_or_default();
        let count = |of: &usize, unit: &u64| {
            format!(
                "{}.size(){}",
                block_of(of),
                if *unit == 1 { String::new() } else { format!(" / {unit}") }
            )
        };
        let number = match &argument.role {
            Role::Number(values) => self.number(argument, values),
            Role::Length { of, unit, sentinel: None } => count(of, unit),
            Role::Length { of, unit, sentinel: Some(sentinel) } => {
                self.reading(argument, "Choice", String::new());
                format!("run.length_or({}, {sentinel})", count(of, unit))
            }
            Role::Index { of, unit } => {
                self.reading(argument, "Number", format!("run.index({})", count(of, unit)))
            }
            Role::Final if self.is_in_pieces => {
                self.reading(argument, "Choice", "final".into());
                "run.is_last(&piece)".into()
            }
            Role::Final => {
                self.reading(argument, "Choice", "final".into());
                "run.one_of::<i64>(&[1, 0])".into()
            }
            Role::Descriptor => {
                self.bytes(argument);
                "run.descriptor(bytes)".into()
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
        let block_of = |of: &usize| siblings[*of].block.clone().unwrap_or_default();
        let pointer = match &argument.role {
            Role::Null => "std::ptr::null_mut()".into(),
            Role::Lazy => format!("run.lazy({name:?})"),
            Role::UserData => "run.user_data().cast()".into(),
            Role::Setting { of, cases } => self.setting(argument, &siblings[*of], cases),
            Role::End { of } => format!("{}.end()", block_of(of)),
            Role::Inside { of } => {
                self.reading(argument, "Number", format!("run.inside({})", block_of(of)))
            }
            Role::Stream | Role::Path => {
                self.bytes(argument);
                format!(
                    "run.{}(bytes)",
                    if matches!(argument.role, Role::Stream) { "stream" } else { "path" }
                )
            }
            Role::Symbol(symbols) => {
                if symbols.iter().any(Symbol::is_reader) {
                    self.bytes(argument);
                    self.line("run.source(bytes);");
                }
                let address = |symbol: &Symbol| format!("symbols::{}", symbol_identifier(symbol));
                let chosen = match symbols.as_slice() {
                    [only] => address(only),
                    _ => self.reading(
                        argument,
                        "Choice",
                        format!("run.one_of({})", slice(symbols, address)),
                    ),
                };
                format!("{chosen}.address() as _")
            }
            _ => return self.memory(argument, siblings),
        };
        let mut value = self.bind_pointer(argument, name, &pointer);
        if argument.is_nullable && !matches!(argument.role, Role::Null | Role::End { .. }) {
            self.reading(argument, "Choice", "null".into());
            value = self.bind(&format!("{name}_or_null"), &format!("run.rarely_null({value})"));
        }
        Made { value, ..Made::default() }
    }

    /// An argument that points to a block of the harness's.
    fn memory(&mut self, argument: &'a Argument, siblings: &[Made]) -> Made {
        let (name, role) = (&argument.name, &argument.role);
        let width = argument.ty.pointee().and_then(|pointee| pointee.size).unwrap_or(8);
        if matches!(
            role,
            Role::Buffer { .. }
                | Role::Text { .. }
                | Role::Strings
                | Role::Cursor
                | Role::Fixed { is_input: true, .. }
                | Role::SpareRoom { is_input: true, .. }
                | Role::Huge { is_input: true }
                | Role::Rows { is_input: true }
        ) {
            self.bytes(argument);
        }
        let api = self.catalog.api;
        let size_of =
            |size: &u64| syntax::size_of(api, argument.ty.pointee().unwrap_or(&argument.ty), *size);
        let allocation = match role {
            Role::Buffer { element, is_terminated: false } => {
                format!("run.buffer(bytes, {})", size_of(element))
            }
            Role::Buffer { element, .. } => format!("run.terminated(bytes, {})", size_of(element)),
            Role::Text { element, .. } => format!("run.string(bytes, {})", size_of(element)),
            Role::Literal(text) => format!("run.string({}, 1)", byte_string(text.as_bytes())),
            Role::Strings => "run.strings(bytes)".into(),
            Role::Output { element } => {
                self.reading(argument, "Number", format!("run.output({element})"))
            }
            Role::Fixed { bytes, is_input: true } => format!("run.fixed(bytes, {bytes})"),
            Role::SpareRoom { least, is_input } => {
                format!("run.with_spare_room({}, {least})", if *is_input { "bytes" } else { "&[]" })
            }
            Role::Huge { is_input: true } => "run.huge_input(bytes)".into(),
            Role::Huge { .. } => "run.huge_output()".into(),
            Role::Rows { is_input: true } => "run.input_rows(bytes)".into(),
            Role::Rows { .. } => "run.output_rows()".into(),
            Role::Fixed { bytes: size, .. }
            | Role::Struct { size, .. }
            | Role::Initialised { size, .. } => format!("run.zeroed({})", size_of(size)),
            _ => format!("run.zeroed({})", size_of(&width)),
        };
        let block = self.bind(name, &allocation);
        let mut members = Vec::new();
        match role {
            Role::Cursor => self.line(format!(
                "{block}.set_pointer(0, run.with_spare_room(bytes, 0).start::<u8>());"
            )),
            Role::Cell(values) if *values != Values::only(0) => {
                let number = self.number(argument, values);
                self.line(format!("{block}.set(0, {width}, {number});"));
            }
            Role::LengthCell { of, unit } => {
                let measured = siblings[*of].block.clone().unwrap_or_default();
                self.line(format!(
                    "{block}.set(0, {width}, {measured}.size() as i64{});",
                    if *unit == 1 { String::new() } else { format!(" / {unit}") }
                ));
            }
            Role::Struct { members: all, .. } | Role::Initialised { members: all, .. } => {
                members = self.fill(&block, &argument.ty, all)
            }
            _ => {}
        }
        let mut value = format!("{block}.start()");
        if argument.is_nullable {
            let is_setting = matches!(role, Role::Struct { members, .. } if !members.is_empty())
                && role.carries_data() == 0;
            let nullable = match role {
                Role::Buffer { .. } | Role::Text { .. } | Role::Output { .. } | Role::Strings => {
                    format!("run.null_if_empty({block})")
                }
                _ if is_setting => format!("run.or_null({value})"),
                _ => format!("run.rarely_null({value})"),
            };
            self.reading(argument, "Choice", "null".into());
            value = self.bind_pointer(argument, &format!("{name}_or_null"), &nullable);
        }
        Made { value, block: Some(block), object: None, members }
    }

    fn fill(&mut self, block: &str, ty: &Type, members: &'a [Member]) -> Vec<Made> {
        let made = self.group(
            &members.iter().map(|member| &member.value).collect::<Vec<_>>(),
            &BTreeMap::new(),
        );
        for (Member { offset_bits, width_bits, value: member }, made) in members.iter().zip(&made) {
            let (api, value) = (self.catalog.api, &made.value);
            let offset = syntax::offset(api, ty, offset_bits / 8);
            let width = syntax::size_of(api, &member.ty, member.ty.size.unwrap_or(8));
            self.line(match (&member.role, width_bits) {
                (_, Some(bits)) => match syntax::member(api, ty, &format!("set_{}", member.name)) {
                    Some((record, set)) => {
                        let is_flag = member.ty.kind == Kind::Bool;
                        let value =
                            if is_flag { value.replace(" as _", " != 0") } else { value.clone() };
                        format!("{block}.change(|it: &mut {record}| it.{set}({value}));")
                    }
                    None => format!("{block}.set_bits({offset_bits}, {bits}, {value});"),
                },
                (Role::Float, _) => format!("{block}.set_float({offset}, {width}, {value});"),
                _ if member.ty.is_pointer() => format!(
                    "{block}.set_pointer({offset}, {});",
                    value.replace(".start()", ".start::<u8>()")
                ),
                _ if member.ty.is_integer() => format!("{block}.set({offset}, {width}, {value});"),
                _ => format!(
                    "{block}.set_bytes({offset}, {});",
                    made.block.as_deref().unwrap_or_default()
                ),
            });
        }
        made
    }

    fn object(
        &mut self,
        argument: &'a Argument,
        object: &'a Object,
        given: Option<&String>,
    ) -> Made {
        let kind = self.catalog.kind(&object.kind);
        let need = format!("Need::{:?}", object.need);
        let may_be_null = argument.is_nullable && object.refill.is_none();
        self.reading(
            argument,
            &format!("{}({kind})", if may_be_null { "OptionalObject" } else { "Object" }),
            "object".into(),
        );
        let pointer = argument.ty.pointee().filter(|_| object.by_address).unwrap_or(&argument.ty);
        let ty = syntax::pointer_type(self.catalog.api, pointer);
        let variable = match given {
            Some(variable) => {
                self.line(match object.need {
                    Need::Read | Need::Change => format!("run.pass({variable})?;"),
                    _ => format!("run.pass_if({variable}, {need})?;"),
                });
                variable.clone()
            }
            None => {
                let variable = self.scope.fresh(&argument.name);
                let pick = if may_be_null {
                    format!("object_or_null({kind}, {need})")
                } else {
                    format!("object({kind}, {need})?")
                };
                self.line(format!("let {variable}: {ty} = run.{pick};"));
                variable
            }
        };
        let mut made = Made {
            value: if given.is_some() { format!("{variable}.cast()") } else { variable.clone() },
            object: Some(variable.clone()),
            ..Made::default()
        };
        if object.results == Results::Read {
            self.line(format!("run.require_filled({variable})?;"));
        }
        for (rule, functions) in [("after", &object.after), ("never_after", &object.never_after)] {
            if !functions.is_empty() {
                self.line(format!(
                    "run.require_{rule}({variable}, {})?;",
                    syntax::step_ids(functions)
                ));
            }
        }
        for asserted in &object.preconditions {
            self.line("// The function asserts this of one of its members.");
            self.line(format!(
                "run.require_{}({variable}, {}, {})?;",
                if asserted.is_zero { "zero" } else { "set" },
                syntax::offset(self.catalog.api, pointer, asserted.offset),
                asserted.size
            ));
        }
        if object.by_address {
            let slot = self.bind(
                &format!("{}_slot", argument.name),
                &format!("run.zeroed(size_of::<{ty}>())"),
            );
            self.line(format!("{slot}.set_pointer(0, {variable});"));
            made.value = format!("{slot}.start()");
        }
        if let Some((size, members)) = &object.refill {
            let block = self.bind(
                &format!("{}_fields", argument.name),
                &format!(
                    "Block::of({variable}, {})",
                    syntax::size_of(self.catalog.api, pointer.pointee().unwrap_or(pointer), *size)
                ),
            );
            made.members = self.fill(&block, pointer, members);
            made.block = Some(block);
        }
        made
    }
}
