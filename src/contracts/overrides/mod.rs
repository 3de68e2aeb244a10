//! Corrections to an inferred contract from what the user wrote.

mod parameters;

use anyhow::Result;
use toml::Spanned;

use super::model::*;
use super::orphans::unbind_orphans;
use crate::api::Api;
use crate::claims::{Claim, Constraint, Failure, Source, Subject};
use crate::config::{Config, FunctionOverride, ResultOwnership};
use crate::vocabulary::cxx::is_called;

/// `owned` is what the result would be if it were the caller's.
pub fn apply_override(
    contract: &mut Contract,
    wishes: &FunctionOverride,
    config: &Config,
    api: &Api,
    destructor_named: impl Fn(&str) -> Option<Destructor>,
    owned: Product,
) -> Result<()> {
    contract.is_once = wishes.once.unwrap_or(contract.is_once);
    if let Some(after) = &wishes.after {
        let object = contract.first_object_mut().ok_or_else(|| {
            config.error(after.span(), "this function takes no object; remove `after`")
        })?;
        object.after = names(after, api);
    }
    if let Some(succeeds) = wishes.zero_is_success {
        contract.success = if succeeds { Success::Zero } else { Success::NonZero };
    }
    // A destructor that nothing else could take says that the result is the caller's.
    let makes_another = contract.arguments.iter().any(|it| it.role.product().is_some());
    let implied = wishes
        .destructor
        .as_ref()
        .filter(|_| !makes_another && contract.result.destructors().is_empty());
    let implied = implied.filter(|_| contract.function.signature.result.is_pointer());
    let implied = implied.map(|it| Spanned::new(it.span(), ResultOwnership::Owned));
    if let Some(ownership) = wishes.result.as_ref().or(implied.as_ref()) {
        let kind = contract.result.kind().map(str::to_owned);
        contract.links.retain(|link| link.object != Party::Result || link.bond != Bond::HeldBy);
        contract.result = match (ownership.get_ref(), kind) {
            _ if !contract.function.signature.result.is_pointer() => {
                return Err(config
                    .error(ownership.span(), "this function returns no pointer; remove `result`"));
            }
            (ResultOwnership::Borrowed, Some(kind)) => Product::Borrowed { kind, is_const: false },
            (ResultOwnership::Borrowed, None) => Product::Nothing,
            (ResultOwnership::Owned, _) if !contract.result.destructors().is_empty() => {
                contract.result.clone()
            }
            (ResultOwnership::Owned, _) if owned != Product::Nothing => owned,
            (ResultOwnership::Owned, Some(kind)) => Product::Owned { kind, destructor: None },
            (ResultOwnership::Owned, None) => {
                Product::Memory { destructors: Vec::new(), is_text: false }
            }
        };
        contract.result_evidence = config.evidence(ownership.span());
    }
    if let Some(name) = &wishes.destructor {
        let advice = "this is neither `free` nor a function of the library whose first parameter is a pointer";
        let chosen =
            destructor_named(name.get_ref()).ok_or_else(|| config.error(name.span(), advice))?;
        for argument in &mut contract.arguments {
            match &mut argument.role {
                Role::Out(product) => product.set_destructor(chosen.clone()),
                Role::Initialised { destructor, .. } => *destructor = Some(chosen.clone()),
                _ => {}
            }
        }
        contract.result.set_destructor(chosen);
        contract.result_evidence = config.evidence(name.span());
    }
    for (name, wishes) in &wishes.parameters {
        parameters::apply(contract, name, wishes, config, api)?;
    }
    unbind_orphans(contract);
    Ok(())
}

/// Gives the user's word to the claims about what they have overridden. `believed` are those of the contract as it is now.
pub fn claim_override(contract: &mut Contract, wishes: &FunctionOverride, believed: Vec<Claim>) {
    let word = |subject, constraint| {
        Claim::new(subject, constraint, Source::User, "override", crate::config::FILE_NAME)
    };
    let mut claims = Vec::new();
    for (index, argument) in contract.arguments.iter().enumerate() {
        let Some(wishes) = wishes.parameters.get(argument.name.as_str()) else { continue };
        let subject = Subject::Parameter(index);
        let flags = wishes.flags.as_ref().map(|all| all.iter().fold(0, |all, it| all | it));
        let values = [
            wishes.values.clone().map(Constraint::OneOf),
            flags.map(Constraint::Flags),
            wishes.range.map(|[min, max]| Constraint::Range(min, max)),
            wishes.nullable.map(|it| if it { Constraint::MayBeNull } else { Constraint::NotNull }),
            wishes.size.map(Constraint::Bytes),
        ];
        claims.extend(values.into_iter().flatten().map(|it| word(subject, it)));
        if wishes.role.is_some() {
            let about = [subject, argument.role.measured().map_or(subject, Subject::Parameter)];
            contract.claims.retain(|it| !about.contains(&it.subject));
            let believed = believed.iter().filter(|it| about.contains(&it.subject)).cloned();
            claims.extend(believed.map(|it| match it.constraint {
                Constraint::MayBeNull | Constraint::NotNull => it,
                constraint => word(it.subject, constraint),
            }));
        }
    }
    if wishes.result.is_some() || wishes.destructor.is_some() {
        let is_ownership =
            |it: &Claim| matches!(it.constraint, Constraint::Owned(_) | Constraint::Borrowed);
        contract.claims.retain(|it| !is_ownership(it));
        claims.extend(
            believed.into_iter().filter(is_ownership).map(|it| word(it.subject, it.constraint)),
        );
    }
    let object = contract.first_object_mut().filter(|_| wishes.after.is_some());
    let after = object.map(|it| Constraint::After(it.after.clone()));
    let once = (wishes.once == Some(true)).then_some(Constraint::Once);
    claims.extend(after.into_iter().chain(once).map(|it| word(Subject::Function, it)));
    let failure =
        wishes.zero_is_success.map(|it| if it { Failure::NonZero } else { Failure::Zero });
    claims.extend(failure.map(|it| word(Subject::Result, Constraint::FailsWith(it))));
    contract.claims.extend(claims);
}

/// No harness calls a function that is skipped, even to destroy what another has made.
pub fn spare_skipped_destructors(contract: &mut Contract, config: &Config) {
    let is_skipped =
        |it: &Destructor| config.function(&it.function).is_some_and(|it| it.skip == Some(true));
    contract.result.remove_destructors(is_skipped);
    contract.teardown.take_if(|it| is_skipped(it));
    for argument in &mut contract.arguments {
        match &mut argument.role {
            Role::Out(product) => product.remove_destructors(is_skipped),
            Role::Initialised { destructor, .. } => _ = destructor.take_if(|it| is_skipped(it)),
            _ => {}
        }
    }
}

/// A name without parameters stands for all its overloads.
fn names(list: &Spanned<Vec<Spanned<String>>>, api: &Api) -> Vec<String> {
    let overloads = |given: &Spanned<String>| {
        let all = api.functions.iter().map(|it| it.name.clone());
        let found = Vec::from_iter(all.filter(|it| is_called(it, given.get_ref())));
        if found.is_empty() { vec![given.get_ref().clone()] } else { found }
    };
    list.get_ref().iter().flat_map(overloads).collect()
}
