//! Finds where a declaration was written, which expanded code no longer says.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use proc_macro2::{TokenStream, TokenTree};

use super::Role;
use super::probe::Probe;
use crate::api::Location;

/// The files that rustc read, as words. Macro calls need not be Rust, so they are not parsed further.
pub struct Sources {
    files: Vec<PathBuf>,
    words: Vec<Word>,
    /// Indices in `words`, by the item's name.
    declarations: HashMap<String, usize>,
}

struct Word {
    text: String,
    file: usize,
    line: u32,
}

impl Sources {
    pub fn read(files: &[PathBuf], probes: &[Probe]) -> Self {
        let mut words = Vec::new();
        for (index, file) in files.iter().enumerate() {
            // An included file may be no Rust at all.
            let tokens = std::fs::read_to_string(file).ok().and_then(|text| text.parse().ok());
            flatten(tokens.unwrap_or_default(), index, &mut words);
        }
        let mut uses: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, word) in words.iter().enumerate() {
            uses.entry(&word.text).or_default().push(index);
        }
        let find = |probe: &Probe| {
            Some((probe.name.clone(), likeliest(probe, uses.get(&*probe.name)?, &words)?))
        };
        let declarations = probes.iter().filter_map(find).collect();
        Self { files: files.to_vec(), words, declarations }
    }

    /// Where `item` is declared, or its parameter, field or variant `member`.
    pub fn locate(&self, item: &str, member: Option<&str>) -> Option<Location> {
        let rest = &self.words[*self.declarations.get(item)?..];
        let in_file = |word: &&Word| word.file == rest[0].file;
        let member =
            rest.iter().skip(1).take_while(in_file).find(|word| Some(&*word.text) == member);
        let word = member.unwrap_or(&rest[0]);
        Some(Location { file: self.files[word.file].clone(), line: word.line })
    }
}

/// Prefers a use after the right keyword, and among `cfg` twins the one most like what was compiled.
fn likeliest(probe: &Probe, uses: &[usize], words: &[Word]) -> Option<usize> {
    let keywords: &[&str] = match probe.role {
        Role::Function { .. } => &["fn"],
        Role::Static { .. } => &["static", "mut"],
        Role::Constant(_) => &["const"],
        Role::Type { .. } => &["struct", "union", "enum"],
    };
    let mut compiled = Vec::new();
    flatten(probe.tokens.clone(), 0, &mut compiled);
    let expected: HashSet<&str> = compiled.iter().map(|word| &*word.text).collect();
    uses.iter().copied().rev().max_by_key(|&index| {
        let is_declaration = index > 0 && keywords.contains(&&*words[index - 1].text);
        let is_alike = |word: &&Word| expected.contains(&*word.text) || word.text == probe.name;
        let alike = words[index..].iter().take(compiled.len() + 1).take_while(is_alike);
        (is_declaration, alike.count())
    })
}

/// Identifiers and numbers. Strings are left out, and doc comments with them.
fn flatten(tokens: TokenStream, file: usize, words: &mut Vec<Word>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            flatten(group.stream(), file, words);
            continue;
        }
        let text = token.to_string().trim_start_matches("r#").to_owned();
        if text.starts_with(|first: char| first.is_alphanumeric() || first == '_') {
            words.push(Word { text, file, line: token.span().start().line as u32 });
        }
    }
}
