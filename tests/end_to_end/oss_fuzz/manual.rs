//! Runs the commands that the README and the manual's job pages show. Those for Rust bindings are in `ffi`.

use crate::common::Tree;
use crate::common::manual::{commands, page};

#[test]
fn the_jobs_on_a_c_library() {
    let tree = Tree::copy_of("examples/ini");
    tree.write(
        "examples/show.c",
        "#include <ini.h>\nint main(void) { return !ini_parse(\"a=1\", 3, 0); }\n",
    );
    let start = "git init -b main && git config user.name test && git config user.email test@example.org && git add . && git commit -m Start
        git remote add origin https://example.org/ini && git update-ref refs/remotes/origin/main HEAD";
    tree.shell(start).assert().success();

    let readme = page("README.md");
    assert!(
        tree.type_in(&commands("README.md"))
            .contains(readme.lines().find(|it| it.contains("  confirmed  ")).unwrap())
    );
    tree.type_in(&commands("docs/first-run.md"));

    let fixing = commands("docs/fixing.md");
    let (before, after) = fixing.split_at(2);
    before.iter().for_each(|it| _ = tree.shell(it).assert().code(3));
    tree.write(
        "src/parse.c",
        tree.read("src/parse.c").replace(r"(*from == '\\')", r"(*from == '\\' && from[1])"),
    );
    after.iter().for_each(|it| _ = tree.shell(it).assert().success());

    for page in ["docs/low-coverage.md", "docs/ci.md"] {
        tree.type_in(&commands(page));
    }
    let _turn = tree.take_check_dir();
    tree.type_in(&commands("docs/oss-fuzz.md"));
    assert!(tree.linted_workflows().len() > 1);
}

#[test]
fn the_job_on_a_cxx_library() {
    // Today's standard has no such `throw`, and only gcc lets the mistake in the template pass.
    let tree = Tree::empty("tag");
    tree.write("tag.hpp", "#include <string>\nstruct Tag { explicit Tag(const std::string &text) throw(int); char first; };\n\
        template <class T> struct Unused { int count; void reset(const Unused &other) { other.count = 0; } };\n")
        .write("tag.cpp", "#include \"tag.hpp\"\nTag::Tag(const std::string &text) throw(int) : first(text.empty() ? 0 : text[0]) {}\n");
    assert!(tree.type_in(&commands("docs/cxx.md")).contains("Tag::Tag"));
}
