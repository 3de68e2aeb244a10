//! Runs a step of the library's own build so that each object carries the command that made it.
//!
//! An export's `build.sh` compiles this file by itself, so it uses only `std`. The program stands
//! in for the compiler too, through links that it puts first on the `PATH`.

use std::env;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Followed by the build's folder, the compiler's name and its arguments, in hexadecimal.
const MARK: &str = "-DINTELLIGEN_COMMAND=";
const COMPILERS: [&str; 8] = ["cc", "gcc", "clang", "c89", "c99", "c++", "g++", "clang++"];
const REAL_COMPILER: &str = "INTELLIGEN_REAL_CC";
/// The library's programs must link and run whatever their makefile does with the flags. The
/// objects are instrumented when the fuzz crate compiles them again.
const DROPPED: [&str; 9] = [
    "-fsanitize",
    "-fno-sanitize",
    "-fprofile",
    "-fcoverage",
    "-flto",
    "-Werror",
    "-pedantic",
    "-fvisibility",
    "-specs",
];
const LENIENT: [&str; 3] = ["-fcommon", "-Qunused-arguments", "-Wno-unknown-warning-option"];
/// What older compilers let pass, and old configure scripts rely on.
pub const OLD_C: [&str; 6] = [
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=return-mismatch",
];

pub struct Recorded {
    pub dir: PathBuf,
    pub is_cxx: bool,
    pub arguments: Vec<String>,
}

/// The commands that made the parts of an object, an archive or a shared library.
pub fn commands_in(bytes: &[u8]) -> Vec<Recorded> {
    // Clang records `-DX` as `-D X`.
    let mark = &MARK.as_bytes()[2..];
    let starts =
        (0..bytes.len()).filter(|&at| bytes[at] == mark[0] && bytes[at..].starts_with(mark));
    let decode = |start: usize| {
        let pairs = bytes[start + mark.len()..].chunks(2);
        let text: Vec<u8> = pairs
            .map_while(|pair| u8::from_str_radix(std::str::from_utf8(pair).ok()?, 16).ok())
            .collect();
        let mut words =
            text.split(|byte| *byte == 0).map(|word| String::from_utf8_lossy(word).into_owned());
        Some(Recorded {
            dir: words.next()?.into(),
            is_cxx: words.next()?.contains("++"),
            arguments: words.collect(),
        })
    };
    starts.filter_map(decode).collect()
}

pub fn main() {
    let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned());
    let program = words.next().unwrap_or_default();
    let name = program.rsplit('/').next().unwrap_or_default();
    let outcome = if COMPILERS.contains(&name) {
        compile(name, words.collect())
    } else {
        start(words.collect())
    };
    std::process::exit(outcome.unwrap_or_else(|error| {
        eprintln!("error: {name}: {error}");
        1
    }));
}

fn start(step: Vec<String>) -> io::Result<i32> {
    let (program, arguments) =
        step.split_first().ok_or(io::Error::other("give the command to run"))?;
    let me = env::current_exe()?;
    let links = me.with_extension("compilers");
    std::fs::create_dir_all(&links)?;
    for link in COMPILERS.map(|name| links.join(name)).iter().filter(|link| !link.exists()) {
        std::os::unix::fs::symlink(&me, link)?;
    }
    let path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let compiler = env::var("CC").unwrap_or("clang".into());
    let real = path.iter().map(|dir| dir.join(&compiler)).find(|file| file.is_file());
    let error = Command::new(program)
        .args(arguments)
        .env(
            REAL_COMPILER,
            real.ok_or(io::Error::other(format!("CC is {compiler}, which is not a program")))?,
        )
        .env("PATH", env::join_paths([&links].into_iter().chain(&path)).map_err(io::Error::other)?)
        .envs([
            ("CC", links.join("cc")),
            ("CXX", links.join("c++")),
            ("CCACHE_DISABLE", "1".into()),
        ])
        .exec();
    Err(io::Error::other(format!("cannot start {program}: {error}")))
}

fn compile(name: &str, mut arguments: Vec<String>) -> io::Result<i32> {
    let real =
        env::var_os(REAL_COMPILER).ok_or(io::Error::other("not started by a recorded build"))?;
    arguments.retain(|argument| !DROPPED.iter().any(|prefix| argument.starts_with(prefix)));
    loop {
        let mut clang = Command::new(&real);
        clang.args(name.contains("++").then_some("--driver-mode=g++")).args(LENIENT).args(OLD_C);
        clang
            .arg("-frecord-command-line")
            .arg(mark(&env::current_dir()?, name, &arguments))
            .args(&arguments);
        let output = clang.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        // Only gcc has some of the options that makefiles give.
        let is_unknown = |argument: &String| is_refused(argument, &said);
        if output.status.success() || !arguments.iter().any(is_unknown) {
            io::stderr().write_all(&output.stderr)?;
            return Ok(output.status.code().unwrap_or(1));
        }
        arguments.retain(|argument| !is_unknown(argument));
    }
}

/// Whether clang's driver, rather than the code, complained of this option.
pub fn is_refused(word: &str, diagnostics: &str) -> bool {
    let complaints = diagnostics.lines().filter_map(|line| {
        let (speaker, complaint) = line.split_once("error: ")?;
        (speaker.matches(':').count() <= 1).then_some(complaint)
    });
    let signs = ["unknown", "unsupported", "invalid"];
    let mut complaints = complaints.filter(|it| signs.iter().any(|sign| it.starts_with(sign)));
    // A probe for a warning must get the true answer.
    word.starts_with('-')
        && !word.starts_with("-W")
        && complaints.any(|complaint| {
            let complaint = complaint.split("; did you mean").next().unwrap_or_default();
            match complaint.split('\'').skip(1).step_by(2).collect::<Vec<_>>()[..] {
                [option] => word == option,
                [value, option] => {
                    word == value || word == option || word == format!("{option}{value}")
                }
                _ => false,
            }
        })
}

fn mark(dir: &Path, name: &str, arguments: &[String]) -> String {
    // A link's list of objects could outgrow the longest argument that there can be.
    let kept = arguments.iter().enumerate().filter(|(index, word)| {
        !word.ends_with(".o")
            || (*index > 0 && arguments[index - 1].starts_with('-') && arguments[index - 1] != "-c")
    });
    let words = [dir.to_string_lossy().into_owned(), name.to_owned()]
        .into_iter()
        .chain(kept.map(|(_, word)| word.clone()));
    words
        .collect::<Vec<_>>()
        .join("\0")
        .bytes()
        .fold(MARK.to_owned(), |mark, byte| mark + &format!("{byte:02x}"))
}
