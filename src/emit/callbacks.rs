//! The C of our callbacks. The `intelligen_` functions that they call are the runtime's, or a reproducer's own.

use itertools::Itertools;

use super::c_layer::parameter_list;
use crate::api::{Kind, Signature, Type};
use crate::code::specifier;
use crate::contracts::{Answer, Behaviour, Callback, FileOperation};

/// The sanitizer maps a larger block afresh, so clearing it would only touch every page.
const LARGEST_CLEARED: usize = 1 << 17;
/// Few enough that an input has several pieces.
const LENT_BYTES: usize = 64;
const POSITION: &str = "intelligen_seek(0, 1)";

/// One that `reads` first uses the strings and buffers that it is given.
pub fn definition(Callback { name, signature, behaviour }: &Callback, reads: bool) -> String {
    let named = signature.parameters.iter().enumerate();
    let parameters =
        named.map(|(index, it)| format!("{}p{index}", specifier(&it.ty.spelling))).collect();
    let is_told = matches!(
        behaviour,
        Behaviour::Return(_)
            | Behaviour::Write { .. }
            | Behaviour::File { operation: FileOperation::Write { .. }, .. }
    );
    let readings =
        if reads && is_told { super::readings::in_callback(signature) } else { String::new() };
    let body = readings + &body(behaviour, signature);
    let body = if body.is_empty() { String::new() } else { format!(" {} ", body.trim_end()) };
    let result = specifier(&signature.result.spelling);
    format!("static {result}{name}({}) {{{body}}}\n", parameter_list(parameters, signature))
}

fn product(sizes: &[usize]) -> String {
    sizes.iter().map(|size| format!("(size_t)p{size}")).join(" * ")
}

fn key(element: &usize) -> String {
    format!("(p{element} ? *(const unsigned char *)p{element} : 0)")
}

/// For a `value` that has no side effect.
fn returning(result: &Type, value: &str) -> String {
    if result.kind == Kind::Void { String::new() } else { format!("return {value};") }
}

fn body(behaviour: &Behaviour, Signature { result, .. }: &Signature) -> String {
    match behaviour {
        Behaviour::Return(value) => returning(result, &value.to_string()),
        Behaviour::Allocate { sizes, alignment: Some(alignment) } => format!(
            "void *memalign(size_t, size_t); size_t size = {}; void *block = memalign(p{alignment}, size); \
             return block && size <= {LARGEST_CLEARED} ? __builtin_memset(block, 0, size) : block;",
            product(sizes)
        ),
        Behaviour::Allocate { sizes, .. } => match sizes[..] {
            [count, size, ..] => format!("return calloc(p{count}, p{size});"),
            _ => format!("return calloc(1, p{});", sizes[0]),
        },
        Behaviour::Reallocate { block, sizes } => {
            format!("return realloc((void *)p{block}, {});", product(sizes))
        }
        Behaviour::Free { block } => format!("free((void *)p{block}); {}", returning(result, "0")),
        Behaviour::Copy { to, from, size } => {
            let value = if result.is_pointer() { format!("p{to}") } else { "0".into() };
            format!("__builtin_memmove(p{to}, p{from}, p{size}); {}", returning(result, &value))
        }
        Behaviour::Order { first, second } => format!("return {} - {};", key(first), key(second)),
        Behaviour::Equal { first, second } => format!("return {} == {};", key(first), key(second)),
        Behaviour::Hash { element } => format!("return {};", key(element)),
        Behaviour::Release => "intelligen_free_element((void *)p0);".into(),
        Behaviour::File { operation, handle, answer } => {
            let select = handle.map(|it| format!("intelligen_select((size_t)p{it}); "));
            select.unwrap_or_default() + &on_file(operation, *answer, result)
        }
        Behaviour::Write { size } => returning(result, &format!("p{size}")),
        Behaviour::Abandon => "intelligen_abandon();".into(),
    }
}

fn on_file(operation: &FileOperation, answer: Answer, result: &Type) -> String {
    let giving = |value: &str| match result.kind {
        Kind::Void => format!("{value};"),
        _ => format!("return {value};"),
    };
    let success = returning(result, if answer == Answer::One { "1" } else { "0" });
    let telling = |out: &Option<usize>, value: &str| {
        out.map_or_else(|| giving(value), |out| format!("*p{out} = {value}; {success}"))
    };
    let going_to = |at: &Option<usize>| {
        at.map(|it| format!("intelligen_seek(p{it}, 0); ")).unwrap_or_default()
    };
    match operation {
        FileOperation::Open { name } => {
            let name = name.map_or("0".into(), |it| format!("p{it}"));
            giving(&format!("({})intelligen_open({name})", result.spelling))
        }
        FileOperation::Read { buffer, sizes, count, at } => {
            let stated = count.filter(|_| sizes.is_empty()).map(|it| format!("*p{it}"));
            let wanted = stated.unwrap_or_else(|| product(sizes));
            let read = format!("intelligen_read(p{buffer}, {wanted})");
            let statements = match (count, sizes.as_slice()) {
                // Such a status is all that tells of the end.
                (Some(count), _) if answer == Answer::Zero && result.is_integer() => {
                    format!("return !(*p{count} = {read});")
                }
                (Some(_), _) => telling(count, &read),
                // It has no way to say that the input has run out.
                _ if !result.is_integer() => {
                    format!("if ({read} < {wanted}) intelligen_abandon(); {success}")
                }
                (None, [size, _]) => format!("return p{size} ? {read} / p{size} : 0;"),
                _ => giving(&read),
            };
            going_to(at) + &statements
        }
        FileOperation::Write { buffer, sizes, at } => {
            let (write, count) = (product(sizes), sizes[sizes.len() - 1]);
            format!("{}intelligen_write(p{buffer}, {write}); return p{count};", going_to(at))
        }
        FileOperation::ReadByte => {
            "unsigned char byte; return intelligen_read(&byte, 1) ? byte : -1;".into()
        }
        FileOperation::Lend { length } => format!(
            "static char piece[{LENT_BYTES} + 1]; size_t size = intelligen_read(piece, {LENT_BYTES}); piece[size] = 0; \
             if (p{length}) *p{length} = size; return size ? ({})piece : 0;",
            result.spelling
        ),
        FileOperation::PushBack { byte } => {
            let value = returning(result, &format!("p{byte}"));
            format!("if ((int)p{byte} != -1) intelligen_seek(-1, 1); {value}")
        }
        FileOperation::Seek { offset, whence } => {
            let whence = whence.map_or("0".into(), |it| format!("p{it}"));
            let seek = format!("intelligen_seek(p{offset}, {whence})");
            giving(&match (answer, &result.kind) {
                (Answer::Value, _) | (_, Kind::Void) => seek,
                (Answer::One, _) => format!("{seek} >= 0"),
                (_, Kind::Enum(_)) => format!("{seek} < 0"),
                _ => format!("{seek} < 0 ? -1 : 0"),
            })
        }
        FileOperation::Skip { count } => {
            format!("intelligen_seek(p{count}, 1); {}", returning(result, &format!("p{count}")))
        }
        FileOperation::Tell { out } => telling(out, POSITION),
        FileOperation::Length { out } => telling(out, "intelligen_length()"),
        FileOperation::AtEnd => giving(&format!("{POSITION} >= intelligen_length()")),
    }
}
