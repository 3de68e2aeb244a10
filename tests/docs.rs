//! The manual names only what exists, and the code map and the package leave nothing out.

use std::fs;
use std::path::Path;

use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_code_map_matches_the_tree() {
    let map = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    for path in Regex::new(r"`((?:src|shims)/[^`]+)`").unwrap().captures_iter(&map) {
        assert!(root().join(&path[1]).exists(), "{} is gone", &path[1]);
    }
    for entry in fs::read_dir(root().join("src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let is_mapped = map.contains(&format!("`src/{name}`"));
        assert!(
            is_mapped || ["lib.rs", "main.rs"].contains(&name.as_str()),
            "src/{name} is missing"
        );
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)[^):]*\)").unwrap();
    let pages = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([root().join("README.md")]) {
        for target in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&target[1]).exists(), "{page:?} links to {}", &target[1]);
        }
    }
}

#[test]
fn dependencies_between_modules_point_one_way() {
    let import =
        Regex::new(r"(?m)^(?:pub )?use crate::(\{[^;]*|\w+)|[^\n\w]crate::(\w+)::").unwrap();
    let word = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let source = root().join("src");
    let modules = Vec::from_iter(fs::read_dir(&source).unwrap().map(|it| it.unwrap().path()));
    let names = Vec::from_iter(modules.iter().map(|it| it.file_stem().unwrap().to_str().unwrap()));
    let mut graph = petgraph::graphmap::DiGraphMap::<&str, ()>::new();
    for (module, name) in modules.iter().zip(&names) {
        for file in walkdir::WalkDir::new(module).into_iter().map(Result::unwrap) {
            let text = fs::read_to_string(file.path()).unwrap_or_default();
            for found in import.captures_iter(&text) {
                for used in word.captures_iter(found.get(1).or(found.get(2)).unwrap().as_str()) {
                    graph.extend(names.iter().find(|it| **it == &used[1]).map(|it| (*name, *it)));
                }
            }
        }
    }
    assert!(graph.contains_edge("plan", "contracts"));
    let mut cycles = petgraph::algo::tarjan_scc(&graph);
    cycles.retain(|modules| modules.len() > 1);
    assert!(cycles.is_empty(), "{cycles:?}");
}

#[test]
fn the_package_holds_every_file_that_the_tool_embeds() {
    let arguments = ["package", "--list", "--allow-dirty", "--offline"];
    let listed = duct::cmd(env!("CARGO"), arguments).dir(root()).read().unwrap();
    for folder in ["shims/runtime", "shims/build", "shims/shared", "harness-template", "oss-fuzz"] {
        for entry in walkdir::WalkDir::new(root().join(folder)).into_iter().map(Result::unwrap) {
            let path = entry.path().strip_prefix(root()).unwrap();
            assert!(entry.path().is_dir() || listed.lines().any(|it| path == it), "{path:?}");
        }
    }
}
