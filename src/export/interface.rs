//! `c/interface.c`: assertions that fail where upstream changes a signature or a layout that a harness uses.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use crate::api::{Api, Kind, Signature, Type};
use crate::capture::Library;
use crate::process::Command;
use crate::project::Target;
use crate::toolchain::Toolchain;

const MACROS: &str = include_str!("../../oss-fuzz/interface.h");

/// The text of the file, with only those assertions that clang accepts today.
pub fn interface_checks(
    library: &Library,
    api: &Api,
    targets: &[Target],
    toolchain: &Toolchain,
) -> Result<String> {
    let called: BTreeSet<&String> = targets.iter().flat_map(|target| &target.calls).collect();
    let mut checks = Checks { api, lines: Vec::new(), seen: BTreeSet::new() };
    api.functions.iter().filter(|function| called.contains(&function.name)).for_each(|function| {
        checks.signature("SAME_SIGNATURE", &function.name, &function.signature)
    });

    let head = format!("{}\n\n{MACROS}\n", api.prelude.trim_end());
    let file = tempfile::Builder::new().suffix(".c").tempfile()?;
    fs::write(&file, format!("{head}{}\n", checks.lines.join("\n")))?;
    // C cannot spell every type that a header has, such as a struct with no name.
    let quiet = ["-fsyntax-only", "-w", "-ferror-limit=0", "-fno-caret-diagnostics"];
    let said = Command::new(&toolchain.clang)
        .args(&library.header_flags)
        .args(quiet)
        .arg(file.path())
        .output()?
        .stderr;
    let (said, prefix) = (String::from_utf8_lossy(&said), format!("{}:", file.path().display()));
    let refused: BTreeSet<usize> = said
        .lines()
        .filter_map(|line| line.strip_prefix(&prefix)?.split(':').next()?.parse().ok())
        .collect();
    let numbered = (head.lines().count() + 1..).zip(checks.lines);
    Ok(numbered
        .filter(|(number, _)| !refused.contains(number))
        .fold(head, |text, (_, line)| text + &line + "\n"))
}

struct Checks<'a> {
    api: &'a Api,
    lines: Vec<String>,
    /// The spellings of the types that are done.
    seen: BTreeSet<&'a str>,
}

impl<'a> Checks<'a> {
    fn signature(&mut self, check: &str, subject: &str, signature: &'a Signature) {
        let types = signature.parameters.iter().map(|parameter| &parameter.ty);
        let mut parameters: Vec<&str> = types.clone().map(|ty| ty.spelling.as_str()).collect();
        match (signature.is_variadic, parameters.is_empty()) {
            (true, _) => parameters.push("..."),
            (false, true) => parameters.push("void"),
            (false, false) => {}
        }
        self.lines.push(format!(
            "{check}({subject}, {}, {})",
            signature.result.spelling,
            parameters.join(", ")
        ));
        types.chain([&signature.result]).for_each(|ty| self.ty(ty));
    }

    /// A signature can keep its spelling while a typedef or a struct in it changes.
    fn ty(&mut self, ty: &'a Type) {
        let spelling = &ty.spelling;
        if !self.seen.insert(spelling) {
            return;
        }
        if let Some(callback) = ty.callback() {
            return self.signature("SAME_CALLBACK", spelling, callback);
        }
        match (&ty.kind, ty.size) {
            (Kind::Pointer(inner) | Kind::Array(inner, _), _) => self.ty(inner),
            (Kind::Record(name), _) => self.record(name),
            (_, Some(size)) if !ty.aliases.is_empty() => {
                self.lines.push(format!("SAME_SIZE({spelling}, {size})"))
            }
            _ => {}
        }
    }

    fn record(&mut self, name: &str) {
        let Some(record) = self.api.records.get(name).filter(|record| record.is_own) else {
            return;
        };
        let Some(size) = record.size else { return };
        let line = format!("SAME_SIZE({}, {size})", record.spelling);
        if self.lines.contains(&line) {
            return;
        }
        self.lines.push(line);
        for field in record
            .fields
            .iter()
            .filter(|field| !field.name.is_empty() && field.width_bits.is_none())
        {
            let offset = field.offset_bits / 8;
            self.lines.push(format!(
                "SAME_FIELD({}, {}, {offset}, {})",
                record.spelling, field.name, field.ty.spelling
            ));
        }
        record.fields.iter().for_each(|field| self.ty(&field.ty));
    }
}
