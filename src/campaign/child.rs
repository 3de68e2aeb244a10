//! A harness's process, which never outlives the tool.

use std::io::Read;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::process::Command;

/// How much of the end of a fuzzer's log is kept.
const LOG_BYTES: usize = 256 << 10;
/// How long a process may outlive its stderr.
const LAST_MOMENTS: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// Has the kernel kill the process when the thread that starts it ends. Its own process group
/// keeps Ctrl-C from it, so that we decide where it stops.
fn tethered(command: &Command) -> duct::Expression {
    let tool = std::process::id() as libc::pid_t;
    before_exec(&command.expression(), move || {
        // SAFETY: plain system calls that touch no memory.
        unsafe {
            libc::setpgid(0, 0);
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if libc::getppid() != tool {
                libc::_exit(1);
            }
        }
    })
}

/// Has a harness run files, and gives its status and its log. It names each file there, so a long
/// silence means that even its timeout is stuck, as after a corruption of the heap.
pub fn run_files(command: &Command) -> Result<(ExitStatus, String)> {
    run_until_silent(command, LONGEST_SILENCE)
}

fn run_until_silent(command: &Command, silence: Duration) -> Result<(ExitStatus, String)> {
    let log = tempfile::NamedTempFile::new()?;
    let handle = tethered(command).stdout_null().stderr_path(log.path()).start();
    let handle = handle.context("cannot start a harness")?;
    let mut length = 0;
    while handle.wait_timeout(silence)?.is_none() {
        if std::mem::replace(&mut length, log.as_file().metadata()?.len()) == length {
            handle.kill()?;
        }
    }
    Ok((handle.wait()?.status, crate::store::read_text(log.path())?))
}

fn before_exec(
    expression: &duct::Expression,
    action: impl Fn() + Copy + Send + Sync + 'static,
) -> duct::Expression {
    expression.before_spawn(move |command| {
        // SAFETY: the actions in this file only make system calls, which is safe after a fork.
        unsafe {
            command.pre_exec(move || {
                action();
                Ok(())
            })
        };
        Ok(())
    })
}

/// Killed when dropped.
pub struct Child {
    handle: duct::Handle,
    log: Option<JoinHandle<Vec<u8>>>,
}

impl Child {
    /// The child inherits `board`. `on_end` is called from another thread when it ends.
    pub fn start(
        command: &Command,
        board: RawFd,
        is_reproducible: bool,
        on_end: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        let expression = before_exec(&tethered(command), move || {
            // SAFETY: plain system calls that touch no memory.
            unsafe {
                libc::fcntl(board, libc::F_SETFD, 0);
                if is_reproducible {
                    // libFuzzer's mutations depend on the addresses that it sees compared.
                    libc::personality(libc::ADDR_NO_RANDOMIZE as _);
                }
            }
        });
        let handle = expression.stdout_null().stderr_file(writer).start();
        let handle = handle.with_context(|| format!("cannot start `{command}`"))?;
        let log = std::thread::spawn(move || {
            let log = read_tail(reader);
            on_end();
            log
        });
        Ok(Self { handle, log: Some(log) })
    }

    /// Waits for its end, and gives its status and the end of its stderr.
    pub fn wait(mut self) -> Result<(ExitStatus, String)> {
        // Its stderr also ends if the library closes that, and a process that cannot report is of no use.
        if self.handle.wait_timeout(LAST_MOMENTS)?.is_none() {
            self.kill();
        }
        let status = self.handle.wait()?.status;
        let log = self.log.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        Ok((status, String::from_utf8_lossy(&log).into_owned()))
    }

    /// Has libFuzzer check its timeout now, which its own timer may do a second or more late.
    pub fn check_timeout(&self) {
        for process in self.handle.pids() {
            // SAFETY: it is our child and has not been waited for, so the id is still its own.
            unsafe { libc::kill(process as libc::pid_t, libc::SIGALRM) };
        }
    }

    pub fn kill(&self) {
        // It only fails if the process has already ended.
        let _ = self.handle.kill();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        let _ = self.handle.wait();
    }
}

fn read_tail(mut source: impl Read) -> Vec<u8> {
    let mut tail = Vec::new();
    while source.by_ref().take(LOG_BYTES as u64).read_to_end(&mut tail).is_ok_and(|read| read > 0) {
        tail.drain(..tail.len().saturating_sub(LOG_BYTES));
    }
    tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_closes_its_stderr_is_not_waited_for() {
        let command = Command::new("sh").args(["-c", "echo bye >&2; exec sleep 3600 2>&-"]);
        let (status, log) = Child::start(&command, -1, false, || {}).unwrap().wait().unwrap();
        assert_eq!((status.code(), log.as_str()), (None, "bye\n"));
    }

    #[test]
    fn a_process_that_falls_silent_is_killed_and_its_log_is_kept() {
        let stuck = Command::new("sh").args(["-c", "echo Running >&2; exec sleep infinity"]);
        let (status, log) = run_until_silent(&stuck, Duration::from_secs(1)).unwrap();
        assert_eq!((status.code(), &*log), (None, "Running\n"));
    }
}
