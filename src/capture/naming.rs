//! What the names of files, folders and libraries say, where the build says nothing.

use std::path::Path;

use heck::ToSnakeCase;

use super::arguments::is_among;
use super::tree::{name, parent, stem};
use crate::pattern::pattern;

pub const TEST_WORDS: &str = "test tests testing testsuite testutil* testlib testdata unittest* \
    regress* fuzz fuzzer fuzzers fuzzing ossfuzz bench benches benchmark* example examples demo \
    demos mock mocks unity gtest gmock googletest cmocka cunit munit doctest catch2";
const AUXILIARY_FOLDERS: &str = "t check checks sample samples doc docs tool tools program programs \
    app apps contrib bindings python perl ruby java scripts";
const VENDOR_FOLDERS: &str = "third_party thirdparty third-party 3rdparty vendor vendored extern \
    external externals deps _deps subprojects";
const PRIVATE_WORDS: &str = "priv private internal internals impl int detail p";

fn has_word(text: &str, words: &str) -> bool {
    text.to_snake_case().split('_').any(|word| is_among(word, words))
}

fn folders(relative: &Path) -> impl Iterator<Item = String> {
    // The folders above a file outside the tree say nothing about it.
    let inside = parent(relative).iter().filter(|_| relative.is_relative());
    inside.map(|folder| folder.to_string_lossy().to_lowercase())
}

pub fn is_test_name(name: &str) -> bool {
    has_word(name, TEST_WORDS)
}

pub fn is_data_name(name: &str) -> bool {
    has_word(name, "data testdata vectors resources assets corpus fixtures samples images")
}

/// Whether a file, given from the root, is in a folder of tests, examples, tools or bindings.
pub fn is_auxiliary(relative: &Path) -> bool {
    folders(relative).any(|folder| is_test_name(&folder) || is_among(&folder, AUXILIARY_FOLDERS))
}

pub fn is_test(relative: &Path) -> bool {
    is_test_name(&stem(relative)) || folders(relative).any(|folder| is_test_name(&folder))
}

/// Surer than [`is_test`]: a library for benchmarks or mocks has sources of such names.
pub fn is_in_test_suite(relative: &Path) -> bool {
    has_word(&stem(relative), "test tests unittest*")
        || folders(relative).any(|folder| is_test_name(&folder))
}

pub fn is_fuzzer(relative: &Path) -> bool {
    pattern!(r"(?i)fuzz([^y]|$)").is_match(&relative.to_string_lossy())
}

/// Whether a file, given from the root, belongs to a bundled copy of someone else's project.
pub fn is_vendored(relative: &Path) -> bool {
    folders(relative).any(|folder| is_among(&folder, VENDOR_FOLDERS))
}

/// Whether a file is in a folder that is not for the library's own code.
pub fn is_outside_library(relative: &Path) -> bool {
    is_auxiliary(relative) || is_vendored(relative)
}

pub fn is_private(relative: &Path) -> bool {
    let stem = stem(relative).to_lowercase();
    has_word(&stem, PRIVATE_WORDS)
        || ["priv", "private", "internal"].iter().any(|end| stem.ends_with(end))
        || folders(relative).any(|folder| is_among(&folder, "private internal detail details"))
}

/// `foo` for `libfoo.a`, `libfoo_static.a`, `libfoo-1.2.so` and `libfoo.so.1`.
pub fn product_name(file: &Path) -> String {
    let file = name(file);
    let base = file.strip_suffix(".a").or_else(|| Some(&file[..file.rfind(".so")?]));
    let base = base.unwrap_or(&file);
    let mut base = base.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(base);
    for variant in ["static", "shared", "pic", "s"] {
        let rest = base.strip_suffix(variant).and_then(|rest| rest.strip_suffix(['-', '_']));
        base = rest.unwrap_or(base);
    }
    without_version(base).to_owned()
}

/// Whether `--library given` means this product.
pub fn is_product(product: &str, given: &str) -> bool {
    comparable(product) == comparable(&product_name(given.as_ref()))
}

/// `foo` for a folder named `foo-1.2.3`, or for `foo/src`.
pub fn project_name(root: &Path) -> String {
    let root = root.parent().filter(|_| is_among(&name(root), "src source")).unwrap_or(root);
    Some(without_version(&name(root))).filter(|it| !it.is_empty()).unwrap_or("library").to_owned()
}

fn without_version(name: &str) -> &str {
    let starts_version = |rest: &str| {
        let rest = rest.strip_prefix('v').unwrap_or(rest);
        rest.starts_with(|first: char| first.is_ascii_digit()) && rest.contains('.')
    };
    let mut dashes = name.match_indices(['-', '_']).map(|(at, _)| at);
    dashes.find(|&at| at > 0 && starts_version(&name[at + 1..])).map_or(name, |at| &name[..at])
}

/// A name as it is compared: `libFoo-Bar` and `foo_bar` are the same.
pub fn comparable(name: &str) -> String {
    let letters: String = name.to_lowercase().chars().filter(|it| it.is_alphanumeric()).collect();
    letters.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(&letters).to_owned()
}

/// Whether one name is the other, or the start of it.
pub fn are_similar(a: &str, b: &str) -> bool {
    let (a, b) = (comparable(a), comparable(b));
    a == b || (a.len().min(b.len()) >= 3 && (a.starts_with(&b) || b.starts_with(&a)))
}
