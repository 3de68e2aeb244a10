use std::fs;
use std::path::Path;
use std::time::SystemTime;

use cargo_intelligen::build_support::recipe::{Language, Recipe, Unit};
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::process::Command;

use super::probe::{Probe, replay, run};

#[test]
fn old_c_and_cxx_build_with_their_flags_in_plain_and_hooked_harnesses() {
    let probe = Probe::built(Variant::Address);
    for name in ["plain", "hooked"] {
        let harness = Command::new(builder::binary(&probe.project, Variant::Address, name));
        assert_eq!(replay(harness.clone(), &["answer"]).ok(), "answer 42 it's $HOME\n");
        replay(harness, &["overflow"]).fails_with(&["heap-buffer-overflow"]);
    }
}

#[test]
fn a_function_that_nothing_defines_ends_the_input() {
    let probe = Probe::built(Variant::Address);
    assert_eq!(
        builder::undefined_functions(&probe.project, Variant::Address),
        ["probe_left_to_the_application"]
    );
    assert_eq!(replay(probe.harness(Variant::Address), &["undefined"]).ok(), "");
}

#[test]
fn the_undefined_variant_stops_at_undefined_behaviour() {
    let harness = Probe::built(Variant::Undefined).harness(Variant::Undefined);
    replay(harness, &["shift"]).fails_with(&["shift exponent 40", "probe.c:"]);
}

/// When each compiled object was written, by the name of its source.
fn object_times(probe: &Probe) -> Vec<(String, SystemTime)> {
    let files =
        walkdir::WalkDir::new(probe.project.dir.join("target/release/build")).sort_by_file_name();
    let objects = files
        .into_iter()
        .flatten()
        .filter(|file| file.path().to_string_lossy().ends_with(".redirected.o"));
    objects
        .map(|file| {
            (
                file.file_name().to_string_lossy().into(),
                file.metadata().unwrap().modified().unwrap(),
            )
        })
        .collect()
}

#[test]
fn plain_cargo_builds_the_crate_and_recompiles_only_what_changed() {
    let probe = Probe::write("edited");
    let dir = &probe.project.dir;
    let cargo = Command::new(env!("CARGO")).dir("/").env_remove("CARGO_TARGET_DIR");
    // Objects from a run with other shims would look as if they had been kept.
    cargo.clone().dir(dir).args(["clean", "--release", "--package", "probe-fuzz"]).read().unwrap();
    let cargo = cargo
        .args(["build", "--release", "--locked", "--manifest-path"])
        .arg(dir.join("Cargo.toml"))
        .arg("--config")
        .arg(probe.spare_optimising());
    // The linker of older Rust, which is stricter about order.
    let cargo = cargo.env("RUSTFLAGS", "-Clink-arg=-fuse-ld=bfd");
    let answer = || {
        cargo.read().unwrap();
        replay(Command::new(dir.join("target/release/plain")), &["answer"]).ok()
    };
    let edit = |name: &str, old: &str, new: &str| {
        let path = probe.root.join(name);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
    };
    assert!(answer().starts_with("answer 42"));

    let before = object_times(&probe);
    edit("probe.h", "42", "43");
    edit("helper.cpp", "the same", "content");
    assert!(answer().starts_with("answer 43"));
    let kept: Vec<_> =
        object_times(&probe).into_iter().filter(|object| before.contains(object)).collect();
    assert!(
        !kept.is_empty() && kept.iter().all(|(name, _)| name.starts_with("helper-")),
        "{kept:?}"
    );

    edit("memory.c", "return 1;", "return missing;");
    let error = format!("{:#}", probe.build(Variant::Address).unwrap_err());
    assert!(
        error.contains("memory.c does not compile")
            && error.contains("undeclared identifier 'missing'"),
        "{error}"
    );
}

#[test]
fn cargo_fuzz_lists_runs_and_shrinks_with_the_c_instrumented() {
    let probe = Probe::write("cargo-fuzz");
    probe.spare_optimising();
    let dir = &probe.project.dir;
    let cargo_fuzz = |arguments: &[&str]| {
        let cargo = Command::new(env!("CARGO")).dir(&probe.root).env("RUSTC_BOOTSTRAP", "1");
        run(cargo.env("PROBE_FUZZING", "bug").arg("fuzz").args(arguments))
    };
    assert_eq!(cargo_fuzz(&["list"]).ok(), "hooked\nplain\n");
    for folder in ["corpus", "artifacts"] {
        let _ = fs::remove_dir_all(dir.join(folder));
    }
    // The entropic schedule can starve the one input that leads on.
    let crash = cargo_fuzz(&[
        "run",
        "plain",
        "--",
        "-seed=1",
        "-runs=5000000",
        "-max_len=8",
        "-entropic=0",
    ]);
    crash.fails_with(&["heap-buffer-overflow", "in probe_memory"]);
    assert_eq!(fs::read_dir(dir.join("artifacts/plain")).unwrap().count(), 1);

    fs::write(dir.join("corpus/plain/twin"), "zzzzzzzz").unwrap();
    fs::write(dir.join("corpus/plain/other twin"), "zzzzzzzz").unwrap();
    cargo_fuzz(&["cmin", "plain"]).ok();
    assert!(
        !dir.join("corpus/plain/twin").exists()
            && fs::read_dir(dir.join("corpus/plain")).unwrap().count() > 0
    );

    fs::write(probe.root.join("long"), "BUGxxxx").unwrap();
    cargo_fuzz(&["tmin", "plain", "long", "-r", "3000", "--", "-seed=1"]).ok();
    let artifacts = fs::read_dir(dir.join("artifacts/plain")).unwrap().flatten();
    let mut minimized =
        artifacts.filter(|file| file.file_name().to_string_lossy().starts_with("minimized"));
    assert!(minimized.any(|file| fs::read(file.path()).unwrap() == b"BUG"));
}

#[test]
fn a_recipe_keeps_any_flag_and_follows_the_crate_when_it_moves() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut word = || {
            (0..random.usize(0..6))
                .map(|_| random.choice(" \t'\"\\#$*é/-a".chars().collect::<Vec<_>>()).unwrap())
                .collect()
        };
        let odd: [String; 2] = [word(), word()];
        let at = |root: &str| Recipe {
            bridge: None,
            dependent: None,
            links_early: true,
            own: vec![(
                "own_a".into(),
                Unit {
                    language: Language::Cxx,
                    source: format!("{root}/a.cc").into(),
                    flags: odd.to_vec(),
                },
            )],
            library: root.into(),
            products: vec!["probe".into()],
            units: vec![Unit {
                language: Language::C,
                source: format!("{root}/a b.c").into(),
                flags: odd.to_vec(),
            }],
            header_flags: vec![
                "-I".into(),
                format!("{root}/fuzz/generated"),
                "/old-neighbour".into(),
            ],
            link_flags: odd.to_vec(),
        };
        let text = at("/old").render(Path::new("/old/fuzz"), Path::new("..")).unwrap();
        assert_eq!(Recipe::parse(&text, Path::new("/new/fuzz"), None), Ok(at("/new")), "{text}");
    }
    let error = Recipe::parse("format 2", Path::new("/"), None).unwrap_err();
    assert!(error.contains("line 1") && error.contains("cargo intelligen init"), "{error}");
}
