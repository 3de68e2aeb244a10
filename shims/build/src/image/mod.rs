//! Building in OSS-Fuzz's image: renews the recipe from what the library's own build has just made.

mod bitcode;
pub mod record;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::arguments::{Invocation, Purpose};
use super::clang::Clang;
use super::objects::WORKING_DIR;
use super::recipe::{Language, Recipe, Unit};
use super::{Result, normalized, word};

/// Names the folder of the library's build, and so tells us that this is such a build.
pub const BUILD_VARIABLE: &str = "INTELLIGEN_BUILD";

/// A file that the library's build made, and the sources that are in it.
struct Built {
    path: PathBuf,
    units: Vec<Unit>,
}

pub fn renew(recipe: &mut Recipe, crate_dir: &Path, build_dir: &Path, clang: &Clang) -> Result<()> {
    prefer_fresh_files(recipe, &crate_dir.join("generated"), build_dir);
    let mut built = Vec::new();
    for dir in [build_dir, &recipe.library] {
        find_built(dir, crate_dir, &mut built);
    }
    let known = std::mem::take(&mut recipe.units);
    let mut has_all_archives = !recipe.products.is_empty();
    for name in recipe.products.clone() {
        let Some(product) = product(&built, &name) else {
            println!(
                "cargo:warning=the build made no library `{name}`, so its files are those of the recipe"
            );
            has_all_archives = false;
            continue;
        };
        for unit in &product.units {
            add(&mut recipe.units, unit, &known);
        }
        // From an archive the linker takes what no C compiler made, such as an assembler's objects.
        match product.path.extension().is_some_and(|extension| extension == "a") {
            true => recipe.link_flags.insert(0, word(&product.path)),
            false => has_all_archives = false,
        }
    }
    for unit in known.iter().filter(|unit| !(has_all_archives && unit.language == Language::Object))
    {
        let mut compiled =
            built.iter().flat_map(|file| &file.units).filter(|it| it.source == unit.source);
        let is_repeated = known.iter().filter(|it| it.source == unit.source).count() > 1;
        match compiled.next() {
            Some(fresh) if !is_repeated => add(&mut recipe.units, fresh, &known),
            // Upstream has taken it out of the library.
            None if unit.language == Language::C && has_all_archives || !unit.source.exists() => {}
            _ => add(&mut recipe.units, unit, &known),
        }
    }
    // `build.sh` puts the system's shared libraries there. The older kind of path also serves what those need.
    recipe.link_flags.push("-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib".into());
    if recipe.products.is_empty() {
        add_needed(&mut recipe.units, &built, clang)?;
    }
    if std::env::var("SANITIZER").is_ok_and(|name| name == "introspector") {
        bitcode::compile(recipe, crate_dir, build_dir, clang)?;
    }
    Ok(())
}

/// Points the recipe from our copies of generated files to the ones just generated.
fn prefer_fresh_files(recipe: &mut Recipe, generated: &Path, build_dir: &Path) {
    let library = recipe.library.clone();
    let fresh = |path: &Path| {
        let below = path.strip_prefix(generated).ok()?;
        let out_of_tree = below.strip_prefix("build").ok().map(|rest| build_dir.join(rest));
        out_of_tree.into_iter().chain([library.join(below)]).find(|path| path.exists())
    };
    let renew_flags = |flags: &mut Vec<String>| {
        for flag in flags {
            if let Some(path) = fresh(flag.as_ref()) {
                *flag = word(&path);
            }
        }
    };
    renew_flags(&mut recipe.header_flags);
    for unit in recipe.units.iter_mut().chain(&mut recipe.bridge) {
        renew_flags(&mut unit.flags);
        unit.source = fresh(&unit.source).unwrap_or(unit.source.clone());
    }
}

fn find_built(dir: &Path, skip: &Path, built: &mut Vec<Built>) {
    let mut entries: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().collect();
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let Ok(kind) = entry.file_type() else { continue };
        if kind.is_dir() && name != ".git" && path != skip {
            find_built(&path, skip, built);
        } else if kind.is_file() && (name.ends_with(".o") || library_name(&path).is_some()) {
            let commands = record::commands_in(&contents(&path));
            let units: Vec<Unit> = commands.iter().flat_map(units_of).collect();
            built.extend((!units.is_empty()).then_some(Built { path, units }));
        }
    }
}

/// The C and C++ among the command's sources. The relative paths in its flags stay as they are.
fn units_of(command: &record::Recorded) -> Vec<Unit> {
    let invocation = Invocation::parse(&command.arguments, &command.dir, command.is_cxx);
    let mut flags = vec![WORKING_DIR.to_owned(), word(&command.dir)];
    flags.extend(invocation.words(&[Purpose::Meaning]));
    let unit = |(source, language): (&str, Language)| Unit {
        source: normalized(&command.dir.join(source)),
        language,
        flags: flags.clone(),
    };
    invocation.sources().into_iter().filter(|it| it.1 != Language::Assembly).map(unit).collect()
}

/// A thin archive, as Meson makes, only names its members, each on a line that ends in a slash.
fn contents(file: &Path) -> Vec<u8> {
    let bytes = fs::read(file).unwrap_or_default();
    if !bytes.starts_with(b"!<thin>\n") {
        return bytes;
    }
    let names = String::from_utf8_lossy(&bytes);
    let members = names.lines().filter_map(|line| line.strip_suffix('/'));
    members.filter_map(|name| fs::read(file.with_file_name(name)).ok()).flatten().collect()
}

/// `libfoo-2` for `libfoo-2.a` or `libfoo-2.so.1`.
fn library_name(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".a")
        .or(name.strip_suffix(".so"))
        .or(name.split_once(".so.").map(|(name, _)| name))
}

/// The library of this name, with as little as possible added to it, and static rather than shared.
fn product<'a>(built: &'a [Built], wanted: &str) -> Option<&'a Built> {
    let addition = |file: &Built| {
        let name = library_name(&file.path)?;
        let rest = name
            .strip_prefix("lib")
            .and_then(|it| it.strip_prefix(wanted))
            .or(name.strip_prefix(wanted))?;
        let is_word = |part: &&str| {
            !["static", "shared", "pic"].contains(part) && part.contains(char::is_alphabetic)
        };
        rest.split(['-', '_', '.']).find(is_word).is_none().then_some(rest.len())
    };
    let candidates = built
        .iter()
        .filter_map(|file| Some((file.path.extension()? != "a", addition(file)?, file)));
    candidates
        .min_by_key(|(is_shared, addition, _)| (*is_shared, *addition))
        .map(|(_, _, file)| file)
}

/// Adds a source no more often than the recipe has it, since libraries of one tree share files.
fn add(units: &mut Vec<Unit>, unit: &Unit, known: &[Unit]) {
    let same = |other: &&Unit| other.source == unit.source;
    if units.iter().filter(same).count() < known.iter().filter(same).count().max(1) {
        let mut unit = unit.clone();
        // The tool adds this where the code needs it.
        unit.flags.extend(
            known
                .iter()
                .filter(|it| it.source == unit.source)
                .flat_map(|it| &it.flags)
                .find(|it| *it == "-fcommon")
                .cloned(),
        );
        units.push(unit);
    }
}

/// Where no library file says what belongs together: takes the neighbours that define what the units call.
fn add_needed(units: &mut Vec<Unit>, built: &[Built], clang: &Clang) -> Result<()> {
    let dirs: BTreeSet<_> =
        units.iter().filter_map(|unit| Some(unit.source.parent()?.to_owned())).collect();
    let mut objects = Vec::new();
    for file in built {
        match &file.units[..] {
            [unit] if unit.source.parent().is_some_and(|dir| dirs.contains(dir)) => {
                objects.push((unit, clang.symbols(std::slice::from_ref(&file.path))?))
            }
            _ => {}
        }
    }
    loop {
        let (taken, spare): (Vec<_>, Vec<_>) =
            objects.iter().partition(|(unit, _)| units.iter().any(|it| it.source == unit.source));
        let is_missing = |name: &String| {
            taken.iter().any(|(_, symbols)| symbols.used.contains(name))
                && !taken.iter().any(|(_, symbols)| symbols.defined.contains(name))
        };
        match spare.iter().find(|(_, symbols)| {
            !symbols.defined.contains("main") && symbols.defined.iter().any(is_missing)
        }) {
            Some((unit, _)) => units.push((*unit).clone()),
            None => return Ok(()),
        }
    }
}
