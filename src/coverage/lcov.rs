//! Reads the LCOV text that `llvm-cov export` writes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::Count;

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// llvm-cov's own totals.
    pub branches: Count,
    /// Executions by line number.
    pub lines: BTreeMap<u32, u64>,
    pub line_branches: BTreeMap<u32, Count>,
    /// By plain name.
    pub functions: BTreeMap<String, Function>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Function {
    pub line: u32,
    pub is_covered: bool,
}

pub fn parse(text: &str) -> BTreeMap<PathBuf, Record> {
    let mut records = BTreeMap::new();
    for section in text.split("\nend_of_record") {
        let mut lines = section.lines().skip_while(|line| !line.starts_with("SF:"));
        let Some(path) = lines.next() else { continue };
        let record: &mut Record = records.entry(PathBuf::from(&path[3..])).or_default();
        for line in lines {
            record.read(line);
        }
    }
    records
}

impl Record {
    /// Functions that get one name become one, as the instances of a template do.
    pub fn rename_functions(
        &mut self,
        names: impl Fn(&[&str]) -> Result<Vec<String>>,
    ) -> Result<()> {
        let functions = std::mem::take(&mut self.functions);
        let names = names(&Vec::from_iter(functions.keys().map(String::as_str)))?;
        for (name, function) in names.into_iter().zip(functions.into_values()) {
            let known = self.functions.entry(name).or_insert(function);
            known.is_covered |= function.is_covered;
        }
        Ok(())
    }

    /// `None` for a line that says nothing we need.
    fn read(&mut self, line: &str) -> Option<()> {
        let (key, value) = line.split_once(':')?;
        let (first, rest) = value.split_once(',').unwrap_or((value, ""));
        match key {
            "FN" => self.function(rest).line = first.parse().ok()?,
            "FNDA" => self.function(rest).is_covered |= first != "0",
            "DA" => *self.lines.entry(first.parse().ok()?).or_default() = rest.parse().ok()?,
            "BRDA" => {
                let count = self.line_branches.entry(first.parse().ok()?).or_default();
                count.total += 1;
                count.covered += u64::from(!matches!(rest.rsplit(',').next()?, "-" | "0"));
            }
            "BRF" => self.branches.total = first.parse().ok()?,
            "BRH" => self.branches.covered = first.parse().ok()?,
            _ => return None,
        }
        Some(())
    }

    /// A static function's name has its unit's in front, and one from a header comes once for each unit.
    fn function(&mut self, name: &str) -> &mut Function {
        let plain = name.rsplit([':', ';']).next().unwrap_or(name);
        self.functions.entry(plain.to_owned()).or_default()
    }
}
