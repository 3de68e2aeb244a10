//! The public headers whose functions the preprocessor passes over.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::record::Compilation;
use super::tree::name;
use super::{Language, Toolchain, headers, scan};
use crate::console;
use crate::process::Command;

/// `None` if the headers do not parse.
pub fn among<'a>(
    public: &'a [PathBuf],
    flags: &[String],
    members: &[Compilation],
    toolchain: &Toolchain,
) -> Result<Option<Vec<&'a PathBuf>>> {
    let Ok(parsed) = headers::parse(public, flags, Language::C, toolchain)? else {
        return Ok(None);
    };
    let file = tempfile::Builder::new().suffix(".c").tempfile()?;
    std::fs::write(&file, parsed.includes)?;
    let clang = Command::new(&toolchain.clang).args(flags).args(["-E", "-dD", "-P", "-w"]);
    let text = clang.arg(file.path()).output()?.stdout;
    let text = String::from_utf8_lossy(&text);
    let seen: BTreeSet<&str> = scan::words(&text).collect();
    let defined: BTreeSet<&String> = members.iter().flat_map(|it| &it.symbols.strong).collect();
    let is_unseen = |header: &&PathBuf| {
        let mut declared = scan::identifiers(header);
        declared.retain(|word| defined.contains(word));
        !declared.is_empty() && !declared.iter().any(|word| seen.contains(word.as_str()))
    };
    Ok(Some(public.iter().filter(is_unseen).collect()))
}

pub fn report(header: &Path) {
    console::warn(format!(
        "left out {}, whose functions are behind an `#if` that is false here; it tests {}, which --define can set",
        name(header),
        scan::foreign_switches(header).join(", ")
    ));
}
