//! From a recorded command line to the units that it compiled.

use std::path::Path;

use super::super::objects::WORKING_DIR;
use super::super::recipe::{Language, Unit, normalize};
use super::super::word;
use super::record::Recorded;

/// These are about output, and take the next word as their value.
const OUTPUT_OPTIONS: [&str; 9] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "-L", "-l", "-z"];
const OUTPUT_PREFIXES: [&str; 10] =
    ["-o", "-M", "-Wp,-M", "-Wl,", "-L", "-l", "-shared", "-static", "-O", "-g"];

/// The C and C++ among the command's sources. Its relative paths stay as they are.
pub fn units(command: &Recorded) -> Vec<Unit> {
    let mut flags = vec![WORKING_DIR.to_owned(), word(&command.dir)];
    let mut sources = Vec::new();
    let mut arguments = command.arguments.iter();
    while let Some(argument) = arguments.next() {
        let extension = Path::new(argument).extension().filter(|_| !argument.starts_with('-'));
        match (argument.as_str(), extension.and_then(|it| it.to_str()).unwrap_or_default()) {
            (option, _) if OUTPUT_OPTIONS.contains(&option) => _ = arguments.next(),
            ("-include" | "-D" | "-I" | "-isystem" | "-iquote" | "-Xclang" | "-mllvm", _) => {
                flags.extend([argument].into_iter().chain(arguments.next()).cloned());
            }
            (option, _)
                if option == "-c"
                    || OUTPUT_PREFIXES.iter().any(|prefix| option.starts_with(prefix)) => {}
            (source, "c") if !command.is_cxx => sources.push((source, Language::C)),
            (source, "c" | "cc" | "cpp" | "cxx" | "C") => sources.push((source, Language::Cxx)),
            (_, "o" | "a" | "so" | "s" | "S") => {}
            _ => flags.push(argument.clone()),
        }
    }
    let unit = |(source, language): (&str, Language)| Unit {
        language,
        source: normalize(&command.dir.join(source)),
        flags: flags.clone(),
    };
    sources.into_iter().map(unit).collect()
}
