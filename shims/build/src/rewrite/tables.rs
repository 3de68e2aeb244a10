//! The constants that tell the runtime what to invent. `lazy/tables.rs` there declares their layout.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::rc::Rc;

use super::comparisons::{self, Offer, Uses};
use super::instruction::Operation;
use super::module::Function;
use super::null_checks::NullChecks;
use super::places::{self, Places, Site};
use super::text;
use super::types::{Form, Type};

#[derive(Clone, Copy)]
enum Kind {
    Integer,
    Boolean,
    Pointer,
    OptionalPointer,
    Bytes,
}

/// The runtime fills what lies beyond so many fields as it fills a copy of unknown type.
const MOST_FIELDS: usize = 512;

pub struct Tables<'s, 'a> {
    places: &'s Places<'s, 'a>,
    null_checks: NullChecks<'s, 'a>,
    uses: HashMap<(String, &'a str), Rc<Uses>>,
    numbers: HashMap<String, usize>,
    pub definitions: String,
}

/// One side of a copy: its type, and whether more of the same follow it.
type Copied<'a> = (Rc<Type<'a>>, bool);

/// A part of an aggregate that is invented as one: its offset, type and place.
type Scalar<'t, 'a> = (u64, &'t Type<'a>, String);

impl<'s, 'a> Tables<'s, 'a> {
    pub fn new(places: &'s Places<'s, 'a>) -> Self {
        let (uses, numbers, definitions) = Default::default();
        Self { places, null_checks: NullChecks::new(places), uses, numbers, definitions }
    }

    fn constant(&mut self, value: String) -> String {
        let next = self.numbers.len();
        let number = *self.numbers.entry(value).or_insert_with_key(|value| {
            let _ = writeln!(
                self.definitions,
                "@intelligen.table.{next} = private unnamed_addr constant {value}, no_sanitize_address, align 8"
            );
            next
        });
        format!("@intelligen.table.{number}")
    }

    /// The two fields of a list: its address and its length.
    fn list(&mut self, ty: &str, items: &[String]) -> String {
        let typed: Vec<_> = items.iter().map(|item| format!("{ty} {item}")).collect();
        let array = self.constant(format!("[{} x {ty}] [{}]", items.len(), typed.join(", ")));
        format!("ptr {array}, i64 {}", items.len())
    }

    fn value_of(&mut self, kind: Kind, size: u64, uses: &Uses, member: u32) -> String {
        let pair = |it: &Offer| format!("{{ i64 {}, i64 {} }}", it.mask as i64, it.bits as i64);
        let offers = self.list("{ i64, i64 }", &Vec::from_iter(uses.offers.iter().map(pair)));
        let default = uses.required.unwrap_or(0);
        self.constant(format!(
            "{{ i64, i64, ptr, i64, i64, i32 }} {{ i64 {}, i64 {}, {offers}, i64 {}, i32 {} }}",
            kind as u8, size as i64, default as i64, member as i32
        ))
    }

    /// Describes what an invented function returns, if that is a type that it can.
    pub fn result(&mut self, ty: &str) -> Option<String> {
        let (kind, size) = match ty {
            "ptr" => (Kind::Pointer, 8),
            "i64" => (Kind::Integer, 8),
            "i32" => (Kind::Integer, 4),
            _ => return None,
        };
        Some(self.value_of(kind, size, &Uses::default(), 0))
    }

    /// Lists the constants that a number is compared with.
    pub fn cases(&mut self, cases: &[u64]) -> String {
        let offers = cases.iter().map(|&bits| Offer { mask: u64::MAX, bits }).collect();
        self.value_of(Kind::Integer, 8, &Uses { offers, ..Uses::default() }, 0)
    }

    /// Describes the scalar in `place` for the code that runs from `start` on.
    pub fn value(&mut self, ty: &Type<'a>, place: &str, start: Site) -> String {
        let uses = matches!(ty.form, Form::Integer).then(|| {
            let known = self.uses.entry((place.to_owned(), ty.name));
            known.or_insert_with(|| Rc::new(comparisons::uses(self.places, place, ty.name))).clone()
        });
        let (uses, member) = (uses.unwrap_or_default(), self.places.member(place));
        if matches!(ty.form, Form::Pointer) || (uses.is_address && ty.size == 8) {
            let optional = self.null_checks.allows_null(start, place);
            let kind = if optional { Kind::OptionalPointer } else { Kind::Pointer };
            return self.value_of(kind, 8, &Uses::default(), member);
        }
        let kind = match ty.form {
            Form::Integer if uses.is_boolean => Kind::Boolean,
            Form::Integer if ty.size <= 8 => Kind::Integer,
            _ => Kind::Bytes,
        };
        self.value_of(kind, ty.size, &uses, member)
    }

    /// Describes the scalars of an aggregate, and of those that follow it if it `repeats`.
    pub fn shape(&mut self, ty: &Type<'a>, repeats: bool, place: String, start: Site) -> String {
        let mut fields = Vec::new();
        if repeats && ty.name == "i8" {
            let text = self.value_of(Kind::Bytes, u64::MAX, &Uses::default(), 0);
            fields.push(format!("{{ i64 0, ptr {text} }}"));
        } else {
            let mut scalars = Vec::new();
            add_scalars(ty, 0, place, &mut scalars);
            for (offset, ty, place) in scalars {
                fields.push(format!("{{ i64 {offset}, ptr {} }}", self.value(ty, &place, start)));
            }
        }
        let stride = if repeats && ty.name != "i8" { ty.stride() } else { 0 };
        let fields = self.list("{ i64, ptr }", &fields);
        self.constant(format!("{{ i64, ptr, i64 }} {{ i64 {stride}, {fields} }}"))
    }

    /// The shape of what is copied between `pointers`, the destination first, or null if nothing tells.
    pub fn shape_of_copy(&mut self, site: Site, pointers: [&'a str; 2], length: &str) -> String {
        let (owner, number) = site;
        let (function, next) = (&self.places.module.functions[owner], (owner, number + 1));
        let sides = pointers.iter().filter_map(|pointer| self.copied(function, pointer, length));
        match sides.min_by_key(|(ty, _)| ty.name == "i8") {
            Some((ty, repeats)) => {
                self.shape(&ty, repeats, places::of(function, pointers[0]), next)
            }
            None => "null".to_owned(),
        }
    }

    fn copied(&self, function: &Function<'a>, pointer: &str, length: &str) -> Option<Copied<'a>> {
        let module = self.places.module;
        let mut repeats = false;
        let mut ty = match function.definition(pointer) {
            Some(Operation::Alloca { ty }) => module.types.get(ty)?,
            // Arithmetic on a `char *` says nothing of what is there.
            Some(Operation::Index { ty, indices, .. }) if *ty != "i8" => {
                let mut ty = module.types.get(ty)?;
                repeats = true;
                for index in indices.iter().skip(1) {
                    (ty, repeats) = match &ty.form {
                        Form::Array { element, .. } => (element.clone(), true),
                        Form::Struct(members) => {
                            (members.get(text::integer(index.value)? as usize)?.1.clone(), false)
                        }
                        _ => return None,
                    };
                }
                ty
            }
            _ if pointer.starts_with('@') => module.types.get(module.global(pointer)?.ty)?,
            _ => {
                let ty =
                    module.types.get(self.places.struct_at(&places::of(function, pointer))?)?;
                (text::integer(length) == Some(ty.size)).then_some(ty)?
            }
        };
        while let Form::Array { element, .. } = &ty.form {
            (ty, repeats) = (element.clone(), true);
        }
        Some((ty, repeats))
    }

    pub fn literals(&mut self, literals: Option<&BTreeSet<Vec<u8>>>) -> String {
        let mut items = Vec::new();
        for literal in literals.into_iter().flatten() {
            let bytes: Vec<_> = literal.iter().map(|&byte| (byte as i8).to_string()).collect();
            items.push(format!("{{ {} }}", self.list("i8", &bytes)));
        }
        let list = self.list("{ ptr, i64 }", &items);
        self.constant(format!("{{ ptr, i64 }} {{ {list} }}"))
    }
}

fn add_scalars<'t, 'a>(
    ty: &'t Type<'a>,
    offset: u64,
    place: String,
    all: &mut Vec<Scalar<'t, 'a>>,
) {
    match &ty.form {
        // IR shows one member of a union, which need not be the one in use.
        _ if all.len() >= MOST_FIELDS || ty.size == 0 || ty.name.starts_with("%union.") => {}
        Form::Struct(members) => {
            for (index, (at, member)) in (0..).zip(members) {
                add_scalars(member, offset + at, places::field(ty.name, index), all);
            }
        }
        Form::Array { element, count } if element.name != "i8" => {
            for index in 0..(*count).min(MOST_FIELDS as u64) {
                let before = all.len();
                let place = places::element(place.clone(), Some(index));
                add_scalars(element, offset + index * element.stride(), place, all);
                if all.len() == before {
                    break;
                }
            }
        }
        _ => all.push((offset, ty, place)),
    }
}
