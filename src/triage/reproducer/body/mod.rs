//! The statements of a program as lines of C or C++, with typed and named variables.

mod cxx;
mod places;

use std::collections::BTreeMap;

use super::literals;
use super::names::Names;
use crate::api::{Kind, Type};
use crate::capture::Language;
use crate::claims::{Constraint, Subject};
use crate::emit::{port, readings};
use crate::project::{Model, Term};
use crate::triage::program::{Access, Program, Statement, Value};
use crate::triage::trace::parameter_type;

const LARGEST_LOCAL: u64 = 4096;

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// It is only to be read: long data is cut, and no result is checked.
    pub is_sketch: bool,
    /// Each block is an allocation as in the harness, and no local variable or literal.
    pub is_on_heap: bool,
    /// Each pointer that a call returns gets a variable, so that dropping one is no leak.
    pub holds_results: bool,
    /// In C++, the calls go on after one has thrown.
    pub catches_each: bool,
    /// What the last call hands out is read.
    pub reads_last: bool,
    /// What the last call gives is compared between the C and its port.
    pub compares_last: bool,
}

struct Body<'a> {
    program: &'a Program,
    model: &'a Model,
    style: Style,
    is_cxx: bool,
    names: Names,
    /// What stands for the value of each statement.
    variables: BTreeMap<usize, Variable<'a>>,
    /// A local block is declared at its first use. Until then, these are the members that it is given.
    initializers: BTreeMap<usize, Vec<(String, String)>>,
    paths: usize,
    lines: Vec<String>,
}

#[derive(Clone, Default)]
struct Variable<'a> {
    expression: String,
    /// `None` where C needs no cast to pass it on.
    ty: Option<&'a Type>,
}

/// The parameter or member that is first given something.
#[derive(Default)]
struct Use<'a> {
    name: String,
    ty: Option<&'a Type>,
    /// The function, and its term for this.
    term: Option<(&'a str, String)>,
}

pub fn lines(program: &Program, model: &Model, style: Style) -> Vec<String> {
    let (variables, initializers, paths, lines) = Default::default();
    let names = Names::new(&model.api);
    let is_cxx = super::language(program, model) == Language::Cxx;
    let mut body =
        Body { program, model, style, is_cxx, names, variables, initializers, paths, lines };
    for (index, statement) in program.statements.iter().enumerate() {
        body.statement(index, statement);
    }
    body.lines
}

impl<'a> Body<'a> {
    fn statement(&mut self, index: usize, statement: &'a Statement) {
        let line = match statement {
            Statement::Block { size, content, .. } => return self.block(index, *size, content),
            Statement::File { access, content } => return self.file(index, *access, content),
            Statement::Call { function, arguments } => {
                return self.call(index, function, arguments);
            }
            Statement::Symbol { expression } => {
                let expression = expression.replace(super::CALLBACK_PREFIX, super::SHORT_PREFIX);
                return self.bind(index, expression, None);
            }
            Statement::Invented { origin } => {
                let value = format!("INVENTED({})", self.text(origin.as_bytes()));
                return self.declare(index, None, "invented", &value);
            }
            Statement::Load { at } => {
                let member = self.pointer_at(*at);
                let place = self.place(*at, member.as_ref());
                let ty = member.map(|it| it.ty);
                let class = ty
                    .filter(|it| self.model.api.class(it).is_some())
                    .and_then(Type::pointee_record);
                let cast = class.map(|it| format!("({it} *)")).unwrap_or_default();
                return self.declare_checked(index, ty, &(cast + &place));
            }
            Statement::Store { at, pointer } => {
                let member = self.pointer_at(*at);
                let cast = if member.is_none() { "(void *)" } else { "" };
                let value = self.value(*pointer, member.as_ref().map(|it| it.ty), None);
                return self.assign(*at, member.as_ref(), format!("{cast}{value}"));
            }
            Statement::Write { at, bytes } => return self.write(*at, bytes),
            Statement::Release { block } => format!("free((void *){});", self.address(*block)),
            Statement::Source { content } => {
                format!("set_source({});", self.counted(content))
            }
            Statement::Replies { content } => format!("set_replies({});", self.counted(content)),
            Statement::FailAllocation { nth: 0 } if !self.program.fails_an_allocation() => return,
            Statement::FailAllocation { nth } => format!("allocations_until_failure = {nth};"),
        };
        self.lines.push(line);
    }

    fn bind(&mut self, index: usize, expression: String, ty: Option<&'a Type>) {
        self.variables.insert(index, Variable { expression, ty });
    }

    fn text(&self, bytes: &[u8]) -> String {
        literals::string(bytes, self.style.is_sketch)
    }

    /// The text and its length, as two arguments.
    fn counted(&self, bytes: &[u8]) -> String {
        format!("{}, {}", self.text(bytes), bytes.len())
    }

    fn must_be_on_heap(&self, block: usize) -> bool {
        let is_given_away = self.program.receivers(block).any(|(call, position)| {
            let mut claims = self.model.claims(call.function).iter();
            let ty = parameter_type(&self.model.api, call.function, position);
            let is_getter = self.model.api.function(call.function).is_some_and(|it| it.is_getter());
            ty.is_none_or(Type::is_pointer)
                && !is_getter
                && claims.any(|it| {
                    it.subject == Subject::Parameter(position)
                        && matches!(it.constraint, Constraint::Taken | Constraint::Destroyed)
                })
        });
        self.style.is_on_heap
            || is_given_away
            || self.program.statements.contains(&Statement::Release { block: Value::of(block) })
    }

    fn block(&mut self, index: usize, size: u64, content: &[u8]) {
        let ty = self.first_use(index).ty.filter(|ty| ty.is_pointer() || ty.record().is_some());
        let pointee = ty.map(|ty| ty.pointee().unwrap_or(ty));
        let is_bytes = pointee.is_none_or(Type::is_byte);
        let whole = pointee.filter(|it| it.size == Some(size) && !is_bytes);
        let filled = without_trailing_zeros(content);
        let runs = literals::runs(filled);
        let is_local =
            !self.must_be_on_heap(index) && runs.is_empty() && (1..=LARGEST_LOCAL).contains(&size);
        if self.is_string_content(index) && runs.is_empty() {
            let zeros = vec![0; size as usize - filled.len()];
            return self.bind(index, self.text(&[filled, &zeros].concat()), ty);
        } else if is_local && whole.is_some() {
            self.initializers.insert(index, Vec::new());
            self.bind(index, String::new(), ty);
            return self.write(Value::of(index), filled);
        }
        let operands = self.program.statements.iter().flat_map(Statement::operands);
        let uses = operands.filter(|it| it.statement() == Some(index));
        let is_literal =
            pointee.is_some_and(|it| it.is_const && it.kind == Kind::Char) && uses.count() == 1;
        if is_local && is_literal && size == filled.len() as u64 + 1 {
            return self.bind(index, self.text(filled), ty);
        // C++ insists on room for a literal's terminator.
        } else if is_local && is_bytes && (!self.is_cxx || size > filled.len() as u64) {
            let (name, text) = (self.fresh(index, "data"), self.text(filled));
            let element = pointee
                .filter(|it| it.kind != Kind::Void)
                .map_or("char", |it| writable(&it.spelling));
            self.lines.push(format!("{element} {name}[{size}] = {text};"));
            return self.bind(index, name, ty);
        }
        let size = whole.map_or(size.to_string(), |it| format!("sizeof({})", it.spelling));
        let allocation = match filled.is_empty() || whole.is_some() || !runs.is_empty() {
            true => format!("calloc(1, {size})"),
            false => format!("memcpy(calloc(1, {size}), {})", self.counted(filled)),
        };
        self.declare(index, ty, "block", &allocation);
        if whole.is_some() && runs.is_empty() {
            self.write(Value::of(index), filled);
        }
        for literals::Run { start, bytes, times } in runs {
            let (name, text) = (&self.variables[&index].expression, self.counted(bytes));
            self.lines.push(format!("repeat_at((char *){name} + {start}, {text}, {times});"));
        }
    }

    fn file(&mut self, index: usize, access: Access, content: &[u8]) {
        let name = match access {
            Access::Path => format!("input{}", self.paths),
            _ => format!("opened{index}"),
        };
        self.paths += usize::from(access == Access::Path);
        let path = format!("file_named(\"{name}\", {})", self.counted(content));
        let (declaration, wish, value) = match access {
            Access::Path => ("char *", "path", path),
            Access::Stream => ("FILE *", "stream", format!("fopen({path}, \"r+b\")")),
            Access::Descriptor => ("int ", "descriptor", format!("fileno(fopen({path}, \"r+b\"))")),
            Access::Socket => {
                self.lines.push(format!("set_replies({});", self.counted(content)));
                ("int ", "connection", "connected_socket(SOCK_STREAM)".into())
            }
        };
        let expression = self.names.fresh(wish);
        self.lines.push(format!("{declaration}{expression} = {value};"));
        self.bind(index, expression, None);
    }

    fn call(&mut self, index: usize, function: &str, arguments: &[Value]) {
        let declared = self.model.api.function(function);
        if let Some((function, call)) = declared.and_then(|it| Some((it, it.cxx.as_ref()?))) {
            return self.cxx_call(index, function, call, arguments);
        }
        let signature = declared.map(|it| &it.signature);
        let result = signature.map(|it| &it.result);
        let (arguments, result_block) = match (arguments.split_last(), result) {
            (Some((&last, others)), Some(ty)) if ty.record().is_some() => (others, Some(last)),
            _ => (arguments, None),
        };
        let model = self.model;
        let argument = |(at, &value): (usize, &Value)| {
            let ty = signature.and_then(|it| it.parameters.get(at)).map(|it| &it.ty);
            self.value(value, ty, model.parameter(function, at))
        };
        let arguments = Vec::from_iter(arguments.iter().enumerate().map(argument));
        let call = model.api.function(function).and_then(|it| it.through_member(&arguments));
        let call = call.unwrap_or_else(|| format!("{function}({})", arguments.join(", ")));
        let (style, claims) = (self.style, model.claims(function));
        let last = declared
            .filter(|_| self.program.calls().next_back().is_some_and(|it| it.index == index));
        let around = |variable: &str| match last {
            Some(last) if style.compares_last => {
                port::comparison(&model.api, last, claims, &arguments, variable)
            }
            Some(last) if style.reads_last => {
                (Vec::new(), readings::after_call(&last.signature, claims, &arguments, variable))
            }
            _ => Default::default(),
        };
        let (before, after) = around("");
        self.lines.extend(before);
        if !after.is_empty() && result.is_some_and(|it| it.kind != Kind::Void) {
            self.declare(index, result, "result", &call);
        } else if self.program.statements.iter().any(|it| it.uses(index)) {
            self.declare_checked(index, result, &call);
        } else if self.style.holds_results && result.is_some_and(Type::is_pointer) {
            self.declare(index, result, "result", &call);
        } else if let Some(initializers) =
            result_block.and_then(|it| self.initializers.get_mut(&it.statement()?))
        {
            *initializers = vec![(String::new(), call)];
            result_block.into_iter().for_each(|it| _ = self.address(it));
        } else if let Some((block, ty)) =
            result_block.zip(result.filter(|it| self.has_const_member(it)))
        {
            let (address, ty) = (self.address(block), &ty.spelling);
            self.lines
                .push(format!("memcpy((void *){address}, ({ty}[]){{{call}}}, sizeof({ty}));"));
        } else {
            let target = result_block.map(|block| self.value(block, result, None) + " = ");
            self.lines.push(format!("{}{call};", target.unwrap_or_default()));
        }
        let (_, after) = around(self.variables.get(&index).map_or("", |it| &it.expression));
        self.lines.extend(after);
    }

    /// C cannot assign to such a struct.
    fn has_const_member(&self, ty: &Type) -> bool {
        let record = ty.record().and_then(|it| self.model.api.records.get(it));
        record.is_some_and(|it| {
            it.fields.iter().any(|it| it.ty.is_const || self.has_const_member(&it.ty))
        })
    }

    /// With the check that keeps the program valid once a fix makes the value null.
    fn declare_checked(&mut self, index: usize, ty: Option<&'a Type>, value: &str) {
        self.declare(index, ty, "object", value);
        if !self.style.is_sketch {
            let name = &self.variables[&index].expression;
            let least = ty.and_then(|it| self.model.api.least_id(it));
            let has_failed =
                least.map_or(format!("!{name}"), |least| format!("(int){name} < {least}"));
            self.lines.push(format!("if ({has_failed}) _Exit(0);"));
        }
    }

    fn declare(&mut self, index: usize, ty: Option<&'a Type>, fallback: &str, value: &str) {
        let expression = self.fresh(index, fallback);
        let spelling = match ty {
            Some(ty) if !ty.is_pointer() && fallback == "block" => {
                &format!("{} *", writable(&ty.spelling))
            }
            // Its `const` may be hidden in a typedef, or stand beside one of the pointer's own.
            Some(Type { kind: Kind::Pointer(to), .. })
                if fallback == "block" && to.is_const && to.record().is_some() =>
            {
                &format!("{} *", writable(&to.spelling))
            }
            Some(ty) if fallback == "block" && !ty.spelling.ends_with("**") => {
                writable(&ty.spelling)
            }
            _ => ty.map_or("void *", |ty| &ty.spelling),
        };
        let is_object = ty.is_some_and(|it| self.model.api.class(it).is_some());
        let cast = if self.is_cxx && fallback == "block" {
            format!("({spelling})")
        } else {
            String::new()
        };
        let spelling = if is_object || !cast.is_empty() { "auto *" } else { spelling };
        self.lines.push(format!("{} = {cast}{value};", declaration(spelling, &expression)));
        self.bind(index, expression, ty);
    }

    fn fresh(&mut self, index: usize, fallback: &str) -> String {
        let mut parameters = self.program.receivers(index).filter_map(|(call, position)| {
            self.model.api.function(call.function)?.signature.parameters.get(position)
        });
        let wish =
            parameters.next().map_or_else(|| self.first_use(index).name, |it| it.name.clone());
        self.names.fresh(if wish.is_empty() { fallback } else { &wish })
    }

    fn first_use(&self, statement: usize) -> Use<'a> {
        let model = self.model;
        let as_argument = self.program.receivers(statement).find_map(|(call, position)| {
            let signature = &model.api.function(call.function)?.signature;
            let Some(parameter) = signature.parameters.get(position) else {
                return signature.result.record().map(|_| Use {
                    name: "result".into(),
                    ty: Some(&signature.result),
                    term: None,
                });
            };
            let term =
                model.parameter(call.function, position).map(|it| (call.function, it.name.clone()));
            Some(Use { name: parameter.name.clone(), ty: Some(&parameter.ty), term })
        });
        let as_member = || {
            self.program.statements.iter().find_map(|it| {
                let Statement::Store { at, pointer } = it else { return None };
                // A holder is older than its members' blocks, so this comes to an end.
                let holder = at
                    .statement()
                    .filter(|it| *pointer == Value::of(statement) && *it < statement)?;
                let member = self.pointer_at(*at)?;
                let term = self.first_use(holder).term;
                let term = term.map(|(function, name)| (function, name + &member.path));
                let name = member.path.rsplit('.').next().filter(|it| !it.contains('['));
                Some(Use { name: name.unwrap_or_default().into(), ty: Some(member.ty), term })
            })
        };
        as_argument.or_else(as_member).unwrap_or_default()
    }

    /// `value` as an expression of the type `wanted`.
    fn value(&mut self, value: Value, wanted: Option<&Type>, term: Option<&Term>) -> String {
        let (statement, offset) = match value {
            Value::Number(word) => return literals::number(word, wanted, term, &self.model.api),
            Value::Reference { statement, offset } => (statement, offset),
        };
        let address = self.address(value);
        let Some(wanted) = wanted else { return address };
        let own = self.variables.get(&statement).and_then(|it| it.ty);
        let needs_cast = match (own, &self.program.statements[statement]) {
            _ if offset != 0 => true,
            (Some(own), _) => {
                !converts(own, wanted)
                    || self.is_cxx && own.points_to_void() != wanted.points_to_void()
            }
            (None, Statement::Symbol { .. }) => wanted.callback().is_none(),
            (None, Statement::Block { .. } | Statement::File { .. }) => {
                wanted.pointee().is_some_and(|it| it.is_integer() && it.kind != Kind::Char)
            }
            (None, _) => false,
        };
        match wanted.kind {
            Kind::Record(_) if needs_cast || own.is_none() => {
                format!("*({} *){address}", wanted.spelling)
            }
            Kind::Record(_) => {
                address.strip_prefix('&').map_or(format!("*{address}"), String::from)
            }
            _ if needs_cast => format!("({}){address}", wanted.spelling),
            _ => address,
        }
    }

    fn address(&mut self, value: Value) -> String {
        let (statement, offset) = match value {
            Value::Number(word) => return format!("{word:#x}"),
            Value::Reference { statement, offset } => (statement, offset),
        };
        let Variable { mut expression, ty } =
            self.variables.get(&statement).cloned().unwrap_or_default();
        if let Some((initializers, ty)) = self.initializers.remove(&statement).zip(ty) {
            let (own, name) = (ty.pointee().unwrap_or(ty), self.fresh(statement, "value"));
            let value = match initializers.last() {
                Some((path, value)) if path.is_empty() => value.clone(),
                Some(_) => literals::designated(&initializers, self.style.is_sketch),
                None if own.is_pointer() || own.is_integer() => {
                    literals::number(0, Some(own), None, &self.model.api)
                }
                None => "{0}".into(),
            };
            let spelling = if own.is_pointer() { &own.spelling } else { writable(&own.spelling) };
            self.lines.push(format!("{} = {value};", declaration(spelling, &name)));
            expression = format!("&{name}");
            self.bind(statement, expression.clone(), Some(ty));
        }
        if offset == 0 { expression } else { format!("((char *){expression} + {offset})") }
    }
}

fn without_trailing_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn writable(spelling: &str) -> &str {
    spelling.strip_suffix("const").or(spelling.strip_prefix("const ")).unwrap_or(spelling)
}

fn declaration(spelling: &str, name: &str) -> String {
    crate::code::specifier(spelling) + name
}

/// Whether C passes the one as the other without a cast.
fn converts(own: &Type, wanted: &Type) -> bool {
    let (from, to) = (own.pointee().unwrap_or(own), wanted.pointee().unwrap_or(wanted));
    let is_untyped = own.is_pointer()
        && wanted.is_pointer()
        && [from, to].iter().any(|it| it.kind == Kind::Void);
    (is_untyped || (&from.kind, from.size) == (&to.kind, to.size))
        && (to.is_const || !from.is_const || !wanted.is_pointer())
}
