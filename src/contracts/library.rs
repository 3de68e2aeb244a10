//! What is known of the library as a whole.

use std::collections::BTreeSet;

use super::constants::Macros;
use super::model::Symbol;
use super::objects::Objects;
use crate::api::{Api, ConstantValue, Function, Type};
use crate::facts::{Facts, Use};
use crate::manual::Manual;
use crate::vocabulary::{Name, hint};

pub struct Library<'a> {
    pub api: &'a Api,
    pub facts: &'a Facts,
    pub objects: Objects,
    pub macros: Macros,
    pub manual: &'a Manual,
    /// Whether it compares or hashes its caller's elements through a callback.
    pub has_keys: bool,
    /// The structs that some function of the library fills in for its caller.
    pub filled_records: BTreeSet<&'a str>,
}

impl Library<'_> {
    /// The exported globals of this struct type.
    pub fn globals_of(&self, ty: &Type) -> Vec<Symbol> {
        let globals = self.api.globals.iter().filter(|global| {
            global.ty.record().is_some_and(|it| ty.record() == Some(it))
                && self.facts.globals.contains(&global.name)
        });
        globals.map(|global| Symbol::Global(global.name.clone())).collect()
    }

    /// The version that the headers give as a string.
    pub fn version(&self) -> Option<&str> {
        self.api.constants.iter().find_map(|constant| match &constant.value {
            ConstantValue::Text(text)
                if Name::new(&constant.name).says(hint::VERSION)
                    && text.starts_with(|first: char| first.is_ascii_digit()) =>
            {
                Some(text.as_str())
            }
            _ => None,
        })
    }

    /// Whether destroying an object of one type could destroy one of the other: their destructors share code that frees.
    pub fn could_free(&self, holder: &Type, held: &Type) -> bool {
        let destructor = |ty| {
            let function = self.api.function(&self.objects.destructor(ty, "")?.function)?;
            self.facts.index_of(&function.symbol)
        };
        let (Some(holder), Some(held)) = (destructor(holder), destructor(held)) else {
            return false;
        };
        let functions = &self.facts.functions;
        let takes_apart = |helper: &usize| {
            let mut parameters = functions[*helper].parameters.iter();
            parameters.any(|it| it.usage.now.contains(Use::FREED | Use::STRUCTURED))
        };
        let reach = self.facts.reach(holder);
        reach.contains(&held)
            || functions[held].callees.iter().any(|it| takes_apart(it) && reach.contains(it))
    }
}

/// The function that begins, on an object that exists already, what this one is named as ending.
pub fn opener_of(function: &str, api: &Api) -> Option<String> {
    let first =
        |function: &Function| function.signature.parameters.first().map(|it| it.ty.kind.clone());
    let (name, object) = (Name::new(function), first(api.function(function)?)?);
    let own = &api.function(function)?.signature.parameters;
    let shared = |other: &Function| {
        own.iter()
            .zip(&other.signature.parameters)
            .take_while(|(one, other)| one.ty == other.ty)
            .count()
    };
    let mut closed = hint::CLOSERS_AND_OPENERS.iter().filter(|(close, _)| name.has(&[close]));
    closed.find_map(|(close, open)| {
        let wanted = || name.words().map(|word| if word == *close { open } else { word });
        let alike = api.functions.iter().filter(|it| first(it).as_ref() == Some(&object));
        let overloads = alike.filter(|it| Name::new(&it.name).words().eq(wanted()));
        Some(overloads.min_by_key(|it| std::cmp::Reverse(shared(it)))?.name.clone())
    })
}
