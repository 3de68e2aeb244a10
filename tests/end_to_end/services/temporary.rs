//! Temporary files do not pile up.

use std::time::{Duration, Instant};

use cargo_intelligen::process::{Command, quoted};

use super::Tree;

#[test]
fn the_next_command_removes_what_an_interrupted_one_left_but_not_what_a_running_one_has() {
    let (tree, temporary) = (Tree::copy_of("tests/libraries/packet"), tempfile::tempdir().unwrap());
    let left = || std::fs::read_dir(&temporary).unwrap().count();
    let another_command = || {
        tree.tool(&["completions", "bash"]).env("TMPDIR", temporary.path()).assert().success();
    };
    let sign = tree.root.with_file_name("started");
    let slow = Command::new(env!("CARGO_BIN_EXE_cargo-intelligen"))
        .args(["rank", "--build-cmd", &format!("touch {}; sleep 600", quoted(&sign))])
        .dir(&tree.root)
        .env("TMPDIR", temporary.path());
    let slow = slow.expression().stderr_null().start().unwrap();
    let start = Instant::now();
    while !sign.exists() && start.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(20));
    }
    another_command();
    let while_running = left();
    slow.kill().unwrap();
    slow.wait().unwrap();
    assert_eq!((while_running, left()), (1, 1));
    another_command();
    assert_eq!(left(), 0);
}
