//! What the C library's functions do with their arguments.

use super::usage::Use;

/// A side effect that a harness has no business causing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Network,
    Process,
    FileSystem,
    Blocking,
}

/// Strips what clang and glibc add to a name: `llvm.memcpy.p0.p0.i64`, `__strcpy_chk`, `__isoc99_sscanf`, `fopen64`.
pub fn plain_name(name: &str) -> &str {
    match name {
        // C++'s `new` and `delete`.
        "_Znwm" | "_Znam" => return "malloc",
        "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => return "free",
        _ => {}
    }
    if let Some(intrinsic) = name.strip_prefix("llvm.") {
        return intrinsic.split('.').next().unwrap_or(intrinsic);
    }
    let name = ["__isoc99_", "__isoc23_", "__"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    ["_chk", "64"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// One letter for each argument: `r` read and `w` written for a length `n`, `s` read as a string,
/// `t` read up to a terminator or a length, `o` written as far as needed, `x` one value written,
/// `a` size allocated, `f` freed, `p` path, `m` open mode, `d` descriptor, `%` format.
fn signature(name: &str) -> &'static str {
    match name {
        "memcpy" | "memmove" | "mempcpy" => "wrn",
        "bcopy" => "rwn",
        "memset" => "w-n",
        "bzero" | "explicit_bzero" | "getrandom" | "getcwd" | "gethostname" | "fgets" => "wn",
        "memcmp" | "bcmp" => "rrn",
        "memchr" | "memrchr" => "r-n",
        "strlen" | "strdup" | "strchr" | "strrchr" | "atoi" | "atol" | "atoll" | "atof"
        | "puts" | "fputs" | "getenv" | "inet_addr" => "s",
        "strtol" | "strtoul" | "strtoll" | "strtoull" | "strtod" | "strtof" | "strtold"
        | "inet_aton" => "sx",
        "strcmp" | "strcasecmp" | "strcoll" | "strstr" | "strspn" | "strcspn" | "strpbrk"
        | "sscanf" | "strtok" => "ss",
        "strncmp" | "strncasecmp" => "ttn",
        "strnlen" | "strndup" => "tn",
        "strcpy" | "strcat" | "stpcpy" => "os",
        "strncpy" | "strncat" | "strlcpy" | "strlcat" => "wtn",
        "sprintf" | "vsprintf" => "o%",
        "snprintf" | "vsnprintf" => "wn%",
        "printf" | "vprintf" => "%",
        "fprintf" | "vfprintf" => "r%",
        "asprintf" | "vasprintf" => "x%",
        "malloc" | "valloc" => "a",
        "calloc" => "aa",
        "aligned_alloc" | "memalign" | "mmap" => "-a",
        "realloc" => "fa",
        "reallocarray" => "faa",
        "free" => "f",
        "fopen" | "freopen" => "pm",
        "open" | "creat" | "stat" | "lstat" | "access" | "opendir" => "p",
        "fdopen" => "dm",
        "read" | "pread" | "recv" => "dwn",
        "write" | "pwrite" | "send" => "drn",
        "close" | "lseek" | "fstat" | "dup" | "fcntl" | "ioctl" | "isatty" | "readv" | "writev"
        | "ftruncate" => "d",
        "fread" | "qsort" => "wnn",
        "fwrite" => "rnn",
        _ => "",
    }
}

/// How a function of the C library uses its argument at `index`.
pub fn argument_use(name: &str, index: usize) -> Use {
    let string = Use::READ | Use::INDEXED | Use::STRING;
    match signature(name).as_bytes().get(index) {
        Some(b'w') if matches!(name, "memset" | "bzero") => Use::WRITTEN | Use::CLEARED,
        Some(b'r') => Use::READ,
        Some(b'w' | b'x') => Use::WRITTEN,
        Some(b'o') => Use::WRITTEN | Use::INDEXED,
        Some(b's') => string,
        Some(b't') => Use::READ | Use::INDEXED | Use::TERMINATOR_CHECKED,
        Some(b'n') => Use::COPY_SIZE,
        Some(b'a') => Use::ALLOCATION_SIZE,
        Some(b'f') => Use::FREED,
        Some(b'p') => string | Use::PATH,
        Some(b'm') => string | Use::OPEN_MODE,
        Some(b'%') => string | Use::FORMAT,
        Some(b'd') => Use::DESCRIPTOR,
        _ => Use::empty(),
    }
}

/// The arguments that give the length of the one at `index`.
pub fn lengths_of(name: &str, index: usize) -> impl Iterator<Item = usize> {
    let letters = signature(name).as_bytes();
    let is_measured = matches!(letters.get(index), Some(b'r' | b'w'));
    (0..letters.len()).filter(move |other| is_measured && letters[*other] == b'n')
}

/// `memcpy`, `memset`, `strcpy` and their kin, which count towards a function's priority.
pub fn is_memory_function(name: &str) -> bool {
    let family = ["mem", "str", "stp", "bcopy", "bzero", "bcmp"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || name.contains("sprintf")
        || name.contains("snprintf");
    family && !signature(name).is_empty() && !allocates(name)
}

pub fn allocates(name: &str) -> bool {
    matches!(name, "strdup" | "strndup") || (signature(name).contains('a') && name != "mmap")
}

pub fn copies_memory(name: &str) -> bool {
    signature(name) == "wrn"
}

/// Whether its result points into its first argument.
pub fn returns_first_argument(name: &str) -> bool {
    matches!(
        name,
        "memcpy"
            | "memmove"
            | "memset"
            | "memchr"
            | "strcpy"
            | "strncpy"
            | "strcat"
            | "strchr"
            | "strrchr"
            | "strstr"
            | "strpbrk"
    )
}

pub fn ends_process(name: &str) -> bool {
    matches!(name, "assert_fail" | "abort" | "exit" | "_exit" | "trap")
}

pub fn effect(name: &str) -> Option<Effect> {
    Some(match name {
        "socket" | "connect" | "bind" | "listen" | "accept" | "accept4" | "sendto"
        | "getaddrinfo" | "gethostbyname" | "gethostbyaddr" | "getnameinfo" => Effect::Network,
        "fork" | "vfork" | "system" | "popen" | "posix_spawn" | "posix_spawnp" | "kill"
        | "killpg" | "raise" | "daemon" | "execl" | "execlp" | "execv" | "execve" | "execvp"
        | "chdir" | "chroot" | "setuid" | "setrlimit" | "alarm" | "setitimer" => Effect::Process,
        "unlink" | "unlinkat" | "remove" | "rename" | "rmdir" | "mkdir" | "chmod" | "chown"
        | "link" | "symlink" | "truncate" | "mount" => Effect::FileSystem,
        "select" | "pselect" | "poll" | "ppoll" | "epoll_wait" | "pause" | "sigwait"
        | "waitpid" => Effect::Blocking,
        _ => return None,
    })
}
