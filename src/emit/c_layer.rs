//! The generated C: one thunk for each function, and our callbacks. Going through C lets a harness call
//! macros, inline and variadic functions, and pass structs by value, with the compiler's own calling convention.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::callbacks::definition;
use super::catalog::{Callable, Catalog};
use super::{Sources, THUNK_PREFIX, interface, port, readings};
use crate::api::{Api, Kind, Signature, Type};
use crate::code::specifier;
use crate::contracts::{Contract, Symbol};
use crate::vocabulary::cxx::identifier;

const PREAMBLE: &str = "#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

void intelligen_abandon(void) __attribute__((noreturn));
size_t intelligen_read(void *buffer, size_t size);
void intelligen_write(const void *data, size_t size);
int64_t intelligen_seek(int64_t offset, int whence);
int64_t intelligen_length(void);
size_t intelligen_open(const char *name);
void intelligen_select(size_t handle);
void intelligen_free_element(void *element);

struct intelligen_bytes { unsigned char *start; size_t size; };
void intelligen_use_text(const void *text);
void intelligen_use_bytes(const void *start, int64_t size);
void intelligen_use_output(const void *start, int64_t size);
void intelligen_copy(struct intelligen_bytes *copy, const void *start, size_t size);
void intelligen_expect(const char *kind, const char *property, const void *start, size_t size, const struct intelligen_bytes *actual);
void intelligen_expect_at_most(const char *kind, const char *property, size_t bound, size_t actual);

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

/* A number that names an object, as a word that is 0 for a failure and that no recent object has had. */
static inline uint64_t intelligen_id(int32_t id, int32_t least) {
    static uint16_t serial;
    return id < least ? 0 : (uint64_t)1 << 62 | (uint64_t)++serial << 32 | (uint32_t)id;
}

/* Only the code of an inline function should guide the fuzzer. */
#define INTELLIGEN_NO_FEEDBACK __attribute__((no_sanitize(\"coverage\")))
";

pub fn thunk_name(function: &str) -> String {
    format!("{THUNK_PREFIX}{}", identifier(function))
}

pub fn address_name(symbol: &str) -> String {
    format!("intelligen_address_{}", identifier(symbol))
}

/// What comes between the library's headers and the rest.
pub fn preamble() -> String {
    format!("{PREAMBLE}\n{}", interface::MACROS)
}

/// `calls.c`. Each callback is one paragraph, so that a reproducer can copy those it needs.
pub fn calls(
    catalog: &Catalog,
    &Sources { checks, own_callbacks, unread, has_port, .. }: &Sources,
) -> String {
    let mut code = format!(
        "/* The harnesses call the library through these. Each argument and result is one 64-bit word. */\n\
         #include \"library.h\"\n\n{}\n{}\n",
        preamble(),
        checks.join("\n")
    );
    let is_called = |name: &str| catalog.functions.iter().any(|it| it.function.name == name);
    let uncalled = catalog.api.functions.iter().map(|it| &it.name).filter(|it| !is_called(it));
    code.extend(
        BTreeSet::from_iter(uncalled)
            .iter()
            .map(|it| format!("/* Not called: {} */\n", identifier(it))),
    );
    code.extend(own_callbacks.map(|_| "\n#include \"callbacks.h\"\n"));
    for symbol in catalog.symbols.values() {
        if let Symbol::Callback(callback) = symbol
            && !own_callbacks.is_some_and(|it| it.contains(&format!("{}(", callback.name)))
        {
            code += &format!("\n{}", definition(callback, !unread.contains(&*callback.name)));
        }
    }
    if has_port {
        code +=
            &format!("\n{}{}", port::DECLARATIONS, port::redirection(catalog.api.functions.iter()));
    }
    for callable in &catalog.functions {
        let reads = !unread.contains(&*callable.function.name);
        code += &format!("\n{}", thunk(callable, catalog.api, reads, has_port));
    }
    for symbol in catalog.symbols.values() {
        let (name, expression) = (address_name(symbol.name()), symbol.expression());
        // The C's own functions and tables are not for the port's objects.
        let is_librarys = !matches!(symbol, Symbol::Callback(_))
            && (expression.starts_with('&') || catalog.api.function(symbol.name()).is_some());
        let note = if has_port && is_librarys { "    intelligen_no_twin();\n" } else { "" };
        let _ = write!(
            code,
            "\nINTELLIGEN_NO_FEEDBACK\nvoid {name}(const uint64_t *intelligen_in, uint64_t *intelligen_out) {{\n{note}    *intelligen_out = (uintptr_t){expression};\n}}\n"
        );
    }
    code
}

/// All the C that one contract gives rise to, but for the callbacks already `seen`.
pub fn everything_for(contract: &Contract, api: &Api, seen: &mut BTreeSet<String>) -> String {
    let callbacks = super::catalog::symbols(contract).filter_map(|symbol| match symbol {
        Symbol::Callback(it) if seen.insert(it.name.clone()) => Some(definition(it, true)),
        _ => None,
    });
    callbacks.chain([thunk(&Callable::of(contract), api, true, false)]).collect()
}

pub fn parameter_types(signature: &Signature) -> String {
    let types = signature.parameters.iter().map(|it| it.ty.spelling.clone());
    parameter_list(types.collect(), signature)
}

pub fn parameter_list(mut parameters: Vec<String>, signature: &Signature) -> String {
    let rest = signature.is_variadic.then_some("...").or(parameters.is_empty().then_some("void"));
    parameters.extend(rest.map(String::from));
    parameters.join(", ")
}

fn thunk(
    Callable { function, parameters, is_internal, claims }: &Callable,
    api: &Api,
    reads: bool,
    has_port: bool,
) -> String {
    let (signature, mut name) = (&function.signature, function.name.clone());
    let (result, declared) = (specifier(&signature.result.spelling), parameter_types(signature));
    let mut code = function.definition.clone();
    if function.cxx.is_some() {
        name.clone_from(&function.symbol);
        code = format!("{result}{name}({declared});\n");
    } else if *is_internal {
        name = format!("intelligen_internal_{name}");
        let _ = writeln!(code, "{result}{name}({declared}) __asm__(\"{}\");", function.symbol);
    }
    let argument = |(index, (_, ty)): (usize, &(String, Type))| match ty.kind {
        Kind::Float => format!("intelligen_float(intelligen_in[{index}])"),
        Kind::Record(_) => format!("*({} *)intelligen_in[{index}]", ty.spelling),
        _ => format!("({})intelligen_in[{index}]", ty.spelling),
    };
    let arguments = Vec::from_iter(parameters.iter().enumerate().map(argument));
    let call = function.through_member(&arguments);
    let call = call.unwrap_or_else(|| format!("{name}({})", arguments.join(", ")));
    let returned = format!("(({})*intelligen_out)", signature.result.spelling);
    let claims = if reads { claims } else { &[][..] };
    let (mut before, mut after) =
        (Vec::new(), readings::after_call(signature, claims, &arguments, &returned));
    if has_port {
        let value = if signature.result.kind == Kind::Float {
            "intelligen_float(*intelligen_out)"
        } else {
            &returned
        };
        let (early, late) = port::comparison(api, function, claims, &arguments, value);
        (before, after) = (early, [after, late].concat());
        // An inline function, or a check of ours, would mix the two libraries.
        let is_method = function.through_member(&arguments).is_some();
        if crate::claims::property(claims).is_some() || function.cxx.is_some() || *is_internal {
            before.push("intelligen_no_twin();".into());
        } else if function.is_inline && function.definition.is_empty() && !is_method {
            before.extend([
                format!("#ifndef {name}"),
                "intelligen_no_twin();".into(),
                "#endif".into(),
            ]);
        }
    }
    let [before, after] = [before, after]
        .map(|lines| String::from_iter(lines.iter().map(|it| format!("    {it}\n"))));
    let statement = match signature.result.kind {
        Kind::Void => call,
        Kind::Float => format!("*intelligen_out = intelligen_word({call})"),
        Kind::Record(_) => format!(
            "{result}value = {call};\n    __builtin_memcpy((void *)intelligen_in[{}], &value, sizeof value)",
            parameters.len()
        ),
        _ => match api.least_id(&signature.result) {
            Some(least) => format!("*intelligen_out = intelligen_id({call}, {least})"),
            None => format!("*intelligen_out = (uint64_t){call}"),
        },
    };
    if !function.is_inline {
        code += "INTELLIGEN_NO_FEEDBACK\n";
    }
    format!(
        "{code}void {}(const uint64_t *intelligen_in, uint64_t *intelligen_out) {{\n{before}    {statement};\n{after}}}\n",
        thunk_name(&function.name)
    )
}
