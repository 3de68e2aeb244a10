//! Writes a program as one C or C++ file that needs only the library and its headers.

mod body;
mod command;
mod literals;
mod members;
mod names;
mod support;

use itertools::Itertools;

use super::crash::{PORT_CRASHES, PORT_DIFFERS};
use super::program::{Program, Statement};
use super::{Finding, Triage};
use crate::api::Function;
use crate::build_support::{ASSERTIONS, mode_switch};
use crate::capture::{Language, Library};
use crate::claims::{CALLBACK_PREFIX, RELEASE_SUFFIX};
use crate::emit::{C_LAYER, OWN_CALLBACKS, port};
use crate::pattern::pattern;
use crate::project::Model;
use body::Style;

/// A reader of the reproducer need not know of us.
const SHORT_PREFIX: &str = "my_";
/// What C++ adds to the allocators that can fail.
const FAILING_NEW: &str = "void *__real__Znwm(size_t), *__real__Znam(size_t);
void *__wrap__Znwm(size_t n) { return FAILS ? throw std::bad_alloc() : __real__Znwm(n); }
void *__wrap__Znam(size_t n) { return FAILS ? throw std::bad_alloc() : __real__Znam(n); }
";
/// The same where a program in C calls code in C++.
const FAILING_NEW_IN_C: &str = "void *__real__Znwm(size_t), *__real__Znam(size_t), *throw_bad_alloc(void) __asm__(\"_ZSt17__throw_bad_allocv\");
void *__wrap__Znwm(size_t n) { return FAILS ? throw_bad_alloc() : __real__Znwm(n); }
void *__wrap__Znam(size_t n) { return FAILS ? throw_bad_alloc() : __real__Znam(n); }
";
/// More of the allocators that the harness counts. Few findings need them.
const RARER: &str = "int __real_posix_memalign(void **, size_t, size_t), __real_vasprintf(char **, const char *, va_list);
void *__real_aligned_alloc(size_t, size_t), *__real_reallocarray(void *, size_t, size_t);
int __wrap_posix_memalign(void **p, size_t align, size_t n) { return FAILS ? ENOMEM : __real_posix_memalign(p, align, n); }
void *__wrap_aligned_alloc(size_t align, size_t n) { return FAILS ? NULL : __real_aligned_alloc(align, n); }
void *__wrap_reallocarray(void *p, size_t n, size_t m) { return FAILS ? NULL : __real_reallocarray(p, n, m); }
int __wrap_vasprintf(char **p, const char *format, va_list values) { return FAILS ? -1 : __real_vasprintf(p, format, values); }
int __wrap_asprintf(char **p, const char *format, ...) { va_list values; va_start(values, format); return __wrap_vasprintf(p, format, values); }
";
const RARER_NEW: &str = "void *__real__ZnwmRKSt9nothrow_t(size_t, void *), *__real__ZnamRKSt9nothrow_t(size_t, void *);
void *__wrap__ZnwmRKSt9nothrow_t(size_t n, void *tag) { return FAILS ? NULL : __real__ZnwmRKSt9nothrow_t(n, tag); }
void *__wrap__ZnamRKSt9nothrow_t(size_t n, void *tag) { return FAILS ? NULL : __real__ZnamRKSt9nothrow_t(n, tag); }
";
/// A library may ask for strict C or POSIX, which hides what the helpers use.
const DEFAULT_SOURCE: &str = "#define _DEFAULT_SOURCE 1\n";
const EITHER: &str = "#define EITHER(function, symbol) (the_port ? (__typeof__(&function))dlsym(the_port, symbol) : &function)\n";
const ON_BOTH: &str = "    calls();
    the_port = dlopen(getenv(\"INTELLIGEN_PORT\"), RTLD_NOW);
    calls();
";
/// Each header, and a word that asks for it.
const HEADERS: [(&str, &str); 19] = [
    ("dlfcn.h", "dlopen"),
    ("errno.h", "__wrap_socket"),
    ("errno.h", "ENOMEM"),
    ("netdb.h", "__wrap_socket"),
    ("stdarg.h", "__wrap_asprintf"),
    ("stdint.h", "int64_t"),
    ("stdio.h", "FILE"),
    ("stdio.h", "stderr"),
    ("stdlib.h", "main"),
    ("string.h", "memcpy"),
    ("string.h", "strlen"),
    ("sys/uio.h", "__wrap_socket"),
    ("memory", "_ptr<"),
    ("new", "std::bad_alloc"),
    ("sstream", "stringstream"),
    ("sstream", "stringbuf"),
    ("string", "std::string"),
    ("utility", "std::move"),
    ("vector", "std::vector"),
];

#[derive(Clone, PartialEq)]
pub struct Reproducer {
    pub file: String,
    pub text: String,
}

/// The name of one that is a test in Rust.
pub const RUST_FILE: &str = "reproducer.rs";

/// One way to write the calls. Each reads less well than the one before, and is more like what the harness did.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    CatchingEach,
    OnHeap,
}

pub fn file_name(language: Language) -> String {
    format!("reproducer{}", language.suffix())
}

fn language(program: &Program, model: &Model) -> Language {
    let mut called = program.calls().filter_map(|it| model.api.function(it.function));
    if called.any(|it| it.cxx.is_some()) { Language::Cxx } else { Language::C }
}

/// The calls as lines of code, for reading.
pub fn calls(program: &Program, model: &Model) -> Vec<String> {
    body::lines(program, model, Style { is_sketch: true, ..Style::default() })
}

/// A harness's callback frees only the harness's blocks. A reproducer's cannot tell them, so it frees only where that matters.
fn with_needed_frees(program: &Program, finding: &Finding) -> Program {
    let mut program = program.clone();
    for statement in program.statements.iter_mut().filter(|_| !finding.kind.ends_with("free")) {
        if let Statement::Symbol { expression } = statement
            && let Some(idle) = expression.strip_suffix(RELEASE_SUFFIX)
        {
            *expression = idle.to_owned();
        }
    }
    program
}

/// `None` if the program needs invented memory or an internal function.
pub fn render(
    triage: &Triage,
    finding: &Finding,
    program: &Program,
    form: Form,
) -> Option<Reproducer> {
    if program.invents_memory()
        || program.calls().next().is_none()
        || program.calls().any(|it| triage.is_internal(it.function))
    {
        return None;
    }
    let program = &with_needed_frees(program, finding);
    let (api, language) = (&triage.model.api, language(program, triage.model));
    let cxx = api.cxx.as_ref().filter(|_| language == Language::Cxx);
    let read = |file| std::fs::read(triage.project.dir.join(file)).unwrap_or_default();
    let callbacks = [read(OWN_CALLBACKS), read(C_LAYER)].join(&b"\n\n"[..]);
    let holds_results = finding.kind == "memory-leak";
    let (is_on_heap, catches_each) = (form == Form::OnHeap, form != Form::Plain);
    let style = Style {
        is_sketch: false,
        is_on_heap,
        holds_results,
        catches_each,
        reads_last: finding.stack.is_empty(),
        compares_last: finding.kind == PORT_DIFFERS,
    };
    let is_on_both = [PORT_DIFFERS, PORT_CRASHES].contains(&finding.kind.as_str());
    let mut lines = body::lines(program, triage.model, style);
    let ending = match holds_results {
        true => "wipe_stack();\n    exit(0); // What these variables lead to is not a leak.",
        false => "_Exit(0); // No leak check: the calls stop before their cleanup.",
    };
    lines.extend((!is_on_both).then(|| ending.into()));
    let body: String = lines.iter().flat_map(|it| ["    ", it, "\n"]).collect();
    let called = program.calls().filter_map(|it| api.function(it.function));
    let ours = called.map(|it| &it.definition).filter(|it| !it.is_empty()).unique();
    let ours = String::from_iter(ours.flat_map(|it| [it, "\n"]));
    let on_both = if is_on_both { ON_BOTH } else { "" };
    let mut definitions =
        support::needed_by(&(ours.clone() + &body + on_both), &String::from_utf8_lossy(&callbacks));
    let has_new = triage.model.library.units.iter().any(|it| it.language == Language::Cxx);
    let allocators = [
        (FAILING_NEW, cxx.is_some()),
        (FAILING_NEW_IN_C, has_new && cxx.is_none()),
        (RARER, is_on_heap),
        (RARER_NEW, is_on_heap && (has_new || cxx.is_some())),
    ];
    if definitions.contains("__wrap_malloc") {
        definitions.extend(allocators.iter().filter(|it| it.1).map(|it| it.0));
    }
    if cxx.is_some() && definitions.contains("__wrap_") {
        definitions = format!("extern \"C\" {{\n{definitions}}}\n");
    }
    if is_on_both {
        // A macro may stand for any function.
        let has_macro = program
            .calls()
            .any(|it| api.function(it.function).is_none_or(|it| !it.has_symbol_in_c()));
        let is_used = |it: &&Function| {
            program.calls().any(|call| {
                call.function == it.name || has_macro && it.name.starts_with(call.function)
            }) || ours.contains(&it.name)
        };
        definitions +=
            &format!("{EITHER}{}\n", port::redirection(api.functions.iter().filter(is_used)));
    }
    definitions += &ours;
    let gap = if definitions.is_empty() || definitions.ends_with("\n\n") { "" } else { "\n" };
    let code = match cxx {
        Some(_) => format!(
            "{definitions}{gap}int main() try {{\n{body}}} catch (...) {{\n    _Exit(0); // An exception is no bug.\n}}\n"
        ),
        None if is_on_both => format!(
            "{definitions}{gap}static int calls(void) {{\n{body}    return 0;\n}}\n\nint main(void) {{\n{ON_BOTH}    {ending}\n}}\n"
        ),
        None => format!("{definitions}{gap}int main(void) {{\n{body}}}\n"),
    };

    let prelude = cxx.map_or(&api.prelude, |it| &it.prelude).trim_end();
    let wanted = HEADERS.iter().filter(|(header, word)| {
        code.contains(word)
            && !prelude.contains(&format!("<{header}>"))
            && (cxx.is_some() || header.ends_with(".h"))
    });
    let includes: String =
        wanted.map(|(header, _)| format!("#include <{header}>\n")).dedup().collect();
    let is_strict =
        |flag: &String| pattern!(r"^-std=c\d|^-ansi|_(POSIX|POSIX_C|XOPEN)_SOURCE").is_match(flag);
    let needs_more = ["__wrap_socket", "fileno("].iter().any(|it| code.contains(it))
        && compile_flags(&triage.model.library, language).iter().any(is_strict);
    let features = if needs_more { DEFAULT_SOURCE } else { "" };
    let command = command::for_finding(triage, finding, language, link_flags(&code));
    let heading = [&finding.summary, &format!("In the library's folder: {command}")]
        .map(|it| literals::comment(it));
    Some(Reproducer {
        file: file_name(language),
        text: format!("{}{features}{prelude}\n{includes}\n{code}", heading.concat()),
    })
}

/// The flags under which a reproducer's includes parse.
pub fn compile_flags(library: &Library, language: Language) -> Vec<String> {
    match library.cxx.as_ref().filter(|_| language == Language::Cxx) {
        Some(cxx) => cxx
            .flags
            .iter()
            .map(String::as_str)
            .chain(ASSERTIONS.split(' ').take(1))
            .map_into()
            .chain(mode_switch(&library.header_flags))
            .collect(),
        None => library.header_flags.clone(),
    }
}

/// What a reproducer must be linked with.
pub fn link_flags(reproducer: &str) -> Option<String> {
    // Only a definition starts its line, so no data can pass for one.
    let wrapped = pattern!(r"(?m)^\w+ \*?__wrap_(\w+)\(").captures_iter(reproducer);
    let options = String::from_iter(wrapped.map(|it| format!(",--wrap={}", &it[1])));
    (!options.is_empty()).then(|| format!("-Wl{options}"))
}
