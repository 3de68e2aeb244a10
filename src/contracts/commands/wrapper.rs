//! The C function that sends a command: the members that the library reads become its parameters.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Dispatcher;
use super::request::{Request, Struct};
use crate::api::{self, Kind, Type};
use crate::code::specifier;
use crate::contracts::callee::is_count;
use crate::contracts::objects::has_pointers;
use crate::contracts::structs::Leaf;
use crate::facts::{self, Holders, Ownership, Usage, Use};
use crate::vocabulary::{Name, hint};

/// A picture has this many, and so as many of an array of buffers are set.
const PLANES: u64 = 3;
/// Larger pictures only cost memory, and their limit is often what a library allocates for.
const USUAL_DIMENSION: i64 = 512;

pub struct Wrapper {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub result: Type,
    pub lines: Vec<String>,
    pub ownership: Ownership,
    pub handlers: BTreeSet<usize>,
    /// The commands of which one must come before it.
    pub after: Vec<String>,
}

pub struct Parameter {
    pub declared: api::Parameter,
    pub code: facts::Parameter,
    pub purpose: Purpose,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Input,
    Planes,
    /// That of the parameter before it.
    Length,
    /// A number, and its usual value.
    Setting(i64),
    Other,
}

/// The C for members that are no parameters, by their paths.
pub type Presets<'a> = &'a [(&'a str, String)];

impl Wrapper {
    pub fn new(name: &str, result: Type) -> Self {
        let (parameters, lines, ownership, handlers, after) = Default::default();
        Self { name: name.to_owned(), parameters, result, lines, ownership, handlers, after }
    }

    pub fn definition(&self) -> String {
        let declare = |it: &Parameter| specifier(&it.declared.ty.spelling) + &it.declared.name;
        let parameters = self.parameters.iter().map(declare).join(", ");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        let (result, body) = (specifier(&self.result.spelling), self.lines.join("\n"));
        crate::code::indented(&format!(
            "static inline {result}{}({parameters}) {{\n{body}\n}}",
            self.name
        ))
    }

    /// Takes the object first, as other functions do.
    pub fn take_handle(&mut self, ty: Type, also: Use) {
        let now = Use::READ | Use::WRITTEN | Use::STRUCTURED | Use::HOLDS_POINTERS | also;
        self.add("handle", &ty, Usage { now, ..Usage::default() }, Purpose::Other);
        self.parameters[0].code.is_required = true;
        self.ownership.changes = Holders::only(0);
    }

    /// Gives its name. Two commands that one function sends share the members that are named alike.
    pub fn add(&mut self, name: &str, ty: &Type, usage: Usage, purpose: Purpose) -> String {
        let words = |name: &str| name.split('_').sorted().join("_");
        let is_alike = |it: &&Parameter| {
            words(&it.declared.name) == words(name) && it.declared.ty.size == ty.size
        };
        if let Some(known) = self.parameters.iter().find(is_alike) {
            return known.declared.name.clone();
        }
        let mut name = name.to_owned();
        while self.parameters.iter().any(|it| it.declared.name == name) {
            name.push('_');
        }
        let usage = Usage { now: (usage.now | usage.later) - Use::NULL_CHECKED, ..usage };
        let code = facts::Parameter { name: name.clone(), usage, ..Default::default() };
        let declared =
            api::Parameter { name: name.clone(), ty: ty.clone(), declared_elements: None };
        self.parameters.push(Parameter { declared, code, purpose });
        name
    }

    /// Declares the command's structs as variables whose names begin with `stem`, and gives the call that sends them.
    /// An error is the reason why they cannot be filled.
    pub fn send(
        &mut self,
        dispatcher: &Dispatcher,
        request: &Request,
        stem: &str,
        presets: Presets,
    ) -> Result<String, String> {
        let mut arguments = vec!["NULL".to_owned(); dispatcher.function.signature.parameters.len()];
        if let Some(handle) = dispatcher.handle.filter(|_| request.takes_handle) {
            arguments[handle] = "handle".into();
        }
        for filled in &request.structs {
            let variable = variable(stem, filled);
            let mut members = Vec::new();
            for leaf in &filled.leaves {
                let offset = leaf.offset_bits / 8;
                let selector = request
                    .command
                    .selected
                    .iter()
                    .position(|(it, _)| *it == (filled.parameter, offset));
                let preset =
                    presets.iter().find(|(path, _)| filled.is_request && *path == leaf.path);
                let value = match (selector, preset) {
                    (Some(selector), _) => request.constants[selector].clone(),
                    _ if filled.is_size(leaf) => format!("sizeof {variable}"),
                    (_, Some((_, value))) => value.clone(),
                    _ if !is_read(dispatcher, filled, leaf) => continue,
                    _ => match self.member(dispatcher, request, filled, leaf)? {
                        Some(value) => value,
                        None => continue,
                    },
                };
                members.push(format!(".{} = {value},\n", leaf.path));
            }
            let members =
                if members.is_empty() { "0".into() } else { format!("\n{}", members.concat()) };
            self.lines.push(format!("{} {variable} = {{{members}}};", filled.record.spelling));
            arguments[filled.parameter] = format!("&{variable}");
        }
        self.handlers.extend(&request.command.handlers);
        Ok(format!("{}({})", dispatcher.function.name, arguments.join(", ")))
    }

    /// `None` if it stays zero.
    fn member(
        &mut self,
        dispatcher: &Dispatcher,
        request: &Request,
        filled: &Struct,
        leaf: &Leaf,
    ) -> Result<Option<String>, String> {
        let (name, ty) = (&leaf.field.name, &leaf.field.ty);
        if let Some(value) = self.planes(filled, leaf) {
            return Ok(Some(value));
        }
        let usage = dispatcher.facts.field(leaf.record, leaf.field.offset_bits / 8);
        let purpose = match &ty.kind {
            Kind::Array(..) if has_pointers(dispatcher.api, ty) => {
                return Err(format!("nothing says what the pointers in `{}` lead to", leaf.path));
            }
            Kind::Array(..) | Kind::Unsupported | Kind::VaList => return Ok(None),
            _ if ty.is_integer() => Purpose::Setting(usual(request, filled, leaf, &usage)),
            _ => Purpose::Other,
        };
        Ok(Some(self.add(name, ty, usage, purpose)))
    }

    /// The value of a member of an array of buffers, of the array of their sizes, or of their count.
    fn planes(&mut self, filled: &Struct, leaf: &Leaf) -> Option<String> {
        let array = |is_element: fn(&Type) -> bool| {
            let mut siblings = filled.leaves.iter().filter(|it| it.record == leaf.record);
            siblings.find_map(|it| match &it.field.ty.kind {
                Kind::Array(element, Some(count)) if is_element(element) => {
                    Some((it, &**element, *count))
                }
                _ => None,
            })
        };
        let (buffers, buffer, count) = array(|it| it.pointee().is_some_and(Type::is_byte))?;
        let (sizes, size, _) = array(is_count)
            .filter(|(it, ..)| Name::new(it.field.name.trim_end_matches('s')).is_length())?;
        let start = self.add(&buffers.field.name, buffer, Usage::default(), Purpose::Planes);
        let room = self.add(&sizes.field.name, size, Usage::default(), Purpose::Length);
        let count = count.min(PLANES);
        // Each begins on a multiple of 64, for vector code.
        let share = format!("{room} / {} * 64", 64 * count);
        let each =
            |value: &dyn Fn(u64) -> String| format!("{{{}}}", (0..count).map(value).join(", "));
        match &leaf.path {
            path if *path == buffers.path => Some(each(&|plane| match plane {
                0 => start.clone(),
                _ => format!("({})((char *){start} + {share} * {plane})", buffer.spelling),
            })),
            path if *path == sizes.path => Some(each(&|_| share.clone())),
            _ if is_count(&leaf.field.ty) && Name::new(&leaf.field.name).says(hint::COUNT) => {
                Some(count.to_string())
            }
            _ => None,
        }
    }
}

pub fn variable(stem: &str, filled: &Struct) -> String {
    match (filled.is_request, filled.parameter) {
        (true, _) => format!("{stem}request"),
        (_, 0..=2) => format!("{stem}reply"),
        (_, parameter) => format!("{stem}reply{parameter}"),
    }
}

/// A request may be kept and read later, so any read of such a member counts.
fn is_read(dispatcher: &Dispatcher, filled: &Struct, leaf: &Leaf) -> bool {
    let offset = leaf.offset_bits / 8;
    match filled.is_request {
        true => dispatcher.accesses.loaded.contains(&leaf.name()),
        false => filled.view.read.contains(&offset) && !filled.view.written.contains(&offset),
    }
}

/// What consumers last put there, as they end by setting up for the real work; or else what the library checks for.
fn usual(request: &Request, filled: &Struct, leaf: &Leaf, usage: &Usage) -> i64 {
    let offset = leaf.offset_bits / 8;
    let passed = request.sent.iter().rev().find_map(|call| call.member(filled.parameter, offset));
    let accepted =
        filled.view.equals.get(&offset).filter(|_| matches!(leaf.field.ty.kind, Kind::Enum(_)));
    let limit = usage
        .limits
        .last()
        .copied()
        .filter(|it| *it > 1 && Name::new(&leaf.field.name).is_dimension());
    match limit {
        Some(limit) => passed.filter(|it| *it > 0).unwrap_or(limit).min(USUAL_DIMENSION),
        None => passed.or(accepted.and_then(|it| it.first().copied())).unwrap_or(0),
    }
}
