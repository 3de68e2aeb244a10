//! The statements of a program as lines of C, with typed and named variables.

use super::literals;
use super::names::Names;
use crate::api::{Api, Field, Kind, Type};
use crate::triage::program::{Access, Program, Statement, Value};

pub struct Body<'a> {
    program: &'a Program,
    api: &'a Api,
    /// How many bytes of any data to show.
    limit: Option<usize>,
    holds_results: bool,
    names: Names,
    /// What stands for the value of each statement so far.
    variables: Vec<Variable<'a>>,
    paths: usize,
    lines: Vec<String>,
}

#[derive(Clone, Default)]
struct Variable<'a> {
    expression: String,
    /// `None` where C needs no cast to pass it on.
    ty: Option<&'a Type>,
}

impl<'a> Body<'a> {
    pub fn new(program: &'a Program, api: &'a Api, limit: Option<usize>) -> Self {
        Self {
            program,
            api,
            limit,
            holds_results: false,
            names: Names::new(api),
            variables: Vec::new(),
            paths: 0,
            lines: Vec::new(),
        }
    }

    /// With a variable for each pointer that a call returns, so that dropping one is no leak.
    pub fn holding_results(self, holds_results: bool) -> Self {
        Self { holds_results, ..self }
    }

    pub fn lines(mut self) -> Vec<String> {
        for (index, statement) in self.program.statements.iter().enumerate() {
            let variable = self.statement(index, statement).unwrap_or_default();
            self.variables.push(variable);
        }
        self.lines
    }

    fn statement(&mut self, index: usize, statement: &'a Statement) -> Option<Variable<'a>> {
        let line = match statement {
            Statement::Block { size, content, .. } => {
                return Some(self.block(index, *size, content));
            }
            Statement::File { access, content } => return Some(self.file(index, *access, content)),
            Statement::Call { function, arguments } => {
                return self.call(index, function, arguments);
            }
            Statement::Symbol { expression } => {
                return Some(Variable { expression: expression.clone(), ty: None });
            }
            Statement::Invented { origin } => {
                let value =
                    format!("INVENTED({})", literals::string(origin.as_bytes(), self.limit));
                return Some(self.declare(index, None, "invented", &value));
            }
            Statement::Load { at } => {
                let (place, ty) = self.pointer_at(*at);
                return Some(self.declare_checked(index, ty, &place));
            }
            Statement::Store { at, pointer } => {
                let (place, ty) = self.pointer_at(*at);
                let cast = if ty.is_none() { "(void *)" } else { "" };
                format!("{place} = {cast}{};", self.value(*pointer, ty))
            }
            Statement::Write { at, bytes } => self.write(*at, bytes),
            Statement::Release { block } => format!("free((void *){});", self.value(*block, None)),
            Statement::Source { content } => format!("set_source({});", self.data(content)),
            Statement::FailAllocation { nth: 0 } if !self.program.fails_an_allocation() => {
                return None;
            }
            Statement::FailAllocation { nth } => format!("allocations_until_failure = {nth};"),
        };
        self.lines.push(line);
        None
    }

    /// A literal and its length.
    fn data(&self, bytes: &[u8]) -> String {
        format!("{}, {}", literals::string(bytes, self.limit), bytes.len())
    }

    fn block(&mut self, index: usize, size: u64, content: &[u8]) -> Variable<'a> {
        let ty = self.first_use(index).1.filter(|ty| ty.is_pointer());
        let pointee = ty.and_then(Type::pointee).filter(|it| it.size == Some(size) && size > 1);
        let size =
            pointee.map_or_else(|| size.to_string(), |it| format!("sizeof({})", it.spelling));
        let number = pointee
            .filter(|it| !it.is_const)
            .and_then(|it| literals::stored_number(content, it, self.api));
        let filled =
            &content[..content.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let runs = literals::runs(filled);
        let value = match filled.is_empty() || number.is_some() || !runs.is_empty() {
            true => format!("calloc(1, {size})"),
            false => format!("heap_block({}, {size})", self.data(filled)),
        };
        let variable = self.declare(index, ty, "block", &value);
        if let Some(number) = number.filter(|_| !filled.is_empty()) {
            self.lines.push(format!("*{} = {number};", variable.expression));
        }
        for literals::Run { start, bytes, times } in runs {
            let (name, data) = (&variable.expression, self.data(bytes));
            self.lines.push(format!("repeat_at((char *){name} + {start}, {data}, {times});"));
        }
        variable
    }

    fn file(&mut self, index: usize, access: Access, content: &[u8]) -> Variable<'a> {
        let name = match access {
            Access::Path => format!("input{}", self.paths),
            Access::Stream | Access::Descriptor => format!("opened{index}"),
        };
        self.paths += usize::from(access == Access::Path);
        let path = format!("file_named(\"{name}\", {})", self.data(content));
        let (declaration, wish, value) = match access {
            Access::Path => ("char *", "path", format!("(char *){path}")),
            Access::Stream => ("FILE *", "stream", format!("fopen({path}, \"r+b\")")),
            Access::Descriptor => ("int ", "descriptor", format!("fileno(fopen({path}, \"r+b\"))")),
        };
        let expression = self.names.fresh(wish);
        self.lines.push(format!("{declaration}{expression} = {value};"));
        Variable { expression, ty: None }
    }

    fn call(&mut self, index: usize, function: &str, arguments: &[Value]) -> Option<Variable<'a>> {
        let signature = self.api.function(function).map(|it| &it.signature);
        let result = signature.map(|it| &it.result);
        let (arguments, result_block) = match (arguments.split_last(), result) {
            (Some((&last, others)), Some(ty)) if ty.record().is_some() => (others, Some(last)),
            _ => (arguments, None),
        };
        let ty = |position: usize| Some(&signature?.parameters.get(position)?.ty);
        let arguments: Vec<String> =
            arguments.iter().enumerate().map(|(at, &it)| self.value(it, ty(at))).collect();
        let call = format!("{function}({})", arguments.join(", "));
        if self.program.statements.iter().any(|it| it.uses(index)) {
            return Some(self.declare_checked(index, result, &call));
        }
        if self.holds_results && result.is_some_and(Type::is_pointer) {
            return Some(self.declare(index, result, "result", &call));
        }
        self.lines.push(match result_block {
            Some(block) => format!("{} = {call};", self.value(block, result)),
            None => format!("{call};"),
        });
        None
    }

    fn write(&self, at: Value, bytes: &[u8]) -> String {
        let assignment = self.place(at).and_then(|(place, ty)| {
            Some(format!("{place} = {};", literals::stored_number(bytes, ty, self.api)?))
        });
        assignment.unwrap_or_else(|| {
            format!("memcpy((void *){}, {});", self.address(at), self.data(bytes))
        })
    }

    /// With the check that keeps the program valid once a fix makes the value null.
    fn declare_checked(&mut self, index: usize, ty: Option<&'a Type>, value: &str) -> Variable<'a> {
        let variable = self.declare(index, ty, "object", value);
        if self.limit.is_none() {
            self.lines.push(format!("if (!{}) _Exit(0);", variable.expression));
        }
        variable
    }

    fn declare(
        &mut self,
        index: usize,
        ty: Option<&'a Type>,
        fallback: &str,
        value: &str,
    ) -> Variable<'a> {
        let wish = self.first_use(index).0;
        let expression = self.names.fresh(if wish.is_empty() { fallback } else { wish });
        let spelling = ty.map_or("void *", |ty| &ty.spelling);
        self.lines.push(match spelling {
            _ if spelling.contains(['(', '[']) => {
                format!("__typeof__({spelling}) {expression} = {value};")
            }
            _ if spelling.ends_with('*') => format!("{spelling}{expression} = {value};"),
            _ => format!("{spelling} {expression} = {value};"),
        });
        Variable { expression, ty }
    }

    /// The name and type of the parameter that is first given what `statement` gave.
    fn first_use(&self, statement: usize) -> (&'a str, Option<&'a Type>) {
        let parameter = self.program.receivers(statement).find_map(|(call, position)| {
            self.api.function(call.function)?.signature.parameters.get(position)
        });
        parameter.map_or(("", None), |it| (&it.name, Some(&it.ty)))
    }

    /// `value` as an expression of the type `wanted`.
    fn value(&self, value: Value, wanted: Option<&Type>) -> String {
        let (statement, offset) = match value {
            Value::Number(word) => return literals::number(word, wanted, self.api),
            Value::Reference { statement, offset } => (statement, offset),
        };
        let address = self.address(value);
        let Some(wanted) = wanted else { return address };
        let needs_cast = match (self.variables[statement].ty, &self.program.statements[statement]) {
            _ if offset != 0 => true,
            (Some(own), _) => !converts(own, wanted),
            (None, Statement::Symbol { .. }) => {
                !address.starts_with("intelligen_on_") || self.limit.is_none()
            }
            (None, Statement::File { .. }) => {
                wanted.pointee().is_some_and(|it| it.is_integer() && it.kind != Kind::Char)
            }
            (None, _) => false,
        };
        match wanted.kind {
            Kind::Record(_) => format!("*({} *){address}", wanted.spelling),
            _ if needs_cast => format!("({}){address}", wanted.spelling),
            _ => address,
        }
    }

    fn address(&self, value: Value) -> String {
        match value {
            Value::Number(word) => format!("{word:#x}"),
            Value::Reference { statement, offset: 0 } => {
                self.variables[statement].expression.clone()
            }
            Value::Reference { statement, offset } => {
                format!("((char *){} + {offset})", self.variables[statement].expression)
            }
        }
    }

    fn pointer_at(&self, at: Value) -> (String, Option<&'a Type>) {
        match self.place(at).filter(|(_, ty)| ty.is_pointer()) {
            Some((place, ty)) => (place, Some(ty)),
            None => (format!("*(void **){}", self.address(at)), None),
        }
    }

    /// The field or element at `at`, if it can be assigned by name.
    fn place(&self, at: Value) -> Option<(String, &'a Type)> {
        let Value::Reference { statement, offset } = at else { return None };
        let Variable { expression, ty } = &self.variables[statement];
        let pointee = (*ty)?.pointee().filter(|it| !it.is_const)?;
        if let Some(record) = pointee.record().and_then(|name| self.api.records.get(name)) {
            let is_there =
                |field: &&Field| field.offset_bits == 8 * offset && field.width_bits.is_none();
            let field = record.fields.iter().find(is_there).filter(|it| !it.ty.is_const)?;
            return Some((format!("{expression}->{}", field.name), &field.ty));
        }
        let size = pointee.size.filter(|&size| size > 0 && offset % size == 0)?;
        Some((
            if offset == 0 {
                format!("*{expression}")
            } else {
                format!("{expression}[{}]", offset / size)
            },
            pointee,
        ))
    }
}

/// Whether C passes the one as the other without a cast.
fn converts(own: &Type, wanted: &Type) -> bool {
    let (Some(from), Some(to)) = (own.pointee(), wanted.pointee()) else { return false };
    let is_alike = from.kind == Kind::Void
        || to.kind == Kind::Void
        || (&from.kind, from.size) == (&to.kind, to.size);
    is_alike && (to.is_const || !from.is_const)
}
