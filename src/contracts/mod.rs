//! Works out how each function may be called: facts first, names as hints, then the manual,
//! experiments and the user's word.

mod advancing;
mod beliefs;
pub mod by_value;
mod callbacks;
mod callee;
mod commands;
mod constants;
mod counters;
mod cursors;
mod cxx;
mod cycles;
mod describe;
mod elements;
mod failure;
mod file_callbacks;
mod formats;
mod handlers;
pub mod handles;
mod handouts;
pub mod ids;
pub mod inline;
mod learned;
mod lengths;
mod library;
mod links;
pub mod methods;
mod model;
mod named;
mod network;
mod numbers;
mod objections;
mod objects;
mod optional;
mod orphans;
mod overrides;
mod paper;
mod paths;
mod pointers;
mod products;
mod purposes;
mod queries;
mod references;
mod roles;
mod starts;
mod stated;
pub mod structs;
mod symbols;
mod tags;
mod teardown;
mod usual;
mod values;
mod variadic;

use anyhow::Result;

pub use commands::Commands;
pub use model::*;
pub use named::read_by_default;
pub use paper::{free, internal_functions};
pub use usual::USUAL_DIMENSION;
pub use values::LARGEST_HUGE_DIMENSION;

use crate::api::{Api, Kind};
use crate::config::Config;
use crate::facts::{Facts, Use};
use crate::manual::Manual;
use crate::project::{Lesson, Rule, Skipped};
use crate::vocabulary::cxx::is_called;
use callee::Callee;
use counters::Counter;
use library::Library;
use roles::Siblings;

/// A function must have this much code behind it to be the one that works a stream.
const STREAM_WORKER: u64 = 150;

/// A function with this much behind it does the library's real work.
pub const BIG_FUNCTION: u64 = 1000;

pub struct Contracts {
    pub callable: Vec<Contract>,
    pub skipped: Vec<Skipped>,
}

pub struct Sources<'a> {
    pub api: &'a Api,
    pub facts: &'a Facts,
    pub manual: &'a Manual,
    pub commands: &'a Commands,
    pub lessons: &'a [Lesson],
    pub config: &'a Config,
    /// Functions that the user asked for, whatever their effects.
    pub wanted: &'a [String],
    pub edited: &'a crate::edited::Edited,
    pub is_all_lazy: bool,
}

pub fn infer(sources: &Sources) -> Result<Contracts> {
    let Sources { api, facts, manual, commands, config, .. } = *sources;
    // An internal function that the user names can only be called the paper's way.
    let mut internal = paper::internal_functions(api, facts);
    internal.retain(|function| sources.is_all_lazy || sources.wanted.contains(&function.name));
    config.check_functions(
        |name| {
            api.functions.iter().any(|it| is_called(&it.name, name))
                || facts.index_of(name).is_some()
        },
        api.functions.iter().map(|function| function.name.as_str()),
    )?;

    let mut contracts = Contracts { callable: Vec::new(), skipped: Vec::new() };
    let uncallable = api.cxx.iter().flat_map(|it| &it.skipped);
    uncallable.for_each(|(function, reason)| contracts.skip(function, reason.clone()));
    let mut callees = Vec::new();
    let value_objects = if sources.is_all_lazy { &Default::default() } else { &api.value_objects };
    // The paper's mode calls a dispatcher itself, and invented memory has no methods.
    if !sources.is_all_lazy {
        let unwanted = commands.skipped.iter().filter(|it| !sources.wanted.contains(&it.function));
        contracts.skipped.extend(unwanted.cloned());
    }
    let is_taken = |function: &&crate::api::Function| match sources.is_all_lazy {
        true => !commands.is_ours(&function.name) && function.member().is_none(),
        false => contracts.skipped.iter().all(|it| it.function != function.name),
    };
    for declared in Vec::from_iter(api.functions.iter().filter(is_taken)) {
        match Callee::new(declared, value_objects, facts, manual) {
            Some(callee) => callees.push(callee),
            None => contracts
                .skip(&declared.name, "it is declared, but this build has no code for it".into()),
        }
    }
    paths::mark(&mut callees, api, facts);
    let library = Library {
        api,
        facts,
        objects: objects::Objects::find(api, facts, &callees),
        macros: constants::Macros::new(api),
        manual,
        has_keys: elements::have_keys(api),
        filled_records: callees.iter().flat_map(Callee::filled_records).collect(),
    };
    let teardowns = teardown::pairs(&callees);
    let public = callees.len();
    callees.extend(
        internal.iter().filter_map(|declared| Callee::new(declared, value_objects, facts, manual)),
    );
    let destructor_named = |name: &str| destructor_named(&library, &callees, name);
    let counters = counters(&library, &callees[..public], sources);
    for (position, callee) in callees.iter().enumerate() {
        let name = &callee.declared.name;
        let wishes = config.function(name);
        let is_wanted = sources.wanted.iter().any(|it| is_called(name, it))
            || wishes.is_some_and(|wishes| wishes.skip == Some(false));
        let judged = contract(&library, callee).and_then(|mut contract| {
            contract.is_internal = position >= public;
            commands.refine(&mut contract);
            let mut stated = manual.claims(name).to_vec();
            if sources.is_all_lazy && contract.function.cxx.is_none() || contract.is_internal {
                paper::make_lazy(callee, &mut contract);
            } else {
                optional::spare_invention(&mut contract);
                counters::bound_indices(callee, &mut contract, &counters, &mut stated);
            }
            if let Some(objection) =
                objections::objection(&library, callee, &contract).filter(|_| !is_wanted)
            {
                if teardowns.values().any(|it| it == name) {
                    contract.claims.push(teardown::claim());
                } else if !sources.edited.names(name) {
                    return Err(objection);
                }
                contract.avoided = Some(objection);
            }
            let is_trusted =
                |it: &&&str| sources.lessons.iter().all(|lesson| lesson.function != **it);
            let undoing = teardowns.get(name.as_str()).filter(is_trusted);
            contract.teardown = undoing.map(|it| Destructor::of_the_library(it));
            network::add_peer(callee, &mut contract.arguments);
            named::offer_from_comment(&library, &mut contract);
            if !sources.is_all_lazy {
                stated.iter().for_each(|it| stated::apply(&mut contract, it, destructor_named));
                stated::allow_null_members(&mut contract, manual);
            }
            let inferred = beliefs::of(&library, callee, &contract);
            contract.claims.retain(|claim| !stated.contains(claim));
            contract.claims.extend(stated.into_iter().chain(inferred));
            commands.doubt_settings(&mut contract);
            for lesson in sources.lessons.iter().filter(|lesson| lesson.function == *name) {
                let refusal = learned::apply_lesson(&mut contract, lesson).err();
                contract.avoided = contract.avoided.or(refusal.filter(|_| !is_wanted));
            }
            Ok(contract)
        });
        let skipped = wishes.filter(|it| it.skip == Some(true));
        let skipped = skipped.map(|_| "intelligen.toml skips it".to_owned());
        match judged {
            _ if skipped.is_some() && !sources.edited.names(name) => {
                contracts.skip(name, skipped.unwrap_or_default())
            }
            Ok(mut contract) => {
                contract.avoided = skipped.or(contract.avoided);
                if let Some(wishes) = wishes {
                    let owned = library.objects.product(contract.result_type(), true, name);
                    overrides::apply_override(
                        &mut contract,
                        wishes,
                        config,
                        api,
                        destructor_named,
                        owned,
                    )?;
                    let believed = beliefs::of(&library, callee, &contract);
                    overrides::claim_override(&mut contract, wishes, believed);
                }
                overrides::spare_skipped_destructors(&mut contract, config);
                contract.claims.extend(handouts::claims(api, &contract));
                contract.avoided.iter().for_each(|reason| contracts.skip(name, reason.clone()));
                contracts.callable.push(contract);
            }
            Err(reason) => contracts.skip(name, reason),
        }
    }
    optional::default_contexts(&mut contracts.callable, facts);
    by_value::settle(&mut contracts.callable);
    cycles::break_open(&mut contracts.callable);
    links::mark_result_holders(&mut contracts.callable, facts);
    methods::constrain(&mut contracts.callable, api, facts);
    purposes::keep_apart(&mut contracts.callable);
    tags::keep_apart(&mut contracts.callable, facts);
    counters::suit_objects(&mut contracts.callable);
    references::mark_holders(&mut contracts.callable);
    Ok(contracts)
}

impl Contracts {
    fn skip(&mut self, function: &str, reason: String) {
        self.skipped.push(Skipped { function: function.to_owned(), reason });
    }
}

/// Only a function that harnesses call, and of which the user has said nothing, can be asked before another.
fn counters<'a>(
    library: &Library,
    callees: &'a [Callee<'a>],
    sources: &Sources,
) -> Vec<Counter<'a>> {
    let counter = |callee: &'a Callee<'a>| {
        let (name, contract) = (&callee.declared.name, contract(library, callee).ok()?);
        let is_restricted = sources.config.function(name).is_some()
            || sources.lessons.iter().any(|it| it.function == *name && it.rule == Rule::Avoid)
            || objections::objection(library, callee, &contract).is_some();
        Counter::of(callee, &contract).filter(|_| !is_restricted)
    };
    callees.iter().filter(|it| Counter::is_shaped_like(it)).filter_map(counter).collect()
}

fn destructor_named(library: &Library, callees: &[Callee], name: &str) -> Option<Destructor> {
    let Some(callee) = callees.iter().find(|callee| callee.declared.name == name) else {
        return (name == "free").then(Destructor::free);
    };
    let by_address = library.objects.is_object(callee.slots.first()?.ty.pointee()?);
    Some(callee.as_destructor(by_address))
}

/// An error is the reason why the function cannot be called.
fn contract(library: &Library, callee: &Callee) -> Result<Contract, String> {
    let (function, objects) = (callee.declared, &library.objects);
    let (name, result) = (&function.name, &function.signature.result);
    if matches!(result.kind, Kind::Unsupported | Kind::VaList) {
        return Err(format!("it returns `{}`, which a harness cannot hold", result.spelling));
    }
    if function.is_inline && selects_freely(library, callee) {
        return Err("it leaves to its caller which option a variadic function gets".into());
    }
    let siblings = Siblings {
        library,
        function: name,
        owner: name,
        slots: &callee.slots,
        relations: &callee.relations(),
        depth: 0,
    };
    let mut arguments = siblings.arguments()?;
    for (index, (argument, slot)) in arguments.iter_mut().zip(&callee.slots).enumerate() {
        if slot.now(Use::FREED)
            && argument.role.object().is_none()
            && (objects.is_destructor(name) || slot.now(Use::HAS_HEADER))
        {
            return Err("it frees memory that only the library can make".into());
        }
        // Settings have defaults, but a struct that also takes results is rarely optional.
        argument.is_nullable &= argument.role.object().is_some()
            || argument.role.members().is_empty()
            || !slot.now(Use::WRITTEN);
        let (Role::Object(object), Some(pointee)) = (&mut argument.role, slot.ty.pointee()) else {
            continue;
        };
        let record = pointee.record().and_then(|record| library.api.records.get(record));
        if let (true, Some(size)) = (objects.is_initialised_by(callee, index), pointee.size) {
            let mut members = record.map_or(Vec::new(), |it| handlers::managers(library, it, name));
            if let Some((name, record)) =
                pointee.record().zip(record).filter(|_| !slot.code.is_written_first)
            {
                members.extend(structs::version_members(library.facts, name, record));
            }
            argument.role = Role::Initialised {
                kind: object.kind.clone(),
                size,
                destructor: objects.destructor(&slot.ty, name),
                members,
                is_view: false,
            };
            argument.is_nullable = false;
            argument.evidence = "the function fills it from scratch".into();
        } else if let Some(record) = record.filter(|_| !slot.is_by_value) {
            let takes_little_else = callee.slots.len() <= 2
                && callee.slots.iter().filter(|slot| slot.ty.is_pointer()).count() == 1;
            let least_priority = if takes_little_else { STREAM_WORKER / 16 } else { STREAM_WORKER };
            let is_worker = callee.facts.priority >= least_priority
                && !pointee.is_const
                && !objects.is_destructor(name);
            let members =
                Some(structs::stream_members(record)).filter(|it| is_worker && !it.is_empty());
            object.refill = record.size.zip(members);
        }
    }
    if function.signature.is_variadic {
        let further = variadic::further_argument(library, callee, &mut arguments);
        let objection = "it is variadic, and nothing says what its further arguments are";
        arguments.push(further.ok_or(objection)?);
    }
    usual::set(&mut arguments);
    let is_initialiser =
        arguments.iter().any(|argument| matches!(argument.role, Role::Initialised { .. }));
    let failure = failure::infer(library, callee);
    let mut contract = Contract {
        function: function.clone(),
        facts: callee.index,
        arguments,
        result: objects.product(result, callee.returns_fresh(), name),
        result_evidence: match callee.returns_fresh() {
            true => "it returns what it allocates".into(),
            false => "it returns memory that was there before".into(),
        },
        links: Vec::new(),
        success: Success::Always,
        is_once: false,
        is_setup: objections::is_setup(callee),
        teardown: None,
        has_cursor: false,
        gives_status: callee.facts.gives_status,
        is_internal: false,
        uses: 0,
        followers: Vec::new(),
        avoided: None,
        claims: failure.into_iter().chain(failure::progress(library, callee)).collect(),
    };
    if let Some((failure, _)) = contract.failure().filter(|_| is_initialiser && result.is_integer())
    {
        contract.success = Success::given(failure);
    }
    if let Some(call) = &function.cxx {
        cxx::state_roles(library, callee, call, &mut contract)?;
    }
    cursors::start_at_zero(library, callee, &mut contract);
    by_value::refine(library, callee, &mut contract);
    links::infer(library, callee, &mut contract)?;
    if let Some(call) = &function.cxx {
        cxx::state_ownership(library, callee, call, &mut contract);
    }
    Ok(contract)
}

/// Whether it hands a selector of the caller's to a variadic function, beside a value of one fixed type.
fn selects_freely(library: &Library, callee: &Callee) -> bool {
    let is_variadic = |index: &usize| {
        let called = library.api.function(&library.facts.functions[*index].name);
        called.is_some_and(|it| {
            it.signature.is_variadic && it.signature.parameters.len() < callee.slots.len()
        })
    };
    let inner = callee.facts.callees.iter().flat_map(|it| &library.facts.functions[*it].callees);
    callee.facts.callees.iter().chain(inner).any(is_variadic)
}
