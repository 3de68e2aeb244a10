//! Finding the toolchain, and saying what is wrong with it.

use std::os::unix::fs::PermissionsExt;

use predicates::str::contains;

use super::*;

#[test]
fn doctor_lists_a_working_toolchain() {
    let report = tree(&[]).json(&["doctor"]);
    assert_eq!(report["ready"], true);
    for name in ["clang", "libclang", "llvm-cov", "asan runtime", "Landlock", "seccomp"] {
        let mut checks = report["checks"].as_array().unwrap().iter();
        assert!(checks.any(|check| check["name"] == name && check["found"].is_string()), "{name}");
    }
}

#[test]
fn a_missing_or_mismatched_clang_is_named_with_its_remedy() {
    let tree = tree(&[("clang", "#!/bin/sh\necho clang version 99.0.1\n")]);
    let newer = tree.root.join("clang");
    std::fs::set_permissions(&newer, PermissionsExt::from_mode(0o755)).unwrap();
    for (clang, cause) in [(newer, "is clang 99.0.1"), (tree.root.join("none"), "is not a program")]
    {
        let outcome = tree.tool(&["doctor"]).env("INTELLIGEN_CLANG", clang).assert().code(1);
        outcome.stdout(contains(cause)).stdout(contains("apt install clang-"));
    }
}
