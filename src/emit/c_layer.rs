//! The generated C: one thunk for each function, and our callbacks. Going through C lets a harness call
//! macros, inline and variadic functions, and pass structs by value, with the compiler's own calling convention.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::catalog::{Callable, Catalog};
use crate::api::{Api, Kind, Type};
use crate::contracts::{Behaviour, Callback, Contract, Role, Symbol};

pub const PREAMBLE: &str = "#include \"library.h\"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static inline double intelligen_float(uint64_t word) {
    double number;
    __builtin_memcpy(&number, &word, sizeof number);
    return number;
}

static inline uint64_t intelligen_word(double number) {
    uint64_t word;
    __builtin_memcpy(&word, &number, sizeof word);
    return word;
}

/* Only the code of an inline function should guide the fuzzer. */
#define INTELLIGEN_NO_FEEDBACK __attribute__((no_sanitize(\"coverage\")))

/* A harness built on a stale picture of the library would report false bugs. */
#define INTELLIGEN_UNCHANGED(condition, what) \\
    _Static_assert(condition, what \" has changed since the harnesses were made; run `cargo intelligen init` again\")
";

pub const CALLBACK_PREAMBLE: &str = "#include <stddef.h>
#include <stdlib.h>

void intelligen_abandon(void) __attribute__((noreturn));
size_t intelligen_read(void *buffer, size_t size);
";

fn plain(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

pub fn thunk_name(function: &str) -> String {
    format!("intelligen_call_{}", plain(function))
}

pub fn address_name(symbol: &str) -> String {
    format!("intelligen_address_{}", plain(symbol))
}

/// `calls.c`.
pub fn calls(catalog: &Catalog, contracts: &[&Contract]) -> String {
    let mut code = format!(
        "/* The harnesses call the library through these. Each argument and result is one 64-bit word. */\n{PREAMBLE}\n#include \"callbacks.h\"\n\n"
    );
    let layouts: BTreeSet<String> =
        contracts.iter().flat_map(|contract| layout_checks(catalog.api, contract)).collect();
    code.extend(layouts);
    catalog.functions.iter().for_each(|callable| code += &format!("\n{}", thunk(callable)));
    for symbol in catalog.symbols.values() {
        let (name, expression) = (address_name(symbol.name()), symbol.expression());
        let _ = write!(
            code,
            "\nINTELLIGEN_NO_FEEDBACK\nvoid {name}(const uint64_t *intelligen_in, uint64_t *intelligen_out) {{\n    *intelligen_out = (uintptr_t){expression};\n}}\n"
        );
    }
    code
}

/// `callbacks.h`. Each definition is one paragraph, so that a reproducer can copy those it needs.
pub fn callbacks(catalog: &Catalog) -> String {
    let definitions = catalog.symbols.values().filter_map(|symbol| {
        if let Symbol::Callback(callback) = symbol {
            Some(format!("\n{}", definition(callback)))
        } else {
            None
        }
    });
    format!(
        "/* What the library gets for its function pointers. */\n{CALLBACK_PREAMBLE}{}",
        definitions.collect::<String>()
    )
}

/// All the C that one contract gives rise to, but for the callbacks already `seen`.
pub fn everything_for(api: &Api, contract: &Contract, seen: &mut BTreeSet<String>) -> String {
    let symbols = contract.all_arguments().into_iter().flat_map(|argument| {
        if let Role::Symbol(symbols) = &argument.role { symbols.as_slice() } else { &[] }
    });
    let callbacks = symbols.filter_map(|symbol| match symbol {
        Symbol::Callback(callback) if seen.insert(callback.name.clone()) => {
            Some(definition(callback))
        }
        _ => None,
    });
    callbacks.chain(layout_checks(api, contract)).chain([thunk(&Callable::of(contract))]).collect()
}

/// A spelling that a name can follow.
fn specifier(ty: &Type) -> String {
    match &ty.spelling {
        spelling if spelling.contains(['(', '[']) => format!("__typeof__({spelling}) "),
        spelling if spelling.ends_with('*') => spelling.clone(),
        spelling => format!("{spelling} "),
    }
}

fn thunk(Callable { function, parameters, is_internal }: &Callable) -> String {
    let (signature, mut name) = (&function.signature, function.name.clone());
    let mut declared: Vec<&str> =
        signature.parameters.iter().map(|parameter| parameter.ty.spelling.as_str()).collect();
    declared
        .extend(signature.is_variadic.then_some("...").or(declared.is_empty().then_some("void")));
    let (result, declared) = (specifier(&signature.result), declared.join(", "));
    let mut code = String::new();
    if *is_internal {
        name = format!("intelligen_internal_{name}");
        let _ = writeln!(code, "{result}{name}({declared}) __asm__(\"{}\");", function.symbol);
    } else if !function.is_inline && function.location.line > 0 {
        let _ = writeln!(
            code,
            "INTELLIGEN_UNCHANGED(__builtin_types_compatible_p(__typeof__({name}), {result}({declared})), \"{name}\");"
        );
    }
    let argument = |(index, (_, ty)): (usize, &(String, Type))| match ty.kind {
        Kind::Float => format!("intelligen_float(intelligen_in[{index}])"),
        Kind::Record(_) => format!("*({} *)intelligen_in[{index}]", ty.spelling),
        _ => format!("({})intelligen_in[{index}]", ty.spelling),
    };
    let call = format!(
        "{name}({})",
        parameters.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ")
    );
    let statement = match signature.result.kind {
        Kind::Void => call,
        Kind::Float => format!("*intelligen_out = intelligen_word({call})"),
        Kind::Record(_) => format!(
            "{result}value = {call};\n    __builtin_memcpy((void *)intelligen_in[{}], &value, sizeof value)",
            parameters.len()
        ),
        _ => format!("*intelligen_out = (uint64_t){call}"),
    };
    if !function.is_inline {
        code += "INTELLIGEN_NO_FEEDBACK\n";
    }
    format!(
        "{code}void {}(const uint64_t *intelligen_in, uint64_t *intelligen_out) {{\n    {statement};\n}}\n",
        thunk_name(&function.name)
    )
}

/// The sizes and offsets that the Rust side has as plain numbers.
fn layout_checks(api: &Api, contract: &Contract) -> Vec<String> {
    let mut checks = Vec::new();
    for argument in contract.all_arguments() {
        let is_laid_out = matches!(argument.role, Role::Struct { .. } | Role::Initialised { .. })
            || !argument.role.members().is_empty();
        let record = argument
            .ty
            .pointee()
            .unwrap_or(&argument.ty)
            .record()
            .and_then(|name| api.records.get(name));
        let Some((spelling, size)) = record
            .filter(|_| is_laid_out)
            .and_then(|record| Some((&record.spelling, record.size?)))
        else {
            continue;
        };
        let members = argument.role.members().iter().filter(|member| member.width_bits.is_none());
        let offsets = members.map(|member| {
            format!("offsetof({spelling}, {}) == {}", member.value.name, member.offset_bits / 8)
        });
        let conditions = [format!("sizeof({spelling}) == {size}")].into_iter().chain(offsets);
        checks.extend(
            conditions
                .map(|condition| format!("INTELLIGEN_UNCHANGED({condition}, \"{spelling}\");\n")),
        );
    }
    checks
}

fn definition(Callback { name, signature, behaviour }: &Callback) -> String {
    let product = |sizes: &[usize]| {
        sizes.iter().map(|size| format!("(size_t)p{size}")).collect::<Vec<_>>().join(" * ")
    };
    let returning = |value: &str| {
        if signature.result.kind == Kind::Void { String::new() } else { format!("return {value};") }
    };
    let body = match behaviour {
        Behaviour::Return(value) => returning(&value.to_string()),
        Behaviour::Allocate { sizes } if sizes.len() == 1 => {
            returning(&format!("calloc(1, p{})", sizes[0]))
        }
        Behaviour::Allocate { sizes } => {
            returning(&format!("calloc(p{}, p{})", sizes[0], sizes[1]))
        }
        Behaviour::Reallocate { block, size } => {
            returning(&format!("realloc((void *)p{block}, p{size})"))
        }
        Behaviour::Free { block } => format!("free((void *)p{block}); {}", returning("0")),
        Behaviour::Read { buffer, sizes, count } => {
            let read = format!("intelligen_read(p{buffer}, {})", product(sizes));
            match (count, sizes.as_slice()) {
                (Some(count), _) => format!("*p{count} = {read}; {}", returning("1")),
                // It has no way to say that the input has run out.
                _ if !signature.result.is_integer() => format!(
                    "if ({read} < {}) intelligen_abandon(); {}",
                    product(sizes),
                    returning("0")
                ),
                (None, [size, _]) => format!("return p{size} ? {read} / p{size} : 0;"),
                _ => returning(&read),
            }
        }
        Behaviour::Write { size } => returning(&format!("p{size}")),
        Behaviour::Abandon => "intelligen_abandon();".into(),
    };
    let mut parameters: Vec<String> = signature
        .parameters
        .iter()
        .enumerate()
        .map(|(index, parameter)| format!("{}p{index}", specifier(&parameter.ty)))
        .collect();
    parameters.extend(if parameters.is_empty() {
        Some("void".into())
    } else {
        signature.is_variadic.then(|| "...".into())
    });
    let body = if body.is_empty() { String::new() } else { format!("\n    {}\n", body.trim_end()) };
    format!("static {}{name}({}) {{{body}}}\n", specifier(&signature.result), parameters.join(", "))
}
