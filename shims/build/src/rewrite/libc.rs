//! What libc and the compiler's intrinsics do with the pointers that they are given.
//!
//! They have no hooks, so their memory is prepared before the call. A pointer with no effect listed
//! here must not be invented: the input ends if it is.

use super::instruction::Operand;
use Effect::*;
use Length::*;

#[derive(Clone, Copy)]
pub enum Length {
    Argument(usize),
    Product(usize, usize),
    Fixed(u64),
    Unbounded,
}

/// The numbers are positions of arguments.
#[derive(Clone, Copy)]
pub enum Effect {
    Reads(usize, Length),
    /// Reads up to a terminator, or to the length.
    ReadsString(usize, Length),
    /// Every pointer from this position on is printed.
    PrintsFrom(usize),
    /// Writes data that holds no pointers, at most this much.
    Writes(usize, Length),
    /// Writes as many characters as it returns, and a terminator.
    WritesCounted(usize),
    /// Writes all of it, with something valid for any type.
    Sets(usize, Length),
    Copies {
        to: usize,
        from: usize,
        length: usize,
    },
    /// Puts the second argument's string at the end of the first's.
    Appends(Length),
    /// Puts the second argument's string in the first.
    CopiesString,
    /// The runtime sees to it, or it is not followed.
    Ignores(usize),
}

impl Effect {
    pub fn length(self) -> Length {
        match self {
            Reads(_, length)
            | ReadsString(_, length)
            | Writes(_, length)
            | Sets(_, length)
            | Appends(length) => length,
            Copies { length, .. } => Argument(length),
            WritesCounted(_) => Fixed(0),
            PrintsFrom(_) | CopiesString | Ignores(_) => Unbounded,
        }
    }

    /// Whether a call has the arguments that this effect speaks of.
    pub fn fits(self, arguments: &[Operand]) -> bool {
        let has = |at: usize, types: &[&str]| {
            arguments.get(at).is_some_and(|argument| types.contains(&argument.ty))
        };
        let has_length = match self.length() {
            Argument(at) => has(at, &["i32", "i64"]),
            Product(size, count) => has(size, &["i32", "i64"]) && has(count, &["i32", "i64"]),
            Fixed(_) | Unbounded => true,
        };
        let pointers = match self {
            Reads(at, _)
            | ReadsString(at, _)
            | Writes(at, _)
            | Sets(at, _)
            | WritesCounted(at)
            | Ignores(at) => [at, at],
            Copies { .. } | Appends(_) | CopiesString => [0, 1],
            PrintsFrom(_) => return true,
        };
        has_length && pointers.iter().all(|&at| has(at, &["ptr"]))
    }

    pub fn covers(self, position: usize) -> bool {
        match self {
            Reads(at, _)
            | ReadsString(at, _)
            | Writes(at, _)
            | Sets(at, _)
            | WritesCounted(at)
            | Ignores(at) => at == position,
            PrintsFrom(first) => position >= first,
            Copies { to, from, .. } => position == to || position == from,
            Appends(_) | CopiesString => position == 0,
        }
    }
}

const FIRST: Effect = ReadsString(0, Unbounded);
const SECOND: Effect = ReadsString(1, Unbounded);

/// The name that a function has in C. Fortified variants whose arguments begin alike count as it.
pub fn plain_name(symbol: &str) -> &str {
    if let Some(intrinsic) = symbol.strip_prefix("llvm.") {
        return intrinsic.split('.').next().unwrap_or(intrinsic);
    }
    let fortified = super::text::enclosed(symbol, "__", "_chk")
        .filter(|name| ["mem", "str", "stp"].iter().any(|family| name.starts_with(family)));
    let versioned =
        || symbol.strip_prefix("__isoc99_").or_else(|| symbol.strip_prefix("__isoc23_"));
    fortified.or_else(versioned).unwrap_or(symbol)
}

pub fn effects(name: &str) -> &'static [Effect] {
    match name {
        "memcpy" | "memmove" | "mempcpy" => &[Copies { to: 0, from: 1, length: 2 }],
        "bcopy" => &[Copies { to: 1, from: 0, length: 2 }],
        "memset" => &[Sets(0, Argument(2))],
        "bzero" | "explicit_bzero" => &[Sets(0, Argument(1))],
        "memcmp" | "bcmp" => &[Reads(0, Argument(2)), Reads(1, Argument(2))],
        "memchr" | "memrchr" => &[Reads(0, Argument(2))],
        "memmem" => &[Reads(0, Argument(1)), Reads(2, Argument(3))],
        "strlen" | "strchr" | "strrchr" | "strchrnul" | "index" | "rindex" | "strdup" | "atoi"
        | "atol" | "atoll" | "atof" | "puts" | "fputs" | "perror" | "getenv" | "sscanf"
        | "inet_addr" => &[FIRST],
        "strnlen" | "strndup" => &[ReadsString(0, Argument(1))],
        "strcmp" | "strcasecmp" | "strcoll" | "strstr" | "strcasestr" | "strspn" | "strcspn"
        | "strpbrk" => &[FIRST, SECOND],
        "strncmp" | "strncasecmp" => &[ReadsString(0, Argument(2)), ReadsString(1, Argument(2))],
        "strtol" | "strtoul" | "strtoll" | "strtoull" | "strtoimax" | "strtoumax" | "strtod"
        | "strtof" | "strtold" => &[FIRST, Sets(1, Fixed(8))],
        "strtok_r" => &[FIRST, SECOND],
        "strcpy" | "stpcpy" => &[SECOND, CopiesString],
        "strncpy" | "stpncpy" => &[ReadsString(1, Argument(2)), Writes(0, Argument(2))],
        "strlcpy" => &[SECOND, Writes(0, Argument(2))],
        "strlcat" => &[FIRST, SECOND, Writes(0, Argument(2))],
        "strcat" => &[FIRST, SECOND, Appends(Unbounded)],
        "strncat" => &[FIRST, ReadsString(1, Argument(2)), Appends(Argument(2))],
        "printf" => &[PrintsFrom(1)],
        "fprintf" | "dprintf" | "syslog" | "__printf_chk" => &[PrintsFrom(2)],
        "__fprintf_chk" => &[PrintsFrom(3)],
        "asprintf" => &[PrintsFrom(2), Sets(0, Fixed(8))],
        "sprintf" => &[PrintsFrom(2), WritesCounted(0)],
        "__sprintf_chk" => &[PrintsFrom(4), WritesCounted(0)],
        "vsprintf" | "__vsprintf_chk" => &[WritesCounted(0)],
        "snprintf" => &[PrintsFrom(3), Writes(0, Argument(1))],
        "__snprintf_chk" => &[PrintsFrom(5), Writes(0, Argument(1))],
        "vsnprintf" | "__vsnprintf_chk" | "fgets" | "strftime" | "intelligen_read" => {
            &[Writes(0, Argument(1))]
        }
        "fread" => &[Writes(0, Product(1, 2))],
        "fwrite" => &[Reads(0, Product(1, 2))],
        "read" | "pread" | "pread64" => &[Writes(1, Argument(2))],
        "write" | "pwrite" | "pwrite64" => &[Reads(1, Argument(2))],
        "time" => &[Writes(0, Fixed(8))],
        "gettimeofday" => &[Writes(0, Fixed(16))],
        "clock_gettime" => &[Writes(1, Fixed(16))],
        // Memory that nothing has written is zero, which is a lock that nobody holds.
        "pthread_mutex_init"
        | "pthread_mutex_lock"
        | "pthread_mutex_trylock"
        | "pthread_mutex_unlock"
        | "pthread_mutex_destroy" => &[Writes(0, Fixed(40))],
        "free" | "realloc" | "ptrmask" | "ptr" | "threadlocal" => &[Ignores(0)],
        _ => &[],
    }
}

/// For a function that compares two buffers, whether a literal's terminator is part of the match.
pub fn compares_terminator(name: &str) -> Option<bool> {
    match name {
        "strcmp" | "strcasecmp" | "strcoll" => Some(true),
        "memcmp" | "bcmp" | "strncmp" | "strncasecmp" | "strstr" | "strcasestr" => Some(false),
        _ => None,
    }
}

/// Whether the process keeps something from this call that the library's globals may stand for.
pub fn outlives_input(name: &str) -> bool {
    const LASTING: &str = "pthread_key_create tss_create pthread_create thrd_create pthread_atfork atexit \
        on_exit at_quick_exit mmap mmap64 dlopen open open64 openat openat64 fopen fopen64 newlocale";
    LASTING.split(' ').any(|lasting| lasting == name)
}
