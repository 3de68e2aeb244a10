//! The body of a fuzz crate's build script.

use std::env;
use std::path::{Path, PathBuf};

use super::clang::{CLANG_VARIABLE, Clang, run};
use super::flags::Flags;
use super::harnesses::{self, Binary};
use super::link::{self, Runtimes};
use super::objects::{Job, Objects};
use super::recipe::{self, Language, Recipe, Unit};
use super::undefined::{self, UNDEFINED_LIST};
use super::{Result, image, read, word, words, write};

/// Names the library's folder, where that is not the one in the recipe.
pub const LIBRARY_VARIABLE: &str = "INTELLIGEN_LIBRARY";
/// Names a recipe to take in place of the crate's.
pub const RECIPE_VARIABLE: &str = "INTELLIGEN_RECIPE";
/// In OSS-Fuzz's image: the functions that the library is known to leave undefined.
const UNDEFINED_VARIABLE: &str = "INTELLIGEN_UNDEFINED";
/// In `OUT_DIR`: the library with no hooks and no redirected calls.
pub const PLAIN_ARCHIVE: &str = "libplain.a";
/// In `OUT_DIR`: what that archive needs from the system, one flag to a line.
pub const PLAIN_FLAGS: &str = "libplain.flags";

/// In the crate: the C through which every call passes.
pub const C_LAYER: &str = "c/calls.c";

/// See `own.c` in the runtime.
const OWN_FRAME: &str = "-Wl,--wrap=LLVMFuzzerTestOneInput,--wrap=LLVMFuzzerCustomMutator";

/// Where the recipe says `link-early`, a harness names this archive of all its C in `#[link]`.
pub fn early_archive(is_lazy: bool) -> &'static str {
    if is_lazy { "instrumented-lazy" } else { "instrumented" }
}

/// Compiles the library and tells cargo how to link each harness. On failure it says why and exits.
pub fn build() {
    or_exit(try_build())
}

/// The same for a harness of a safe API, whose C is compiled by its own crates. It needs only the runtime's.
pub fn build_for_rust() {
    or_exit(try_build_for_rust())
}

fn or_exit(outcome: Result<()>) {
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn from_cargo(name: &str) -> Result<String> {
    env::var(name).map_err(|error| format!("cargo's {name}: {error}"))
}

fn try_build_for_rust() -> Result<()> {
    let crate_dir = PathBuf::from(from_cargo("CARGO_MANIFEST_DIR")?);
    let out_dir = PathBuf::from(from_cargo("OUT_DIR")?);
    println!("cargo:rerun-if-env-changed={CLANG_VARIABLE}");
    let (clang, flags) = (Clang::find(CLANG_VARIABLE)?, Flags::from_cargo());
    let runtimes = Runtimes::find(&clang, &flags, &out_dir)?;
    runtimes.link_sanitizers();
    let no_leak_check = out_dir.join("no-leak-check.c");
    write(&no_leak_check, "int __lsan_is_turned_off(void) { return 1; }\n")?;
    let runtime_c = files_in(&crate_dir.join("shims/runtime/c"), "c");
    let mut jobs = vec![our_job(&no_leak_check, words("-fPIC"))];
    jobs.extend(link_order(&Recipe::default(), &flags, &crate_dir, &runtime_c, false));
    jobs.retain(|it| !it.source.ends_with(C_LAYER));
    let objects = Objects {
        clang: &clang,
        dir: out_dir.join("objects"),
        replaced: Vec::new(),
        rewriter: Vec::new(),
    };
    objects.make(&Vec::from_iter(&jobs), 1)?;
    let own = Vec::from_iter(jobs.iter().map(|it| word(&objects.linked(it))));
    // A test has no libFuzzer, and of our C only the first file.
    let for_tests = [&own[..1], &runtimes.after].concat();
    for (kind, arguments) in
        [("examples", for_tests), ("bins", [runtimes.before, own, runtimes.after].concat())]
    {
        write(&out_dir.join(kind), &link::response_file(&arguments))?;
        println!("cargo:rustc-link-arg-{kind}=@{}", out_dir.join(kind).display());
    }
    Ok(())
}

fn try_build() -> Result<()> {
    let crate_dir = PathBuf::from(from_cargo("CARGO_MANIFEST_DIR")?);
    let out_dir = PathBuf::from(from_cargo("OUT_DIR")?);
    let (recipe, clang, flags) = settings(&crate_dir)?;
    let flags = flags.suited_to(&recipe.header_flags);
    let runtimes = Runtimes::find(&clang, &flags, &out_dir)?;
    runtimes.link_sanitizers();

    let runtime_c = files_in(&crate_dir.join("shims/runtime/c"), "c");
    let objects = Objects {
        clang: &clang,
        dir: out_dir.join("objects"),
        replaced: replaced_functions(&runtime_c)?,
        rewriter: files_in(&crate_dir.join("shims/build/src"), "rs"),
    };
    let jobs = |is_hooked| link_order(&recipe, &flags, &crate_dir, &runtime_c, is_hooked);
    let plain = jobs(false);
    let binaries = harnesses::binaries(&crate_dir)?;
    let lazy = Vec::from_iter(binaries.iter().filter(|it| it.is_lazy()).map(|it| &it.name));
    let framed = binaries.iter().filter(|it| it.is_own());
    let framed =
        Vec::from_iter(framed.map(|it| (&it.name, own_jobs(it, &recipe, &flags, &crate_dir))));
    let hooked = if lazy.is_empty() { Vec::new() } else { jobs(true) };
    let threads = from_cargo("NUM_JOBS")?.parse().unwrap_or(1);
    let all = plain.iter().chain(&hooked).chain(framed.iter().flat_map(|it| &it.1));
    let inputs = objects.make(&Vec::from_iter(all), threads)?;
    let own = [recipe::FILE, "Cargo.toml", "fuzz_targets"].map(|name| crate_dir.join(name));
    for path in inputs.iter().chain(&own) {
        // From the crate, so that a copy of both watches its own library.
        let up = crate_dir.ancestors().zip(0..).find(|(dir, _)| path.starts_with(dir));
        let up = up.filter(|_| path.starts_with(&recipe.library));
        let relative = up.and_then(|(dir, steps)| {
            Some(Path::new(&"../".repeat(steps)).join(path.strip_prefix(dir).ok()?))
        });
        println!("cargo:rerun-if-changed={}", relative.as_ref().unwrap_or(path).display());
    }

    let stubs = stubs(
        &clang,
        &recipe,
        &plain.iter().map(|job| objects.plain(job)).collect::<Vec<_>>(),
        &out_dir,
    )?;
    // Every binary gets one command line, the user's own too. A lazy one has the linker look in another folder first.
    let mut library = Vec::new();
    for (jobs, is_lazy) in
        [(&hooked, true), (&plain, false)].into_iter().filter(|it| !it.0.is_empty())
    {
        let dir = out_dir.join(early_archive(is_lazy));
        let name = early_archive(is_lazy && recipe.links_early);
        let members =
            Vec::from_iter(jobs.iter().map(|job| objects.linked(job)).chain(stubs.clone()));
        std::fs::create_dir_all(&dir).map_err(|error| error.to_string())?;
        clang.archive(&dir.join(format!("lib{name}.a")), &members)?;
        if recipe.links_early {
            println!("cargo:rustc-link-search=native={}", dir.display());
        } else if is_lazy {
            lazy.iter()
                .for_each(|bin| println!("cargo:rustc-link-arg-bin={bin}=-L{}", dir.display()));
        } else {
            library = words(&format!("-Wl,--whole-archive -l:lib{name}.a -Wl,--no-whole-archive"));
            library.push(format!("-L{}", dir.display()));
        }
    }
    let arguments = [runtimes.before, library, recipe.link_flags.clone(), runtimes.after];
    write(&out_dir.join("link"), &link::response_file(&arguments.concat()))?;
    println!("cargo:rustc-link-arg-bins=@{}", out_dir.join("link").display());
    // After the library, whose edges so have the same numbers in every harness.
    for (name, jobs) in &framed {
        for argument in jobs.iter().map(|job| word(&objects.linked(job))).chain([OWN_FRAME.into()])
        {
            println!("cargo:rustc-link-arg-bin={name}={argument}");
        }
    }

    let members: Vec<_> = recipe
        .units
        .iter()
        .map(|unit| objects.plain(&unit_job(unit, &flags, false)))
        .chain(stubs)
        .collect();
    clang.archive(&out_dir.join(PLAIN_ARCHIVE), &members)?;
    let mut needs = [recipe.link_flags.clone(), words(link::TOLERANCE), words("-lm")].concat();
    if recipe.units.iter().chain(&recipe.bridge).any(|unit| unit.language == Language::Cxx) {
        needs.extend(words("-fsanitize-link-c++-runtime -lstdc++"));
    }
    write(&out_dir.join(PLAIN_FLAGS), &needs.join("\n"))
}

/// From the recipe and cargo, or in OSS-Fuzz's image from the library's build and the image's variables.
fn settings(crate_dir: &Path) -> Result<(Recipe, Clang, Flags)> {
    for variable in [CLANG_VARIABLE, LIBRARY_VARIABLE, RECIPE_VARIABLE, image::BUILD_VARIABLE] {
        println!("cargo:rerun-if-env-changed={variable}");
    }
    let other = env::var_os(RECIPE_VARIABLE).map(PathBuf::from);
    other.iter().for_each(|it| println!("cargo:rerun-if-changed={}", it.display()));
    let file = other.unwrap_or_else(|| crate_dir.join(recipe::FILE));
    let library = env::var_os(LIBRARY_VARIABLE);
    let mut recipe = Recipe::load(&file, crate_dir, library.as_deref().map(Path::new))?;
    let Some(build_dir) = env::var_os(image::BUILD_VARIABLE).map(PathBuf::from) else {
        return Ok((recipe, Clang::find(CLANG_VARIABLE)?, Flags::from_cargo()));
    };
    // No file tells that the library has gained one, and naming a missing file makes cargo always run us.
    println!("cargo:rerun-if-changed={}", build_dir.join("always").display());
    let (clang, flags) = (Clang::find("CC")?, Flags::from_image());
    // An export leaves them out.
    recipe.own.clear();
    image::renew(&mut recipe, crate_dir, &build_dir, &clang)?;
    let mut check = clang.command();
    check
        .args(&recipe.header_flags)
        .args(&flags.support)
        .args(["-fsyntax-only", "-fno-caret-diagnostics"])
        .arg(crate_dir.join(C_LAYER));
    run(&mut check).map_err(|error| {
        let faults = error.lines().filter_map(|line| line.split_once("error: "));
        // An assertion's own message follows the quoted condition.
        let faults: Vec<_> = faults.filter_map(|(_, fault)| fault.rsplit("': ").next()).collect();
        format!(
            "the library's interface has changed since the harnesses were made; \
             run `cargo intelligen init` and `cargo intelligen oss-fuzz` again\n{}",
            faults.join("\n")
        )
    })?;
    Ok((recipe, clang, flags))
}

/// An object that defines what the library leaves undefined, if there is any such thing.
fn stubs(
    clang: &Clang,
    recipe: &Recipe,
    objects: &[PathBuf],
    out_dir: &Path,
) -> Result<Option<PathBuf>> {
    let names = match env::var_os(image::BUILD_VARIABLE) {
        // There a new one means that the build has gone wrong.
        Some(_) => words(&env::var(UNDEFINED_VARIABLE).unwrap_or_default()).into_iter().collect(),
        None => undefined::find(clang, objects, &recipe.link_flags, out_dir)?,
    };
    write(&out_dir.join(UNDEFINED_LIST), &names.iter().cloned().collect::<Vec<_>>().join("\n"))?;
    if names.is_empty() {
        return Ok(None);
    }
    let (source, object) = (out_dir.join("undefined.c"), out_dir.join("undefined.o"));
    write(&source, &undefined::stubs(&names))?;
    run(clang
        .command()
        .args(["-fPIC", "-w", "-fno-builtin", "-c"])
        .arg(source)
        .arg("-o")
        .arg(&object))?;
    Ok(Some(object))
}

/// All the C of one harness. The library lies between two builds of `edge.c`, which so mark out its variables.
fn link_order(
    recipe: &Recipe,
    flags: &Flags,
    crate_dir: &Path,
    runtime_c: &[PathBuf],
    is_hooked: bool,
) -> Vec<Job> {
    let edge_c = crate_dir.join("shims/runtime/c/edge.c");
    let edge = |side: &str| our_job(&edge_c, words(&format!("-fPIC -DSIDE={side}")));
    let mut runtime_flags = [flags.support.clone(), words("-O2 -foptimize-sibling-calls")].concat();
    if flags.support.iter().any(|it| it == "-fsanitize=memory") {
        // It reads what Rust has written, and what it writes is initialised.
        runtime_flags.extend(words("-mllvm -msan-disable-checks=1"));
    }
    let calls = our_job(
        &crate_dir.join(C_LAYER),
        [recipe.header_flags.clone(), flags.library.clone()].concat(),
    );

    let mut jobs: Vec<Job> = runtime_c
        .iter()
        .filter(|source| **source != edge_c && !source.ends_with("own.c"))
        .map(|source| our_job(source, runtime_flags.clone()))
        .collect();
    jobs.push(edge("first"));
    let units = recipe.units.iter().chain(&recipe.bridge);
    jobs.extend(units.map(|unit| unit_job(unit, flags, is_hooked)));
    jobs.push(Job { is_hooked, is_redirected: true, ..calls });
    jobs.push(edge("last"));
    jobs
}

fn our_job(source: &Path, flags: Vec<String>) -> Job {
    Job {
        source: source.to_owned(),
        language: Language::C,
        flags,
        is_hooked: false,
        is_redirected: false,
    }
}

/// Our frame for a harness that we did not write, and its own C if it has any.
fn own_jobs(binary: &Binary, recipe: &Recipe, flags: &Flags, crate_dir: &Path) -> Vec<Job> {
    let units = recipe.own.iter().filter(|(name, _)| *name == binary.name);
    let frame = our_job(&crate_dir.join("shims/runtime/c/own.c"), flags.support.clone());
    units.map(|(_, unit)| unit_job(unit, flags, false)).chain([frame]).collect()
}

fn unit_job(unit: &Unit, flags: &Flags, is_hooked: bool) -> Job {
    let for_cxx = if unit.language == Language::Cxx { &flags.cxx[..] } else { &[] };
    Job {
        source: unit.source.clone(),
        language: unit.language,
        flags: [&unit.flags[..], &flags.library, for_cxx].concat(),
        is_hooked: is_hooked && matches!(unit.language, Language::C | Language::Cxx),
        is_redirected: true,
    }
}

/// The names that the runtime's C defines by `REPLACES(name)`.
fn replaced_functions(runtime_c: &[PathBuf]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for source in runtime_c {
        let text = read(source)?;
        names.extend(
            text.split("REPLACES(")
                .skip(1)
                .filter_map(|rest| Some(rest.split_once(')')?.0.to_owned())),
        );
    }
    Ok(names)
}

fn files_in(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some(extension.as_ref()))
        .collect();
    files.sort();
    files
}
