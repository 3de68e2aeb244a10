//! The C that reads what the library hands out, as a caller would. Thunks, callbacks and reproducers share it.

use crate::api::{Kind, Parameter, Signature};
use crate::claims::{self, Claim, Constraint, Extent, Failure, Source, Subject};
use crate::vocabulary::Name;

/// The statements for after a call with these `arguments`, which has given `result`.
pub fn after_call(
    signature: &Signature,
    claims: &[Claim],
    arguments: &[String],
    result: &str,
) -> Vec<String> {
    let success = match claims::failure(claims) {
        None => Some("1".to_owned()),
        Some(_) if signature.result.is_pointer() => Some(result.to_owned()),
        // A 1 may as well be the failure.
        Some((Failure::Zero, claim)) => {
            (claim.source > Source::Guess).then(|| format!("{result} > 0"))
        }
        Some(_) => Some(format!("{result} == 0")),
    };
    let statement = |claim: &Claim| {
        let Constraint::Readable(extent) = claim.constraint else { return None };
        let (mut conditions, mut reader) = (Vec::new(), "bytes");
        let start = match claim.subject {
            Subject::Parameter(at) if signature.parameters.get(at)?.ty.points_to_pointer() => {
                conditions.push(format!("({})", arguments.get(at)?));
                format!("*({})", arguments[at])
            }
            Subject::Parameter(at) => {
                reader = "output";
                arguments.get(at)?.clone()
            }
            _ => result.to_owned(),
        };
        let call = match extent {
            Extent::Text => format!("intelligen_use_text({start})"),
            Extent::Result => return Some(format!("intelligen_use_{reader}({start}, {result});")),
            Extent::Cell(at) => {
                conditions.push(format!("({})", arguments.get(at)?));
                format!("intelligen_use_{reader}({start}, *({}))", arguments[at])
            }
        };
        let is_null = conditions.iter().any(|it| it == "(NULL)");
        conditions.insert(0, success.clone()?);
        (!is_null).then(|| format!("if ({}) {call};", conditions.join(" && ")))
    };
    claims.iter().filter_map(statement).collect()
}

/// The statements with which a callback begins. Its parameters are `p0` and so on.
pub fn in_callback(Signature { parameters, is_variadic, .. }: &Signature) -> String {
    let is_length = |it: &Parameter| {
        matches!(it.ty.kind, Kind::Int { .. })
            && (Name::new(&it.name).is_length() || it.name.is_empty() && it.ty.spelling == "size_t")
    };
    let numbers = parameters.iter().filter(|it| matches!(it.ty.kind, Kind::Int { .. })).count();
    let statement = |(at, parameter): (usize, &Parameter)| {
        let pointee = parameter.ty.pointee().filter(|it| it.is_const)?;
        let is_bytes = pointee.is_byte() && (pointee.kind != Kind::Void || at > 0);
        let has_length = parameters.get(at + 1).is_some_and(is_length)
            && !parameters.get(at + 2).is_some_and(is_length);
        let has_end =
            parameters.iter().any(|it| Name::new(&it.name).says(crate::vocabulary::hint::END));
        match pointee.kind {
            _ if is_bytes && has_length => {
                Some(format!("intelligen_use_bytes(p{at}, p{}); ", at + 1))
            }
            Kind::Char if (numbers == 0 || *is_variadic) && !has_end => {
                Some(format!("intelligen_use_text(p{at}); "))
            }
            _ => None,
        }
    };
    parameters.iter().enumerate().filter_map(statement).collect()
}
