//! What the later stages ask of a contract: what it takes and makes, and how data enters it.

use super::model::*;
use crate::api::Type;
use crate::claims::{self, Constraint, Failure, Source};
use crate::vocabulary::{Name, hint};

impl Contract {
    pub fn name(&self) -> &str {
        &self.function.name
    }

    pub fn result_type(&self) -> &Type {
        &self.function.signature.result
    }

    /// Those of its own arguments, without their members.
    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        self.arguments.iter().map(|argument| &argument.role)
    }

    /// The arguments that the function is called with.
    pub fn passed(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|it| !matches!(it.role, Role::Replies))
    }

    /// If so, the argument after its parameters is the place for that.
    pub fn returns_an_object_by_value(&self) -> bool {
        let signature = &self.function.signature;
        !signature.is_variadic && self.passed().count() > signature.parameters.len()
    }

    /// The argument at `index`, if there is one and it is an object.
    pub fn object(&self, index: usize) -> Option<&Object> {
        self.arguments.get(index)?.role.object()
    }

    /// Its arguments, and the members inside them at any depth.
    pub fn all_arguments(&self) -> Vec<&Argument> {
        let mut all: Vec<&Argument> = self.arguments.iter().collect();
        let mut next = 0;
        while let Some(argument) = all.get(next) {
            all.extend(argument.role.members().iter().map(|member| &member.value));
            next += 1;
        }
        all
    }

    /// Which results mean that it has failed, and on whose word.
    pub fn failure(&self) -> Option<(Failure, Source)> {
        claims::failure(&self.claims).map(|(it, claim)| (it, claim.source))
    }

    /// What it checks, if it is a function of ours that does.
    pub fn property(&self) -> Option<(claims::Property, &[String], &claims::Claim)> {
        claims::property(&self.claims)
    }

    /// What consumers call just before it on its first object; empty if that may be nothing.
    pub fn precursors(&self) -> &[String] {
        let witnessed = self.claims.iter().find_map(|claim| match &claim.constraint {
            Constraint::After(functions) if claim.source == Source::Consumers => Some(functions),
            _ => None,
        });
        witnessed.map_or(&[], Vec::as_slice)
    }

    /// Whether an argument, or a member inside one, has such a role.
    pub fn has_role(&self, is_wanted: impl Fn(&Role) -> bool) -> bool {
        self.all_arguments().iter().any(|argument| is_wanted(&argument.role))
    }

    pub fn is_lazy(&self) -> bool {
        self.is_internal || self.has_role(|role| matches!(role, Role::Lazy))
    }

    /// What the call gives, and where.
    pub fn products(&self) -> Vec<(Party, Product)> {
        let product =
            |(index, role): (usize, &Role)| Some((Party::Argument(index), role.product()?));
        let outs = self.roles().enumerate().filter_map(product);
        outs.chain([(Party::Result, self.result.clone())]).collect()
    }

    /// The kinds of object among its products.
    pub fn kinds_made(&self) -> impl Iterator<Item = String> + use<> {
        self.products().into_iter().filter_map(|(_, product)| product.kind().map(str::to_owned))
    }

    pub fn makes_an_object(&self) -> bool {
        self.kinds_made().next().is_some()
    }

    pub fn makes(&self, kind: &str) -> bool {
        self.products().iter().any(|(_, product)| product.kind() == Some(kind))
    }

    /// The objects that it takes.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.all_arguments().into_iter().filter_map(|argument| argument.role.object())
    }

    /// The objects that may not be null.
    pub fn required_objects(&self) -> impl Iterator<Item = &Object> {
        self.all_arguments()
            .into_iter()
            .filter_map(|it| it.role.object().filter(|_| !it.is_nullable))
    }

    pub fn first_object(&self) -> Option<&Object> {
        self.objects().next()
    }

    /// Whether its data is a file that it writes.
    pub fn writes_a_file(&self) -> bool {
        matches!(self.data_role(), Some(Role::Stream | Role::Descriptor | Role::Path))
            && Name::new(self.name()).suggests(hint::WRITES_FILE)
    }

    /// Whether its data is a string beside an object, and so more likely a key than something to parse.
    pub fn takes_only_a_name(&self) -> bool {
        matches!(self.data_role(), Some(Role::Text { .. }))
            && self.first_object().is_some()
            && !Name::new(self.name()).says(hint::EVALUATES)
    }

    /// Whether it has data that is more than a name or a setting.
    pub fn parses_its_data(&self) -> bool {
        let name = Name::new(self.name());
        match self.data_role() {
            Some(Role::Text { .. }) => name.suggests(hint::READS_INPUT) && !name.says(hint::CREATE),
            other => other.is_some(),
        }
    }

    /// Whether it is a way for bytes, a file or a stream to enter the library.
    pub fn reads_input(&self) -> bool {
        self.data_fitness() >= 3 && !self.writes_a_file() && self.parses_its_data()
    }

    pub fn first_object_mut(&mut self) -> Option<&mut Object> {
        self.arguments.iter_mut().find_map(|argument| argument.role.object_mut())
    }

    pub fn link(&mut self, object: Party, bond: Bond, other: Party) {
        self.links.push(Link { object, bond, other });
    }

    /// Drops the links that `party` is on either side of.
    pub fn unlink(&mut self, party: Party) {
        self.links.retain(|link| ![link.object, link.other].contains(&party));
    }

    pub fn data_role(&self) -> Option<&Role> {
        self.data_argument().map(|index| &self.arguments[index].role)
    }

    /// How well its data argument suits as the carrier of a harness's payload; 0 if it has none.
    pub fn data_fitness(&self) -> u32 {
        self.data_role().map_or(0, Role::carries_data)
    }

    /// The argument that is best given a harness's payload: the first of the most suitable.
    pub fn data_argument(&self) -> Option<usize> {
        let best = self.roles().map(Role::carries_data).max().filter(|best| *best > 0)?;
        self.roles().position(|role| role.carries_data() == best)
    }
}
