//! Objects that are no pointers: structs by value, and numbers.

use crate::{analyse, check};

#[test]
fn a_struct_that_owns_memory_is_an_object_in_registers_and_in_memory() {
    for padding in ["", "size_t room;"] {
        let library = analyse(
            &format!(
                "typedef struct {{ char *text; size_t size; {padding} }} line;
                 line line_from(const char *text);
                 line line_append(line old, char letter);
                 line line_copy(line original);
                 line line_tail(line whole);
                 line line_skip(line whole);
                 line line_trim(line old);
                 size_t line_count(line it, char letter);
                 void line_pop(line *it);
                 void line_free(line it);"
            ),
            "line line_from(const char *text) { return (line){strdup(text), strlen(text)}; }
             line line_append(line old, char letter) {
                 old.text = realloc(old.text, old.size + 1);
                 old.text[old.size++] = letter;
                 return old;
             }
             line line_copy(line original) {
                 return (line){memcpy(malloc(original.size), original.text, original.size), original.size};
             }
             line line_tail(line whole) { return (line){whole.text + whole.size / 2, whole.size / 2}; }
             line line_skip(line whole) { whole.text++, whole.size--; return whole; }
             line line_trim(line old) { old.text[--old.size] = 0; return old; }
             size_t line_count(line it, char letter) { return it.size && it.text[0] == letter; }
             void line_pop(line *it) { if (it->size) it->text[--it->size] = 0; }
             void line_free(line it) { free(it.text); }",
        );
        check(
            &library.contracts(),
            "line_from: result is zeroed memory that becomes a new `line`, freed by `line_free`;
             line_from: a result with no pointer set is not used
             line_append: `old` is not used again if `result` has taken over its parts
             line_append: result is zeroed memory that becomes a new `line`, freed by `line_free`;
             line_copy: original is a live `line`;
             line_copy: result is zeroed memory that becomes a new `line`, freed by `line_free`;
             line_tail: result is zeroed memory that becomes a borrowed `line`;
             line_tail: `result` may share parts with `whole`
             line_skip: result is zeroed memory that becomes a borrowed `line`;
             line_trim: `old` is not used again if `result` has taken over its parts
             line_count: it is a live `line`;
             line_pop: it is a live `line`;
             line_free: it is a live `line`, which is freed;",
        );
    }
}

#[test]
fn a_tagged_union_is_followed_through_its_registers() {
    let library = analyse(
        "typedef struct { int tag; union { long number; char *text; } as; } cell;
         cell cell_text(const char *text);
         void cell_free(cell it);",
        "cell cell_text(const char *text) { cell it = {1}; it.as.text = strdup(text); return it; }
         void cell_free(cell it) { if (it.tag) free(it.as.text); }",
    );
    check(
        &library.contracts(),
        "cell_text: result is zeroed memory that becomes a new `cell`, freed by `cell_free`;",
    );
}

#[test]
fn a_result_hands_over_its_object_and_a_cursor_keeps_its_own() {
    let library = analyse(
        "typedef struct page page;
         typedef struct { int ok; page *page; const char *error; } parsed;
         typedef struct { page *page; int at, step; } cursor;
         parsed page_parse(const char *text);
         cursor page_begin(page *it);
         int cursor_next(cursor *it);
         void page_free(page *it);",
        "struct page { char *text; };
         parsed page_parse(const char *text) {
             if (!*text) return (parsed){0, NULL, \"empty\"};
             page *it = malloc(sizeof *it);
             it->text = strdup(text);
             return (parsed){1, it};
         }
         cursor page_begin(page *it) { return (cursor){it, 0, 1}; }
         int cursor_next(cursor *it) { return it->page->text[it->at] && (it->at += it->step); }
         void page_free(page *it) { free(it->text); free(it); }",
    );
    check(
        &library.contracts(),
        "parsed_page: parsed is a live `parsed`, which is freed;
         parsed_page: result is a new `page`, freed by `page_free`;
         page_begin: `result` may point into `it`
         cursor_next: it is a live `cursor`;",
    );
    assert!(library.api.function("cursor_page").is_none());
}

#[test]
fn an_object_is_taken_out_of_a_union_that_has_no_other_pointer() {
    let library = analyse(
        "typedef struct page page;
         typedef struct { int ok; union { page *page; size_t offset; } u; } parsed;
         typedef struct { int ok; union { page *page; char *error; }; } loaded;
         parsed page_parse(const char *text);
         loaded page_load(const char *text);
         void page_free(page *it);",
        "struct page { char first; };
         parsed page_parse(const char *text) { parsed it = {*text}; if (it.ok) it.u.page = malloc(1); else it.u.offset = 9; return it; }
         loaded page_load(const char *text) { loaded it = {*text}; if (it.ok) it.page = malloc(1); else it.error = strdup(text); return it; }
         void page_free(page *it) { free(it); }",
    );
    check(&library.contracts(), "parsed_u_page: result is a new `page`, freed by `page_free`;");
    assert!(library.api.function("loaded_page").is_none());
}

#[test]
fn an_item_goes_to_the_list_that_is_returned_which_may_be_empty() {
    let library = analyse(
        "typedef struct { char *text; size_t size, room; } line;
         typedef struct { line *lines; size_t count, room; } page;
         line line_from(const char *text);
         void line_free(line it);
         page page_new(void);
         page page_add(page old, line item);
         void page_free(page it);",
        "line line_from(const char *text) { return (line){strdup(text)}; }
         void line_free(line it) { free(it.text); }
         page page_new(void) { return (page){0}; }
         page page_add(page old, line item) { old.lines = realloc(old.lines, ++old.count * sizeof item); old.lines[old.count - 1] = item; return old; }
         void page_free(page it) { while (it.count) line_free(it.lines[--it.count]); free(it.lines); }",
    );
    let contracts = library.contracts();
    check(&contracts, "page_add: `item` is not used again if `result` has taken over its parts");
    let add = contracts.callable.iter().find(|it| it.name() == "page_add").unwrap();
    assert_eq!(add.success, cargo_intelligen::contracts::Success::Always);
}

#[test]
fn slices_and_settings_stay_the_callers_to_fill() {
    let library = analyse(
        "typedef struct { const char *data; size_t size; } span;
         typedef struct { char *data; size_t size; } blob;
         typedef struct { const char *name; int depth, width; } settings;
         span span_of(const char *text);
         int span_parse(span input, settings chosen);
         settings settings_default(void);
         blob blob_encode(int number);
         int blob_decode(blob input);
         void blob_free(blob it);",
        "span span_of(const char *text) { return (span){text, strlen(text)}; }
         int span_parse(span input, settings chosen) { return input.size && input.data[0] == chosen.depth; }
         settings settings_default(void) { return (settings){\"plain\", 1, 80}; }
         blob blob_encode(int number) { return (blob){calloc(1, 4), 4}; }
         int blob_decode(blob input) { return input.size && input.data[0]; }
         void blob_free(blob it) { free(it.data); }",
    );
    check(
        &library.contracts(),
        "span_parse: input is a struct filled member by member
         span_parse: chosen is a struct filled member by member
         blob_decode: input is a struct filled member by member",
    );
}

#[test]
fn a_number_that_names_an_entry_of_the_librarys_table_is_an_object() {
    let library = analyse(
        "int slot_open(const char *text);
         int slot_merge(int to_fd, int from_fd);
         int slot_at(int fd, int position);
         int slot_close(int fd);
         int file_open(const char *path);
         void file_close(int file);",
        "#include <fcntl.h>
         #include <unistd.h>
         static char *table[8], *last_path;
         int slot_open(const char *text) {
             for (int fd = 0; fd < 8; fd++) if (!table[fd]) return table[fd] = strdup(text), fd;
             return -1;
         }
         int slot_merge(int to_fd, int from_fd) { return table[to_fd][0] = table[from_fd][0]; }
         int slot_at(int fd, int position) { return position == table[fd][0]; }
         int slot_close(int fd) { free(table[fd]); table[fd] = NULL; return 0; }
         int file_open(const char *path) { last_path = strdup(path); return open(path, 0); }
         void file_close(int file) { free(last_path); close(file); }",
    );
    check(
        &library.contracts(),
        "slot_open: result is a new `fd`, freed by `slot_close`;
         slot_merge: to_fd is a live `fd`
         slot_merge: from_fd is a live `fd`
         slot_at: position is a
         slot_close: fd is a live `fd`, which is freed;
         file_close: file is the descriptor of an open file;",
    );
}
