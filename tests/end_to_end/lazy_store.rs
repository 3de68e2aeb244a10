//! Runs the cases in `tests/libraries/lazy`, hooked and linked with the real store, in each build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use cargo_intelligen::build_support::rewrite::add_hooks;
use cargo_intelligen::toolchain::Toolchain;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/libraries/lazy");
const WORK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/lazy-store");
const UNITS: [&str; 4] = ["values", "memory", "commands", "other_unit"];

static STORE: LazyLock<PathBuf> = LazyLock::new(|| {
    let manifest = format!(
        "[package]\nname = 'store'\nedition = '2021'\n[workspace]\n[dependencies]\nlibc = '0.2'\n\
         fastrand = {{ version = '2', default-features = false }}\n\
         [lib]\ncrate-type = ['staticlib']\npath = '{CASES}/store.rs'\n[profile.dev]\nopt-level = 1\ndebug = false\n"
    );
    fs::create_dir_all(WORK).unwrap();
    fs::write(Path::new(WORK).join("Cargo.toml"), manifest).unwrap();
    succeed(
        Command::new(env!("CARGO"))
            .args(["build", "--offline", "--target-dir", "target"])
            .current_dir(WORK),
    );
    Path::new(WORK).join("target/debug/libstore.a")
});

static ADDRESS: LazyLock<PathBuf> = LazyLock::new(|| build("address", &["-fsanitize=address"]));

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn build(name: &str, flags: &[&str]) -> PathBuf {
    let (store, toolchain) = (&*STORE, Toolchain::find().unwrap());
    let clang = || {
        let mut command = Command::new(&toolchain.clang);
        command.args(["-O1", "-g", "-w"]).args(flags).current_dir(WORK);
        command
    };
    let mut link = clang();
    for unit in UNITS {
        let ir = Path::new(WORK).join(format!("{name}-{unit}.ll"));
        let emit = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o"];
        succeed(clang().arg(format!("{CASES}/{unit}.c")).args(emit).arg(&ir));
        let hooked = add_hooks(&fs::read_to_string(&ir).unwrap()).unwrap();
        // A fuzz crate redirects these two in the objects.
        fs::write(
            &ir,
            hooked.replace("@free(", "@hooked_free(").replace("@realloc(", "@hooked_realloc("),
        )
        .unwrap();
        link.arg(ir);
    }
    succeed(link.arg(format!("{CASES}/driver.c")).arg(store).args(["-rdynamic", "-o", name]));
    Path::new(WORK).join(name)
}

/// The name and the expected outcomes of each case that does or does not crash.
fn cases(crashing: bool) -> Vec<(String, String)> {
    let pattern = regex::Regex::new(r#"CASE\((\w+), "(crash )?([^"]+)""#).unwrap();
    let text = UNITS.map(|unit| fs::read_to_string(format!("{CASES}/{unit}.c")).unwrap()).concat();
    let wanted = pattern.captures_iter(&text).filter(|case| case.get(2).is_some() == crashing);
    let cases: Vec<_> = wanted.map(|case| (case[1].to_owned(), case[3].to_owned())).collect();
    assert!(!cases.is_empty());
    cases
}

fn run(program: &Path, case: &str, runs: usize) -> Output {
    let quick = ["ASAN_OPTIONS", "UBSAN_OPTIONS"].map(|options| (options, "symbolize=0"));
    Command::new(program)
        .args([case, &runs.to_string()])
        .envs(quick)
        .current_dir(WORK)
        .output()
        .unwrap()
}

#[test]
fn every_case_has_its_outcomes_and_invents_the_same_in_every_build() {
    let undefined = build("undefined", &["-fsanitize=undefined", "-fno-sanitize-recover=all"]);
    let coverage = build("coverage", &["-fprofile-instr-generate", "-fcoverage-mapping"]);
    let mut failures = Vec::new();
    for (case, expected) in cases(false) {
        let runs = 40 * 3usize.pow(expected.split(' ').count() as u32);
        let [address, others @ ..] =
            [&*ADDRESS, &undefined, &coverage].map(|program| run(program, &case, runs));
        let printed = String::from_utf8_lossy(&address.stdout);
        let outcomes = printed.lines().rev().nth(1).unwrap_or_default().trim();
        if !address.status.success() || outcomes != expected {
            let errors = String::from_utf8_lossy(&address.stderr);
            failures.push(format!(
                "{case}: {outcomes:?}, not {expected:?}\n{printed:.500}{errors:.500}"
            ));
        } else if let Some(other) = others.iter().find(|other| other.stdout != address.stdout) {
            failures.push(format!(
                "{case} differs between builds\n{:.500}",
                String::from_utf8_lossy(&other.stderr)
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_librarys_own_faults_are_still_crashes() {
    for (case, kind) in cases(true) {
        let report = String::from_utf8(run(&ADDRESS, &case, 1000).stderr).unwrap();
        assert!(report.contains(&format!("AddressSanitizer: {kind}")), "{case}: {report}");
    }
}

#[test]
fn invented_values_are_described_by_their_way_from_the_argument() {
    let printed =
        String::from_utf8(run(&ADDRESS, "an_unchecked_pointer_is_never_null", 10).stdout).unwrap();
    assert!(
        printed.starts_with("argument+24: pointer = a new block\nargument+24 -> +0: u32 = "),
        "{printed}"
    );
    assert!(printed.contains(" -> +8: pointer = NULL\nSome(\"another-3\") None\n"), "{printed}");
}

#[test]
fn the_mutator_gets_through_a_dispatcher_one_check_at_a_time() {
    let source = fs::read_to_string(format!("{CASES}/commands.c")).unwrap();
    let pattern = regex::Regex::new(r"GOAL\((\w+), (\d)").unwrap();
    assert!(pattern.is_match(&source));
    for goal in pattern.captures_iter(&source) {
        let output = Command::new(&*ADDRESS).args([&goal[1], "3000", "climb"]).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).trim(),
            &goal[2],
            "{} {errors}",
            &goal[1]
        );
    }
}
