//! The C that sends a call to the library or to its port, and compares what the two give. Thunks and reproducers share it.

use super::readings;
use crate::api::{Api, Field, Function, Kind, Parameter, Type};
use crate::claims::{Claim, Constraint, Subject};
use crate::vocabulary::{Name, hint};

/// In the runtime, or else in the reproducer.
pub const DECLARATIONS: &str = "void *intelligen_either(const char *symbol, void *own, void **twin);
void intelligen_no_twin(void);
_Bool intelligen_is_there(const void *start, size_t size);
void intelligen_same_call(const char *function);
void intelligen_same_number(const char *label, long double number);
void intelligen_same_span(const char *label, const void *start, int64_t size);
void intelligen_same_bytes(const void *start, int64_t size);
void intelligen_same_output(const void *start, int64_t size);
void intelligen_same_text(const void *text);
void intelligen_same_block(const char *label, const void *start);
#define EITHER(function, symbol) ({ static void *twin; (__typeof__(&function))intelligen_either(symbol, (void *)&function, &twin); })
";

/// Macros, so that the library's own macros are sent along too.
pub fn redirection<'a>(functions: impl Iterator<Item = &'a Function>) -> String {
    let redirect = |Function { name, symbol, .. }: &Function| {
        format!("#undef {name}\n#define {name}(...) EITHER({name}, {symbol:?})(__VA_ARGS__)\n")
    };
    functions.filter(|it| it.has_symbol_in_c()).map(redirect).collect()
}

/// An address differs from run to run, whatever its type.
fn is_number(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Int { .. } | Kind::Bool | Kind::Char | Kind::Enum(_) | Kind::Float)
        && !ty.spelling.contains("intptr_t")
}

/// The statements for before and after a call with these `arguments`, which gives `result`.
pub fn comparison(
    api: &Api,
    function: &Function,
    claims: &[Claim],
    arguments: &[String],
    result: &str,
) -> (Vec<String>, Vec<String>) {
    let (signature, mut before) = (&function.signature, Vec::new());
    let mut after = vec![format!("intelligen_same_call({:?});", function.name)];
    if is_number(&signature.result) {
        after.push(format!("intelligen_same_number(\"its result\", {result});"));
    } else if signature.result.is_pointer() {
        after.push(format!("intelligen_same_number(\"whether its result is null\", !{result});"));
    }
    let read = readings::after_call(signature, claims, arguments, result);
    after.extend(read.iter().map(|it| it.replace("intelligen_use_", "intelligen_same_")));
    // What a failed call leaves behind is nobody's to read.
    let has_worked = match signature.result.kind {
        Kind::Int { signed: true } | Kind::Enum(_) => format!("(long long){result} >= 0 && "),
        Kind::Pointer(_) | Kind::Bool => format!("{result} && "),
        _ => String::new(),
    };
    for (at, (parameter, argument)) in signature.parameters.iter().zip(arguments).enumerate() {
        let Some(pointee) = parameter.ty.pointee().filter(|it| !it.is_const && argument != "NULL")
        else {
            continue;
        };
        let (name, pointer) = (&parameter.name, format!("(({}){argument})", parameter.ty.spelling));
        let is_there = format!("intelligen_is_there({pointer}, sizeof *{pointer})");
        if is_number(pointee) && !pointee.is_byte() {
            after.push(format!(
                "if ({has_worked}{is_there}) intelligen_same_number(\"*{name}\", *{pointer});"
            ));
        }
        let about = || claims.iter().filter(|it| it.subject == Subject::Parameter(at));
        let is_read = about().any(|it| matches!(it.constraint, Constraint::Readable(_)));
        let is_room = about().any(|it| it.constraint == Constraint::Output)
            && about().any(|it| matches!(it.constraint, Constraint::MeasuredBy(_)));
        let is_cell = |it: &Parameter| {
            it.ty.pointee().is_some_and(|it| is_number(it) && !it.is_const && it.size >= Some(4))
        };
        let may_tell_how_much = signature.result.kind != Kind::Void
            || signature.parameters[at + 1..].iter().any(is_cell);
        // A `long double` has padding.
        if is_number(pointee)
            && pointee.size <= Some(8)
            && !(is_read || is_room && may_tell_how_much)
            && !Name::new(name).says(hint::WORKSPACE)
        {
            let label = format!("\"what it leaves in {name}\"");
            after.push(format!(
                "if ({has_worked}{is_there}) intelligen_same_block({label}, {pointer});"
            ));
        }
        let (mut numbers, mut spans) = (Vec::new(), Vec::new());
        for Field { name: member, ty, .. } in callers_members(api, pointee, claims, at) {
            let (label, place) = (format!("{name}->{member}"), format!("{pointer}->{member}"));
            if is_number(ty) {
                numbers.push(format!("    intelligen_same_number(\"{label}\", {place});"));
            } else if ty
                .pointee()
                .is_some_and(|it| it.is_byte() && !it.is_const && it.kind != Kind::Void)
            {
                let start = format!("{member}_before{at}");
                before.push(format!(
                    "const char *{start} = {is_there} ? (const char *){place} : NULL;"
                ));
                spans.push(format!("    intelligen_same_span(\"the bytes that {label} has passed\", {start}, (uintptr_t){place} - (uintptr_t){start});"));
            }
        }
        if !numbers.is_empty() || !spans.is_empty() {
            after.extend(
                [vec![format!("if ({has_worked}{is_there}) {{")], spans, numbers, vec!["}".into()]]
                    .concat(),
            );
        }
    }
    (before, after)
}

/// Those of a struct that the caller fills in or reads. Any other struct is the library's to lay out.
fn callers_members<'a>(
    api: &'a Api,
    ty: &Type,
    claims: &[Claim],
    at: usize,
) -> impl Iterator<Item = &'a Field> {
    let is_callers = claims.iter().any(|it| match it.subject {
        Subject::Parameter(own) => {
            own == at && matches!(it.constraint, Constraint::Filled | Constraint::Output)
        }
        Subject::Member(own, _) => own == at,
        _ => false,
    });
    let record = ty
        .record()
        .and_then(|it| api.records.get(it))
        .filter(|it| is_callers && it.is_own && !it.is_union);
    record
        .into_iter()
        .flat_map(|it| &it.fields)
        .filter(|it| !it.name.is_empty() && !it.name.starts_with('_'))
        .filter(|it| !Name::new(&it.name).says(hint::NOT_FOR_CALLERS))
}
