//! What comments, man pages and attributes are understood to say.

use cargo_intelligen::claims::Claim;
use cargo_intelligen::manual::Manual;

use crate::common::Tree;
use crate::{analyse, analyse_tree};

const PRELUDE: &str = "#include <stddef.h>
#define KEY_BYTES 33
#define NOT_NULL(...) __attribute__((nonnull(__VA_ARGS__)))
#define ACCESS(what)
#define COUNTED_BY(count)
enum { BOX_OK, BOX_ERR_FULL = -2, FAST = 4, SLOW = 5 };
struct list { int count; int *items COUNTED_BY(count); };
struct other { int size; };
void box_open(void);
void box_free(void *box);
";
const BUFFER: &str = "int F(char *buf, int n);";
const POINTER: &str = "char *F(char *buf);";

/// A comment, the declaration under it, and all the claims about that.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    ("@param buf the text; must not be NULL", BUFFER, "Parameter(0) NotNull"),
    ("@buf: (nullable): the text", BUFFER, "Parameter(0) MayBeNull"),
    ("Does nothing if \\p buf is NULL.", BUFFER, "Parameter(0) MayBeNull"),
    ("@param buf a NUL-terminated name", BUFFER, "Parameter(0) Terminated"),
    ("@param n the length of buf", BUFFER, "Parameter(0) MeasuredBy(Parameter(1))"),
    ("`buf` must hold at least KEY_BYTES bytes.", BUFFER, "Parameter(0) Bytes(33)"),
    ("@param pcm an array of 80 samples", "void F(short *pcm);", "Parameter(0) Bytes(160)"),
    ("buf must be at least n*3 bytes.", BUFFER, "Parameter(0) UnknownSize"),
    ("@param[out] buf the name", BUFFER, "Parameter(0) Output"),
    ("@param buf a name. It is not copied.", BUFFER, "Parameter(0) Kept"),
    ("The box takes ownership of buf.", BUFFER, "Parameter(0) Taken"),
    ("@param n effort, between 0 and 9", BUFFER, "Parameter(1) Range(0, 9)"),
    ("@param n Which block. Possible values: 0 to 7.", BUFFER, "Parameter(1) Range(0, 7)"),
    ("@param n Valid range: 1 to 7. -1 selects all.", BUFFER, "Parameter(1) Range(1, 7); Parameter(1) Usually(-1)"),
    ("n must be positive.", BUFFER, "Parameter(1) Range(1, 2147483647)"),
    ("n must be at least 4.", BUFFER, "Parameter(1) Range(4, 2147483647)"),
    ("n must be at least 1, and at most 8.", BUFFER, "Parameter(1) Condition"),
    ("n must be at least the width.", BUFFER, "Parameter(1) Condition"),
    ("@param n either FAST or SLOW", BUFFER, "Parameter(1) OneOf([4, 5])"),
    ("Fails if n is out of range.", BUFFER, "Parameter(1) Checked"),
    ("n must be a multiple of four.", BUFFER, "Parameter(1) Condition"),
    ("Copies the name to buf (n at least 1).", BUFFER, "Parameter(1) Condition"),
    ("The byte at n, which is less than the length.", BUFFER, "Parameter(1) Condition"),
    ("Gives -1 if n < 0.", BUFFER, ""),
    ("The list must not be empty.", "int F(struct other *l);", "Parameter(0) Condition"),
    ("Must not be empty; out may be NULL.", "int F(struct other *l);", "Parameter(0) Condition"),
    ("Drops one. box_open() must be non-zero.", "int F(struct other *l);", "Parameter(0) Condition"),
    ("Names must not be empty.", "int F(struct other *l, char *name);", ""),
    ("Must only be called on the main thread.", "int F(struct other *l);", ""),
    ("Call once, before anything below.", BUFFER, "Function Once"),
    ("Needs a successful box_open().", BUFFER, "Function After([\"box_open\"])"),
    ("The result must be freed with box_free().", POINTER, "Result Owned(Some(\"box_free\"))"),
    ("@return a name, which must not be freed", POINTER, "Result Borrowed"),
    ("Returns 0 on success, -1 on error.", BUFFER, "Result FailsWith(Negative)"),
    ("Returns 0 on success -1 on error", BUFFER, "Result FailsWith(Negative)"),
    ("Returns: 0 on success", BUFFER, "Result FailsWith(NonZero)"),
    ("@return 1 if it succeeded, 0 on error", BUFFER, "Result FailsWith(Zero)"),
    ("Returns BOX_OK or BOX_ERR_FULL.", BUFFER, "Result FailsWith(Negative)"),
    ("Must be called after box_open().", BUFFER, "Function After([\"box_open\"])"),
    ("It cannot be used after box_free().", BUFFER, "Function NeverAfter([\"box_free\"])"),
    ("This may only be called once.", BUFFER, "Function Once"),
    ("No further calls are allowed.", BUFFER, "Function Last"),
    ("Must be called before any other function.", BUFFER, "Function SetsUp"),
    ("Returns -1 if the queue is empty.", BUFFER, "Function AnyState"),
    ("There is no bounds checking.", BUFFER, "Function Condition"),
    ("For internal use only.", BUFFER, "Function Private"),
    ("", "void F(int *a, int *b) NOT_NULL(2);", "Parameter(1) NotNull"),
    ("", "void F(int *_Nullable a, int *_Nonnull *b);", "Parameter(0) MayBeNull"),
    ("", "void F(int *a __attribute__((nonnull)), int *b);", "Parameter(0) NotNull"),
    ("", "void F(int a, ...) __attribute__((sentinel));", "Parameter(1) Terminated"),
    ("", "void F(char *a, int n) ACCESS((read_only, 1, 2));", "Parameter(0) MeasuredBy(Parameter(1))"),
    ("", "void F(struct list *list);", "Member(0, 8) MeasuredBy(Member(0, 0))"),
    ("", "void F(int *a, /* a tally, or NULL */\n int *b);", "Parameter(0) MayBeNull"),
    ("For internal use only.", "void F(int a);\n#define box_put(a) F(a)", ""),
    ("@param buf need not be NUL-terminated", BUFFER, ""),
    ("@param[in,out] buf the name", BUFFER, ""),
    ("@param[out] list gets one more item", "void F(struct other *list);", ""),
    ("It does not validate colours.", BUFFER, ""),
    ("@param buf may be NULL if n is 0", BUFFER, ""),
    ("Starts afresh if *buf is NULL.", "void F(char **buf);", ""),
    ("It does not take ownership of buf.", BUFFER, ""),
    ("buf may be NULL. buf must not be NULL.", BUFFER, ""),
    ("Returns 1 if the box is red, 0 otherwise.", BUFFER, ""),
    ("Returns the number of items, or 0 on error.", BUFFER, ""),
    ("Returns how much was read, or an error code.", BUFFER, ""),
    ("Returns a copy, and buf must not be freed.", POINTER, ""),
    ("Must be called after lunch().", BUFFER, ""),
    ("Empties the internal buffer.", BUFFER, ""),
];

fn manual_of(tree: Tree) -> Manual {
    let analysed = analyse_tree(tree);
    Manual::read(&analysed.library, &analysed.api, &analysed.tree.root.join("fuzz"))
}

fn summary(claims: &[Claim]) -> String {
    Vec::from_iter(claims.iter().map(|it| format!("{:?} {:?}", it.subject, it.constraint)))
        .join("; ")
}

#[test]
fn each_sentence_gives_its_claims_and_no_others() {
    let mut header = PRELUDE.to_owned();
    for (index, (comment, declaration, _)) in CASES.iter().enumerate() {
        let declaration = declaration.replace("F(", &format!("case_{index}("));
        header += &format!("\n/** {comment} */\n{declaration}\n");
    }
    let tree = Tree::empty("lib");
    tree.write("lib.h", header).write("lib.c", "#include \"lib.h\"\nvoid box_open(void) {}\n");
    let manual = manual_of(tree);
    let wrong = Vec::from_iter(CASES.iter().enumerate().filter_map(|(index, case)| {
        let said = summary(manual.claims(&format!("case_{index}")));
        (said != case.2).then(|| format!("{case:?} gave {said:?}"))
    }));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_a_remark_on_who_may_use_it_reserves_an_enums_value() {
    let tree = Tree::empty("lib");
    let header = "enum key {\n PUBLIC,\n SECRET, /* a private key */\n SCRATCH, /* private */\n SPARE /* internal use only */\n};\n\
                  void load(enum key kind);\n";
    tree.write("lib.h", header).write("lib.c", "#include \"lib.h\"\nvoid load(enum key kind) {}\n");
    assert_eq!(summary(manual_of(tree).claims("load")), "Parameter(0) OneOf([0, 1])");
}

#[test]
fn definitions_man_pages_and_sections_are_quoted_with_their_lines() {
    let tree = Tree::empty("lib");
    let header = "int box_put(int, char *);\nint box_get(char *to);\nint box_size(void);\n\n/* Private functions */\n\nvoid box_grow(void);\n";
    let source = b"#include \"lib.h\"\r\n/* Caf\xe9.\r\n * The label may\r\n * be NULL. */\r\nint\r\nbox_put(int n, char *label) { return 0; }\r\n";
    let page = ".SH NAME\nbox_get, box_size \\- boxes\n.SH RETURN VALUE\n.BR box_get ()\nreturns \\-1 on error.\n";
    tree.write("lib.h", header).write("lib.c", source).write("man/box.3", page);
    tree.write("fuzz/box.3", page.replace("box_get ()", "box_size ()"));
    let manual = manual_of(tree);
    let evidence = |name| Vec::from_iter(manual.claims(name).iter().map(|it| it.evidence.as_str()));
    assert_eq!(summary(manual.claims("box_put")), "Parameter(1) MayBeNull");
    assert_eq!(evidence("box_put"), ["\"The label may be NULL.\" (lib.c:3)"]);
    assert_eq!(evidence("box_get"), ["\"box_get() returns -1 on error.\" (man/box.3:4)"]);
    assert_eq!(evidence("box_grow"), ["\"Private functions\" (lib.h:5)"]);
    assert!(evidence("box_size").is_empty());
}

#[test]
fn a_macro_makes_a_private_name_public_unless_it_stands_in_for_a_foreign_one() {
    let tree = Tree::empty("lib");
    let header = "int box_new(void);\nint box_get(void);\nint box_put(void);\n\
                  int _box_size(void);\n#define box_size _box_size\n\
                  int _box_strlcpy(void);\n#define strlcpy _box_strlcpy\n";
    tree.write("lib.h", header)
        .write("lib.c", "#include \"lib.h\"\nint box_new(void) { return 0; }\n");
    let manual = manual_of(tree);
    assert_eq!(summary(manual.claims("_box_size")), "");
    assert_eq!(summary(manual.claims("_box_strlcpy")), "Function Private");
}

#[test]
fn the_slow_path_of_an_inline_function_is_private_unless_it_is_described() {
    let tree = Tree::empty("lib");
    let header = "int box_put_slow(int n);\nint box_set_new(int n);\n\n\
                  /** Waits for an item. */\nint box_get_waiting(int n);\n\n\
                  static inline int box_put(int n) { if (n) return box_put_slow(n); return 0; }\n\
                  static inline int box_get(int n) { if (n) return box_get_waiting(n); return 0; }\n\
                  static inline int box_set(int n) { return box_set_new(n); }\n";
    tree.write("lib.h", header)
        .write("lib.c", "#include \"lib.h\"\nint box_put_slow(int n) { return n; }\n");
    let manual = manual_of(tree);
    let said =
        ["box_put_slow", "box_get_waiting", "box_set_new"].map(|it| summary(manual.claims(it)));
    assert_eq!(said, ["Function Private", "", ""]);
}

#[test]
fn a_group_of_like_declarations_shares_the_demands_of_its_comment() {
    let tree = Tree::empty("lib");
    let header = "/* `at` must be less than the count. `name` may be NULL. */\n\
                  int row_get_int(char *name, int at);\nlong row_get_long(int at, char *name);\n\
                  int row_get_width(int column);\nvoid row_insert_gap(int at);\n\n\
                  int row_get_short(int at);\n\n\
                  /* Sets the level. `value` must be between 0 and 9. */\n\
                  void row_set_level(int value);\nvoid row_set_size(int value);\n\n\
                  /* The last two may only be called after row_begin(). */\n\
                  void row_begin(void);\nvoid row_add(void);\nvoid row_drop(void);\n";
    tree.write("lib.h", header)
        .write("lib.c", "#include \"lib.h\"\nvoid row_set_size(int value) {}\n");
    let manual = manual_of(tree);
    assert_eq!(summary(manual.claims("row_get_long")), "Parameter(0) Condition");
    assert_eq!(summary(manual.claims("row_set_level")), "Parameter(0) Range(0, 9)");
    assert_eq!(summary(manual.claims("row_drop")), "Function After([\"row_begin\"])");
    for unlike in ["row_begin", "row_get_width", "row_insert_gap", "row_get_short", "row_set_size"]
    {
        assert_eq!(summary(manual.claims(unlike)), "", "{unlike}");
    }
}

#[test]
fn a_heading_holds_for_the_declarations_up_to_the_next() {
    let tree = Tree::empty("lib");
    let header = "#include <stddef.h>\n\
                  /* These fill buf; size must be at least 1. */\n\n\
                  /* Pads. */\nint pad(char *buf, size_t size);\n\n\
                  /* Folds. */\nint fold(const char *text, char *buf, size_t size);\n\n\
                  /* Sums. The size must be even. */\n\n\
                  /* Adds up. */\nint sum(const char *buf, size_t size);\n";
    tree.write("lib.h", header)
        .write("lib.c", "#include \"lib.h\"\nint pad(char *buf, size_t size) { return 0; }\n");
    let manual = manual_of(tree);
    let said = ["pad", "fold", "sum"].map(|it| summary(manual.claims(it)));
    let positive = |at: usize| format!("Parameter({at}) Range(1, {})", i64::MAX);
    assert_eq!(said, [positive(1), positive(2), String::new()]);
}

#[test]
fn a_stated_range_of_a_length_is_kept_by_its_buffer() {
    let library = analyse(
        "/* `count` must be between 2 and 8. */\nint mix(const short *samples, size_t count);\n\n\
         /* @param len either 16 or 32 */\nint set_key(const uint8_t *key, size_t len);\n\n\
         /* `size` must be positive. */\nvoid blank(char *out, int size);\n\n\
         /* `count` must be positive. */\nint join(const char **words, int count);\n",
        "int mix(const short *samples, size_t count) { return samples[count - 1]; }
         int set_key(const uint8_t *key, size_t len) { return key[len - 1]; }
         void blank(char *out, int size) { memset(out, 0, size); }
         int join(const char **words, int count) { int n = 0; for (int i = 0; i < count; i++) n += strlen(words[i]); return n; }",
    );
    let contracts = library.contracts().callable;
    let sizes = |name: &str| {
        contracts.iter().find(|it| it.name() == name).unwrap().arguments[0].sizes.clone()
    };
    assert_eq!(sizes("mix"), [4..=16]);
    assert_eq!(sizes("set_key"), [16..=16, 32..=32]);
    assert_eq!(sizes("blank"), [1..=u64::MAX]);
    assert_eq!(sizes("join"), []);
}

#[test]
fn a_member_may_be_null_only_if_a_comment_says_so_of_that_member() {
    let tree = Tree::empty("lib");
    let header = "/* Optional settings. `last` may be NULL. */\n\
                  struct options {\n char *name;\n char *title; /* or NULL */\n\
                  /* May be NULL if `title` is set. */\n char *caption;\n\
                  void (*warn)(char *title /* may be NULL */);\n\
                  /** If NULL, nothing is logged. */\n void (*log)(char *name);\n char *last;\n};\n\n\
                  /* Any callback may be NULL. */\n\
                  typedef struct {\n void (*start)(void);\n char *name;\n\
                  void (*end)(void); /* must not be NULL */\n} events;\n\
                  void run(struct options *options, events *events);\n";
    tree.write("lib.h", header)
        .write("lib.c", "#include \"lib.h\"\nvoid run(struct options *o, events *e) {}\n");
    let manual = manual_of(tree);
    let optional = |record| {
        Vec::from_iter((0..6).filter(|at| manual.allows_null_member(record, 8 * at).is_some()))
    };
    assert_eq!((optional("options"), optional("events")), (vec![1, 4, 5], vec![0]));
}
