//! The folder in which the library may write.

use std::ffi::{CString, OsString};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs, io};

use intelligen_shared::variable;

const PREFIX: &str = "intelligen-scratch-";
/// A younger folder may be one that its process has yet to lock.
const STALE_AFTER: Duration = Duration::from_secs(10);

pub fn dir() -> &'static Path {
    static DIR: OnceLock<PathBuf> = OnceLock::new();
    DIR.get_or_init(|| {
        let chosen =
            env::var_os(variable::SCRATCH).filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let made = match &chosen {
            Some(dir) => fs::create_dir_all(dir).and_then(|()| dir.canonicalize()),
            None => temporary(),
        };
        made.unwrap_or_else(|error| {
            let place = chosen.unwrap_or_else(env::temp_dir);
            super::refuse(&format!(
                "no scratch folder at {} ({error}); set {} to another",
                place.display(),
                variable::SCRATCH
            ))
        })
    })
}

/// A new folder, locked for as long as this process lives and removed when it exits.
fn temporary() -> io::Result<PathBuf> {
    let parent = env::temp_dir().canonicalize()?;
    remove_stale(&parent);
    let template =
        CString::new(parent.join(format!("{PREFIX}XXXXXX")).into_os_string().into_vec())?;
    let mut name = template.into_bytes_with_nul();
    // SAFETY: `name` is a C string of our own, which mkdtemp changes in place.
    if unsafe { libc::mkdtemp(name.as_mut_ptr().cast()) }.is_null() {
        return Err(io::Error::last_os_error());
    }
    name.pop();
    let dir = PathBuf::from(OsString::from_vec(name));
    let _never_closed = lock(&dir).map(IntoRawFd::into_raw_fd);
    // SAFETY: the handler is a plain function.
    unsafe { libc::atexit(remove_own) };
    Ok(dir)
}

extern "C" fn remove_own() {
    // From inside the fence this removes the contents, but not the folder.
    let _ = fs::remove_dir_all(dir());
    if let Ok(path) = CString::new(dir().as_os_str().as_bytes()) {
        super::gate::remove_empty_dir(&path);
    }
}

/// A harness that crashed has left its folder behind.
fn remove_stale(parent: &Path) {
    // SAFETY: geteuid cannot fail.
    let user = unsafe { libc::geteuid() };
    let is_stale = |about: fs::Metadata| {
        let age = about.modified().ok().and_then(|time| time.elapsed().ok());
        about.is_dir() && about.uid() == user && age > Some(STALE_AFTER)
    };
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let suffix = name.as_bytes().strip_prefix(PREFIX.as_bytes());
        let is_ours = suffix.is_some_and(|suffix| suffix.len() == 6);
        if is_ours && entry.metadata().is_ok_and(is_stale) && lock(&entry.path()).is_some() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn lock(dir: &Path) -> Option<fs::File> {
    let file = fs::File::open(dir).ok()?;
    // SAFETY: the descriptor is open.
    (unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } == 0).then_some(file)
}
