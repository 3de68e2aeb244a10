//! A `-sys` crate is read through cargo's interface, wherever cargo keeps its own files.

use super::Tree;

#[test]
fn a_crates_headers_are_found_under_another_build_dir_and_layout() {
    let tree = Tree::empty("twice-sys");
    let manifest = "[package]\nname = \"twice-sys\"\nedition = \"2021\"\nlinks = \"tw-ice\"\n";
    // It does not tell cargo of its variable, so the second build must not be taken from the first.
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        if std::env::var_os("TWICE_STATIC").is_some() {
            let build = "$CC -c twice.c -o $OUT_DIR/twice.o && cd $OUT_DIR && ar rc libtwice.a twice.o";
            std::process::Command::new("sh").args(["-c", build]).status().unwrap();
            println!("cargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());
            println!("cargo:rustc-link-lib=static=twice");
            println!("cargo:include={}/offered", env!("CARGO_MANIFEST_DIR"));
        }
    }"#;
    tree.write("Cargo.toml", manifest)
        .write(".cargo/config.toml", "build.build-dir = \"elsewhere\"\n")
        .write("build.rs", script)
        .write("offered/double.h", "int twice(int *);\n")
        .write("include/twice.h", "int thrice(int *);\n")
        .write(
            "twice.c",
            "#include \"offered/double.h\"\nint twice(int *x) { return 2 * *x; }\nint thrice(int *x) { return 3 * *x; }\n",
        )
        .write("src/lib.rs", "");
    let new_layout = [("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true")];
    for variables in [&[][..], &new_layout] {
        let ranked = tree.tool(&["rank"]).envs(variables.iter().copied()).assert().success();
        let said = String::from_utf8_lossy(&ranked.get_output().stdout).into_owned();
        assert!(said.contains(" twice\n") && said.contains(" thrice (internal)\n"), "{said}");
    }
    assert!(!tree.root.join("elsewhere").exists());
}
