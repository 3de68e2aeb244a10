//! What libc and the compiler's intrinsics do with their arguments.
//!
//! The tool reads this to learn how a library uses its parameters. The rewriter reads it to prepare
//! invented memory before a call, as libc has no hooks; hooked objects are remade when it changes.

use super::super::arguments::is_among;
use Length::*;
use Parameter::*;

/// The numbers are positions of arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Argument(usize),
    Product(usize, usize),
    Fixed(u64),
    Unbounded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Read(Length),
    /// Read up to a terminator, or to the length.
    Text(Length),
    /// Gets data that holds no pointers, at most this much.
    Written(Length),
    /// A string that is read, and then written in the same way.
    Rewritten(Length),
    /// All of it gets one byte, which is valid for any type.
    Filled(Length),
    GetsPointer,
    /// Gets as many characters as the call returns, and a terminator.
    GetsPrinted,
    /// Gets the second argument's string.
    GetsText,
    /// Gets the second argument's string after its own.
    Appended(Length),
    /// The two sides of a copy, whose length is the third argument.
    Source,
    Destination,
    /// A mutex. Memory that nothing has written is zero, which is a lock that nobody holds.
    Lock,
    Freed,
    Unfollowed,
    /// Every pointer after it is printed.
    Format,
    /// A format whose arguments are in a `va_list`, or are scanned into.
    OtherFormat,
    Path,
    OpenMode,
    Stream,
    Descriptor,
    Socket,
    AllocationSize,
    Other,
}

/// A side effect that a harness must provide for, or has no business causing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It opens a socket.
    Network,
    /// Of a host's name or address.
    Lookup,
    Process,
    /// To the process itself.
    Signal,
    FileSystem,
    Blocking,
}

impl Parameter {
    pub fn length(self) -> Length {
        match self {
            Read(length) | Text(length) | Written(length) | Rewritten(length) | Filled(length)
            | Appended(length) => length,
            Source | Destination => Argument(2),
            GetsPointer => Fixed(8),
            GetsPrinted => Fixed(0),
            Lock => Fixed(40),
            _ => Unbounded,
        }
    }

    /// The positions of the arguments that give its length.
    pub fn length_arguments(self) -> Vec<usize> {
        match self.length() {
            Argument(at) => vec![at],
            Product(size, count) => vec![size, count],
            Fixed(_) | Unbounded => Vec::new(),
        }
    }

    /// Whether it may be invented memory. If any other pointer is, the input ends.
    pub fn can_be_prepared(self) -> bool {
        !matches!(
            self,
            Format
                | OtherFormat
                | Path
                | OpenMode
                | Stream
                | Descriptor
                | Socket
                | AllocationSize
                | Other
        )
    }
}

pub const STRING: Parameter = Text(Unbounded);

/// Strips what clang and glibc add to a name: `llvm.memcpy.p0.p0.i64`, `__strcpy_chk`,
/// `__isoc99_sscanf`, `fopen64`. C++'s `new` and `delete` count as `malloc` and `free`.
pub fn plain_name(symbol: &str) -> &str {
    const LARGE_FILE: &str = "open openat creat fopen freopen pread pwrite lseek stat lstat fstat \
        fcntl mmap truncate ftruncate setrlimit";
    let intrinsic = symbol.strip_prefix("llvm.").and_then(|name| name.split('.').next());
    // Only in these families does the fortified variant begin with the same arguments.
    let fortified = super::text::enclosed(symbol, "__", "_chk")
        .filter(|name| ["mem", "str", "stp"].iter().any(|family| name.starts_with(family)));
    let versioned = symbol.strip_prefix("__isoc99_").or(symbol.strip_prefix("__isoc23_"));
    let large = symbol.strip_suffix("64").filter(|name| is_among(name, LARGE_FILE));
    match symbol {
        "_Znwm" | "_Znam" | "_ZnwmRKSt9nothrow_t" | "_ZnamRKSt9nothrow_t" => "malloc",
        "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => "free",
        _ => intrinsic.or(fortified).or(versioned).or(large).unwrap_or(symbol),
    }
}

/// The [`plain_name`] of a callee as IR spells it.
pub fn callee_name(callee: &str) -> &str {
    plain_name(super::text::symbol(callee))
}

/// In order, as far as the last that matters. Like all below, it takes a [`plain_name`].
pub fn parameters(name: &str) -> &'static [Parameter] {
    match name {
        "memcpy" | "memmove" | "mempcpy" => &[Destination, Source],
        "bcopy" => &[Source, Destination],
        "memset" => &[Filled(Argument(2))],
        "bzero" | "explicit_bzero" => &[Filled(Argument(1))],
        "memcmp" | "bcmp" => &[Read(Argument(2)), Read(Argument(2))],
        "memchr" | "memrchr" => &[Read(Argument(2))],
        "memmem" => &[Read(Argument(1)), Other, Read(Argument(3))],
        "strlen" | "strchr" | "strrchr" | "strchrnul" | "index" | "rindex" | "strdup" | "atoi"
        | "atol" | "atoll" | "atof" | "puts" | "fputs" | "perror" | "getenv" | "inet_addr" => {
            &[STRING]
        }
        "strnlen" | "strndup" => &[Text(Argument(1))],
        "strcmp" | "strcasecmp" | "strcoll" | "strstr" | "strcasestr" | "strspn" | "strcspn"
        | "strpbrk" | "strtok" | "strtok_r" => &[STRING, STRING],
        "strncmp" | "strncasecmp" => &[Text(Argument(2)), Text(Argument(2))],
        "strtol" | "strtoul" | "strtoll" | "strtoull" | "strtoimax" | "strtoumax" | "strtod"
        | "strtof" | "strtold" => &[STRING, GetsPointer],
        "inet_aton" => &[STRING, Written(Fixed(4))],
        "sscanf" => &[STRING, OtherFormat],
        "strcpy" | "stpcpy" => &[GetsText, STRING],
        "strncpy" | "stpncpy" => &[Written(Argument(2)), Text(Argument(2))],
        "strlcpy" => &[Written(Argument(2)), STRING],
        "strlcat" => &[Rewritten(Argument(2)), STRING],
        "strcat" => &[Appended(Unbounded), STRING],
        "strncat" => &[Appended(Argument(2)), Text(Argument(2))],
        "printf" => &[Format],
        "vprintf" => &[OtherFormat],
        "syslog" | "__printf_chk" => &[Other, Format],
        "dprintf" => &[Descriptor, Format],
        "fprintf" => &[Stream, Format],
        "vfprintf" => &[Stream, OtherFormat],
        "__fprintf_chk" => &[Stream, Other, Format],
        "asprintf" => &[GetsPointer, Format],
        "vasprintf" => &[GetsPointer, OtherFormat],
        "sprintf" => &[GetsPrinted, Format],
        "vsprintf" => &[GetsPrinted, OtherFormat],
        "__sprintf_chk" => &[GetsPrinted, Other, Other, Format],
        "__vsprintf_chk" => &[GetsPrinted, Other, Other, OtherFormat],
        "snprintf" => &[Written(Argument(1)), Other, Format],
        "vsnprintf" => &[Written(Argument(1)), Other, OtherFormat],
        "__snprintf_chk" => &[Written(Argument(1)), Other, Other, Other, Format],
        "__vsnprintf_chk" => &[Written(Argument(1)), Other, Other, Other, OtherFormat],
        "fgets" | "strftime" | "getrandom" | "getcwd" | "gethostname" | "intelligen_read" => {
            &[Written(Argument(1))]
        }
        "fread" | "qsort" => &[Written(Product(1, 2))],
        "fwrite" => &[Read(Product(1, 2))],
        "read" | "pread" => &[Descriptor, Written(Argument(2))],
        "write" | "pwrite" => &[Descriptor, Read(Argument(2))],
        "recv" | "recvfrom" => &[Socket, Written(Argument(2))],
        "send" | "sendto" => &[Socket, Read(Argument(2))],
        "recvmsg" | "sendmsg" | "connect" | "bind" | "listen" | "accept" | "accept4"
        | "shutdown" | "getsockopt" | "setsockopt" | "getsockname" | "getpeername" => &[Socket],
        "close" | "lseek" | "fstat" | "dup" | "fcntl" | "ioctl" | "isatty" | "readv" | "writev"
        | "ftruncate" => &[Descriptor],
        "fopen" | "freopen" => &[Path, OpenMode],
        "fdopen" => &[Descriptor, OpenMode],
        "open" | "creat" | "stat" | "lstat" | "access" | "opendir" => &[Path],
        "time" => &[Written(Fixed(8))],
        "gettimeofday" => &[Written(Fixed(16))],
        "clock_gettime" => &[Other, Written(Fixed(16))],
        "pthread_mutex_init"
        | "pthread_mutex_lock"
        | "pthread_mutex_trylock"
        | "pthread_mutex_unlock"
        | "pthread_mutex_destroy" => &[Lock],
        "pthread_cond_init"
        | "pthread_cond_signal"
        | "pthread_cond_broadcast"
        | "pthread_cond_destroy" => &[Written(Fixed(48))],
        "malloc" | "valloc" => &[AllocationSize],
        "calloc" => &[AllocationSize, AllocationSize],
        "aligned_alloc" | "memalign" | "mmap" => &[Other, AllocationSize],
        "realloc" => &[Freed, AllocationSize],
        "reallocarray" => &[Freed, AllocationSize, AllocationSize],
        "free" => &[Freed],
        "ptrmask" | "ptr" | "threadlocal" => &[Unfollowed],
        _ => &[],
    }
}

/// The arguments that give the size of the one at `index`. A string may end before its limit.
pub fn lengths_of(name: &str, index: usize) -> impl Iterator<Item = usize> {
    let measured = parameters(name).get(index).filter(|it| !matches!(it, Text(_)));
    measured.into_iter().flat_map(|it| it.length_arguments())
}

/// Invented memory is no good to one that keeps a pointer between calls, or moves pointers around.
pub fn needs_real_memory(name: &str) -> bool {
    matches!(name, "strtok" | "qsort")
}

/// Whether its first argument is a thread, which is an address in the form of a number.
pub fn takes_thread(name: &str) -> bool {
    is_among(name, "pthread_join pthread_detach pthread_cancel pthread_kill pthread_setname_np")
}

/// `memcpy`, `memset`, `strcpy` and their kin, which count towards a function's priority.
pub fn is_memory_function(name: &str) -> bool {
    let is_kin = is_among(name, "mem* str* stp* bcopy bzero bcmp")
        || name.contains("sprintf")
        || name.contains("snprintf");
    is_kin && !parameters(name).is_empty() && !allocates(name)
}

pub fn allocates(name: &str) -> bool {
    matches!(name, "strdup" | "strndup")
        || (parameters(name).contains(&AllocationSize) && name != "mmap")
}

/// Whether it leaves new memory in its first argument.
pub fn allocates_into_argument(name: &str) -> bool {
    matches!(name, "posix_memalign" | "asprintf" | "vasprintf")
}

/// Whether its result points into its first argument.
pub fn returns_first_argument(name: &str) -> bool {
    is_among(
        name,
        "memcpy memmove memset memchr strcpy strncpy strcat strchr strrchr strstr strpbrk",
    )
}

/// For a function that compares two buffers, whether a literal's terminator is part of the match.
pub fn compares_terminator(name: &str) -> Option<bool> {
    match name {
        "strcmp" | "strcasecmp" | "strcoll" => Some(true),
        "memcmp" | "bcmp" | "strncmp" | "strncasecmp" | "strstr" | "strcasestr" => Some(false),
        _ => None,
    }
}

pub fn ends_process(name: &str) -> bool {
    matches!(name, "__assert_fail" | "abort" | "exit" | "_exit" | "trap")
}

/// Whether the process keeps something from this call that the library's globals may stand for.
pub fn outlives_input(name: &str) -> bool {
    const LASTING: &str = "pthread_key_create tss_create pthread_create thrd_create pthread_atfork \
        atexit on_exit at_quick_exit mmap dlopen open openat fopen newlocale";
    is_among(name, LASTING)
}

pub fn effect(name: &str) -> Option<Effect> {
    Some(match name {
        "socket" | "accept" | "accept4" | "res_send" | "res_nsend" | "res_query" | "res_nquery"
        | "res_search" | "res_nsearch" => Effect::Network,
        "getaddrinfo" | "gethostbyname" | "gethostbyaddr" | "getnameinfo" => Effect::Lookup,
        "fork" | "vfork" | "system" | "popen" | "posix_spawn" | "posix_spawnp" | "kill"
        | "killpg" | "daemon" | "execl" | "execlp" | "execv" | "execve" | "execvp" | "chdir"
        | "chroot" | "setuid" | "setrlimit" => Effect::Process,
        "raise" => Effect::Signal,
        "unlink" | "unlinkat" | "remove" | "rename" | "rmdir" | "mkdir" | "chmod" | "chown"
        | "link" | "symlink" | "truncate" | "mount" => Effect::FileSystem,
        "pause" | "sigwait" | "waitpid" => Effect::Blocking,
        _ => return None,
    })
}
