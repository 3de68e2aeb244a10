//! Structs that the caller fills: commands, and the settings of an object.

use cargo_intelligen::capture::Consumers;
use cargo_intelligen::contracts::{Commands, Contracts, Timing};

use crate::consumers::taught;
use crate::{Analysed, analyse, check};

fn dispatcher() -> Analysed {
    let mut library = analyse(
        "enum { BOX_CMD_CREATE = 1, BOX_CMD_FEED, BOX_CMD_TABLES, BOX_CMD_DELETE, BOX_CMD_COUNT };
         typedef struct { int size, cmd; } box_header;
         typedef struct { box_header header; int level, unread; } box_create_in;
         typedef struct { int size; void *made; } box_create_out;
         typedef struct { box_header header; const char *text; } box_feed_in;
         typedef struct { box_header header; int *tables[4]; } box_tables_in;
         typedef struct { box_header header; int reason; } box_delete_in;
         int box_call(void *box, void *in, void *out);",
        "struct box { int level, sum; };
         void box_add(struct box *b, const char *text) { b->sum += strlen(text); }
         int box_call(void *box, void *in, void *out) {
             struct box *b = box;
             int cmd = ((box_header *)in)->cmd;
             if (cmd == BOX_CMD_CREATE) {
                 b = calloc(1, sizeof *b);
                 b->level = ((box_create_in *)in)->level;
                 ((box_create_out *)out)->made = b;
             } else if (cmd == BOX_CMD_FEED) {
                 box_add(b, ((box_feed_in *)in)->text);
             } else if (cmd == BOX_CMD_COUNT) {
                 *(int *)out = b->sum;
             } else if (cmd == BOX_CMD_TABLES) {
                 b->sum += ((box_tables_in *)in)->tables[b->level & 3][9];
             } else if (cmd == BOX_CMD_DELETE) {
                 b->sum = ((box_delete_in *)in)->reason;
                 free(b);
             }
             return 0;
         }",
    );
    library.commands = Commands::add_to(&mut library.api, &mut library.facts, &[]);
    library
}

#[test]
fn without_a_consumer_the_callee_shows_each_commands_structs() {
    let library = dispatcher();
    check(
        &library.contracts(),
        "box_call: skipped: it is a dispatcher
         box_call_create: result is a new `box_call_handle`, freed by `box_call_delete`
         box_call_create: level is any number
         box_call_feed: handle is a live `box_call_handle`
         box_call_feed: text is a string
         box_call(5): skipped: the headers do not show
         box_call_tables: skipped: nothing says what the pointers in `tables` lead to",
    );
    let definition = &library.api.function("box_call_create").unwrap().definition;
    for member in
        [".header.size = sizeof request", ".header.cmd = BOX_CMD_CREATE", "= (void *)reply.made"]
    {
        assert!(definition.contains(member), "{definition}");
    }
    assert!(!definition.contains("unread"), "{definition}");
}

fn encoder() -> Analysed {
    let library = analyse(
        "typedef enum { GRAY = 1, COLOUR = 3 } space;
         typedef struct { unsigned char *row; int width, dither, state, rows_done; space space; } pen;
         void pen_init(pen *p); void pen_defaults(pen *p); void pen_start(pen *p); void pen_draw(pen *p); void pen_destroy(pen *p);",
        "void pen_init(pen *p) { memset(p, 0, sizeof *p); }
         void pen_defaults(pen *p) { if (p->space > COLOUR) p->space = COLOUR; p->dither = 1; p->state = p->space == GRAY ? 1 : 2; }
         void pen_start(pen *p) { p->row = malloc(p->width + p->dither + p->state); p->state = 3; }
         void pen_draw(pen *p) { p->row[p->width - 1] = p->rows_done++; p->state = 4; }
         void pen_destroy(pen *p) { free(p->row); }",
    );
    library.tree.write(
        "examples/draw.c",
        "#include \"lib.h\"
         void read_size(pen *p);
         int main(int count, char **words) {
             pen p;
             pen_init(&p);
             p.space = COLOUR;
             pen_defaults(&p);
             if (count > 1) p.dither = 0;
             read_size(&p);
             pen_start(&p);
             pen_draw(&p);
             pen_destroy(&p);
         }",
    );
    library.tree.write(
        "examples/size.c",
        "#include \"lib.h\"\nvoid read_size(pen *p) { p->width = getchar(); p->state = 1; p->rows_done = 0; }",
    );
    library
}

fn members<'a>(contracts: &'a Contracts, function: &str) -> Vec<(&'a str, Timing)> {
    let contract = contracts.callable.iter().find(|it| it.name() == function).unwrap();
    contract.arguments[0].role.members().iter().map(|it| (&*it.value.name, it.timing)).collect()
}

#[test]
fn a_setting_is_made_after_its_default_and_before_its_first_use_and_state_is_left_alone() {
    let (contracts, _) = taught(&encoder(), &Consumers::default());
    assert_eq!(members(&contracts, "pen_defaults"), [("space", Timing::Once)]);
    let before_start = [("width", Timing::Once), ("dither", Timing::OnceIfChosen)];
    assert_eq!(members(&contracts, "pen_start"), before_start);
    assert_eq!(members(&contracts, "pen_draw"), []);
    check(
        &contracts,
        "pen_defaults: p.space is always 3
         pen_start: p.width is a number from 1 to 64, usually 16",
    );
}

#[test]
fn the_user_can_state_a_member() {
    let library = encoder();
    let stated = |line: &str| {
        library.contracts_with(format!("[functions.pen_start]\n{line}").as_bytes(), &[])
    };
    let contracts = stated("parameters.\"p.width\" = { values = [8, 24] }").unwrap();
    check(&contracts, "pen_start: p.width is one of 8, 24");
    let contracts = stated("parameters.\"p.width\" = { role = \"length\", of = \"row\" }").unwrap();
    check(
        &contracts,
        "pen_start: p.width is the length of `row`\npen_start: p.row is an input buffer",
    );
    let mistake = stated("parameters.\"p.widht\" = { values = [8] }").err().unwrap().to_string();
    assert!(
        mistake.contains("no integer or pointer `widht`") && mistake.contains("width"),
        "{mistake}"
    );
}

#[test]
fn a_macro_gets_its_functions_settings_and_what_finishes_an_object_does_not_destroy_it() {
    let library = analyse(
        "typedef enum { INK_NONE, INK_BLUE, INK_RED } ink;
         typedef struct { int width; void *log; } options; typedef struct { char *row, *page; } pen;
         int options_default(int profile, options *out);
         int pen_init_checked(pen *p, const options *o, int version);
         #define pen_init(p, o) pen_init_checked(p, o, 7)
         void pen_fill(pen *p, ink with); void pen_refill(pen *p, ink with);
         void pen_finish(pen *p); void pen_destroy(pen *p);",
        "static const options usual = { 320, 0 };
         int options_default(int profile, options *out) { if (profile) return 1; *out = usual; return 0; }
         int pen_init_checked(pen *p, const options *o, int version) { p->row = malloc(o->width); p->page = malloc(1); return 0; }
         void pen_fill(pen *p, ink with) { *p->page = with; }
         void pen_refill(pen *p, ink with) { *p->page += with; }
         void pen_finish(pen *p) { free(p->row); p->row = 0; }
         void pen_destroy(pen *p) { free(p->row); free(p->page); }",
    );
    library.tree.write(
        "examples/draw.c",
        "#include \"lib.h\"
         int main(int count, char **words) {
             options o; pen p;
             options_default(0, &o);
             o.width = count;
             pen_init(&p, &o);
             pen_fill(&p, INK_RED);
             pen_finish(&p);
             pen_destroy(&p);
         }",
    );
    let (contracts, _) = taught(&library, &Consumers::default());
    check(
        &contracts,
        "pen_init: o.width is a number from 1 to 64, usually 16
         pen_refill: with is one of 0, 1, 2, usually 2
         pen_finish: p is a live `pen`, which is not changed again",
    );
}

#[test]
fn a_member_that_a_parser_fills_in_is_not_overwritten() {
    let set_before_print = |parser: &str| {
        let library = analyse(
            &format!(
                "typedef struct {{ char *text; int size; }} atom; atom *atom_new(void); int atom_print(atom *a); {parser};"
            ),
            &format!(
                "atom *atom_new(void) {{ return malloc(sizeof(atom)); }}
                 int atom_print(atom *a) {{ return a->text[a->size]; }}
                 {parser} {{
                     atom *a = atom_new();
                     for (a->size = 0; a->size < 9 && SOURCE[a->size] != ' ';) a->size++;
                     return a->text = strdup(SOURCE), a;
                 }}"
            )
            .replace("SOURCE", if parser.contains("parse") { "text" } else { "\"sample\"" }),
        );
        let example = "#include \"lib.h\"\nint main(void) { atom *a = atom_new(); a->size = getchar(); atom_print(a); }";
        library.tree.write("examples/print.c", example);
        members(&taught(&library, &Consumers::default()).0, "atom_print").len()
    };
    assert_eq!(set_before_print("atom *atom_sample(void)"), 1);
    assert_eq!(set_before_print("atom *atom_parse(const char *text)"), 0);
}
