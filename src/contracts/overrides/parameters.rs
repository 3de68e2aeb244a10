//! What the user wrote of one parameter, or of a member of one.

use anyhow::Result;
use toml::Spanned;

use crate::api::Api;
use crate::config::{Config, ParameterOverride, RoleName, suggestion};
use crate::contracts::model::*;
use crate::contracts::orphans::{is_measurable, referent, unbind};
use crate::contracts::stated::fit_buffer;
use crate::contracts::structs::leaves;

pub fn apply(
    contract: &mut Contract,
    name: &Spanned<String>,
    wishes: &ParameterOverride,
    config: &Config,
    api: &Api,
) -> Result<()> {
    let mistake = |message: &str| config.error(name.span(), message);
    let evidence = config.evidence(name.span());
    let (parameter, member) = name.get_ref().split_once('.').unzip();
    let index =
        position(contract, parameter.unwrap_or(name.get_ref())).map_err(|it| mistake(&it))?;
    if let Some(member) = member {
        let holder = &mut contract.arguments[index];
        return override_member(holder, member, wishes, evidence, api).map_err(|it| mistake(&it));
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
        crate::console::warn(mistake("`values`, `flags` and `range` do nothing with this role"));
    }
    if wishes.size.is_some() && !matches!(role, Role::Fixed { .. }) {
        crate::console::warn(mistake("`size` is only for the role \"fixed\""));
    }
    contract.arguments[index].evidence = evidence;
    Ok(())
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
        let keeps_sizes = match role {
            Role::Text { .. } => true,
            Role::Buffer { .. } | Role::Output { .. } => {
                !matches!(siblings[index].role, Role::Text { .. })
            }
            _ => false,
        };
        if !keeps_sizes {
            siblings[index].sizes.clear();
        }
        (siblings[index].role, siblings[index].usual) = (role, None);
    }
    fit_buffer(siblings, index, &lengths);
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
