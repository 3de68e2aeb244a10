//! Keeps the library from the network, from other processes and from the user's files.
//!
//! Landlock decides where files may change, and seccomp which system calls there are. Both hold
//! for the thread that runs the inputs and for the threads that it starts.

mod gate;
mod launch;
mod scratch;
mod syscalls;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Once;

use intelligen_shared::{FENCE_REFUSED, PANIC_MARK, variable};
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules,
};

extern "C" {
    fn intelligen_prepare_reports();
    fn intelligen_report(line: *const libc::c_char);
    fn intelligen_rustc_writes_profiles() -> bool;
}

/// Arms the fence at the first input; later calls cost nothing.
///
/// Any earlier, and the parent process of `-fork` or `-merge` could not start its children.
#[inline]
pub fn arm() {
    static ARMED: Once = Once::new();
    ARMED.call_once(arm_harness);
}

/// The one folder in which the library may write. It need not be the current folder.
pub fn scratch_dir() -> &'static Path {
    scratch::dir()
}

/// Also for the library's temporary files, which have no other place.
fn offer_scratch_dir() -> PathBuf {
    let dir = scratch_dir().to_owned();
    env::set_var("TMPDIR", &dir);
    dir
}

fn arm_harness() {
    let mut writable = vec![offer_scratch_dir()];
    // SAFETY: neither has a precondition.
    let rustc_writes_profiles = unsafe {
        intelligen_prepare_reports();
        intelligen_rustc_writes_profiles()
    };
    if rustc_writes_profiles {
        let profile = env::var_os("LLVM_PROFILE_FILE").map(PathBuf::from);
        writable.extend(profile.as_deref().and_then(Path::parent).map(Path::to_owned));
    }
    report_panics();
    gate::open();
    enclose(&writable, None);
}

/// Stderr is closed in a campaign, and a user's failed assertion must still be told from a fault of ours.
fn report_panics() {
    let next = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(&panic.to_string().replacen("panicked at ", PANIC_MARK, 1).replacen(":\n", ": ", 1));
        next(panic)
    }));
}

/// Restricts this thread for good. It can still start `program`, if given by that very pointer.
fn enclose(writable: &[PathBuf], program: Option<*const libc::c_char>) {
    empty_stdin();
    // A build may choose the default, for machines whose environment is not ours to set.
    let default = option_env!("INTELLIGEN_DEFAULT_FENCE");
    let mode = env::var(variable::FENCE).ok().or(default.map(String::from));
    let parts = [("Landlock", restrict_files(writable)), ("seccomp", syscalls::restrict(program))];
    for (part, outcome) in parts {
        match outcome {
            Ok(()) => {}
            Err(cause) if mode.as_deref() == Some(variable::BEST_EFFORT) => {
                report(&format!(
                    "warning: the fence is weak, since {part} is not available ({cause})"
                ));
            }
            Err(cause) => refuse(&format!(
                "{part} is not available ({cause}), so nothing would keep the library from your files. \
                 Use Linux 5.13 or later with Landlock and seccomp on. On a machine that you can throw away, \
                 pass --allow-weak-fence or set {}=best-effort",
                variable::FENCE
            )),
        }
    }
}

fn restrict_files(writable: &[PathBuf]) -> Result<(), Box<dyn std::error::Error>> {
    // What only later versions of Landlock add, seccomp covers.
    let changes = AccessFs::from_write(ABI::V3);
    let devices = AccessFs::MakeBlock | AccessFs::MakeChar;
    let status = Ruleset::default()
        .handle_access(changes)?
        .create()?
        .add_rules(path_beneath_rules(writable, changes & !devices))?
        .add_rules(path_beneath_rules(["/dev/null"], changes))?
        .restrict_self()?;
    match status.ruleset {
        RulesetStatus::NotEnforced => Err("the kernel lacks it or has it switched off".into()),
        _ => Ok(()),
    }
}

/// Puts a pipe with no writer in place of stdin; `/dev/null` is not there on every machine.
fn empty_stdin() {
    let mut ends = [0; 2];
    // SAFETY: these are the descriptors just made, and stdin, which no Rust value owns.
    unsafe {
        if libc::pipe(ends.as_mut_ptr()) == 0 {
            libc::close(ends[1]);
            if ends[0] != libc::STDIN_FILENO {
                libc::dup2(ends[0], libc::STDIN_FILENO);
                libc::close(ends[0]);
            }
        }
    }
}

fn refuse(reason: &str) -> ! {
    report(&format!("error: cannot arm the fence: {reason}"));
    // SAFETY: nothing needs to be flushed. `exit` would make libFuzzer save the input as a crash.
    unsafe { libc::_exit(FENCE_REFUSED) }
}

/// Prints where the sanitizers do, which `-close_fd_mask` leaves open.
pub(crate) fn report(line: &str) {
    // SAFETY: the text ends in a zero.
    unsafe { intelligen_report(format!("{line}\0").as_ptr().cast()) }
}
