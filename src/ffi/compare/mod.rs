//! Compares a crate's declarations with the C's. Starts no process and reads no file.

mod records;
mod spelling;
mod types;
mod values;

use std::collections::HashSet;

use super::mismatch::{Fault, Mismatch, Severity};
use super::rust::{self, Bindings, Role};
use crate::api::{self, Api, Location};

pub struct Comparison<'a> {
    package: &'a str,
    bindings: &'a Bindings,
    /// The Rust record, the C one, and whether C fills it in.
    paired: HashSet<(rust::RecordId, String, bool)>,
    mismatches: Vec<Mismatch>,
}

/// What is being compared, for the diagnostic.
#[derive(Clone)]
struct Place<'a> {
    api: &'a Api,
    item: String,
    /// Such as "the result of `f`".
    subject: String,
    /// The Rust item, and its parameter or field.
    rust: (String, Option<String>),
    c_location: Location,
    c_word: String,
}

/// A mismatch that does not know its place yet.
struct Difference {
    fault: Fault,
    severity: Severity,
    rust: String,
    c: String,
    fix: String,
}

impl Difference {
    /// With the severity that is usual for `fault`.
    fn new(fault: Fault, rust: impl ToString, c: impl ToString, fix: impl ToString) -> Self {
        let severity = match fault {
            Fault::Signedness | Fault::Constant | Fault::EnumValue | Fault::MissingSymbol => {
                Severity::Warning
            }
            Fault::Mutability => Severity::Note,
            _ => Severity::Error,
        };
        Self { fault, severity, rust: rust.to_string(), c: c.to_string(), fix: fix.to_string() }
    }

    fn graded(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

impl<'a> Place<'a> {
    fn of(api: &'a Api, item: &str, c_name: &str, c_location: &Location) -> Self {
        Self {
            api,
            item: item.into(),
            subject: format!("`{item}`"),
            rust: (item.into(), None),
            c_location: c_location.clone(),
            c_word: c_name.into(),
        }
    }

    /// A field or variant, which is an item of its own.
    fn member(&self, name: &str, c_name: &str) -> Self {
        let item = format!("{}.{name}", self.item);
        let rust = (self.item.clone(), Some(name.into()));
        Self { subject: format!("`{item}`"), item, rust, c_word: c_name.into(), ..self.clone() }
    }

    fn part(&self, part: &str) -> Self {
        Self { subject: format!("{part} of {}", self.subject), ..self.clone() }
    }
}

impl<'a> Comparison<'a> {
    pub fn new(package: &'a str, bindings: &'a Bindings) -> Self {
        Self { package, bindings, paired: HashSet::new(), mismatches: Vec::new() }
    }

    /// Compares `item` with its namesake in `api`, and says whether there is one.
    pub fn item(&mut self, item: &rust::Item, api: &Api) -> bool {
        match &item.role {
            Role::Function { symbol, parameters } => self.function(item, symbol, parameters, api),
            Role::Static { symbol } => {
                api.globals.iter().find(|it| it.name == *symbol).map(|global| {
                    let place = Place::of(api, &item.name, symbol, &global.location);
                    self.types(&place, &item.ty, &global.ty, types::Crossing::memory(true));
                })
            }
            Role::Constant(value) => {
                value.as_ref().and_then(|value| self.constant(item, value, api))
            }
            // One with no `repr` may be a safe wrapper that is named like the C type.
            Role::Type { has_repr } => has_repr.then(|| self.named_type(item, api)).flatten(),
        }
        .is_some()
    }

    /// `inline` is where a header defines it, if one does.
    pub fn missing(&mut self, item: &rust::Item, symbol: &str, inline: Option<&Location>) {
        let (c, fix) = match inline {
            Some(_) => (
                "an inline function, with no symbol",
                "wrap it in a C function, or write it in Rust",
            ),
            None => (
                "no such symbol",
                "correct its name, compile the file that defines it, or remove it",
            ),
        };
        let api = Api::default();
        let place = Place::of(&api, &item.name, symbol, &inline.cloned().unwrap_or_default());
        let rust = format!("links to {symbol}");
        self.report(&place, Difference::new(Fault::MissingSymbol, rust, c, fix));
    }

    pub fn records_compared(&self) -> usize {
        self.paired.iter().map(|(id, ..)| id).collect::<HashSet<_>>().len()
    }

    /// The gravest first.
    pub fn finish(mut self) -> Vec<Mismatch> {
        self.mismatches.sort_by_key(|mismatch| mismatch.severity);
        let mut seen = HashSet::new();
        self.mismatches.retain(|mismatch| seen.insert(mismatch.message.clone()));
        self.mismatches
    }

    fn function(
        &mut self,
        item: &rust::Item,
        symbol: &str,
        names: &[String],
        api: &Api,
    ) -> Option<()> {
        let function = api.functions.iter().find(|function| function.symbol == symbol)?;
        let rust::Kind::Pointer { pointee, .. } = &item.ty.kind else { return None };
        let rust::Kind::Function(signature) = &pointee.kind else { return None };
        let place = Place::of(api, &item.name, &function.name, &function.location);
        self.signatures(&place, signature, &function.signature, Some(names), false);
        Some(())
    }

    /// Types that meet in a signature are compared there, whatever their names.
    fn named_type(&mut self, item: &rust::Item, api: &Api) -> Option<()> {
        match &item.ty.kind {
            rust::Kind::Record(id) if api.records.contains_key(&item.name) => {
                if !self.paired.iter().any(|(paired, ..)| paired == id) {
                    self.records(api, *id, &item.name, true);
                }
            }
            rust::Kind::Enum(variants) => {
                self.enum_values(api, &item.name, variants, &item.name, api.enums.get(&item.name)?);
            }
            _ => return None,
        }
        Some(())
    }

    fn report(&mut self, place: &Place, difference: Difference) {
        let Difference { fault, severity, rust, c, fix } = difference;
        let (item, member) = &place.rust;
        self.mismatches.push(Mismatch {
            package: self.package.into(),
            item: place.item.clone(),
            kind: fault,
            severity,
            message: format!("{} {}", place.subject, fault.describe()),
            rust,
            c,
            rust_location: self.bindings.sources.locate(item, member.as_deref()),
            c_location: Some(place.c_location.clone()).filter(|it| *it != api::Location::default()),
            fix,
            rust_word: member.as_ref().unwrap_or(item).clone(),
            c_word: place.c_word.clone(),
        });
    }
}

/// `block_size_id` and `blockSizeID` are the same name, and so are `type_` and `type`.
fn same_name(rust: &str, c: &str) -> bool {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    plain(rust) == plain(c)
}
