//! Corrections to an inferred contract from what the user wrote.

use anyhow::Result;
use toml::Spanned;

use super::model::*;
use super::structs::leaves;
use crate::api::Api;
use crate::claims::{Claim, Constraint, Failure, Source, Subject};
use crate::config::{
    Config, FunctionOverride, ParameterOverride, ResultOwnership, RoleName, suggestion,
};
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
        let mistake = |message: &str| config.error(name.span(), message);
        let evidence = config.evidence(name.span());
        let (parameter, member) = name.get_ref().split_once('.').unzip();
        let index =
            position(contract, parameter.unwrap_or(name.get_ref())).map_err(|it| mistake(&it))?;
        if let Some(member) = member {
            let holder = &mut contract.arguments[index];
            override_member(holder, member, wishes, evidence, api).map_err(|it| mistake(&it))?;
            continue;
        }
        let of = wishes
            .of
            .as_ref()
            .map(|of| position(contract, of.get_ref()).map_err(|it| config.error(of.span(), &it)));
        let of = of.transpose()?;
        match wishes.role.filter(|it| it.is_for_objects()) {
            Some(role) => override_ownership(contract, index, role, of, wishes),
            None => override_value(&mut contract.arguments, index, of, wishes),
        }
        .map_err(mistake)?;
        let is_text = matches!(contract.arguments[index].role, Role::Text { .. });
        if wishes.role.is_none() && (of.is_some() || !wishes.words.is_empty() && !is_text) {
            crate::console::warn(mistake("`of` and `words` do nothing here without a `role`"));
        }
        let Argument { role, .. } = &contract.arguments[index];
        if wishes.restricts_values() && !matches!(role, Role::Number(_) | Role::Length { .. }) {
            crate::console::warn(mistake(
                "`values`, `flags` and `range` do nothing with this role",
            ));
        }
        if wishes.size.is_some() && !matches!(role, Role::Fixed { .. }) {
            crate::console::warn(mistake("`size` is only for the role \"fixed\""));
        }
        contract.arguments[index].evidence = evidence;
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

fn position(contract: &Contract, name: &str) -> Result<usize, String> {
    let known = Vec::from_iter(contract.arguments.iter().map(|argument| argument.name.as_str()));
    known.iter().position(|it| *it == name).ok_or_else(|| {
        format!("`{}` has no such parameter; it has: {}", contract.name(), known.join(", "))
    })
}

/// The member is set before the call from now on, if it was not yet.
fn override_member(
    holder: &mut Argument,
    path: &str,
    wishes: &ParameterOverride,
    evidence: String,
    api: &Api,
) -> Result<(), String> {
    let ty = holder.ty.pointee().unwrap_or(&holder.ty).clone();
    let known = ty.record().and_then(|it| leaves(api, it)).zip(ty.size);
    let (leaves, size) =
        known.ok_or("this parameter is no struct whose members the headers show")?;
    if !matches!(holder.role, Role::Object(_) | Role::Initialised { .. } | Role::Struct { .. }) {
        holder.recast(Role::Struct { size, members: Vec::new() }, &evidence);
    }
    let mut position = |path: &str| {
        let path = path.strip_prefix(&format!("{}.", holder.name)).unwrap_or(path);
        if let Some(known) = holder.role.members().iter().position(|it| it.value.name == path) {
            return Ok(known);
        }
        let settable =
            || leaves.iter().filter(|it| it.field.ty.is_integer() || it.field.ty.is_pointer());
        let Some(leaf) = settable().find(|it| it.path == path) else {
            let hint = suggestion(path, settable().map(|it| it.path.as_str()));
            return Err(format!("`{}` has no integer or pointer `{path}`{hint}", ty.spelling));
        };
        let role =
            if leaf.field.ty.is_pointer() { Role::Null } else { Role::Number(Values::only(0)) };
        let value = Argument::required(path, &leaf.field.ty, role, &evidence);
        let (offset_bits, width_bits) = (leaf.offset_bits, leaf.field.width_bits);
        holder
            .role
            .add_member(Member { offset_bits, width_bits, timing: Timing::Always, value }, size);
        Ok(holder.role.members().len() - 1)
    };
    let (index, of) =
        (position(path)?, wishes.of.as_ref().map(|it| position(it.get_ref())).transpose()?);
    let mut values = Vec::from_iter(holder.role.members().iter().map(|it| it.value.clone()));
    override_value(&mut values, index, of, wishes)?;
    values[index].evidence = evidence;
    unbind(&mut values);
    holder
        .role
        .members_mut()
        .iter_mut()
        .zip(values)
        .for_each(|(member, value)| member.value = value);
    Ok(())
}

/// `of` is the position of the sibling that `wishes.of` names.
fn override_value(
    siblings: &mut [Argument],
    index: usize,
    of: Option<usize>,
    wishes: &ParameterOverride,
) -> Result<(), &'static str> {
    let ty = siblings[index].ty.clone();
    let element_of = |ty: &crate::api::Type| ty.element_size().max(1);
    let constants = |values: &[i64]| values.iter().copied().map(Constant::from).collect::<Vec<_>>();
    let values = match (&wishes.values, &wishes.flags, wishes.range) {
        (None, None, None) => None,
        _ if !ty.is_integer() => return Err("`values`, `flags` and `range` are for integers"),
        (Some(values), None, None) if !values.is_empty() => Some(Values::OneOf(constants(values))),
        (None, Some(flags), None) => Some(Values::Flags(constants(flags))),
        (None, None, Some([min, max])) if min <= max => Some(Values::range(min, max)),
        _ => return Err("give one of `values` (not empty), `flags` and `range` (lowest first)"),
    };
    let sibling = || {
        of.filter(|of| *of != index && siblings[*of].ty.is_pointer())
            .ok_or("this role needs `of`, the name of another parameter that is a pointer")
    };
    let unit = || sibling().map(|of| element_of(&siblings[of].ty));
    let fixed = wishes.size.map(|bytes| Role::Fixed { bytes, is_input: true });
    let words = || wishes.words.iter().map(|word| word.clone().into_bytes()).collect();
    let listed = wishes.values.iter().flatten().map(|it| [*it, *it]).chain(wishes.range);
    let measured = of.or(siblings[index].role.measured());
    let counts_strings = measured.is_some_and(|it| matches!(siblings[it].role, Role::Strings));
    let lengths = Vec::from_iter(listed.filter(|[_, max]| *max >= 0 && !counts_strings));
    let role = match wishes.role {
        None if !wishes.words.is_empty() && matches!(siblings[index].role, Role::Text { .. }) => {
            Some(Role::Text { element: element_of(&ty), words: words() })
        }
        None if !lengths.is_empty() && matches!(siblings[index].role, Role::Length { .. }) => None,
        None => values.map(Role::Number).or(fixed.filter(|_| ty.is_pointer())),
        Some(name) if name.is_for_pointers() != ty.is_pointer() && name != RoleName::Length => {
            return Err("this role does not suit the parameter's type");
        }
        Some(name) => Some(match name {
            RoleName::String => Role::Text { element: element_of(&ty), words: words() },
            RoleName::Buffer => Role::Buffer { element: element_of(&ty), is_terminated: false },
            RoleName::Output => Role::Output { element: element_of(&ty) },
            RoleName::Length if ty.is_pointer() => {
                Role::LengthCell { of: sibling()?, unit: unit()? }
            }
            RoleName::Length => Role::Length { of: sibling()?, unit: unit()?, sentinel: None },
            RoleName::Index => Role::Index { of: sibling()?, unit: unit()?, is_checked: false },
            RoleName::Inside => Role::Inside { of: sibling()? },
            RoleName::End => Role::End { of: sibling()? },
            RoleName::Fixed => fixed.ok_or("this role needs `size`, in bytes")?,
            RoleName::Null => Role::Null,
            RoleName::UserData => Role::UserData,
            RoleName::Path => Role::Path,
            RoleName::Descriptor => Role::Descriptor,
            RoleName::Lazy => Role::Lazy,
            RoleName::Moved | RoleName::Kept | RoleName::Freed | RoleName::Borrowed => {
                return Err("this role is for a parameter that is an object");
            }
        }),
    };
    if let Some(role) = role {
        if let Some(of) = referent(&role).filter(|of| !is_measurable(&siblings[*of].role)) {
            let buffer = &mut siblings[of];
            buffer.role = Role::Buffer { element: element_of(&buffer.ty), is_terminated: false };
        }
        if matches!(siblings[index].role, Role::Text { .. }) && !matches!(role, Role::Text { .. }) {
            siblings[index].sizes.clear();
        }
        (siblings[index].role, siblings[index].usual) = (role, None);
    }
    // It is the buffer that must have such a size.
    if let Role::Length { of, unit, sentinel } = &mut siblings[index].role
        && !lengths.is_empty()
    {
        let (of, bytes) = (*of, |count: i64| unit.saturating_mul(count.max(0) as u64));
        let sizes = lengths.iter().map(|[min, max]| bytes(*min)..=bytes(*max)).collect();
        *sentinel = None;
        siblings[of].sizes = sizes;
    }
    let argument = &mut siblings[index];
    argument.is_nullable = wishes.nullable.unwrap_or(argument.is_nullable) && ty.is_pointer();
    Ok(())
}

fn override_ownership(
    contract: &mut Contract,
    index: usize,
    name: RoleName,
    of: Option<usize>,
    wishes: &ParameterOverride,
) -> Result<(), &'static str> {
    let (this, argument) = (Party::Argument(index), &mut contract.arguments[index]);
    argument.is_nullable = wishes.nullable.unwrap_or(argument.is_nullable);
    let Role::Object(object) = &mut argument.role else {
        return Err("this role is for objects that the library makes");
    };
    object.is_freed = name == RoleName::Freed;
    object.need =
        if matches!(name, RoleName::Moved | RoleName::Freed) { Need::Owned } else { Need::Change };
    let holder = of.map_or(Party::Result, Party::Argument);
    contract.links.retain(|link| {
        (link.object, link.bond) != (this, Bond::HeldBy)
            && (link.other != this || link.bond == Bond::HeldBy)
    });
    match name {
        RoleName::Moved => contract.link(this, Bond::HeldBy, holder),
        RoleName::Kept => contract.link(holder, Bond::DependsOn, this),
        _ => {}
    }
    Ok(())
}

/// The sibling that it measures, or is a position in.
fn referent(role: &Role) -> Option<usize> {
    match role {
        Role::Index { of, .. } | Role::Inside { of } | Role::Start { of } => Some(*of),
        _ => role.measured(),
    }
}

fn is_measurable(role: &Role) -> bool {
    matches!(
        role,
        Role::Advancing { .. }
            | Role::Buffer { .. }
            | Role::Output { .. }
            | Role::Text { .. }
            | Role::Strings
            | Role::Fixed { .. }
            | Role::Huge { .. }
    )
}

fn unbind(siblings: &mut [Argument]) {
    for index in 0..siblings.len() {
        if let Role::Setting { of, .. } = siblings[index].role
            && !matches!(siblings[of].role, Role::Number(_))
        {
            siblings[index].role = Role::Null;
        }
        let has_size = |role: &Role| is_measurable(role) || matches!(role, Role::SpareRoom { .. });
        if referent(&siblings[index].role).is_some_and(|of| !has_size(&siblings[of].role)) {
            let argument = &mut siblings[index];
            argument.role =
                if argument.ty.is_pointer() { Role::Null } else { Role::Number(Values::only(0)) };
        }
    }
}

/// Drops what referred to a role that an override has replaced.
pub fn unbind_orphans(contract: &mut Contract) {
    unbind(&mut contract.arguments);
    let is_there = |party: Party| match party {
        Party::Argument(index) => matches!(
            contract.arguments[index].role,
            Role::Object(_) | Role::Out(_) | Role::Initialised { .. }
        ),
        Party::Result => contract.result != Product::Nothing,
    };
    contract.links.retain(|link| is_there(link.object) && is_there(link.other));
}
