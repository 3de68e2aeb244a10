//! The rewrite of textual IR, on the output of every clang that is installed.

mod audit;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use audit::audit;
use cargo_intelligen::build_support::rewrite::add_hooks;
use cargo_intelligen::toolchain::Toolchain;
use object::{Object, ObjectSection};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/libraries/lazy");

struct Clang(PathBuf);

impl Clang {
    fn ours() -> Self {
        Self(Toolchain::find().unwrap().clang)
    }

    fn all() -> Vec<Self> {
        let older = (16..22).filter_map(|version| which::which(format!("clang-{version}")).ok());
        older.map(Self).chain([Self::ours()]).collect()
    }

    fn run(&self, flags: &str, paths: &[&Path], input: &str) -> Vec<u8> {
        let arguments = flags.split(' ').map(Path::new).chain(paths.iter().copied());
        duct::cmd(&self.0, arguments).stdin_bytes(input).stdout_capture().run().unwrap().stdout
    }

    fn emit(&self, source: &str, flags: &str) -> String {
        let flags = format!("{flags} -w -S -emit-llvm -Xclang -disable-llvm-passes -o - -x c -I");
        String::from_utf8(self.run(&flags, &[Path::new(SOURCES), Path::new("-")], source)).unwrap()
    }

    fn output_of(&self, ir: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (program, runtime) =
            (folder.path().join("program"), Path::new(SOURCES).join("watch_all.c"));
        self.run("-O1 -w -x ir - -x c -o", &[&program, &runtime], ir);
        duct::cmd!(program).read().unwrap()
    }

    fn assert_unchanged_by_hooks(&self, source: &str, flags: &str) {
        let plain = self.emit(source, flags);
        let hooked = add_hooks(&plain).unwrap();
        assert!(audit(&hooked) > 10);
        let expected = self.output_of(&plain);
        assert!(!expected.is_empty());
        assert_eq!(self.output_of(&hooked), expected, "{source}");
    }
}

fn source(name: &str) -> String {
    fs::read_to_string(Path::new(SOURCES).join(name)).unwrap()
}

#[test]
fn every_access_is_hooked_whichever_clang_wrote_the_ir() {
    for clang in Clang::all() {
        for name in ["values.c", "memory.c", "commands.c", "constructs.c"] {
            for flags in [
                "-O0 -fdiscard-value-names",
                "-O2 -g -fsanitize=address -fno-discard-value-names -D_FORTIFY_SOURCE=2",
            ] {
                let hooked = add_hooks(&clang.emit(&source(name), flags)).unwrap();
                assert!(audit(&hooked) > 20, "{name}");
                clang.run(
                    "-w -x ir - -c -emit-llvm -Xclang -disable-llvm-passes -o /dev/null",
                    &[],
                    &hooked,
                );
            }
        }
    }
}

#[test]
#[should_panic(expected = "no hook for")]
fn the_audit_notices_a_missing_hook() {
    let hooked =
        add_hooks(&Clang::ours().emit("int f(int *p, int *q) { return *p + *q; }", "-O1")).unwrap();
    let second = hooked
        .lines()
        .filter(|line| line.starts_with("  call") && line.contains("@intelligen.load("))
        .nth(1);
    audit(&hooked.replace(second.unwrap(), ""));
}

#[test]
fn unusual_c_behaves_the_same_with_hooks() {
    for clang in Clang::all() {
        clang.assert_unchanged_by_hooks(&source("constructs.c"), "-O1 -g -fexceptions");
    }
}

/// A correct program of branches, loops and copies through pointers that may alias.
fn random_program(random: &mut fastrand::Rng) -> String {
    let mut program = "#include <stdio.h>\n#include <string.h>\n\
        struct s { unsigned a, v[4]; unsigned char c; struct s *next; } pool[4];\n\
        __attribute__((noinline)) void f(struct s *p, struct s *q) {\n"
        .to_owned();
    for _ in 0..80 {
        let mut place = || {
            let object = random.choice(["p", "q", "p->next", "q->next->next"]).unwrap();
            format!("{object}->{}", random.choice(["a", "c", "v[2]", "v[q->c & 3]"]).unwrap())
        };
        let [x, y, z] = [place(), place(), place()];
        let constant = random.u32(..);
        let _ = match random.u8(..8) {
            0 => writeln!(program, "if ({x} & 1) p = p->next; else {y} ^= {z};"),
            1 => writeln!(program, "for (int i = 0; i < 3; i++, q = q->next) {x} += {y} >> 1;"),
            2 => writeln!(program, "{{ struct s t = *p; t.a++; *q = t; }}"),
            3 => writeln!(program, "memmove(p->v, q->v + 1, {x} % 12);"),
            4 => writeln!(
                program,
                "switch ({x} % 3) {{ case 0: p->next = pool + {y} % 4; case 1: {z} += 1; }}"
            ),
            _ => writeln!(program, "{x} = {y} * {constant}u + {z} + 1;"),
        };
    }
    program
        + "}\nint main(void) { for (int i = 0; i < 4; i++) pool[i].next = pool + (i + 1) % 4;\n\
        for (int i = 0; i < 16; i++) { struct s *p = pool + i % 4; f(p, pool + i / 4);\n\
        printf(\"%u %u %u %u\\n\", p->a, p->c, p->v[0], p->v[2]); } }"
}

#[test]
fn random_programs_behave_the_same_with_hooks() {
    for seed in 0..6 {
        Clang::ours()
            .assert_unchanged_by_hooks(&random_program(&mut fastrand::Rng::with_seed(seed)), "-O1");
    }
}

#[test]
fn hooks_have_no_coverage_counters() {
    let (clang, flags) = (Clang::ours(), "-O0 -fsanitize=fuzzer-no-link");
    let counters = |ir: &str| -> u64 {
        let object = clang.run(&format!("{flags} -w -x ir - -c -o -"), &[], ir);
        let file = object::File::parse(&*object).unwrap();
        file.sections()
            .filter(|section| section.name() == Ok("__sancov_cntrs"))
            .map(|section| section.size())
            .sum()
    };
    let plain = clang.emit(&source("memory.c"), flags);
    assert!(counters(&plain) > 50);
    assert_eq!(counters(&add_hooks(&plain).unwrap()), counters(&plain));
}

#[test]
fn what_is_not_understood_is_refused_with_its_line() {
    let ir = Clang::ours().emit("int f(int *p) { return *p; }", "-O1");
    let line = 1 + ir.lines().position(|line| line.contains("load i32")).unwrap();
    for unknown in [
        "gather i32, ptr",
        "load i32, i32*",
        "load i32, ptr addrspace(1)",
        "load <vscale x 4 x i32>, ptr",
    ] {
        let error = add_hooks(&ir.replace("load i32, ptr", unknown)).unwrap_err();
        assert!(error.contains(&format!("line {line} ")) && error.contains(unknown), "{error}");
    }
    let narrow = Clang::ours().emit("int x;", "--target=i686-linux-gnu");
    assert!(add_hooks(&narrow).unwrap_err().contains("64-bit"));
    assert!(add_hooks(&add_hooks(&ir).unwrap()).unwrap_err().contains("already"));
    assert!(add_hooks("").unwrap_err().contains("not LLVM IR"));
}

#[test]
fn damaged_ir_never_panics_the_rewriter() {
    const PIECES: [&str; 16] = [
        "",
        "\"",
        "(",
        ")",
        "[",
        "}",
        ",",
        "%",
        "%0",
        "é",
        "\n",
        "\n   ",
        "ptr",
        "i0",
        "-1",
        "18446744073709551615",
    ];
    let ir =
        Clang::ours().emit(&(source("constructs.c") + &source("other_unit.c")), "-O1 -fexceptions");
    let (preamble, functions) = ir.split_once("\ndefine ").unwrap();
    let functions: Vec<_> =
        functions.split("\ndefine ").filter_map(|text| Some(text.split_once("\n}")?.0)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let (rounds, mut refused) = (1500, 0);
    for _ in 0..rounds {
        let text = format!("{preamble}\ndefine {}\n}}\n", random.choice(&functions).unwrap());
        let mut words: Vec<_> = text.split_inclusive([' ', '(', ',', '\n']).collect();
        for _ in 0..random.usize(1..5) {
            let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
            words[at] = if random.bool() { words[other] } else { random.choice(PIECES).unwrap() };
        }
        refused += usize::from(add_hooks(&words.concat()).is_err());
    }
    assert!((1..rounds).contains(&refused));
}
