//! Signatures, scalars and pointers.

use super::spelling::in_rust;
use super::{Comparison, Difference, Place};
use crate::api::{self, Kind as C};
use crate::ffi::mismatch::{Fault, Severity};
use crate::ffi::rust::{self, Kind as Rust};

/// How a value crosses the boundary.
#[derive(Clone, Copy)]
pub struct Crossing {
    /// C can produce it, so Rust's type has to hold whatever C's does.
    from_c: bool,
    /// It is passed or returned, so its class and sign matter and not only its bytes.
    by_value: bool,
}

impl Crossing {
    pub fn memory(from_c: bool) -> Self {
        Self { from_c, by_value: false }
    }
}

impl Comparison<'_> {
    /// `names` are those of the Rust parameters, which a function pointer lacks.
    pub(super) fn signatures(
        &mut self,
        place: &Place,
        rust: &rust::Signature,
        c: &api::Signature,
        names: Option<&[String]>,
        c_calls: bool,
    ) {
        if !rust.has_c_abi {
            let (rust, c, fix) =
                ("Rust's convention", "C's convention", "declare it `extern \"C\"`");
            self.report(place, Difference::new(Fault::CallingConvention, rust, c, fix));
        }
        let result = Crossing { from_c: !c_calls, by_value: true };
        self.types(&place.part("the result"), &rust.result, &c.result, result);
        // `int f();` says nothing about the arguments.
        if c.is_variadic && c.parameters.is_empty() {
            return;
        }
        if rust.is_variadic != c.is_variadic {
            let describe = |is_variadic| if is_variadic { "variadic" } else { "fixed arguments" };
            let fix =
                if c.is_variadic { "end the parameters with `...`" } else { "remove the `...`" };
            let (rust, c) = (describe(rust.is_variadic), describe(c.is_variadic));
            self.report(place, Difference::new(Fault::Variadic, rust, c, fix));
        } else if rust.parameters.len() != c.parameters.len() {
            let types: Vec<_> = c.parameters.iter().map(|it| in_rust(&it.ty)).collect();
            let fix = format!("make the parameters `({})`", types.join(", "));
            let [rust, c] = [rust.parameters.len(), c.parameters.len()]
                .map(|count| format!("{count} arguments"));
            // Which one is missing is not known, so the others cannot be paired.
            return self.report(place, Difference::new(Fault::ArgumentCount, rust, c, fix));
        }
        for (index, (rust, c)) in rust.parameters.iter().zip(&c.parameters).enumerate() {
            let mut place = place.part(&format!("argument {}", index + 1));
            if let Some(names) = names {
                place.rust.1 = names.get(index).cloned();
                place.c_word = if c.name.is_empty() { place.c_word } else { c.name.clone() };
            }
            self.types(&place, rust, &c.ty, Crossing { from_c: c_calls, by_value: true });
            if let Some(difference) = too_short(rust, c) {
                self.report(&place, difference);
            }
        }
    }

    pub(super) fn types(&mut self, place: &Place, rust: &rust::Type, c: &api::Type, how: Crossing) {
        if let Some(difference) = self.difference(place, rust, c, how) {
            self.report(place, difference);
        }
    }

    /// What lies deeper and has a place of its own, such as a field, is reported on the way.
    fn difference(
        &mut self,
        place: &Place,
        rust: &rust::Type,
        c: &api::Type,
        how: Crossing,
    ) -> Option<Difference> {
        let differ = |fault| Some(retype(fault, rust, c));
        let is_integer = matches!(rust.kind, Rust::Bool | Rust::Int { .. } | Rust::Enum(_));
        let same_size = c.size.is_none_or(|size| size == rust.size);
        match (&rust.kind, &c.kind) {
            (Rust::Unit, C::Void) | (_, C::VaList | C::Unsupported) => None,
            (Rust::Unit, _) if how.from_c => {
                differ(Fault::ReturnValue).map(|it| it.graded(Severity::Warning))
            }
            (Rust::Unit, _) | (_, C::Void) => differ(Fault::ReturnValue),
            (Rust::Record(id), C::Record(name)) => {
                self.records(place.api, *id, name, how.from_c);
                None
            }
            (Rust::Record(id), _) if newtype_content(self.bindings, *id).is_some() => {
                self.difference(place, newtype_content(self.bindings, *id)?, c, how)
            }
            (Rust::Array(element, count), C::Array(c_element, c_count))
                if Some(element.size) == c_element.size =>
            {
                if c_count.is_some_and(|c_count| c_count > 0 && c_count != *count) {
                    return differ(Fault::ArrayLength);
                }
                self.difference(place, element, c_element, how).map(|it| whole(it, rust, c))
            }
            // Rust would take the first elements for an address.
            (Rust::Pointer { .. }, C::Array(element, _)) if !element.is_pointer() => {
                differ(Fault::PointerValue)
            }
            // In memory, any bytes of the right size can stand for an aggregate.
            (Rust::Array(..) | Rust::Record(_), _) | (_, C::Record(_) | C::Array(..))
                if !how.by_value =>
            {
                differ(Fault::Size).filter(|_| !same_size)
            }
            (Rust::Pointer { pointee, nullable }, C::Pointer(c_pointee)) => {
                if how.from_c && !nullable {
                    self.report(place, null_difference(rust, c));
                }
                if !how.from_c && is_shared_reference(rust) && !c_pointee.is_const {
                    self.report(place, retype(Fault::Mutability, rust, c));
                }
                self.pointees(place, pointee, c_pointee, how).map(|it| whole(it, rust, c))
            }
            (Rust::RustOnly | Rust::Opaque, _) => differ(Fault::Type),
            (Rust::Pointer { .. }, _) | (_, C::Pointer(_)) => differ(Fault::PointerValue),
            (Rust::Float, C::Float) => differ(Fault::Width).filter(|_| !same_size),
            (Rust::Float, _) if c.is_integer() => differ(Fault::FloatInteger),
            (_, C::Float) if is_integer => differ(Fault::FloatInteger),
            _ if is_integer && c.is_integer() && same_size => self.integers(place, rust, c, how),
            _ if is_integer && c.is_integer() => differ(Fault::Width),
            _ => differ(Fault::Type),
        }
    }

    fn integers(
        &mut self,
        place: &Place,
        rust: &rust::Type,
        c: &api::Type,
        how: Crossing,
    ) -> Option<Difference> {
        match (&rust.kind, &c.kind) {
            (Rust::Enum(variants), C::Enum(name)) => {
                let declared = place.api.enums.get(name)?;
                self.enum_values(place.api, &rust.name, variants, name, declared);
                let is_held = |value: i64| variants.iter().any(|(_, held)| *held == value.into());
                let (lacking, value) =
                    declared.variants.iter().find(|(_, value)| !is_held(*value))?;
                let name = &rust.name;
                let c = format!("{}, with {lacking} = {value}", c.spelling);
                let fix = format!(
                    "add the variants that `{name}` lacks, or use an integer and constants"
                );
                how.from_c.then(|| Difference::new(Fault::InvalidValues, name, c, fix))
            }
            (Rust::Bool, C::Bool) => None,
            (Rust::Bool | Rust::Enum(_), _) => {
                how.from_c.then(|| retype(Fault::InvalidValues, rust, c))
            }
            // The sign of a byte in memory, of plain `char` and of an enum is a matter of habit.
            (Rust::Int { signed }, C::Int { signed: in_c })
                if signed != in_c && (how.by_value || rust.size > 1) =>
            {
                Some(retype(Fault::Signedness, rust, c))
            }
            _ => None,
        }
    }

    fn pointees(
        &mut self,
        place: &Place,
        rust: &rust::Type,
        c: &api::Type,
        how: Crossing,
    ) -> Option<Difference> {
        let inside = Crossing::memory(how.from_c || !c.is_const);
        match (&rust.kind, &c.kind) {
            (Rust::Opaque | Rust::Unit, _) | (_, C::Void) => None,
            (Rust::Function(signature), C::Function(in_c)) => {
                self.signatures(place, signature, in_c, None, true);
                None
            }
            (Rust::Function(_), _) | (_, C::Function(_)) => Some(retype(Fault::Pointee, rust, c)),
            (Rust::Record(_), C::Record(_)) => self.difference(place, rust, c, inside),
            // A pointer to an array is a pointer to its first element.
            (Rust::Array(..), C::Array(..)) => self.difference(place, rust, c, inside),
            (Rust::Array(element, _), _) if c.record().is_none() => {
                self.pointees(place, element, c, how)
            }
            (_, C::Array(element, _)) => self.pointees(place, rust, element, how),
            (Rust::Pointer { .. }, C::Record(_)) if c.size.is_none() => {
                Some(retype(Fault::Pointee, rust, c))
            }
            (_, C::Record(_)) if c.size.is_none() => None,
            _ => self.difference(place, rust, c, inside).map(|it| match it.fault {
                Fault::Signedness | Fault::InvalidValues => it,
                _ => Difference { fault: Fault::Pointee, ..it },
            }),
        }
    }
}

/// For a Rust array that is passed where C declares a longer one.
fn too_short(rust: &rust::Type, c: &api::Parameter) -> Option<Difference> {
    let Rust::Pointer { pointee, .. } = &rust.kind else { return None };
    let (count, element) = (c.declared_elements?, c.ty.pointee()?);
    // Of a table, the pointer is to one row.
    let is_whole = matches!(pointee.kind, Rust::Array(..)) && Some(pointee.size) != element.size;
    (is_whole && pointee.size < count * element.size?).then(|| {
        let (c, fix) =
            (format!("{}[{count}]", element.spelling), format!("give it {count} elements"));
        Difference::new(Fault::ArrayLength, &rust.name, c, fix)
    })
}

/// The only field of a newtype.
fn newtype_content(bindings: &rust::Bindings, id: rust::RecordId) -> Option<&rust::Type> {
    match &bindings.records.get(&id)?.fields[..] {
        [only] => Some(&only.ty),
        _ => None,
    }
}

fn is_shared_reference(rust: &rust::Type) -> bool {
    let name = rust.name.trim_start_matches("Option<");
    name.starts_with('&') && !name.starts_with("&mut ") && !name.contains("Cell<")
}

fn retype(fault: Fault, rust: &rust::Type, c: &api::Type) -> Difference {
    Difference::new(fault, &rust.name, &c.spelling, format!("declare it as `{}`", in_rust(c)))
}

/// Restates a difference in a pointee or element in terms of the types that were written.
fn whole(inner: Difference, rust: &rust::Type, c: &api::Type) -> Difference {
    retype(inner.fault, rust, c).graded(inner.severity)
}

/// Null is the usual way to say "no callback", but a reference may rest on what the C documents.
fn null_difference(rust: &rust::Type, c: &api::Type) -> Difference {
    let severity = if c.callback().is_some() { Severity::Error } else { Severity::Note };
    let c = format!("{}, which can be NULL", c.spelling);
    Difference::new(Fault::Nullability, &rust.name, c, "wrap its type in `Option`").graded(severity)
}
