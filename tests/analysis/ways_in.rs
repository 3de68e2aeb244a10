//! How data gets into a library: by paths, modes, callbacks and methods.

use cargo_intelligen::contracts::{Contracts, Role, read_by_default};
use cargo_intelligen::emit;

use crate::{analyse, check};

/// Checks lines of the form `the end of a callback's name: part of its body`.
#[track_caller]
fn check_callbacks(contracts: &Contracts, expected: &str) {
    let code = emit::c_parts(&contracts.callable, &Default::default()).concat();
    for (name, body) in expected.lines().map(|it| it.trim().split_once(": ").unwrap()) {
        let mut definitions = code.lines().filter(|it| it.contains(&format!("{name}(")));
        assert!(definitions.any(|it| it.contains(body)), "no {name} with {body} in\n{code}");
    }
}

#[test]
fn a_path_is_followed_through_copies() {
    let library = analyse(
        "typedef struct job job; job *job_new(void); int job_run(job *j);
         void job_set_inline(job *j, const char *path); void job_set_copy(job *j, const char *filename);
         void job_set_pointer(job *j, const char *filename); void job_set_title(job *j, const char *file_title);
         void job_eval(job *j, const char *script);",
        r#"struct job { char path[64], *copy, *title; const char *kept; };
         static char *duplicate(const char *s) { char *d = malloc(strlen(s) + 1); strcpy(d, s); return d; }
         job *job_new(void) { return calloc(1, sizeof(job)); }
         int job_run(job *j) { return fopen(j->path, "r") || fopen(j->copy, "r") || fopen(j->kept, "r"); }
         void job_set_inline(job *j, const char *path) { snprintf(j->path, 64, "%s", path); }
         void job_set_copy(job *j, const char *filename) { j->copy = duplicate(filename); }
         void job_set_pointer(job *j, const char *filename) { j->kept = filename; }
         void job_set_title(job *j, const char *file_title) { j->title = duplicate(file_title); }
         void job_eval(job *j, const char *script) { if (*script == '@') j->copy = strdup(script); }"#,
    );
    check(
        &library.contracts(),
        "job_set_inline: path is the path of a scratch file;
         job_set_copy: filename is the path of a scratch file;
         job_set_pointer: filename is the path of a scratch file;
         job_set_title: file_title is a string;
         job_eval: script is a string;",
    );
}

#[test]
fn a_number_gets_the_constants_that_belong_together() {
    let library = analyse(
        "enum { TAPE_FALSE, TAPE_TRUE, TM_WRITE = 0x10, TM_READ = 0x20, TM_BOTH = 0x30 };
         enum { TAPE_REEL = 0x100, TAPE_CASSETTE = 0x200, TAPE_MONO = 1, TAPE_STEREO = 2, TAPE_QUAD = 3,
                TAPE_MEDIUM_MASK = 0xff00, TAPE_TRACK_MASK = 0xff };
         enum { KEY_PLAY = 70, KEY_STOP, KEY_WIND, KEY_REWIND, KEY_EJECT };
         #define SPEED_SLOW 475
         #define SPEED_FAST 1900
         int tape_open(const char *path, int mode); int tape_check(int format); int tape_press(int key);
         /* Sets the speed to SPEED_SLOW or SPEED_FAST. Returns KEY_STOP. */
         int tape_speed(int speed);",
        r#"int tape_open(const char *path, int mode) {
             if (mode != TM_READ && mode != TM_WRITE && mode != TM_BOTH) return -1;
             return !fopen(path, mode & TM_WRITE ? "w" : "r");
         }
         int tape_check(int format) {
             int medium = format & TAPE_MEDIUM_MASK, tracks = format & TAPE_TRACK_MASK;
             return medium == TAPE_REEL ? tracks == TAPE_MONO || tracks == TAPE_QUAD : medium == TAPE_CASSETTE;
         }
         int tape_press(int key) { return key == KEY_PLAY || key == KEY_STOP || key == KEY_WIND || key == KEY_REWIND; }
         int tape_speed(int speed) { return speed / 5; }"#,
    );
    let mut contracts = library.contracts();
    contracts.callable.iter_mut().for_each(read_by_default);
    check(
        &contracts,
        "tape_open: mode is one of TM_WRITE, TM_READ, TM_BOTH, usually 32;
         tape_check: format is one of 0, TAPE_REEL, TAPE_CASSETTE with one of 0, TAPE_MONO, TAPE_STEREO, TAPE_QUAD;
         tape_press: key is any number, often 70, 71, 72, 73, KEY_EJECT;
         tape_speed: speed is any number, often SPEED_SLOW, SPEED_FAST;",
    );
}

#[test]
fn callbacks_act_as_one_file_and_give_the_memory_that_is_asked_for() {
    let library = analyse(
        "enum status { GO_ON, ENDED };
         struct io {
             int64_t (*get_length)(void *user), (*tell)(void *user), (*seek)(int64_t offset, int whence, void *user);
             int64_t (*read)(void *to, int64_t count, void *user), (*write)(const void *from, int64_t count, void *user);
             int (*push_back_byte)(void *user, int c), (*eof)(void *user), (*can_seek)(void *user);
             int (*set_pos)(void *id, int64_t to);
         };
         struct pull {
             enum status (*read)(void *user, unsigned char *buffer, size_t *bytes), (*seek)(void *user, uint64_t to);
             enum status (*length)(void *user, uint64_t *length);
         };
         struct heap {
             void *(*aligned_alloc)(void *context, int alignment, int size);
             void *(*realloc)(void *context, void *block, size_t items, size_t size);
             void (*copy)(void *src, void *dest, size_t bytes);
         };
         int by_io(const struct io *io); int by_pull(const struct pull *pull); int by_heap(const struct heap *heap);
         int by_offset(size_t (*read_at)(void *user, uint64_t offset, void *buffer, size_t size));
         int by_size(int (*get_size)(void *user));",
        "int by_io(const struct io *io) { return io->tell(0); }
         int by_pull(const struct pull *pull) { return pull->seek(0, 0); }
         int by_heap(const struct heap *heap) { return !heap->aligned_alloc(0, 8, 8); }
         int by_offset(size_t (*read_at)(void *, uint64_t, void *, size_t)) { char c; return read_at(0, 0, &c, 1); }
         int by_size(int (*get_size)(void *)) { return get_size(0); }",
    );
    check_callbacks(
        &library.contracts(),
        "io_get_length_length: return intelligen_length();
         io_tell_tell: return intelligen_seek(0, 1);
         io_seek_seek: return intelligen_seek(p0, p1);
         io_read_read: return intelligen_read(p0, (size_t)p1);
         io_write_write: intelligen_write(p0, (size_t)p1); return p1;
         io_push_back_byte_push_back: intelligen_seek(-1, 1); return p1;
         io_eof_at_end: >= intelligen_length();
         io_set_pos_seek: return intelligen_seek(p1, 0) < 0 ? -1 : 0;
         io_can_seek_true: return 1;
         pull_read_read: return !(*p2 = intelligen_read(p1, *p2));
         pull_seek_seek: return intelligen_seek(p1, 0) < 0;
         pull_length_length: *p1 = intelligen_length(); return 0;
         heap_aligned_alloc_allocate: size_t size = (size_t)p2; void *block = memalign(p1, size);
         heap_realloc_reallocate: realloc((void *)p1, (size_t)p2 * (size_t)p3);
         heap_copy_copy: memmove(p1, p0, p2);
         read_at_read: intelligen_seek(p1, 0); return intelligen_read(p2, (size_t)p3);
         by_size_get_size: return 0;",
    );
}

#[test]
fn functions_that_the_library_puts_in_a_struct_are_methods() {
    let library = crate::analyse_tree(crate::Tree::copy_of("tests/libraries/bundle"));
    check(
        &library.contracts(),
        "bundle_reader_open: reader is a live `bundle_reader`;
         bundle_reader_open: path is the path of a scratch file;
         bundle_reader_open: result is a new `bundle`
         bundle_reader_close: bundle is a live `bundle`, which is freed;
         bundle_reader_extract: entry is a live `bundle_entry`;
         bundle_entries: result is a borrowed `bundle_entry`;
         bundle_entry_next: result is a borrowed `bundle_entry`;",
    );
}

#[test]
fn what_the_library_calls_itself_is_no_method() {
    let library = analyse(
        "struct codec { int (*step)(struct codec *self); }; struct codec *codec_new(void); int codec_run(struct codec *c);",
        "static int step(struct codec *self) { return 1; }
         struct codec *codec_new(void) { struct codec *c = malloc(sizeof *c); c->step = step; return c; }
         int codec_run(struct codec *c) { return c->step(c); }",
    );
    assert!(library.api.function("codec_step").is_none());
}

#[test]
fn a_mode_beside_a_path_is_no_data_even_if_the_code_rewrites_it() {
    let library = analyse(
        "int film_open(const char *path, const char *access);",
        r#"int film_open(const char *path, const char *access) {
             for (const char *at = access; *at; at++) if (*at != 'r' && *at != 'w') return -1;
             return !fopen(path, *access == 'w' ? "wb" : "rb");
         }"#,
    );
    let contracts = library.contracts();
    let Role::Text { words, .. } = &contracts.callable[0].arguments[1].role else { panic!() };
    assert!(words.contains(&b"r".to_vec()));
    assert_eq!(contracts.callable[0].data_argument(), Some(0));
}

#[test]
fn a_callback_that_gives_the_byte_at_an_address_supplies_input() {
    let library = analyse(
        "typedef uint8_t (*bus_read)(uint16_t address, void *user); typedef uint8_t (*port_read)(uint16_t port);
         int chip_step(bus_read memory, port_read ports, void *user);",
        "int chip_step(bus_read memory, port_read ports, void *user) { return memory(0, user) + ports(1); }",
    );
    check_callbacks(&library.contracts(), "bus_read_read: intelligen_read(&byte, 1)");
}

#[test]
fn a_callback_that_returns_bytes_with_their_length_supplies_input() {
    let library = analyse(
        "typedef const char *(*loader)(void *user, size_t *size); int script_run(loader load, void *user);",
        "int script_run(loader load, void *user) { size_t size; const char *it = load(user, &size); return it && it[size - 1]; }",
    );
    check_callbacks(&library.contracts(), "loader_read: intelligen_read(piece, 64)");
}

#[test]
fn a_containers_callbacks_read_the_keys_that_its_elements_get() {
    let library = analyse(
        "typedef struct map map;
         map *map_new(unsigned (*hash)(void *), int (*equal)(void *user_data, void *a, void *b), void (*key_free)(void *));
         void map_put(map *map, void *key, void *user_data);
         int map_sort(int (*compare)(void *state, const void *, const void *));
         int map_scan(int (*compare)(const void *, const void *, size_t));
         void map_lock(void (*release)(void *), void (*destroy)(void *context));",
        "struct map { void *kept[5]; };
         map *map_new(unsigned (*hash)(void *), int (*equal)(void *, void *, void *), void (*key_free)(void *)) {
             map *made = malloc(sizeof *made);
             *made = (map){{hash, equal, key_free}};
             return made;
         }
         void map_put(map *map, void *key, void *user_data) { map->kept[3] = key, map->kept[4] = user_data; }
         int map_sort(int (*compare)(void *, const void *, const void *)) { return compare(0, 0, 0); }
         int map_scan(int (*compare)(const void *, const void *, size_t)) { return compare(0, 0, 0); }
         void map_lock(void (*release)(void *), void (*destroy)(void *)) { release(0), destroy(0); }",
    );
    let contracts = library.contracts();
    check_callbacks(
        &contracts,
        "map_new_hash_by_key: return (p0 ? *(const unsigned char *)p0 : 0);
         map_new_equal_by_key: p1 : 0) == (p2 ?
         map_new_key_free_that_frees: intelligen_free_element((void *)p0);
         map_sort_compare_by_key: p1 : 0) - (p2 ?
         map_lock_release: {}
         map_lock_destroy: {}
         map_scan_compare_less: return -1;",
    );
    check(
        &contracts,
        "map_put: key is an element with a key;
         map_put: user_data is user data;",
    );
}
