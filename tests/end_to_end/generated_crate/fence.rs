//! Every effect here is aimed at a file, a listener or a process that the test made.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::path::{Path, PathBuf};

use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::process::Command;
use cargo_intelligen::toolchain::Toolchain;
use tempfile::{TempDir, tempdir};

use super::probe::{Probe, replay, run};

fn binary() -> PathBuf {
    builder::binary(&Probe::built(Variant::Address).project, Variant::Address, "plain")
}

fn harness() -> Command {
    Command::new(binary())
}

/// By a link in `dir`, because libFuzzer starts its children through a shell and does not quote its own path.
fn fuzzer(dir: &Path, bug: &str) -> Command {
    fs::create_dir_all(dir.join("corpus")).unwrap();
    let _ = std::os::unix::fs::symlink(binary(), dir.join("fuzzer"));
    let fuzzer = Command::new(dir.join("fuzzer")).dir(dir).env("TMPDIR", dir);
    fuzzer.env("PROBE_FUZZING", bug).arg("-seed=1")
}

fn folder_with_old_file() -> TempDir {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("old"), "precious").unwrap();
    dir
}

fn files_named(dir: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect()
}

#[track_caller]
fn assert_all(said: &str, count: usize, outcome: &str) {
    assert_eq!(said.lines().filter(|line| line.ends_with(outcome)).count(), count, "{said}");
    assert_eq!(said.lines().count(), count, "{said}");
}

#[track_caller]
fn assert_untouched(dir: &TempDir) {
    assert_eq!(files_named(dir.path(), ""), [dir.path().join("old")]);
    assert_eq!(fs::read_to_string(dir.path().join("old")).unwrap(), "precious");
}

#[test]
fn files_can_be_read_anywhere_but_changed_only_in_the_scratch_folder() {
    let (scratch, other) = (folder_with_old_file(), folder_with_old_file());
    let fenced = || harness().dir(other.path()).env("INTELLIGEN_SCRATCH", scratch.path());
    assert_all(&replay(fenced(), &["files .", "attributes old"]).ok(), 15, "denied");
    assert_all(&replay(fenced(), &["read old"]).ok(), 1, "done");
    assert_untouched(&other);
    assert_all(
        &replay(fenced(), &[&format!("files {}", scratch.path().display())]).ok(),
        9,
        "done",
    );
}

#[test]
fn the_library_cannot_change_libfuzzers_own_folders() {
    let (corpus, dir) = (folder_with_old_file(), tempdir().unwrap());
    fs::write(dir.path().join("input"), format!("files {}", corpus.path().display())).unwrap();
    let prefix = format!("-artifact_prefix={}/", corpus.path().display());
    let said = run(harness()
        .args(["-runs=0", "-detect_leaks=0", &prefix])
        .args([corpus.path(), dir.path()]))
    .ok();
    assert_all(&said, 9, "denied");
    assert_untouched(&corpus);
}

#[test]
fn a_loopback_listener_hears_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let datagrams = UdpSocket::bind(listener.local_addr().unwrap()).unwrap();
    let input = format!("network {}", listener.local_addr().unwrap().port());
    assert_all(&replay(harness(), &[&input]).ok(), 4, "denied");
    listener.set_nonblocking(true).unwrap();
    datagrams.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && datagrams.recv(&mut [0]).is_err());
}

#[test]
fn no_process_is_started_or_signalled() {
    let child = Command::new("sleep").arg("600").expression().start().unwrap();
    let ran = replay(harness(), &["processes", &format!("signal {}", child.pids()[0])]);
    let is_alive = child.try_wait().unwrap().is_none();
    child.kill().unwrap();
    assert_all(&ran.ok(), 5, "denied");
    assert!(is_alive);
}

#[test]
fn a_descriptor_cannot_be_made_to_send_signals() {
    let set = |flag: i32| replay(harness(), &[&format!("flag {flag}")]).ok();
    assert_all(&set(libc::O_NONBLOCK), 1, "done");
    assert_all(&set(libc::O_NONBLOCK | libc::O_ASYNC), 1, "denied");
}

#[test]
fn libfuzzer_saves_merges_and_minimizes_and_the_crash_has_symbols() {
    let dir = tempdir().unwrap();
    let dir = dir.path();
    run(fuzzer(dir, "").args(["-runs=20000", "-max_len=8", "corpus"])).ok();
    assert!(files_named(&dir.join("corpus"), "").len() >= 2);
    assert!(files_named(dir, "intelligen-scratch").is_empty());

    fs::create_dir(dir.join("merged")).unwrap();
    run(fuzzer(dir, "").args(["-merge=1", "merged", "corpus"])).ok();
    assert!(!files_named(&dir.join("merged"), "").is_empty());

    let crash =
        run(fuzzer(dir, "bug").args(["-runs=5000000", "-max_len=8", "-close_fd_mask=3", "corpus"]));
    crash.fails_with(&["heap-buffer-overflow", "in probe_memory", "memory.c:"]);
    assert!(
        fs::read(&files_named(dir, "crash-")[0]).unwrap().windows(3).any(|part| part == b"BUG")
    );

    fs::write(dir.join("long"), "BUGxxxx").unwrap();
    run(fuzzer(dir, "bug").args([
        "-minimize_crash=1",
        "-runs=3000",
        "-exact_artifact_path=short",
        "long",
    ]));
    assert_eq!(fs::read_to_string(dir.join("short")).unwrap(), "BUG");
}

#[test]
fn forked_fuzzers_find_a_crash_and_save_it() {
    let dir = tempdir().unwrap();
    run(fuzzer(dir.path(), "bug").args(["-fork=1", "-runs=20000000", "-max_len=8", "corpus"]))
        .fails_with(&["heap-buffer-overflow"]);
    assert_eq!(files_named(dir.path(), "crash-").len(), 1);
}

#[test]
fn a_leak_is_found_during_fuzzing_and_its_input_saved() {
    let (corpus, dir) = (tempdir().unwrap(), tempdir().unwrap());
    fs::write(corpus.path().join("input"), "!leave").unwrap();
    let ran =
        run(harness().dir(dir.path()).env("TMPDIR", dir.path()).arg("-runs=0").arg(corpus.path()));
    ran.fails_with(&["LeakSanitizer", "leave_one_of_each"]);
    assert_eq!(files_named(dir.path(), "leak-").len(), 1);
}

#[test]
fn a_profile_is_written_and_covers_the_library() {
    let (probe, dir) = (Probe::built(Variant::Coverage), tempdir().unwrap());
    replay(
        probe
            .harness(Variant::Coverage)
            .env("LLVM_PROFILE_FILE", dir.path().join("new/%m.profraw")),
        &["answer"],
    )
    .ok();
    let tool = |name| Command::new(Toolchain::find().unwrap().tool(name).unwrap()).dir(dir.path());
    tool("llvm-profdata").args(["merge", "-o", "all", "new"]).read().unwrap();
    let binary = builder::binary(&probe.project, Variant::Coverage, "plain");
    let lines = tool("llvm-cov")
        .args(["export", "-format=lcov", "-instr-profile=all"])
        .arg(binary)
        .read()
        .unwrap();
    assert!(
        lines.contains("FNDA:1,probe\n") && lines.contains("FNDA:0,memory.c:churn\n"),
        "{lines}"
    );
    assert!(!lines.contains("shims/"), "{lines}");
}

#[test]
fn a_c_program_links_the_plain_library_and_runs_in_the_same_fence() {
    let probe = Probe::built(Variant::Address);
    let (scratch, other) = (folder_with_old_file(), folder_with_old_file());
    let (source, program) = (scratch.path().join("main.c"), scratch.path().join("main"));
    fs::write(
        &source,
        "void probe(char *); int main(int count, char **words) { probe(words[1]); }",
    )
    .unwrap();
    let library = builder::plain_library(&probe.project, Variant::Address).unwrap();
    Command::new(Toolchain::find().unwrap().clang)
        .arg(&source)
        .args(library)
        .arg("-o")
        .arg(&program)
        .read()
        .unwrap();

    let fenced = |input: &str| {
        let harness = builder::binary(&probe.project, Variant::Address, "plain");
        run(builder::fenced(&harness, &program, scratch.path()).dir(other.path()).arg(input))
    };
    assert_all(&fenced("files .").ok(), 9, "denied");
    assert_all(&fenced("processes").ok(), 4, "denied");
    assert_untouched(&other);
    assert_all(&fenced(&format!("files {}", scratch.path().display())).ok(), 9, "done");
    fenced("overflow").fails_with(&["heap-buffer-overflow"]);
}

#[test]
fn without_landlock_a_harness_refuses_unless_told_to_do_its_best() {
    let dir = tempdir().unwrap();
    let old_kernel = dir.path().join("old_kernel");
    let source =
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/end_to_end/generated_crate/old_kernel.c");
    Command::new(Toolchain::find().unwrap().clang)
        .args([source, "-o"])
        .arg(&old_kernel)
        .read()
        .unwrap();
    let harness = Command::new(old_kernel).arg(binary()).env("TMPDIR", dir.path());

    let refusal = replay(harness.clone().arg("-close_fd_mask=3"), &["answer"]);
    refusal.fails_with(&["cannot arm the fence: Landlock", "--allow-weak-fence"]);
    assert_eq!(refusal.status, Some(builder::FENCE_REFUSED));
    let weak = replay(harness.env("INTELLIGEN_FENCE", "best-effort"), &["processes"]);
    assert!(weak.stderr.contains("warning: the fence is weak"), "{}", weak.stderr);
    assert_all(&weak.ok(), 4, "denied");
}
