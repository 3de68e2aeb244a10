//! The system calls that the library may make. Any other fails with `EPERM`.

use std::collections::BTreeMap;
use std::error::Error;

use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

/// These touch only this process and its descriptors, or are Landlock's to decide.
#[rustfmt::skip]
const FREE: &[c_long] = &[
    // Memory
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_msync, SYS_mlock,
    SYS_munlock, SYS_membarrier, SYS_memfd_create, SYS_get_mempolicy,
    // Open descriptors
    SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_dup, SYS_dup3, SYS_pipe2, SYS_eventfd2, SYS_ftruncate, SYS_fallocate,
    SYS_fsync, SYS_fdatasync, SYS_flock, SYS_copy_file_range, SYS_splice, SYS_ppoll, SYS_pselect6,
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
    SYS_recvfrom, SYS_recvmsg, SYS_getsockopt, SYS_shutdown,
    // Looking at files
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
    SYS_getdents64, SYS_getcwd, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr,
    SYS_flistxattr,
    // Changing files
    SYS_mkdirat, SYS_unlinkat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_mknodat,
    // Threads and signals
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max, SYS_sched_get_priority_min,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_restart_syscall, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid,
    SYS_prctl,
    // Time and facts
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday, SYS_times,
    SYS_getitimer, SYS_setitimer, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid,
    SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_getrusage,
    SYS_getpriority, SYS_getcpu, SYS_getrandom, SYS_uname, SYS_sysinfo,
    // Answered by the filter for `UNCHECKABLE`
    SYS_clone3, SYS_openat2,
];

/// The older forms of the same.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const FREE_ON_THIS_PROCESSOR: &[c_long] = &[
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_dup2, SYS_pipe, SYS_poll, SYS_select,
    SYS_epoll_create, SYS_epoll_wait, SYS_sendfile, SYS_fadvise64, SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink,
    SYS_rename, SYS_renameat, SYS_link, SYS_symlink, SYS_time, SYS_getpgrp, SYS_getrlimit, SYS_arch_prctl,
];
/// `renameat` and `getrlimit`, which the libc crate does not name there.
#[cfg(not(target_arch = "x86_64"))]
const FREE_ON_THIS_PROCESSOR: &[c_long] = &[38, 163];

/// Their arguments lie in memory, where a filter cannot look. Told that they do not exist, libc uses the older ones.
const UNCHECKABLE: [c_long; 2] = [SYS_clone3, SYS_openat2];

/// The calls that open a path, and which argument has the flags.
const OPENERS: &[(c_long, u8)] = &[
    (SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1),
];

type Applied = Result<(), Box<dyn Error>>;
type Rules = BTreeMap<c_long, Vec<SeccompRule>>;
/// That the 32-bit argument at this index compares so with this value.
type Test = (u8, SeccompCmpOp, u64);

pub fn restrict(program: Option<*const c_char>) -> Applied {
    let mut allowed: Rules =
        FREE.iter().chain(FREE_ON_THIS_PROCESSOR).map(|call| (*call, Vec::new())).collect();
    for (call, tests) in conditional() {
        let conditions = tests.into_iter().map(|(index, comparison, value)| {
            SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value)
        });
        let rule = SeccompRule::new(conditions.collect::<Result<_, _>>()?)?;
        allowed.entry(call).or_default().push(rule);
    }
    if let Some(program) = program {
        let is_that_pointer =
            SeccompCondition::new(0, SeccompCmpArgLen::Qword, Eq, program as u64)?;
        allowed.insert(SYS_execve, vec![SeccompRule::new(vec![is_that_pointer])?]);
    }
    let uncheckable = UNCHECKABLE.map(|call| (call, Vec::new())).into();
    // In this order, since the second forbids adding filters.
    apply(uncheckable, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow)?;
    apply(allowed, SeccompAction::Allow, SeccompAction::Errno(EPERM as u32))
}

/// Each call is allowed if all the tests of one of its entries hold.
fn conditional() -> Vec<(c_long, Vec<Test>)> {
    let has = |index, flag: c_int| (index, MaskedEq(flag as u64), flag as u64);
    let is = |index, value: u64| (index, Eq, value);
    let mut calls = vec![
        (SYS_clone, vec![has(0, CLONE_THREAD)]),
        // LeakSanitizer's helper, which then stops our threads. Landlock keeps ptrace from all others.
        (SYS_clone, vec![has(0, CLONE_UNTRACED | CLONE_VM)]),
        (SYS_ptrace, vec![(0, Ne, PTRACE_TRACEME as u64)]),
        (SYS_prlimit64, vec![is(0, 0)]),
        // `abort` and `raise`.
        (SYS_tgkill, vec![is(0, std::process::id().into())]),
    ];
    // Such a pair is connected for good, so it leads nowhere else. A pair for datagrams could be given an address.
    for kind in [SOCK_STREAM, SOCK_SEQPACKET] {
        let kind = (1, MaskedEq(!(SOCK_NONBLOCK | SOCK_CLOEXEC) as u32 as u64), kind as u64);
        calls.push((SYS_socketpair, vec![is(0, AF_UNIX as u64), kind]));
    }
    // With an address of no length, it is a `write`.
    calls.push((SYS_sendto, vec![is(5, 0)]));
    // Early Landlock lets a file be truncated by opening it for reading.
    for &(call, flags) in OPENERS {
        calls.push((call, vec![(flags, MaskedEq(O_TRUNC as u64), 0)]));
        for access in [O_WRONLY, O_RDWR] {
            calls.push((call, vec![(flags, MaskedEq(O_ACCMODE as u64), access as u64)]));
        }
    }
    // Others of these two change a file that is open for reading, or have the kernel send signals.
    let controls = [TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIOCLEX];
    calls.extend(controls.map(|request| (SYS_ioctl, vec![is(1, request as _)])));
    let commands =
        [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_GETLK, F_SETLK, F_SETLKW];
    calls.extend(commands.map(|command| (SYS_fcntl, vec![is(1, command as u64)])));
    // With `O_ASYNC`, a terminal signals all the processes in its foreground.
    calls.push((SYS_fcntl, vec![is(1, F_SETFL as u64), (2, MaskedEq(O_ASYNC as u64), 0)]));
    calls
}

fn apply(rules: Rules, matched: SeccompAction, otherwise: SeccompAction) -> Applied {
    let filter = SeccompFilter::new(rules, otherwise, matched, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
