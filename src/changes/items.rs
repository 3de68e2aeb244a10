//! C text, cut into its top-level definitions.

use std::ops::RangeInclusive;

use crate::pattern::pattern;

/// A function, a macro, a type or a variable.
pub struct Item {
    pub lines: RangeInclusive<u32>,
    /// Without comments and literals.
    pub code: String,
}

impl Item {
    pub fn is_function(&self) -> bool {
        // A default argument or an operator's name makes no variable of it.
        let is_head = |head: &str| {
            let harmless = pattern!(r"operator\s*[^\s(]+|\((?:[^()]|\([^()]*\))*\)");
            head.contains(')') && !harmless.replace_all(head, "").contains('=')
        };
        !self.code.starts_with('#') && self.code.split_once('{').is_some_and(|it| is_head(it.0))
    }

    /// The names by which other code may use it.
    pub fn names(&self) -> Vec<&str> {
        let pattern = match self.code.split(['{', '=']).next().unwrap_or_default() {
            _ if self.code.starts_with('#') => pattern!(r"^#\s*define\s+(\w+)"),
            head if pattern!(r"^(typedef\s+)?enum\b[^(\[]*$").is_match(head)
                && self.code[head.len()..].starts_with('{') =>
            {
                pattern!(r"[{,]\s*(\w+)")
            }
            head if head.contains('(')
                && !self.is_function()
                && self.code[head.len()..].starts_with('=') =>
            {
                pattern!(r"^[^=]*?(?:\(\s*\*[\s\w*]*?(\w+)\s*\)|(\w+)\)?\s*[\[=])")
            }
            head if head.contains('(') => {
                pattern!(r"^[^{]*?(\w+)\s*\((?:[^()]|\([^()]*\))*\)[^(){]*[{;]")
            }
            _ => pattern!(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:=|;\s*$)"),
        };
        pattern
            .captures_iter(&self.code)
            .filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str()))
            .collect()
    }

    /// Those that are not a function's, with the macros that are defined within it.
    pub fn data_names(&self) -> Vec<&str> {
        let macros = pattern!(r"(?m)^#\s*define\s+(\w+)").captures_iter(&self.code);
        let macros = macros.filter_map(|it| Some(it.get(1)?.as_str()));
        macros.chain(self.names().into_iter().filter(|_| !self.is_function())).collect()
    }

    /// Whether other units could name it, were it in a unit.
    pub fn is_shared(&self) -> bool {
        !self.is_function()
            && !pattern!(r"^(#|(typedef|enum)\b|[^={]*\bstatic\b)").is_match(&self.code)
    }

    /// The lines of a class may hold the code of its methods.
    pub fn may_hold_code(&self) -> bool {
        self.is_function()
            || pattern!(r"(?s)^(template\b.*?)?\b(class|struct)\b[^=]*?\{.*\)[^;]*\{")
                .is_match(&self.code)
    }

    pub fn mentions(&self, is_named: impl Fn(&str) -> bool) -> bool {
        pattern!(r"\w+").find_iter(&self.code).any(|word| is_named(word.as_str()))
    }
}

pub fn items(text: &str) -> Vec<Item> {
    let noise = pattern!(
        r#"(?s)/\*.*?\*/|//[^\n]*|extern\s*"C"\s*\{|(?:inline\s+)?\bnamespace\b[\w:\s]*\{|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#
    );
    let code =
        noise.replace_all(text, |found: &regex::Captures| found[0].replace(|it| it != '\n', " "));
    let (mut items, mut open, mut depth) = (Vec::new(), None::<Item>, 0);
    for (number, line) in (1..).zip(code.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let item = open.get_or_insert(Item { lines: number..=number, code: String::new() });
        item.lines = *item.lines.start()..=number;
        item.code += &format!("{}\n", line.trim());
        depth += line.matches('{').count() as i32 - line.matches('}').count() as i32;
        // The branches of an `#if` may each open a brace, so one at the margin closes them all.
        let is_closed = depth <= 0 || line.starts_with('}') && line.trim_end().len() <= 2;
        let is_complete = match item.code.starts_with('#') {
            true => !item.code.ends_with("\\\n"),
            // An old-style definition declares its parameters before the brace.
            false => {
                is_closed
                    && line.trim_end().ends_with([';', '}'])
                    && !pattern!(r"^[^{=]*\([\w\s,]+\)\s*\w+\s[^{(]*;\n$").is_match(&item.code)
            }
        };
        if is_complete {
            items.extend(open.take());
            depth = 0;
        }
    }
    items.into_iter().chain(open).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cxx_functions_are_found_in_namespaces_and_classes() {
        let text = "namespace a::b {\n  int parse(int n = 0) {\n    return n;\n  }\n  bool operator==(A a, A b) { return 1; }\n\
            class Box {\n  int get() const { return 1; }\n};\nstatic const enum mode modes[] = {FAST};\n}\n";
        let items = items(text);
        let code = items.iter().filter(|it| it.may_hold_code()).map(|it| it.lines.clone());
        assert_eq!(Vec::from_iter(code), [2..=4, 5..=5, 6..=8]);
        assert_eq!(items[3].names(), ["modes"]);
    }

    #[test]
    fn data_is_named_whatever_surrounds_it() {
        let text = "static int (*const ops[])(int) = { add };\nint (*hook)(int) = add;\n\
            static const char table[4] __attribute__((aligned(16))) = {0};\nBEGIN_DECLS\n#define LIMIT 4\nint f(void);\n";
        let items = items(text);
        let names = Vec::from_iter(items.iter().map(|it| (it.data_names()[0], it.is_shared())));
        assert_eq!(names, [("ops", false), ("hook", true), ("table", false), ("LIMIT", true)]);
    }

    #[test]
    fn each_definition_has_its_lines_and_names() {
        let text = "#define LIMIT \\\n 4\n/* } */\nstatic const int table[2] = {\n 1, '}' };\nenum { RED, BLUE = 2 };\n\
            int old(a, b)\nint a;\nchar *b;\n{\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n }\n}\nAPI(int)\nlast(void (*f)(int)) { return 0; }\n";
        let items = items(text);
        let found = Vec::from_iter(
            items.iter().map(|it| (it.lines.clone(), it.is_function(), it.names().join(" "))),
        );
        let expected = [
            (1..=2, false, "LIMIT"),
            (4..=5, false, "table"),
            (6..=6, false, "RED BLUE"),
            (7..=17, true, "old"),
            (18..=19, true, "last"),
        ];
        assert_eq!(
            found,
            expected.map(|(lines, is_function, names)| (lines, is_function, names.to_owned()))
        );
    }
}
