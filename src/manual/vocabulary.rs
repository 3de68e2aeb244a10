//! The API's names, as the lower-case words of a sentence refer to them.

use std::collections::HashMap;

use itertools::Itertools;

use super::sentences::{Sentence, words_of};
use crate::api::{Api, Function};
use crate::vocabulary::cxx::own_name;

pub struct Vocabulary<'a> {
    functions: HashMap<String, &'a Function>,
    /// In a C++ scope, the overloads that each of its functions stands for.
    overloads: HashMap<&'a str, Vec<&'a Function>>,
    constants: HashMap<String, (&'a str, i64)>,
}

impl<'a> Vocabulary<'a> {
    pub fn of(api: &'a Api) -> Self {
        Self {
            functions: api.functions.iter().map(|it| (it.name.to_ascii_lowercase(), it)).collect(),
            overloads: HashMap::new(),
            constants: api.named_integers().map(|it| (it.0.to_ascii_lowercase(), it)).collect(),
        }
    }

    /// The words for comments in a C++ class or namespace, which name its `functions` without it.
    pub fn within(functions: Vec<&'a Function>) -> Self {
        let overloads = functions.into_iter().into_group_map_by(|it| own_name(&it.name));
        let functions =
            overloads.iter().map(|(name, all)| (name.to_ascii_lowercase(), all[0])).collect();
        Self { functions, overloads, constants: HashMap::new() }
    }

    pub fn function(&self, name: &str) -> Option<&'a Function> {
        self.functions.get(&name.to_ascii_lowercase()).copied().filter(|it| it.name == name)
    }

    /// The function that a word of `sentence` names. One that could be English needs its brackets.
    pub fn mentioned(&self, word: &str, sentence: &Sentence) -> Option<&'a Function> {
        let function = *self.functions.get(word)?;
        let is_code = word.contains('_') || function.name != word && function.cxx.is_none();
        let written = format!("{}{}", own_name(&function.name), if is_code { "" } else { "(" });
        sentence.text.contains(&written).then_some(function)
    }

    /// The functions that `text` starts with, as in "the a, b or c".
    pub fn listed(&self, text: &str, sentence: &Sentence) -> Vec<&'a Function> {
        const LINKS: &[&str] =
            &["the", "a", "or", "and", "either", "one", "of", "function", "e", "g"];
        let names = words_of(text).filter(|word| !LINKS.contains(word));
        let with_overloads =
            |it: &'a Function| self.overloads.get(own_name(&it.name)).cloned().unwrap_or(vec![it]);
        names.map_while(|word| self.mentioned(word, sentence)).flat_map(with_overloads).collect()
    }

    /// The value of a literal, or of a constant that `sentence` names.
    pub fn number(&self, word: &str, sentence: &Sentence) -> Option<i64> {
        if let Some(digits) = word.strip_prefix("0x") {
            return i64::from_str_radix(digits, 16).ok();
        }
        let constant = self.constants.get(word).filter(|(name, _)| sentence.text.contains(name));
        word.parse().ok().or((word == "zero").then_some(0)).or(constant.map(|it| it.1))
    }
}
