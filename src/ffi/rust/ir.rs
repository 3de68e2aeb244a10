//! Reads the metadata and the data of textual LLVM IR. rustc's LLVM may be newer than the one we link.

use std::collections::HashMap;

use crate::build_support::rewrite::text::unescaped;
use crate::pattern::{Pattern, compiled};

static PROPERTY: Pattern = compiled!(r#"(\w+): ("[^"]*"|[^,)]+)"#);
static BYTES: Pattern = compiled!(r#"c"([^"]*)""#);
static ADDRESS: Pattern = compiled!(r"ptr @([\w.]+)");

#[derive(Default)]
pub struct Module<'a> {
    nodes: HashMap<u32, &'a str>,
    /// The text after `@name = `.
    globals: HashMap<&'a str, &'a str>,
}

/// One `!7 = !DIKind(key: value, ...)`.
pub struct Node<'a> {
    pub id: u32,
    module: &'a Module<'a>,
    properties: HashMap<&'a str, &'a str>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut module = Self::default();
        for (name, definition) in text.lines().filter_map(|line| line.split_once(" = ")) {
            if let Some(id) = node_id(name) {
                module.nodes.insert(id, definition);
            } else if let Some(name) = name.strip_prefix('@') {
                module.globals.insert(name, definition);
            }
        }
        module
    }

    fn node(&'a self, reference: &str) -> Option<Node<'a>> {
        let id = node_id(reference)?;
        let pairs =
            PROPERTY.captures_iter(self.nodes.get(&id)?).map(|found| found.extract().1.into());
        Some(Node { id, module: self, properties: pairs.collect() })
    }

    pub fn type_of(&'a self, global: &str) -> Option<Node<'a>> {
        let (_, reference) = self.globals.get(global)?.rsplit_once("!dbg ")?;
        self.node(reference.split(',').next()?)?.child("var")?.child("type")
    }

    /// The initial bytes of a global; none if they are all zero.
    pub fn bytes_of(&self, global: &str) -> Option<Vec<u8>> {
        let definition = self.globals.get(global)?;
        match BYTES.captures(definition) {
            Some(found) => unescaped(&found[1]),
            None => definition.contains("zeroinitializer").then(Vec::new),
        }
    }

    /// The global whose address this one holds.
    pub fn target_of(&self, global: &str) -> Option<&'a str> {
        Some(ADDRESS.captures(self.globals.get(global)?)?.get(1)?.as_str())
    }
}

impl<'a> Node<'a> {
    pub fn word(&self, key: &str) -> &'a str {
        self.properties.get(key).copied().unwrap_or_default()
    }

    pub fn name(&self) -> String {
        let bytes = unescaped(self.word("name").trim_matches('"')).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// A size, alignment or offset. LLVM counts them in bits and leaves zero out.
    pub fn bytes(&self, key: &str) -> u64 {
        self.word(key).parse::<u64>().unwrap_or(0) / 8
    }

    pub fn child(&self, key: &str) -> Option<Node<'a>> {
        self.module.node(self.word(key))
    }

    /// A list's entries, `None` where it has `null`.
    pub fn entries(&self, key: &str) -> Vec<Option<Node<'a>>> {
        let list = node_id(self.word(key)).and_then(|id| self.module.nodes.get(&id));
        let inside =
            list.and_then(|list| list.strip_prefix("!{")?.strip_suffix('}')).unwrap_or_default();
        inside.split_terminator(", ").map(|entry| self.module.node(entry)).collect()
    }

    pub fn elements(&self) -> Vec<Node<'a>> {
        self.entries("elements").into_iter().flatten().collect()
    }

    pub fn crate_name(&self) -> String {
        self.child("scope").map_or_else(|| self.name(), |scope| scope.crate_name())
    }
}

fn node_id(reference: &str) -> Option<u32> {
    reference.strip_prefix('!')?.parse().ok()
}
