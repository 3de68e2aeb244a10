//! Which types are objects that only the library can make, and how each is destroyed.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::callee::Callee;
use super::model::{Destructor, Product};
use super::starts::{item_given, items, sets_up, started_stream, unstarted};
use crate::api::{Api, Kind, Type};
use crate::facts::{Facts, Use};
use crate::vocabulary::{Name, common_prefix, cxx, hint};

/// The runtime passes a destructor at most this many arguments.
const MOST_DESTRUCTOR_ARGUMENTS: usize = 8;

#[derive(Default)]
pub struct Objects {
    /// The types that some function returns.
    made: BTreeSet<String>,
    /// Those of them that some function gives without looking at what the pointer held before.
    made_afresh: BTreeSet<String>,
    /// The types that live in the caller's memory, between an initialiser and a destructor.
    caller_allocated: BTreeSet<String>,
    /// Those of them that an initialiser with no other argument gives new memory.
    prepared: BTreeSet<String>,
    /// Those of them that only describe one item of another object.
    items: BTreeSet<String>,
    /// The functions that fill a struct which starts as zeros, each with the position of that.
    starters: BTreeSet<(String, usize)>,
    /// The types that are made and destroyed in several ways that do not mix, as for reading and for writing.
    with_purposes: BTreeSet<String>,
    /// By type, the last word of each of its constructors.
    variants: BTreeMap<String, Vec<String>>,
    /// The C++ classes that some function lends, as their destructors' symbols spell them.
    lent: BTreeSet<String>,
    /// By type; under "" are those of plain memory, each with the type it is declared to take.
    destructors: BTreeMap<String, Vec<(Destructor, Type)>>,
}

/// The name under which objects of this pointer type are pooled, if they could be objects.
pub fn type_name(ty: &Type) -> Option<&str> {
    let pointee = ty.pointee()?;
    match &pointee.kind {
        Kind::Record(name) if !is_stream(ty) => Some(name),
        Kind::Void => ty.aliases.last().or(pointee.aliases.last()).map(String::as_str),
        _ => None,
    }
}

/// The type of which `callee` returns a new object.
fn type_constructed<'a>(callee: &Callee<'a>) -> Option<&'a str> {
    type_name(callee.result()).filter(|_| callee.returns_fresh())
}

pub fn is_stream(ty: &Type) -> bool {
    ty.pointee_record() == Some("_IO_FILE")
}

pub fn has_pointers(api: &Api, ty: &Type) -> bool {
    match &ty.kind {
        Kind::Pointer(_) => true,
        Kind::Array(element, _) => has_pointers(api, element),
        Kind::Record(name) => api.records.get(name).is_none_or(|record| {
            record.size.is_none() || record.fields.iter().any(|field| has_pointers(api, &field.ty))
        }),
        _ => false,
    }
}

impl Objects {
    pub fn find(api: &Api, facts: &Facts, callees: &[Callee]) -> Self {
        let mut objects = Self { caller_allocated: api.value_objects.clone(), ..Self::default() };
        let slots = || callees.iter().flat_map(|callee| &callee.slots);
        // A typedef of `void *` is a handle if the library sees a struct behind it, and never plain bytes.
        let is_handle = |name: &str| {
            let uses = || slots().filter(|slot| type_name(&slot.ty) == Some(name));
            uses().any(|slot| slot.now(Use::STRUCTURED))
                && 2 * uses().filter(|slot| slot.now(Use::STRUCTURED | Use::FREED)).count()
                    > uses().count()
        };
        for callee in callees {
            let written = callee.slots.iter().filter(|slot| slot.now(Use::WRITTEN));
            let outs = written.filter_map(|slot| Some((slot.ty.pointee()?, slot.gets_fresh)));
            let is_fresh = callee.returns_fresh();
            let is_argument =
                callee.facts.ownership.returns.parameters().next().is_some() && !is_fresh;
            let result = (!is_argument).then_some((callee.result(), is_fresh));
            for (ty, is_fresh) in outs.chain(result) {
                let (Some(name), Some(pointee)) = (type_name(ty), ty.pointee()) else { continue };
                let is_object = match api.records.get(name).filter(|_| pointee.record().is_some()) {
                    Some(record) => {
                        is_fresh
                            || record.size.is_none()
                            || (record.is_own && has_pointers(api, pointee))
                    }
                    None => is_handle(name),
                };
                if is_object {
                    objects.made.insert(name.to_owned());
                }
            }
        }
        let outs = slots().filter(|slot| slot.code.is_written_first || !slot.now(Use::READ));
        let outs =
            outs.filter(|it| it.now(Use::WRITTEN)).filter_map(|it| type_name(it.ty.pointee()?));
        objects.made_afresh =
            outs.chain(callees.iter().filter_map(type_constructed)).map(str::to_owned).collect();
        let constructed: BTreeSet<&str> = callees.iter().filter_map(type_constructed).collect();
        for callee in callees {
            if let Some((name, word)) = type_constructed(callee).zip(callee.name.words().last()) {
                objects.variants.entry(name.into()).or_default().push(word.into());
            }
            for (index, slot) in callee.slots.iter().enumerate() {
                let Some(pointee) = slot.ty.pointee().filter(|it| it.size.is_some()) else {
                    continue;
                };
                let Some(record) = pointee.record() else { continue };
                let has_state = has_pointers(api, pointee)
                    || (index == 0 && callee.name.says(hint::INITIALISER));
                // Nothing would make the first one.
                let is_copy = callee
                    .slots
                    .iter()
                    .any(|it| it.points_to_const() && it.ty.pointee_record() == Some(record));
                if has_state
                    && !is_copy
                    && api.records.get(record).is_some_and(|record| record.is_own)
                    && !constructed.contains(record)
                    && sets_up(callee, index)
                {
                    objects.caller_allocated.insert(record.to_owned());
                    if callee.slots.len() == 1 && slot.code.is_written_first && slot.gets_fresh {
                        objects.prepared.insert(record.to_owned());
                    }
                }
            }
        }
        let items = items(api, callees)
            .filter(|it| !constructed.contains(it) && !objects.caller_allocated.contains(*it));
        objects.items = items.map(str::to_owned).collect();
        objects.caller_allocated.extend(objects.items.clone());
        let starters =
            callees.iter().filter(|it| !it.slots.is_empty() && !objects.is_object(&it.slots[0].ty));
        for (callee, record) in
            Vec::from_iter(starters.filter_map(|it| Some((it, started_stream(api, facts, it)?))))
        {
            objects.starters.insert((callee.declared.name.clone(), 0));
            objects.caller_allocated.insert(record.to_owned());
        }
        for (record, starters) in
            Vec::from_iter(unstarted(api, callees, |it| objects.is_object(it)))
        {
            objects.starters.extend(starters);
            objects.caller_allocated.insert(record.to_owned());
        }
        objects.note_classes(api, callees);
        let has_own = |callee: &Callee| {
            let class = callee.slots.first().and_then(|it| it.ty.pointee_record());
            class.is_some_and(|it| objects.destructors.contains_key(it))
                || !callee.name.says(hint::DESTRUCTOR)
        };
        for callee in
            Vec::from_iter(callees.iter().filter(|it| it.declared.cxx.is_none() || !has_own(it)))
        {
            objects.note_destructor(callee);
        }
        let with_purposes =
            objects.destructors.keys().filter(|it| objects.has_purposes(it, callees));
        objects.with_purposes = with_purposes.cloned().collect();
        objects
    }

    /// A C++ class is an object type, and `delete` is its destructor.
    fn note_classes(&mut self, api: &Api, callees: &[Callee]) {
        self.made.extend(api.cxx.iter().flat_map(|it| it.classes.keys().cloned()));
        for (callee, call) in callees.iter().filter_map(|it| Some((it, it.declared.cxx.as_ref()?)))
        {
            let own = cxx::own_name(&callee.declared.name);
            if let (true, [object]) = (own.starts_with('~'), &callee.slots[..]) {
                let destructor = Destructor { has_header: false, ..callee.as_destructor(false) };
                let class = object.ty.pointee_record().unwrap_or_default();
                self.destructors.insert(class.into(), vec![(destructor, object.ty.clone())]);
            }
            let lent = callee
                .result()
                .pointee_record()
                .filter(|_| !call.gives.is_new() && !own.starts_with("operator "));
            self.lent.extend(lent.map(|it| cxx::own_name(it).to_owned()));
        }
    }

    /// Whether the symbol is the destructor of a class that some function lends.
    pub fn destroys_lent(&self, symbol: &str) -> bool {
        let is_destructor = ["D0Ev", "D1Ev", "D2Ev"].iter().any(|it| symbol.ends_with(it));
        // A typedef may be all that we know a class by.
        let is_lent = |word: &str| self.lent.iter().any(|it| word.ends_with(it));
        is_destructor && !cxx::is_standard(symbol) && is_lent(cxx::word_of(symbol))
    }

    /// Whether it has two destructors that are each named after a constructor of their own.
    fn has_purposes(&self, name: &str, callees: &[Callee]) -> bool {
        let makers = || callees.iter().filter(|callee| type_constructed(callee) == Some(name));
        let is_apart = |one: &str, other: &str| {
            makers()
                .any(|it| common_prefix(&it.declared.name, one) >= common_prefix(one, other) + 3)
        };
        let destructors = self.destructors[name].iter().map(|(it, _)| it.function.as_str());
        destructors.clone().cartesian_product(destructors).any(|(one, other)| {
            one != other
                && (self.caller_allocated.contains(name)
                    || is_apart(one, other) && is_apart(other, one))
        })
    }

    fn note_destructor(&mut self, callee: &Callee) {
        let [slot, rest @ ..] = callee.slots.as_slice() else { return };
        let is_named_so = callee.name.suggests(hint::DESTRUCTOR);
        let by_address = slot.ty.pointee().is_some_and(|pointee| self.is_object(pointee));
        let ty = slot.ty.pointee().filter(|_| by_address).unwrap_or(&slot.ty);
        let others_can_be_zero = rest
            .iter()
            .all(|other| is_named_so && (other.ty.is_integer() || other.now(Use::NULL_CHECKED)));
        if !others_can_be_zero
            || rest.len() >= MOST_DESTRUCTOR_ARGUMENTS
            || callee.result().is_pointer()
                && (!is_named_so || callee.returns_fresh() || !slot.now(Use::FREED))
            || callee.declared.signature.is_variadic
        {
            return;
        }
        let key = type_name(ty).filter(|_| self.is_object(ty)).unwrap_or_default();
        let frees = match () {
            _ if by_address => {
                slot.code.pointee.now.contains(Use::FREED)
                    || (is_named_so && callee.frees_inside(0))
            }
            _ if self.caller_allocated.contains(key) && callee.name.says(hint::FINISH) => {
                callee.frees_inside(0)
            }
            _ if self.caller_allocated.contains(key) => {
                callee.name.says(hint::DESTRUCTOR)
                    && !callee.name.says(hint::ACCESSOR)
                    && (callee.frees_inside(0) || slot.now(Use::HOLDS_POINTERS))
                    && !slot.gets_fresh
            }
            _ => slot.now(Use::FREED),
        };
        // What frees a list of blocks is no use for a single one.
        let is_plain = ty.pointee().is_some_and(|pointee| {
            pointee.kind == Kind::Void || pointee.is_integer() || pointee.is_pointer()
        });
        if frees && (!key.is_empty() || is_plain) {
            let destructor = callee.as_destructor(by_address);
            if !key.is_empty() || destructor.has_header || !slot.now(Use::HOLDS_POINTERS) {
                self.destructors.entry(key.to_owned()).or_default().push((destructor, ty.clone()));
            }
        }
    }

    pub fn is_object(&self, ty: &Type) -> bool {
        type_name(ty)
            .is_some_and(|name| self.made.contains(name) || self.caller_allocated.contains(name))
    }

    pub fn is_made_afresh(&self, ty: &Type) -> bool {
        type_name(ty).is_some_and(|name| self.made_afresh.contains(name))
    }

    pub fn is_caller_allocated(&self, ty: &Type) -> bool {
        type_name(ty).is_some_and(|name| self.caller_allocated.contains(name))
    }

    pub fn is_destructor(&self, function: &str) -> bool {
        self.destructors.values().flatten().any(|(destructor, _)| destructor.function == function)
    }

    /// Whether the parameter at `index` is memory that `callee` makes into an object.
    pub fn is_initialised_by(&self, callee: &Callee, index: usize) -> bool {
        let slot = &callee.slots[index];
        let is_second_step = type_name(&slot.ty).is_some_and(|it| self.prepared.contains(it))
            && !slot.code.is_written_first
            && !slot.is_result
            && slot.now(Use::HOLDS_POINTERS);
        self.is_caller_allocated(&slot.ty) && sets_up(callee, index) && !is_second_step
            || item_given(callee, index).is_some_and(|it| self.items.contains(it))
            || self.starters.contains(&(callee.declared.name.clone(), index))
    }

    /// The pool for objects of this type in calls of `function`. One struct that serves several
    /// purposes, each with its own destructor, has a pool for each.
    pub fn kind(&self, ty: &Type, function: &str) -> Option<String> {
        let name = type_name(ty).filter(|_| self.is_object(ty))?;
        let has_purposes = self.with_purposes.contains(name);
        Some(match self.destructor(ty, function).filter(|_| has_purposes) {
            Some(destructor) => format!("{name} until {}", destructor.function),
            None => name.to_owned(),
        })
    }

    /// The destructor that goes best with `function`.
    pub fn destructor(&self, ty: &Type, function: &str) -> Option<Destructor> {
        let name = type_name(ty)?;
        let all = self.destructors.get(name)?;
        // One handle for unrelated types, whose functions only their names tell apart.
        let likeness = |(it, _): &(Destructor, Type)| common_prefix(&it.function, function);
        let least = all.iter().map(likeness).max().filter(|_| ty.points_to_void()).unwrap_or(0);
        let alike = || all.iter().filter(|it| likeness(it) + 3 > least);
        // `form_free` is for what `form` makes, and `widget_free` for any other widget.
        let known = Name::new(&format!("{function}_{name}"));
        let variants = self.variants.get(name).map_or(&[][..], |it| it);
        let is_general = |(it, _): &&(Destructor, Type)| {
            let own = Name::new(&it.function);
            variants.iter().all(|word| !own.has(&[word]) || known.has(&[word]))
        };
        closest(alike().filter(is_general), function).or_else(|| closest(alike(), function))
    }

    /// What `function` gives its caller in a pointer of this type.
    pub fn product(&self, ty: &Type, is_fresh: bool, function: &str) -> Product {
        let Some(pointee) = ty.pointee() else { return Product::Nothing };
        match (self.kind(ty, function), is_fresh) {
            (Some(kind), true) => {
                // Where the header shows all of it, an untyped destructor may be all that is on offer.
                let untyped = || {
                    let mut all = self.memory_destructors(ty, function).into_iter();
                    all.find(|destructor| destructor.has_header && pointee.size.is_some())
                };
                Product::Owned { kind, destructor: self.destructor(ty, function).or_else(untyped) }
            }
            (Some(kind), false) => Product::Borrowed { kind, is_const: pointee.is_const },
            (None, true) if !pointee.is_const || pointee.is_byte() => {
                let mut destructors = self.memory_destructors(ty, function);
                // A const pointer is the library's to keep, and a list needs more than one `free`.
                destructors.retain(|destructor| {
                    !pointee.is_const && (destructor.has_header || !pointee.is_pointer())
                });
                let is_text = pointee.is_integer() && pointee.size == Some(1);
                Product::Memory { destructors, is_text }
            }
            _ => Product::Nothing,
        }
    }

    /// One for blocks with a header and one for those without, the last being `free` if the library has none.
    fn memory_destructors(&self, ty: &Type, function: &str) -> Vec<Destructor> {
        let takes = |declared: &Type| {
            declared.pointee().zip(ty.pointee()).is_some_and(|(taken, given)| {
                taken.kind == Kind::Void
                    || (taken.size, taken.is_pointer()) == (given.size, given.is_pointer())
            })
        };
        let with = |has_header: bool| {
            let all = self.destructors.get("").into_iter().flatten();
            closest(
                all.filter(|(it, declared)| it.has_header == has_header && takes(declared)),
                function,
            )
        };
        with(true).into_iter().chain([with(false).unwrap_or_else(Destructor::free)]).collect()
    }
}

fn closest<'a>(
    destructors: impl IntoIterator<Item = &'a (Destructor, Type)>,
    function: &str,
) -> Option<Destructor> {
    let rank = |destructor: &&Destructor| {
        let name = Name::new(&destructor.function);
        let is_final = name.suggests(hint::MAIN_DESTRUCTOR);
        let likeness = (
            common_prefix(&destructor.function, function),
            name.shared_words(&Name::new(function)),
        );
        (is_final, destructor.arity == 1, likeness, std::cmp::Reverse(destructor.function.len()))
    };
    destructors.into_iter().map(|(destructor, _)| destructor).max_by_key(rank).cloned()
}
