//! The words that we know in the name of a function, a parameter or a constant.
//!
//! Stems such as `err` belong to the hints that are looked for inside words, by `Name::suggests`.

use super::Hint;

const fn words(words: &'static str) -> Hint {
    Hint { words, narrower: &[] }
}

const fn wider(narrower: &'static [Hint], words: &'static str) -> Hint {
    Hint { words, narrower }
}

// Functions that begin an object's life.

/// These leave no doubt.
pub const INIT: Hint = words("init initialize initialise");
pub const CREATE: Hint = words("create new");
pub const INITIALISER: Hint = wider(&[INIT, CREATE], "open setup construct");
pub const DEFAULTS: Hint = words("default defaults");
pub const BEGINS: Hint = words("begin");
pub const LIBRARY_SETUP: Hint = wider(&[INIT], "startup setup mount");
pub const PREPARES: Hint =
    wider(&[INIT], "reset setup open start begin prepare input source src dest attach");
pub const CHECKS_VERSION: Hint = wider(&[INITIALISER], "check");

// Functions that end it.

const CLOSE: Hint = words("destroy close");
const CLEAN_UP: Hint = wider(&[CLOSE], "fini deinit uninit cleanup dispose teardown");
/// It frees an object's parts.
pub const TEARDOWN: Hint = wider(&[CLEAN_UP], "term");
/// The one to prefer among several for a type.
pub const MAIN_DESTRUCTOR: Hint = wider(&[CLOSE], "free delete end");
pub const DESTRUCTOR: Hint = wider(&[TEARDOWN, MAIN_DESTRUCTOR], "release unref clear done");
pub const SHUTS_DOWN: Hint = wider(&[TEARDOWN], "shutdown terminate exit quit kill unmount");
pub const LIBRARY_TEARDOWN: Hint = wider(&[DESTRUCTOR, SHUTS_DOWN], "");
pub const FINISH: Hint = words("finish finalize finalise final");
pub const LAST_CALL: Hint = wider(&[FINISH, CLEAN_UP], "");
pub const UNLINKS: Hint = wider(&[REMOVES], "del");
pub const MAY_BE_LAST: Hint = words("end done free release");
/// It changes what an object holds, which then lives on.
pub const EDITS: Hint = wider(&[MOVES_CURSOR, REMOVES, ADDS], "pop mark trim strip at to from");
pub const SWAPS: Hint = words("swap exchange move");
pub const INSERTS: Hint = words("insert");
pub const ADDS: Hint = wider(&[INSERTS], "add append push put grow");
/// It frees on behalf of its caller. The ids of stored findings depend on exactly these words, as `Name::by_case` finds them.
pub const FREES_FOR_CALLER: Hint = words(
    "cleanup close dealloc decref deinit del delete destroy dispose end finalize fini finish free \
    release term unref",
);

/// A word for ending something on an object that lives on, and one for beginning it.
pub const CLOSERS_AND_OPENERS: [(&str, &str); 7] = [
    ("close", "open"),
    ("end", "begin"),
    ("end", "start"),
    ("leave", "enter"),
    ("exit", "enter"),
    ("unlock", "lock"),
    ("pop", "push"),
];
/// A method that is named so ends the life of the object that it is given.
pub const DELETES: Hint = words("delete destroy free");
/// The standard containers' methods that take an element on trust, as do those that are named after them.
pub const NEEDS_ELEMENT: Hint = words("front back top peek");

// Functions that work on it.

pub const RETAINS: Hint = words("retain ref incref addref reference");
pub const SETTER: Hint = words("set");
/// What the name of a typed setter ends in, less any width.
pub const SCALAR_TYPE: Hint =
    words("u s i int uint long ulong bool boolean float double str string ptr");
pub const SETS_OR_ADDS: Hint = wider(&[SETTER], "add");
pub const ACCESSOR: Hint = wider(&[SETTER], "write read");
pub const MOVES_CURSOR: Hint = wider(&[SETTER], "reset seek move");
const COPIES_OUT: Hint = words("get save copy read");
pub const FILLS_STRUCT: Hint = wider(&[COPIES_OUT], "load parse");
pub const FILLS_BUFFER: Hint = wider(&[COPIES_OUT], "print format string");
pub const FILLS_ROWS: Hint = words("read dec get");
pub const PARSE: Hint = words("parse");
pub const BUILDS_FROM_INPUT: Hint = wider(&[PARSE], "load decode");
pub const READS_INPUT: Hint = wider(&[BUILDS_FROM_INPUT], "compile read");
pub const GIVES_ITEM: Hint = words("next first find lookup iter");
pub const TAKES_ITEM: Hint =
    wider(&[GIVES_ITEM, INITIALISER, SETTER, ADDS, PARSE], "decode write store get");
pub const PULLS: Hint = words("next pull lex scan step");
pub const EVALUATES: Hint = words("eval evaluate compile");
pub const GIVES_INPUT: Hint = words("input src source read buffer stream file");
pub const WRITES_FILE: Hint = words("save write print dump output emit export dest");
/// It sets a function apart from a twin that trusts its input.
pub const CHECKED: Hint = words("safe checked");
pub const SCANS: Hint = words("scan");
pub const RECOVERS: Hint = wider(&[INIT], "reset clear abort");
/// None is what a common word leaves when its first letter is gone, as `end` is of `send`.
pub(super) const ACTION: Hint =
    wider(&[INITIALISER, TEARDOWN, ACCESSOR, READS_INPUT], "free delete release get seek");
pub const COPIES: Hint = words("clone copy dup duplicate");
pub const TELLS_ERROR: Hint = words("error err errno status message");
/// One of its objects must be among the other's.
pub const REMOVES: Hint = words("remove detach unlink replace delete erase");

/// In the order in which a decoder meets them.
pub const STREAM_PARTS: [Hint; 4] = [
    words("sync probe"),
    words("header headers"),
    words("frame packet page"),
    words("block slice row scanline"),
];
pub const NO_DECODING: Hint =
    wider(&[WRITES_FILE, DESTRUCTOR, RECOVERS], "get set skip encode encoder compress put");

// Functions of which a property may hold.

/// A verb, and one that undoes it.
pub const INVERSES: [(&str, &str); 8] = [
    ("compress", "decompress"),
    ("compress", "uncompress"),
    ("deflate", "inflate"),
    ("encode", "decode"),
    ("enc", "dec"),
    ("escape", "unescape"),
    ("pack", "unpack"),
    ("quote", "unquote"),
];
pub const BOUND: Hint = words("bound");
/// It changes how an encoder works, but not what its decoder gives.
pub const EFFORT: Hint = words("level acceleration effort");
pub const PRINTS: Hint =
    words("print dump dumps serialize serialise stringify emit encode write unparse to");
pub const PARSES: Hint = words("parse load loads deserialize deserialise decode read from");
/// It says how something is printed or parsed, and not in which format.
pub const MANNER: Hint = words("string str buffer memory mem alloc unformatted pretty compact");
pub const FEEDS: Hint = words("feed update push parse chunk");
pub const ENDS_STREAM: Hint = wider(&[FINISH], "complete digest");
/// Its `char *` may well be no string.
pub const GIVES_BYTES: Hint =
    words("data buf bytes raw payload ptr alloc block chunk blob pos end");

// Functions that the library calls, by their symbols as they are written.

/// Its string arguments are messages.
pub const REPORTS: Hint = words("assert printf rror arning puts Err");
pub const COMPARES: Hint = words("cmp eq Eq Cmp ompare");

// Callbacks.

pub const ALLOCATOR: Hint = words("alloc");
pub const REALLOCATOR: Hint = words("realloc");
/// Of the two factors of a size, the one that counts.
pub const ELEMENTS: Hint = wider(&[COUNT, ELEMENT_COUNT], "items nmemb");
/// Either result is its right.
pub const PREDICATE: Hint = words("match matcher filter pred predicate select visit visitor each");
pub const DEALLOCATOR: Hint = words("free dealloc release");
pub const FAILURE: Hint = wider(&[ERR], "fail");
pub const FATAL: Hint = words("fatal panic abort exit longjmp die");
pub const WRITER: Hint = words("write out send put sink emit");
/// It has a writer's `put` in it.
pub const INPUT: Hint = words("input");
const RECEIVES: Hint = wider(&[INPUT], "read recv");
pub const READER: Hint = wider(&[RECEIVES], "fill source get");
/// Its result is a count or a descriptor, and no verdict.
pub const TRANSPORT: Hint = wider(&[RECEIVES], "socket");
pub const COPIER: Hint = words("copy memcpy memmove");
pub const OPENS: Hint = words("open fopen");
pub const SEEKS: Hint = words("seek");
pub const SKIPS: Hint = words("skip");
pub const TELL: Hint = words("tell");
pub const READ: Hint = words("read");
pub const TRANSFER: Hint = wider(&[READ], "write");
pub const HANDLE: Hint = words("file handle stream fd");
pub const AT_END: Hint = words("eof");
pub const READS_BYTE: Hint = words("getc getchar byte char");
pub const PUSHES_BACK: Hint = words("unget unread push putback");

// Numbers.

pub const BYTES: Hint = words("bytes");
pub const SIZE: Hint = words("size");
pub const CONSUMED: Hint = words("consumed");
pub const ALIGNMENT: Hint = words("align");
pub const COMMAND: Hint = words("cmd command");
pub const CAPACITY: Hint = words("capacity cap max");
pub const LIMIT: Hint = words("limit max");
pub const HEAP: Hint = words("mem heap");
pub const REMAINDER: Hint = words("left avail remain");
pub const COUNT: Hint = words("num count n");
pub const TELLS_COUNT: Hint = wider(&[COUNT, SIZE], "len length cnt nb number");
/// It does not say what a function counts.
pub const OF_A_COUNTER: Hint = wider(&[TELLS_COUNT], "get of items elements entries");
/// What bounds a coordinate, and the coordinate.
pub const EXTENTS_AND_AXES: [(&str, &str); 2] = [("width", "x"), ("height", "y")];
pub const LENGTH: Hint =
    wider(&[BYTES], "len length size sz count cnt capacity cap num nmemb avail items room");
/// A length with its unit in the same word.
pub(super) const ELEMENT_COUNT: Hint = words("nitems nelem nelems nobj");
/// As the end of a word.
pub(super) const LENGTH_SUFFIX: Hint =
    wider(&[BYTES], "len length size count lenp lenptr sizep sizeptr");
/// As the first word.
pub(super) const NUMBER_OF: Hint = words("n nb");
pub const PLAIN_UNIT: Hint = wider(&[BYTES], "chars octets items elem");
/// Lengths in these units say nothing of the bytes needed.
pub(super) const COMPOUND_UNIT: Hint =
    words("frame frames samples pixels rows lines scanlines blocks");
pub(super) const DIMENSION: Hint =
    words("width height wd ht stride strides pitch pitches channels rows cols columns");
pub const CHANNELS: Hint = words("channels nchannels");
pub const RATE: Hint = words("rate freq frequency");
pub const SAMPLE: Hint = words("sampl");
pub const WIDTH: Hint = words("width wd w");
pub const HEIGHT: Hint = words("height ht h");
pub(super) const OFFSET: Hint = words("offset");
pub(super) const POSITION: Hint = wider(&[OFFSET], "index idx pos position start off ofs");
pub const LOGARITHM: Hint = words("bits log");
const MODE: Hint = words("flag mode");
/// Not `opt`, which `optlen` has.
pub const SETTING: Hint = wider(&[MODE], "option type level");
pub const SETUP_OPTIONS: Hint = wider(&[MODE], "opt arg");
pub const BIT_SET: Hint = wider(&[MODE], "opt mask bits");
pub const ACCESS_MODE: Hint = words("mode access");
pub const WHENCE: Hint = words("whence origin mode from");
pub const TYPE: Hint = words("type kind");
pub const VERSION: Hint = words("version ver");
pub const ABI_VERSION: Hint = wider(&[VERSION], "abi");
pub const EXTREME: Hint = words("min max minimum maximum");
pub const THREADS: Hint = words("threads nthreads workers cores");
pub const DESCRIPTOR: Hint = words("fd");
pub const SOCKET: Hint = words("sock socket sockfd");
pub const LAST_PIECE: Hint = words("final last eof terminate finished done");

// Pointers and members.

pub const BUFFER: Hint = words("buf");
const MEMORY: Hint = wider(&[BUFFER], "buffer data ptr");
/// It does not tell one buffer from another.
pub(super) const ANY_BUFFER: Hint = wider(&[MEMORY, LENGTH], "buff p max n");
/// The same, as the ends of a word, in the order in which they come off.
pub(super) const ANY_BUFFER_SUFFIXES: [&str; 6] =
    ["length", "len", "size", "count", "buffer", "buf"];
pub const WORKSPACE: Hint = words("work wrk workmem wrkmem workspace wksp scratch");
pub const STREAM_POINTER: Hint = wider(&[MEMORY], "next byte");
pub(super) const SOURCE: Hint = wider(&[INPUT], "src source in");
pub(super) const DESTINATION: Hint = words("dst dest destination out output");
pub const START: Hint = words("start begin base");
pub const END: Hint = words("end limit stop");
pub const KEY: Hint = words("name key path");
pub const HOST: Hint = words("host addr ip server");
pub const LABEL: Hint = words("name tag type id");
pub const COMPARATOR: Hint = words("cmp compar compare comparator comparison");
pub const EQUALITY: Hint = words("equal same");
pub const HASH: Hint = words("hash");
pub const FREES_ELEMENT: Hint = words("free dealloc destroy destruct dtor dispose");
pub const CALLBACK_CONTEXT: Hint = wider(&[USER_DATA], "ctx context priv opaque closure");
pub const PROSE: Hint = words("msg message text line name title label comment reason");
pub const FORMAT: Hint = words("format fmt");
pub const CONTEXT: Hint = words("user priv private ctx context opaque cookie");
pub const USER_DATA: Hint = words("user");
pub const PATH: Hint = words("path file fname");
pub const RESULT: Hint = wider(&[TELLS_ERROR, DESTINATION], "result res msg");
pub const FILE_NAME: Hint = words("path file fname filename filepath pathname");
pub const NULL: Hint = words("null");
pub const ITERATOR: Hint = words("iterator");
pub const STEPS_CURSOR: Hint = words("next prev previous first last seek find");
pub const CURSOR: Hint = words("iter cursor");
pub const PADDING: Hint = words("reserved unused padding");
pub const NOT_FOR_CALLERS: Hint = wider(&[PADDING], "pad priv private internal");

// C++ namespaces.

pub const HIDDEN: Hint = words("detail details internal internals impl priv private aux");

// Constants.

pub const SUCCESS: Hint = words("ok success succeeded eok noerror noerr");
pub const ERR: Hint = words("err");
pub const ERROR_CODE: Hint = wider(&[FAILURE], "inval nomem abort corrupt");
pub const PROGRESS: Hint =
    words("again more continue need pending partial pause paused done eof end");
/// The last of an enum, which counts the others.
pub const END_MARKER: Hint = words("max count last num end sentinel maxcode");
pub const READING: Hint = wider(&[READ], "rdonly readonly");
pub const MASK: Hint = words("mask");
pub const BOOLEAN: Hint = words("bool");
pub const NO_TYPE: Hint = words("none invalid");
pub const NO: Hint = words("no");
pub const WITHOUT: Hint = wider(&[NO], "skip disable");
pub const CHECK: Hint = words("check valid");
pub const TRUSTED: Hint = words("unchecked nocheck trusted assume");
pub const TERMINATED: Hint = words("nullterm terminated");
