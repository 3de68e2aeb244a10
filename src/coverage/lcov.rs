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
    /// Whether each has run, by its name and first line. An overload has a line of its own.
    pub functions: BTreeMap<(String, u32), bool>,
    symbols: BTreeMap<String, Function>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Function {
    line: u32,
    is_covered: bool,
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
    /// Fills `functions`. The instances of a template become one.
    pub fn name_functions(&mut self, names: impl Fn(&[&str]) -> Result<Vec<String>>) -> Result<()> {
        let names = names(&Vec::from_iter(self.symbols.keys().map(String::as_str)))?;
        for (name, function) in names.into_iter().zip(self.symbols.values()) {
            *self.functions.entry((name, function.line)).or_default() |= function.is_covered;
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
        self.symbols.entry(plain.to_owned()).or_default()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn overloads_stay_apart_and_instances_of_a_template_do_not() {
        let text =
            "SF:a.cc\nFN:1,f1\nFN:1,f2\nFN:5,f3\nFNDA:0,f1\nFNDA:2,f2\nFNDA:0,f3\nend_of_record";
        let mut record = super::parse(text).into_values().next().unwrap();
        record.name_functions(|symbols| Ok(vec!["f".into(); symbols.len()])).unwrap();
        let expected = [(("f".into(), 1), true), (("f".into(), 5), false)];
        assert_eq!(Vec::from_iter(record.functions), expected);
    }
}
