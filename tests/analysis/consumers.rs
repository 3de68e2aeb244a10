use cargo_intelligen::capture::Consumers;
use cargo_intelligen::consumers::{Teachings, learn};
use cargo_intelligen::contracts::Contracts;
use cargo_intelligen::facts::walks;
use cargo_intelligen::toolchain::Toolchain;

use crate::{Analysed, Tree, analyse, check};

/// A reader with two layers, which do the same great deal of work.
fn reader() -> Analysed {
    let work = "step(r);".repeat(400);
    analyse(
        "typedef struct reader reader;
         reader *reader_new(int depth); void reader_free(reader *r);
         void reader_set_input(reader *r, const char *data, size_t size);
         int reader_token(reader *r); int reader_event(reader *r); void reader_skip(reader *r);",
        &format!(
            "struct reader {{ const char *data; size_t size; int depth; }};
             reader *reader_new(int depth) {{ reader *r = calloc(1, sizeof *r); r->depth = depth; return r; }}
             void reader_free(reader *r) {{ free(r); }}
             void reader_set_input(reader *r, const char *data, size_t size) {{ r->data = data; r->size = size; }}
             static void step(reader *r) {{ if (r->size) r->depth += r->data[--r->size]; }}
             void reader_skip(reader *r) {{ step(r); }}
             int reader_token(reader *r) {{ {work} return r->depth; }}
             int reader_event(reader *r) {{ return reader_token(r); }}"
        ),
    )
}

fn program(layer: &str, text: &str) -> String {
    format!(
        "#include \"lib.h\"
         int is_deep;
         int main(void) {{
             reader *r = reader_new(77);
             reader_set_input(r, \"{text}\", 4);
             if (is_deep) reader_skip(r);
             while (reader_{layer}(r)) {{}}
             reader_free(r);
             reader_set_input(NULL, \"misuse\", 99);
         }}"
    )
}

pub fn taught(library: &Analysed, consumers: &Consumers) -> (Contracts, Teachings) {
    let units = consumers.units(&library.library, &library.tree.root.join("fuzz")).unwrap();
    let public = library.api.functions.iter().map(|function| function.symbol.as_str()).collect();
    let walks = walks::gather(&units, &public, &library.facts, &Toolchain::find().unwrap());
    let mut contracts = library.contracts();
    let teachings = learn(&walks.unwrap(), &mut contracts.callable, &library.api, &library.facts);
    (contracts, teachings)
}

#[test]
fn the_trees_programs_and_a_given_folder_teach_unless_that_is_turned_off() {
    let (library, elsewhere) = (reader(), Tree::empty("application"));
    library.tree.write("examples/tokens.c", program("token", "ours"));
    elsewhere.write("events.c", program("event", "user"));

    let (_, own) = taught(&library, &Consumers::default());
    assert_eq!(own.seeds, [b"ours".to_vec()].into());

    let given = Consumers { folders: vec![elsewhere.root.clone()], no_consumers: false };
    let (contracts, both) = taught(&library, &given);
    assert_eq!(both.seeds, [b"ours".to_vec(), b"user".to_vec()].into());
    let parts =
        both.slices[0].parts.iter().map(|it| (&*it.function, it.is_optional, it.is_repeated));
    assert_eq!(
        Vec::from_iter(parts)[2..],
        [("reader_skip", true, false), ("reader_event", false, true)]
    );
    let skip = contracts.callable.iter().find(|it| it.name() == "reader_skip").unwrap();
    assert_eq!(skip.followers, ["reader_token", "reader_event"]);
    check(
        &contracts,
        "reader_new: depth is any number, often 77, usually 77;
         reader_token: r is a live `reader`, never after `reader_event`;
         reader_event: r is a live `reader`, never after `reader_token`;",
    );

    let (contracts, none) =
        taught(&library, &Consumers { no_consumers: true, ..Consumers::default() });
    assert!(none.seeds.is_empty() && none.slices.is_empty());
    check(&contracts, "reader_token: r is a live `reader`;");
}

#[test]
fn a_struct_by_value_shifts_no_argument() {
    let library = analyse(
        "typedef struct { long code, line, column; } outcome; typedef struct { long first, last; } range;
         outcome settle(range lines, int mode, int depth);",
        "outcome settle(range lines, int mode, int depth) { return (outcome){mode, depth, lines.last}; }",
    );
    let call =
        "#include \"../lib.h\"\nint main(void) { return settle((range){3, 4}, 2, 50).code; }";
    library.tree.write("examples/settle.c", call);
    let (contracts, _) = taught(&library, &Consumers::default());
    check(&contracts, "settle: mode is any number, often 2\nsettle: depth is any number, often 50");
}
