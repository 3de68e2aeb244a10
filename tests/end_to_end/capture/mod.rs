//! Capture, the API model and `doctor`, on real builds of tiny libraries.

mod api;
mod builds;
mod compilers;
mod doctor;
mod headers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::common::Tree;
use cargo_intelligen::api::Api;
use cargo_intelligen::capture::{self, Language, Library, Options};
use cargo_intelligen::process::Command;
use cargo_intelligen::toolchain::Toolchain;

const HEADER: (&str, &str) = ("tiny.h", "int tiny(void);\n");
const SOURCE: (&str, &str) = ("tiny.c", "#include \"tiny.h\"\nint tiny(void) { return 1; }\n");

fn tree(files: &[(&str, &str)]) -> Tree {
    tree_named("tiny", files)
}

fn tree_named(name: &str, files: &[(&str, &str)]) -> Tree {
    let tree = Tree::empty(name);
    for (path, text) in files {
        tree.write(path, text);
    }
    tree
}

fn toolchain() -> Toolchain {
    Toolchain {
        wrapper: env!("CARGO_BIN_EXE_cargo-intelligen").into(),
        ..Toolchain::find().unwrap()
    }
}

fn command(build_cmd: &str) -> Options {
    Options { build_cmd: Some(build_cmd.to_owned()), ..Options::default() }
}

/// Captures, and checks that the tree is as it was, whatever the outcome.
fn try_capture(tree: &Tree, options: &Options) -> anyhow::Result<Library> {
    let fuzz = tree.root.join("fuzz");
    let snapshot = || -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let paths = walkdir::WalkDir::new(&tree.root).into_iter().map(|it| it.unwrap().into_path());
        let paths = paths.filter(|path| !path.starts_with(&fuzz));
        paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
    };
    let before = snapshot();
    let library = capture::capture(&tree.root, options, &fuzz, &fuzz.join("work"), &toolchain());
    assert!(before == snapshot(), "the capture changed the tree");
    library
}

fn capture_with(tree: &Tree, options: &Options) -> Library {
    try_capture(tree, options).unwrap()
}

fn capture(tree: &Tree) -> Library {
    capture_with(tree, &Options::default())
}

fn error(tree: &Tree, options: &Options) -> String {
    format!("{:#}", try_capture(tree, options).unwrap_err())
}

fn read_api(library: &Library) -> Api {
    cargo_intelligen::api::read(library, &toolchain()).unwrap()
}

/// A path from the root, or from `generated/`.
fn short(library: &Library, path: &Path) -> String {
    match path.strip_prefix(&library.generated) {
        Ok(rest) => format!("generated/{}", rest.display()),
        Err(_) => path.strip_prefix(&library.root).unwrap().display().to_string(),
    }
}

fn sources(library: &Library) -> Vec<String> {
    let mut sources: Vec<_> = library.units.iter().map(|it| short(library, &it.source)).collect();
    sources.sort();
    sources
}

fn headers(library: &Library) -> Vec<String> {
    library.public_headers.iter().map(|header| short(library, header)).collect()
}

/// Builds a program from nothing but the model, in another folder, and gives the value of a C expression.
fn evaluate(library: &Library, expression: &str) -> i64 {
    let dir = tempfile::tempdir().unwrap();
    let clang = Command::new(toolchain().clang).arg("-Wno-everything").dir(dir.path());
    let mut objects = Vec::new();
    for (index, unit) in library.units.iter().enumerate() {
        let object = dir.path().join(format!("{index}.o"));
        if unit.language == Language::Object {
            std::fs::copy(&unit.source, &object).unwrap();
        } else {
            let compile = clang.clone().args(&unit.flags).arg("-c").arg(&unit.source);
            compile.arg("-o").arg(&object).read().unwrap();
        }
        objects.push(object);
    }
    let prelude = read_api(library).prelude;
    assert!(!prelude.contains(library.root.to_str().unwrap()), "{prelude}");
    let main =
        format!("{prelude}int main(void) {{ __builtin_printf(\"%ld\", (long)({expression})); }}");
    std::fs::write(dir.path().join("main.c"), main).unwrap();
    let link = clang.args(&library.header_flags).arg("main.c").args(objects);
    link.args(&library.link_flags).read().unwrap();
    Command::new(dir.path().join("a.out")).read().unwrap().parse().unwrap()
}
