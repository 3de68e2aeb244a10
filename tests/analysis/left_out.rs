//! Which functions no harness calls.

use cargo_intelligen::contracts::Contracts;
use cargo_intelligen::edited::Edited;

use crate::{analyse, check};

#[test]
fn a_function_that_is_left_out_stays_callable_for_an_edited_harness() {
    let mut library = analyse(
        "void pool_kill(void); int pool_size(void);",
        "static int *pool; void pool_kill(void) { free(pool), pool = 0; } int pool_size(void) { return !pool; }",
    );
    let is_callable = |it: &Contracts| it.callable.iter().any(|it| it.name() == "pool_kill");
    assert!(!is_callable(&library.contracts()));
    library.edited = Edited::new("c::pool_kill()?;");
    assert!(is_callable(&library.contracts()));
    check(&library.contracts(), "pool_kill: skipped: it changes state that is global");
}

#[test]
fn what_a_helper_of_the_whole_library_does_to_files_leaves_none_of_its_callers_out() {
    let names = ["a", "b", "c", "d", "e", "f"].map(|it| format!("int sum_{it}(int count)"));
    let each = |end: &str| String::from_iter(names.iter().map(|it| format!("{it}{end}\n")));
    let library = analyse(
        &format!("{} void sum_purge(void);", each(";")),
        &format!(
            r#"static int spill(int count) {{ return count > 99 ? remove("swap") : count; }}
            static void erase(void) {{ remove("sums"); }}
            void sum_purge(void) {{ erase(); }}
            {}"#,
            each(" { return spill(count); }")
        ),
    );
    check(
        &library.contracts(),
        "sum_a: count is
        sum_purge: skipped: it changes the file system",
    );
}

#[test]
fn a_parser_that_removes_a_temporary_file_is_not_left_out() {
    let work = String::from_iter((0..300).map(|it| format!("sum += size > {it} && data[{it}];")));
    let library = analyse(
        "int sheet_parse(const char *data, size_t size);",
        &format!(
            r#"int sheet_parse(const char *data, size_t size) {{ int sum = 0; {work} return remove("spool"), sum; }}"#
        ),
    );
    check(&library.contracts(), "sheet_parse: data is");
}
