//! One folder for all of a command's temporary files. If the command is killed, the next one removes it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "intelligen-temporary-";

/// Removed when dropped. The lock says that it is in use, and ends with the process however that ends.
pub struct Folder {
    _dir: TempDir,
    _lock: File,
}

/// Makes the folder, and has `tempfile` use it from now on. Where that fails, the first use of `tempfile` says why.
pub fn claim() -> io::Result<Folder> {
    let parent = std::env::temp_dir().canonicalize()?;
    remove_abandoned(&parent);
    loop {
        let private = fs::Permissions::from_mode(0o700);
        let dir =
            tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&parent)?;
        let lock = File::open(dir.path()).and_then(|file| file.lock().map(|()| file));
        // Until it was locked, another command could take it for abandoned.
        if dir.path().exists() {
            let lock = lock?;
            let _ = tempfile::env::override_temp_dir(dir.path());
            return Ok(Folder { _dir: dir, _lock: lock });
        }
    }
}

fn remove_abandoned(parent: &Path) {
    // SAFETY: geteuid cannot fail.
    let user = unsafe { libc::geteuid() };
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
