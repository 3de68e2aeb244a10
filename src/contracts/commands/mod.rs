//! A dispatcher takes every command through `void *` structs. Each command becomes a small C function of ours with
//! typed parameters, which the later stages treat as any other.

mod lives;
mod request;
mod wrapper;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::inline::wrapper_name;
use super::model::*;
use crate::api::{self, Api, Type};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::walks::{Call, Check, Walk};
use crate::facts::{Accesses, Command, Facts, Use};
use crate::project::Skipped;
use crate::vocabulary::{Name, hint};
use request::Request;
use wrapper::{Purpose, Wrapper};

#[derive(Default)]
pub struct Commands {
    /// By our function, what each of its parameters is for.
    purposes: BTreeMap<String, Vec<Purpose>>,
    /// By our function, those of which one must come before it.
    after: BTreeMap<String, Vec<String>>,
    /// The dispatchers, and the commands that we cannot send.
    pub(super) skipped: Vec<Skipped>,
}

struct Dispatcher<'a> {
    api: &'a Api,
    facts: &'a Facts,
    function: &'a api::Function,
    /// The parameter that is no command struct, if there is one.
    handle: Option<usize>,
    commands: Vec<Command>,
    /// Those of the whole library.
    accesses: Accesses,
    /// What consumers send.
    calls: Vec<&'a Call>,
}

impl Commands {
    /// Adds a function to `api` and `facts` for each command of each dispatcher.
    pub fn add_to(api: &mut Api, facts: &mut Facts, walks: &[Walk]) -> Self {
        let (mut commands, mut made) = (Self::default(), Vec::new());
        for dispatcher in
            api.functions.iter().filter_map(|it| Dispatcher::of(it, api, facts, walks))
        {
            let (wrappers, skipped) = lives::wrappers(&dispatcher);
            if !wrappers.is_empty() {
                let reason =
                    format!("it is a dispatcher, called as `{}` and the like", wrappers[0].name);
                commands
                    .skipped
                    .push(Skipped { function: dispatcher.function.name.clone(), reason });
                commands.skipped.extend(skipped);
                made.extend(
                    wrappers.into_iter().map(|it| (it.declaration(dispatcher.function), it)),
                );
            }
        }
        for (function, wrapper) in made {
            let (purposes, code) =
                wrapper.parameters.into_iter().map(|it| (it.purpose, it.code)).unzip();
            let handlers = Vec::from_iter(wrapper.handlers);
            facts.add_wrapper(wrapper_name(&function.name), code, wrapper.ownership, handlers);
            commands.purposes.insert(function.name.clone(), purposes);
            commands.after.insert(function.name.clone(), wrapper.after);
            api.functions.push(function);
        }
        commands
    }

    pub(super) fn is_ours(&self, function: &str) -> bool {
        self.purposes.contains_key(function)
    }

    /// Gives the arguments of a command the roles that its wrapper relies on.
    pub(super) fn refine(&self, contract: &mut Contract) {
        let purposes = self.purposes.get(contract.name()).into_iter().flatten();
        for (index, (purpose, argument)) in purposes.zip(&mut contract.arguments).enumerate() {
            match *purpose {
                Purpose::Input => {
                    let role = Role::Buffer { element: 1, is_terminated: false };
                    argument.recast(role, "the command says how much of it was consumed")
                }
                Purpose::Planes => argument.recast(
                    Role::Huge { is_input: false },
                    "it is divided among an array of buffers",
                ),
                Purpose::Length => {
                    let role = Role::Length { of: index - 1, unit: 1, sentinel: None };
                    argument.recast(role, "it is the length of the buffer before it")
                }
                Purpose::Setting(usual) => {
                    if let Role::Number(values) = &argument.role {
                        argument.usual = Some(usual).filter(|it| *it != 0 && values.admits(*it));
                    }
                }
                Purpose::Other => {}
            }
        }
        if let Some(after) = self.after.get(contract.name()) {
            contract.first_object_mut().into_iter().for_each(|it| it.after.clone_from(after));
            super::orphans::unbind_orphans(contract);
        }
    }

    /// A setting may ask for further commands that we do not send, so only its usual value is beyond doubt.
    pub(super) fn doubt_settings(&self, contract: &mut Contract) {
        let purposes = self.purposes.get(contract.name()).into_iter().flatten();
        for (index, (purpose, argument)) in purposes.zip(&contract.arguments).enumerate() {
            if let (Purpose::Setting(usual), Role::Number(_)) = (purpose, &argument.role) {
                let (subject, only) = (Subject::Parameter(index), Constraint::OneOf(vec![*usual]));
                contract.claims.retain(|it| it.subject != subject);
                let evidence = "that is the usual value of this member";
                contract.claims.push(Claim::new(
                    subject,
                    only,
                    Source::Guess,
                    "usual-setting",
                    evidence,
                ));
            }
        }
    }
}

impl<'a> Dispatcher<'a> {
    fn of(
        function: &'a api::Function,
        api: &'a Api,
        facts: &'a Facts,
        walks: &'a [Walk],
    ) -> Option<Self> {
        let index = facts.index_of(&function.symbol).filter(|_| !function.signature.is_variadic)?;
        let (declared, defined) =
            (&function.signature.parameters, &facts.functions[index].parameters);
        if declared.len() != defined.len() || !declared.iter().all(|it| it.ty.is_pointer()) {
            return None;
        }
        let is_untyped = |at: &usize| {
            declared[*at].ty.points_to_void() && defined[*at].usage.now.contains(Use::STRUCTURED)
        };
        let untyped = Some((0..declared.len()).filter(is_untyped).collect_vec())
            .filter(|it| !it.is_empty())?;
        let commands = facts.commands(index, &untyped);
        let selecting = commands.first()?.selected[0].0.0;
        // The headers hide what an untyped handle points to, and show the structs of commands.
        let is_handle = |at: &usize| {
            let records = Vec::from_iter(commands.iter().flat_map(|it| &it.views[*at].records));
            let is_shown =
                |name: &&String| api.records.get(*name).is_some_and(|it| it.size.is_some());
            !declared[*at].ty.points_to_void()
                || !records.is_empty() && !records.iter().any(is_shown)
        };
        let handles = (0..declared.len()).filter(|it| *it != selecting).filter(is_handle);
        let handle = handles.at_most_one().ok()?;
        let calls = walks.iter().flat_map(|it| &it.calls).filter(|it| it.symbol == function.symbol);
        let accesses = facts.accesses(0..facts.functions.len());
        Some(Self { api, facts, function, handle, commands, accesses, calls: calls.collect() })
    }

    /// An untyped handle gets a name, so that its objects have a pool.
    fn handle_type(&self) -> Option<Type> {
        let mut ty = self.function.signature.parameters[self.handle?].ty.clone();
        if ty.points_to_void() && ty.aliases.is_empty() {
            ty.aliases.push(format!("{}_handle", self.function.name));
        }
        Some(ty)
    }

    /// The C for "`call` has failed".
    fn failure_of(&self, call: &str) -> String {
        let result = &self.function.signature.result;
        let variants = match &result.kind {
            api::Kind::Enum(name) => self.api.enums.get(name).map_or(&[][..], |it| &it.variants),
            _ => &[],
        };
        let success = variants.iter().find(|(name, _)| Name::new(name).says(hint::SUCCESS));
        match (success, self.calls.iter().find_map(|it| it.check)) {
            _ if !result.is_integer() => format!("({call}, 0)"),
            (Some((name, _)), _) => format!("{call} != {name}"),
            (_, Some(Check::Is(value))) => format!("{call} != {value}"),
            (_, Some(Check::IsNot(value))) => format!("{call} == {value}"),
            (_, Some(Check::NotNegative)) => format!("{call} < 0"),
            _ if result.kind == api::Kind::Bool => format!("!{call}"),
            _ => format!("{call} != 0"),
        }
    }

    /// The commands whose structs the headers declare.
    fn requests(&'a self) -> Vec<Request<'a>> {
        let requests = self.commands.iter().filter_map(|it| Request::of(self, it));
        requests
            .unique_by(|it| it.name.clone())
            .filter(|it| self.api.function(&it.name).is_none())
            .collect()
    }
}

impl Wrapper {
    fn declaration(&self, dispatcher: &api::Function) -> api::Function {
        let parameters = self.parameters.iter().map(|it| it.declared.clone()).collect();
        api::Function {
            name: self.name.clone(),
            symbol: self.name.clone(),
            signature: api::Signature {
                parameters,
                result: self.result.clone(),
                is_variadic: false,
            },
            is_inline: true,
            definition: self.definition(),
            ..dispatcher.clone()
        }
    }
}
