//! A function seen from both sides: its declaration, and the facts about its code.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::by_value;
use super::model::Destructor;
use crate::api::cxx::Passing;
use crate::api::{self, Kind, Type};
use crate::claims::{Constraint, Subject};
use crate::facts::{self, Facts, Holders, Link, Usage, Use};
use crate::manual::Manual;
use crate::vocabulary::{Name, hint};

pub struct Callee<'a> {
    pub declared: &'a api::Function,
    pub index: usize,
    pub facts: &'a facts::Function,
    pub name: Name,
    pub slots: Vec<Slot>,
    /// Each parameter's position in the compiled function, where structs by value shift it.
    positions: Vec<Option<usize>>,
}

/// A parameter or a struct member, before it has a role.
#[derive(Clone)]
pub struct Slot {
    pub label: String,
    pub name: Name,
    pub ty: Type,
    pub declared_elements: Option<u64>,
    /// What the manual says of it.
    pub stated: Vec<Constraint>,
    pub usage: Usage,
    /// What else the bitcode says of it. It says nothing of a member.
    pub code: facts::Parameter,
    pub passing: Passing,
    pub is_nullable: bool,
    pub is_essential: bool,
    /// The callee leaves new memory in it.
    pub gets_fresh: bool,
    /// It is an object that is declared as a struct, and seen here by its address.
    pub is_by_value: bool,
    /// It is no parameter, but the place for such an object that the function returns.
    pub is_result: bool,
}

pub type Relations = BTreeSet<(usize, Link, usize)>;

impl<'a> Callee<'a> {
    /// `None` if the library does not define it.
    pub fn new(
        declared: &'a api::Function,
        value_objects: &BTreeSet<String>,
        all: &'a Facts,
        manual: &Manual,
    ) -> Option<Self> {
        let wrapper = declared.is_inline.then(|| super::inline::wrapper_name(&declared.name));
        let index = all.index_of(wrapper.as_ref().unwrap_or(&declared.symbol))?;
        if let Some(needed) = declared.cxx.as_ref().and_then(|it| it.needs.as_ref()) {
            all.index_of(needed)?;
        }
        let signature = &declared.signature;
        let by_address = all.index_of(&by_value::wrapper_name(&declared.name));
        let (index, parameters) =
            match by_address.filter(|_| by_value::passes(declared, value_objects)) {
                Some(wrapper) => (wrapper, by_value::parameters(declared, value_objects)),
                None => (index, signature.parameters.clone()),
            };
        let facts = &all.functions[index];
        let has_records = signature.types().any(|ty| ty.record().is_some());
        let is_aligned = facts.parameters.len() == signature.parameters.len();
        let starts = Vec::from_iter(facts.parameters.iter().positions(|it| it.is_declared()));
        let position = |index: usize| {
            if is_aligned && !has_records { Some(index) } else { starts.get(index).copied() }
        };
        let positions: Vec<Option<usize>> = (0..parameters.len()).map(position).collect();
        // What such a constructor takes first is a set of handlers or a parent, not what it works on.
        let mut pointees = signature.parameters.iter().filter_map(|it| it.ty.pointee());
        let makes_from_bytes = Name::new(&declared.name).says(hint::CREATE)
            && pointees.any(|it| it.is_const && it.is_byte());
        let mut labels = BTreeSet::new();
        let slot = |(index, (parameter, position)): (usize, (&api::Parameter, &Option<usize>))| {
            let mut known =
                position.map(|position| facts.parameters[position].clone()).unwrap_or_default();
            let passing = declared.passing(index);
            known.is_required |= passing != Passing::Plain && parameter.ty.is_pointer();
            let defined = known.name.split('.').next().unwrap_or_default();
            let label = [parameter.name.as_str(), defined]
                .into_iter()
                .find(|name| !name.is_empty() && labels.insert(name.to_string()));
            let label = label.map_or_else(|| format!("argument{}", index + 1), str::to_owned);
            let claims = manual.claims(&declared.name).iter();
            let stated = claims.filter(|claim| claim.subject == Subject::Parameter(index));
            Slot {
                stated: stated.map(|claim| claim.constraint.clone()).collect(),
                name: Name::new(&label),
                label,
                ty: parameter.ty.clone(),
                declared_elements: parameter.declared_elements,
                is_nullable: known.usage.now.contains(Use::NULL_CHECKED) && !known.is_required,
                is_essential: (index == 0 && !makes_from_bytes)
                    || known.is_required
                    || known.null_skips_most,
                gets_fresh: position
                    .is_some_and(|position| facts.ownership.fresh_in.has_parameter(position)),
                is_by_value: signature
                    .parameters
                    .get(index)
                    .is_some_and(|it| it.ty != parameter.ty),
                is_result: index == signature.parameters.len(),
                usage: known.usage.clone(),
                code: known,
                passing,
            }
        };
        let slots = parameters.iter().zip(&positions).enumerate().map(slot).collect();
        Some(Self { declared, index, facts, name: Name::new(&declared.name), slots, positions })
    }

    pub fn result(&self) -> &'a Type {
        &self.declared.signature.result
    }

    pub fn relations(&self) -> Relations {
        let declared = |position| self.positions.iter().position(|known| *known == Some(position));
        let relation = |&(first, link, second)| Some((declared(first)?, link, declared(second)?));
        self.facts.relations.iter().filter_map(relation).collect()
    }

    /// What it asserts about the members of the parameter at `index`.
    pub fn preconditions(&self, index: usize) -> Vec<facts::Precondition> {
        let all = self.facts.preconditions.iter().copied();
        all.filter(|asserted| Some(asserted.parameter) == self.positions[index]).collect()
    }

    /// Whether the parameter at `index` is in the set.
    pub fn is_in(&self, set: Holders, index: usize) -> bool {
        self.positions[index].is_some_and(|position| set.has_parameter(position))
    }

    /// What is left holding the parameter at `index`.
    pub fn kept_by(&self, index: usize) -> Holders {
        self.positions[index].map(|at| self.facts.ownership.kept_by(at)).unwrap_or_default()
    }

    /// What is left holding a part of the parameter at `index`.
    pub fn shared_with(&self, index: usize) -> Holders {
        self.positions[index].map(|at| self.facts.ownership.shared_with(at)).unwrap_or_default()
    }

    /// The structs that it fills in from scratch.
    pub fn filled_records(&self) -> impl Iterator<Item = &'a str> {
        let parameters = self.declared.signature.parameters.iter().zip(&self.slots);
        parameters
            .filter(|(_, slot)| slot.code.is_written_first)
            .filter_map(|(it, _)| it.ty.pointee_record())
    }

    /// For one that has a parameter.
    pub fn as_destructor(&self, by_address: bool) -> Destructor {
        let (function, has_header) =
            (self.declared.name.clone(), self.slots[0].now(Use::HAS_HEADER));
        Destructor { function, arity: self.slots.len(), by_address, has_header }
    }

    pub fn says_only_one_or_zero(&self) -> bool {
        self.facts.constant_results.iter().filter(|result| **result != 0).eq(&[1])
    }

    pub fn changes(&self, index: usize) -> bool {
        self.is_in(self.facts.ownership.changes, index)
    }

    pub fn frees_inside(&self, index: usize) -> bool {
        self.is_in(self.facts.ownership.frees_inside, index)
    }

    /// Whether the result is new, rather than one of the library's globals that is made on first use.
    pub fn returns_fresh(&self) -> bool {
        let ownership = &self.facts.ownership;
        let is_singleton = ownership.result_kept_by.has(Holders::GLOBAL)
            && ownership.returns_inside.has(Holders::GLOBAL)
            && self.slots.is_empty();
        (ownership.fresh_in.has(Holders::RESULT) || self.parses_into_its_result()) && !is_singleton
    }

    /// A parser may build its result in callbacks, where we lose track of it. With no object, it has nothing to lend.
    fn parses_into_its_result(&self) -> bool {
        let is_struct = |ty: &Type| ty.pointee_record().is_some() && !ty.points_to_const();
        let is_plain = |slot: &Slot| !slot.ty.is_pointer() || slot.points_to_bytes();
        self.name.says(hint::BUILDS_FROM_INPUT)
            && is_struct(self.result())
            && self.slots.iter().all(is_plain)
            && !self.facts.ownership.returns_inside.has(Holders::GLOBAL)
    }
}

impl Slot {
    /// A member of a public struct, about which we know what the whole library does with it.
    pub fn member(field: &api::Field, usage: Usage) -> Self {
        let usage = Usage { now: usage.now | usage.later, ..usage };
        Self {
            label: field.name.clone(),
            name: Name::new(&field.name),
            ty: field.ty.clone(),
            declared_elements: None,
            stated: Vec::new(),
            // That one function checks it says nothing of the next.
            is_nullable: false,
            is_essential: true,
            gets_fresh: false,
            is_by_value: false,
            is_result: false,
            usage,
            code: facts::Parameter::default(),
            passing: Passing::Plain,
        }
    }

    /// Its own name, and those of its type.
    pub fn full_name(&self) -> Name {
        full_name(&self.label, &self.ty)
    }

    pub fn now(&self, uses: Use) -> bool {
        self.usage.now.intersects(uses)
    }

    pub fn ever(&self, uses: Use) -> bool {
        self.usage.ever(uses)
    }

    /// Whether it points to `void` or to single bytes.
    pub fn points_to_bytes(&self) -> bool {
        self.ty.pointee().is_some_and(Type::is_byte)
    }

    pub fn points_to_const(&self) -> bool {
        self.ty.points_to_const()
    }
}

/// An integer that could be a size: no enum, flag or character.
pub fn is_count(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Int { .. })
}

/// A slot's name with those of its typedefs.
pub fn full_name(label: &str, ty: &Type) -> Name {
    Name::new(&format!("{label}_{}", ty.aliases.join("_")))
}
