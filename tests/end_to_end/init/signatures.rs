use std::collections::BTreeSet;
use std::fmt::Write;

use crate::common::Tree;

const DECLARATIONS: &str = "#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
typedef struct handle handle;
typedef enum { RED, GREEN = -4 } colour;
struct point { int x; double y; char tag[4]; struct { short a : 3, b : 5; } bits; };
struct __attribute__((packed)) wire { char kind; long value; const char *type; };
union either { int whole; float part; };
struct list { struct list *next; void (*visit)(struct list *); unsigned char *data; size_t size; };
struct open { unsigned n; char rest[]; };
typedef int (*compare)(const void *, const void *);
handle *handle_new(void);
void handle_free(handle *h);
";

const DEFINITIONS: &str = "#include <stdlib.h>
#include \"lib.h\"
struct handle { int n; };
handle *handle_new(void) { return calloc(1, sizeof(handle)); }
void handle_free(handle *h) { free(h); }
";

const TYPES: &str = "int, unsigned char, char, bool, size_t, long long, unsigned short, float, double, long double, colour, __int128, \
    const char *, char *, char **, const char *const *, void *, const void *, void **, int *, const double *, size_t *, bool *, FILE *, \
    handle *, const handle *, handle **, struct point, struct point *, const struct wire *, struct wire, union either, union either *, \
    const struct list *, struct open *, compare, volatile int *, colour *";

/// Rust keywords, names that the generated code uses itself, and names that hint at a role.
const NAMES: &str = "self type fn match gen loop run bytes piece result c steps Some _ len size data end fd flags width out value arguments";

#[test]
fn the_crate_compiles_for_random_signatures() {
    let mut rng = fastrand::Rng::with_seed(7);
    let (types, mut names): (Vec<&str>, Vec<&str>) =
        (TYPES.split(", ").collect(), NAMES.split(' ').collect());
    let (mut header, mut source) = (DECLARATIONS.to_owned(), DEFINITIONS.to_owned());
    let functions: Vec<String> = ["move", "impl", "run", "c", "fuzz"]
        .map(String::from)
        .into_iter()
        .chain((0..150).map(|number| format!("f{number}")))
        .collect();
    for function in &functions {
        rng.shuffle(&mut names);
        let parameters: Vec<String> = names[..rng.usize(1..6)]
            .iter()
            .map(|name| format!("{} {name}", rng.choice(&types).unwrap()))
            .collect();
        let result = rng.choice(&types).unwrap();
        let declaration = format!("{result} {function}({})", parameters.join(", "));
        writeln!(header, "{declaration};").unwrap();
        writeln!(source, "{declaration} {{ {result} nothing = {{0}}; return nothing; }}").unwrap();
    }
    let tree = Tree::empty("odd names é");
    tree.write("lib.h", header).write("lib.c", source);

    let listed = tree.json(&["init"]);
    let called: BTreeSet<&str> = listed["targets"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|target| target["calls"].as_array().unwrap())
        .map(|call| call.as_str().unwrap())
        .collect();
    for function in functions.iter().filter(|function| !called.contains(function.as_str())) {
        let skipped = listed["skipped"]
            .as_array()
            .unwrap()
            .iter()
            .find(|skipped| skipped["function"] == **function);
        assert!(
            skipped.is_some_and(|skipped| skipped["reason"].as_str().unwrap().contains("__int128")),
            "{function}: {skipped:?}"
        );
    }
}
