//! A contract as claims, each with the strongest source that backs it.

use super::callee::{Callee, Slot};
use super::library::{Library, opener_of};
use super::model::*;
use super::values::LARGEST_OFFERED_SIZE;
use crate::api::cxx::Passing;
use crate::api::{Api, Kind};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::Use;
use crate::vocabulary::{Hint, Name, hint};

/// No sensible size, count or position needs to be larger for the code behind it to be tried.
const MODEST: i64 = 4096;

struct Beliefs<'a> {
    library: &'a Library<'a>,
    /// The function is given a buffer with its length.
    has_buffer: bool,
    claims: Vec<Claim>,
}

pub fn of(library: &Library, callee: &Callee, contract: &Contract) -> Vec<Claim> {
    let has_buffer = contract.roles().any(|role| role.measured().is_some());
    let mut beliefs = Beliefs { library, has_buffer, claims: Vec::new() };
    for (index, argument) in contract.arguments.iter().enumerate() {
        beliefs.argument(Subject::Parameter(index), argument, callee.slots.get(index));
    }
    beliefs.lengths(contract, callee);
    beliefs.product(Subject::Result, &contract.result, &contract.result_evidence);
    beliefs.order(contract, callee);
    if callee.facts.constant_results.iter().any(|it| *it < 0) {
        let evidence = "it can return a negative constant";
        beliefs.add(Subject::Function, Constraint::Refuses, Source::Code, "refusal", evidence);
    }
    for link in &contract.links {
        let (party, constraint) = match link.bond {
            // Only the run shows whether a result stands in for an argument.
            Bond::MovedInto if contract.products().iter().any(|it| it.0 == link.other) => continue,
            Bond::HeldBy | Bond::ReferredToBy | Bond::MovedInto => (link.object, Constraint::Taken),
            Bond::DependsOn | Bond::Aliases => (link.other, Constraint::Kept),
        };
        if let Party::Argument(index) = party {
            let evidence = contract.link_summary(link);
            beliefs.add(Subject::Parameter(index), constraint, Source::Code, "stored", &evidence);
        }
    }
    beliefs.claims
}

/// Whether it takes a node off an intrusive list, after which that has to be set up again.
fn unlinks_a_node(api: &Api, callee: &Callee) -> bool {
    let [node] = &callee.slots[..] else { return false };
    let own = node.ty.pointee_record();
    let fields = own.and_then(|it| api.records.get(it)).map_or(&[][..], |it| &it.fields);
    callee.name.words().last().is_some_and(|it| hint::UNLINKS.includes(it))
        && !fields.is_empty()
        && fields.iter().all(|it| it.ty.pointee_record() == own)
}

fn source_if(is_shown_by_code: bool) -> Source {
    if is_shown_by_code { Source::Code } else { Source::Guess }
}

impl Beliefs<'_> {
    fn add(&mut self, subject: Subject, what: Constraint, source: Source, rule: &str, why: &str) {
        self.claims.push(Claim::new(subject, what, source, rule, why));
    }

    /// A member has no `slot`.
    fn argument(&mut self, subject: Subject, argument: &Argument, slot: Option<&Slot>) {
        let ever = |uses| slot.is_some_and(|it| it.ever(uses));
        let why = &argument.evidence;
        if let Some(product) = argument.role.product() {
            self.product(subject, &product, why);
        }
        // Beside its length, text may be meant to have a terminator too. Bytes are not.
        let may_be_a_string = slot
            .is_some_and(|it| it.now(Use::STRING) && it.passing == Passing::Plain)
            && argument.ty.pointee().is_some_and(|it| it.kind == Kind::Char || it.size > Some(1));
        let (constraint, source, rule) = match &argument.role {
            Role::Number(values) => return self.number(subject, argument, values, slot),
            Role::Out(_) => (Constraint::Output, Source::Code, "written-pointer"),
            Role::Text { .. } | Role::Literal(_) | Role::Path => {
                let is_text =
                    argument.ty.pointee().is_some_and(|it| it.kind == Kind::Char || it.is_const);
                let is_read_so =
                    ever(Use::STRING | Use::PATH) || is_text && ever(Use::TERMINATOR_CHECKED);
                (Constraint::Terminated, source_if(is_read_so), "string")
            }
            Role::Buffer { is_terminated, .. } if *is_terminated || may_be_a_string => {
                (Constraint::Terminated, Source::Guess, "string")
            }
            Role::Output { .. } => (Constraint::Output, Source::Code, "written-buffer"),
            Role::Fixed { bytes, .. } => {
                let is_declared = slot.is_some_and(|it| it.declared_elements.is_some());
                let source = if is_declared { Source::Manual } else { Source::Guess };
                (Constraint::Bytes(*bytes), source, "fixed-size")
            }
            Role::SpareRoom { .. } | Role::Huge { .. } | Role::Rows { .. } | Role::Strings => {
                (Constraint::UnknownSize, Source::Code, "unmeasured")
            }
            Role::Object(object) => {
                if object.is_freed {
                    self.add(subject, Constraint::Destroyed, Source::Code, "freed", why);
                }
                (Constraint::Object(object.kind.clone()), Source::Code, "object")
            }
            Role::Initialised { kind, .. } => {
                (Constraint::Initialised(kind.clone()), Source::Code, "filled-from-scratch")
            }
            Role::Struct { members, .. } if members.is_empty() => {
                (Constraint::Output, Source::Code, "written-struct")
            }
            Role::Struct { .. } => {
                let record = argument.ty.pointee().unwrap_or(&argument.ty).record();
                let is_callers = !record.is_some_and(|it| self.library.filled_records.contains(it));
                (Constraint::Filled, source_if(is_callers), "public-struct")
            }
            Role::Symbol(symbols) if argument.ty.callback().is_some() => {
                let expressions = symbols.iter().map(Symbol::expression).collect();
                let source = source_if(!symbols.iter().any(Symbol::leaves_work_undone));
                (Constraint::Callback(expressions), source, "callback")
            }
            Role::Index { .. } => (Constraint::Range(0, i64::MAX), Source::Guess, "index"),
            Role::Counted(_) => (Constraint::Unchecked, Source::Code, "unchecked"),
            Role::UserData | Role::Element => (Constraint::UserData, Source::Guess, "passed-on"),
            _ => return self.nullness(subject, argument, slot),
        };
        self.add(subject, constraint, source, rule, why);
        self.nullness(subject, argument, slot);
        if let Subject::Parameter(index) = subject {
            for member in argument.role.members().iter().filter(|it| it.value.ty.is_pointer()) {
                self.argument(Subject::Member(index, member.offset_bits / 8), &member.value, None);
            }
        }
    }

    fn nullness(&mut self, subject: Subject, argument: &Argument, slot: Option<&Slot>) {
        match slot.filter(|_| argument.ty.is_pointer()) {
            Some(slot) if slot.code.is_required => {
                let evidence = "the code dereferences or asserts it without a check";
                self.add(subject, Constraint::NotNull, Source::Code, "dereferenced", evidence)
            }
            Some(slot) if slot.is_nullable => {
                let evidence = "the code checks it for null";
                self.add(subject, Constraint::MayBeNull, Source::Code, "null-checked", evidence)
            }
            _ => {}
        }
    }

    fn number(
        &mut self,
        subject: Subject,
        argument: &Argument,
        values: &Values,
        slot: Option<&Slot>,
    ) {
        let Some(slot) = slot else { return };
        let (usage, name, why) = (&slot.usage, &slot.name, &argument.evidence);
        let numbers = |constants: &[Constant]| Vec::from_iter(constants.iter().map(|it| it.value));
        let is_size =
            name.is_size() || slot.ever(Use::ALLOCATION_SIZE | Use::COPY_SIZE | Use::DIVISOR);
        let is_position = name.is_position() || slot.ever(Use::INDEX | Use::BOUND);
        let is_held_to_a_bound =
            slot.now(Use::ORDERED | Use::BOUND) && slot.now(Use::INDEX | Use::COPY_SIZE);
        if matches!(values, Values::Range { .. })
            && (slot.ever(Use::ALLOCATION_SIZE) || is_held_to_a_bound)
        {
            let evidence = "it sizes an allocation, or is held against a bound before an access";
            self.add(subject, Constraint::Sizing, Source::Code, "sizing", evidence);
        }
        if self.has_buffer && name.is_position() && matches!(values, Values::Range { .. }) {
            let why = "a length beside it may count from it";
            return self.add(subject, Constraint::OneOf(vec![0]), Source::Guess, "offset", why);
        }
        let (constraint, source, rule) = match values {
            Values::OneOf(all) if matches!(slot.ty.kind, Kind::Enum(_) | Kind::Bool) => {
                (Constraint::OneOf(numbers(all)), Source::Code, "enum")
            }
            Values::OneOf(all) => (Constraint::OneOf(numbers(all)), Source::Guess, "listed"),
            Values::Flags(all) => {
                let bits = all.iter().fold(0, |bits, it| bits | it.value);
                (Constraint::Flags(bits), Source::Guess, "tested-bits")
            }
            Values::Packed(parts) => {
                let bits = parts.iter().flatten().fold(0, |bits, it| bits | it.value);
                (Constraint::Flags(bits), Source::Guess, "tested-bits")
            }
            _ if is_size || is_position => {
                // A position starts at 0, even where a size is worked out from it.
                let least = is_size && (name.is_length() || !name.is_position());
                let limits = usage.limits.iter().filter(|it| **it <= LARGEST_OFFERED_SIZE);
                let most = limits.map(|it| it + 1).fold(MODEST, i64::max);
                (Constraint::Range(least.into(), most), Source::Guess, "quantity")
            }
            _ if usage.equals.len() > 1 && usage.limits.is_empty() => (
                Constraint::OneOf(usage.equals.iter().copied().collect()),
                Source::Guess,
                "compared",
            ),
            _ => return,
        };
        self.add(subject, constraint, source, rule, why);
        // A size is compared with many things without being checked, and anything with 0 or 1 in a loop.
        let has_limit = usage.limits.iter().any(|limit| *limit > 1);
        if !is_size && has_limit {
            let evidence = "it compares a number with a constant limit";
            self.add(Subject::Function, Constraint::Refuses, Source::Code, "refusal", evidence);
        }
        if !is_size && (has_limit || slot.now(Use::INDEX) && slot.now(Use::BOUND)) {
            let evidence = "the code compares it with a limit";
            self.add(subject, Constraint::Checked, Source::Code, "bounded", evidence);
        } else if slot.now(Use::INDEX | Use::DIVISOR)
            && !slot.ever(Use::ORDERED)
            && usage.equals.is_empty()
        {
            let evidence = "the code uses it as an index or a divisor, and never checks it";
            self.add(subject, Constraint::Unchecked, Source::Code, "unchecked", evidence);
        }
    }

    fn lengths(&mut self, contract: &Contract, callee: &Callee) {
        let relations = callee.relations();
        for (index, argument) in contract.arguments.iter().enumerate() {
            if let Some(of) = argument.role.measured() {
                let slots = callee.slots.get(of).zip(callee.slots.get(index));
                let is_plain = slots.is_some_and(|(buffer, length)| {
                    relations.contains(&(of, crate::facts::Link::MeasuredBy, index))
                        || length.passing == Passing::Count
                        || length.name.measures(&buffer.name)
                        // An `n` may be any number.
                        || length.name.is_length() && length.label.len() > 1 && index == of + 1
                });
                let constraint = Constraint::MeasuredBy(Subject::Parameter(index));
                let why = &contract.arguments[of].evidence;
                let (subject, source) = match contract.arguments[of].role {
                    Role::Advancing { .. } => (Subject::Member(of, 0), Source::Code),
                    _ => (Subject::Parameter(of), source_if(is_plain)),
                };
                self.add(subject, constraint, source, "length", why);
            }
            let members = argument.role.members();
            let subject = |member: &Member| Subject::Member(index, member.offset_bits / 8);
            for length in members {
                let Some(buffer) = length.value.role.measured().map(|of| &members[of]) else {
                    continue;
                };
                let source = source_if(argument.role.object().is_some());
                let constraint = Constraint::MeasuredBy(subject(length));
                self.add(subject(buffer), constraint, source, "length", &buffer.value.evidence);
            }
        }
    }

    fn product(&mut self, subject: Subject, product: &Product, why: &str) {
        if let Some(kind) = product.kind() {
            self.add(subject, Constraint::Gives(kind.into()), Source::Code, "object", why);
        }
        let destructor = product.destructors().last().map(|it| it.function.clone());
        let (constraint, source, rule) = match product {
            Product::Nothing => return,
            Product::Borrowed { .. } => (Constraint::Borrowed, Source::Code, "lent"),
            Product::Owned { .. } => (Constraint::Owned(destructor), Source::Code, "fresh"),
            // Whether one `free` is all that it takes is not known.
            Product::Memory { is_text, .. } => {
                (Constraint::Owned(destructor), source_if(*is_text), "fresh")
            }
        };
        self.add(subject, constraint, source, rule, why);
    }

    /// What the function's name says of its place in an object's life.
    fn order(&mut self, contract: &Contract, callee: &Callee) {
        let api = self.library.api;
        let mut named = |constraint, rule| {
            self.add(Subject::Function, constraint, Source::Guess, rule, "it is named so")
        };
        if contract.is_setup {
            named(Constraint::SetsUp, "set-up-name");
        }
        let objects = Vec::from_iter(contract.roles().filter_map(Role::object));
        let Some(object) = objects.first() else { return };
        // The name of the type says nothing of the function.
        let kind = Name::new(&object.kind);
        let has = |hint: Hint| callee.name.words().any(|it| hint.includes(it) && !kind.has(&[it]));
        let sets_callback = callee.slots.iter().any(|it| it.ty.callback().is_some());
        let sets_stream = has(hint::SETTER) && contract.has_role(|it| matches!(it, Role::Stream));
        if object.need != Need::Read
            && (has(hint::PREPARES) || (sets_callback || sets_stream) && objects.len() == 1)
        {
            named(Constraint::Prepares, "preparing-name");
        }
        if object.need != Need::Read && has(hint::INIT) {
            named(Constraint::Initialised(object.kind.clone()), "preparing-name");
        }
        if has(hint::RECOVERS) {
            named(Constraint::Recovers, "recovering-name");
        } else if has(hint::TELLS_ERROR) {
            named(Constraint::Reports, "reporting-name");
        }
        // In `add_end` the word is a place, and `release(pool, slot)` ends something else.
        let works_on = has(hint::EDITS) || objects.len() > 1;
        let is_last = has(hint::LAST_CALL)
            || unlinks_a_node(api, callee)
            || has(hint::MAY_BE_LAST) && !works_on;
        match opener_of(contract.name(), api) {
            Some(opener) => named(Constraint::Closes(opener), "closing-name"),
            None if object.is_finished || is_last && object.need != Need::Read => {
                named(Constraint::Last, "last-name")
            }
            None => {}
        }
        if objects.len() > 1 && has(hint::REMOVES) {
            named(Constraint::Related, "removing-name");
        }
    }
}
