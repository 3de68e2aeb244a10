//! A harness's inputs on disk: its corpus, its crashes, and the crashes not yet examined.

use std::collections::HashSet;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;

use super::tuning::ARTIFACTS_PER_FINDING;
use crate::project::Project;
use crate::store::{digest, files_in, write_atomically};

/// What libFuzzer says before the path of a crashing input.
pub const CRASH_SAVED: &str = "Test unit written to ";

/// libFuzzer ignores a failed write, so we stop while there is still room.
const LEAST_FREE_BYTES: u64 = 16 << 20;

pub struct Inputs {
    pub corpus: PathBuf,
    pub artifacts: PathBuf,
    /// libFuzzer writes crashes here, and each stays until it has been examined.
    pub incoming: PathBuf,
}

impl Inputs {
    /// Makes the folders. A crash that a killed campaign left unexamined joins the corpus, so it is met again.
    /// A campaign that `is_focused` starts from the committed inputs alone, since they run the same edges and load far sooner.
    pub fn open(project: &Project, target: &str, is_focused: bool) -> Result<Self> {
        merge_focused(project, target)?;
        let committed = files_in(&project.regression(target));
        let inputs = Self {
            corpus: if is_focused && !committed.is_empty() {
                focused(project, target)
            } else {
                project.corpus(target)
            },
            artifacts: project.artifacts(target),
            incoming: project.work_dir().join("incoming").join(target),
        };
        for dir in [&inputs.corpus, &inputs.artifacts, &inputs.incoming] {
            fs::create_dir_all(dir)?;
        }
        // Samples may be what the changes need.
        let is_seed = |(file, _): &(PathBuf, u64)| {
            file.file_name().is_some_and(|it| it.as_bytes().starts_with(b"seed-"))
        };
        let seeds = files_in(&project.corpus(target)).into_iter().filter(is_seed);
        add_new(&inputs.corpus, committed.into_iter().chain(seeds))?;
        for (crash, _) in files_in(&inputs.incoming) {
            copy_into(&inputs.corpus, "", &crash)?;
            remove(&crash)?;
        }
        Ok(inputs)
    }

    /// The crashing input that a fuzzer's log names.
    pub fn crash_in(&self, log: &str) -> Option<PathBuf> {
        let (_, rest) = log.rsplit_once(CRASH_SAVED)?;
        let name = Path::new(rest.lines().next()?).file_name()?.to_str()?;
        Some(self.incoming.join(name)).filter(|path| !name.starts_with("slow-") && path.is_file())
    }

    /// Moves the corpus files that libFuzzer loaded as `crash` among the artifacts, and says whether there were any.
    pub fn set_aside(&self, crash: &[u8]) -> Result<bool> {
        let files = files_in(&self.corpus);
        let matching = |fits: &dyn Fn(u64) -> bool| -> Vec<&PathBuf> {
            let sized = files.iter().filter(|(_, size)| fits(*size)).map(|(path, _)| path);
            sized
                .filter(|path| fs::read(path).is_ok_and(|bytes| bytes.starts_with(crash)))
                .collect()
        };
        let length = crash.len() as u64;
        let mut culprits = matching(&|size| size == length);
        if culprits.is_empty() && length > 1 {
            // libFuzzer cuts a file at `-max_len`.
            culprits = matching(&|size| size > length);
        }
        for file in &culprits {
            copy_into(&self.artifacts, "corpus-", file)?;
            remove(file)?;
        }
        Ok(!culprits.is_empty())
    }

    pub fn keep_artifact(&self, crash: &Path) -> Result<PathBuf> {
        copy_into(&self.artifacts, "", crash)
    }

    /// Keeps `crash` under its finding's id, unless there are enough of those.
    pub fn keep_example(&self, crash: &Path, finding: &str) -> Result<()> {
        let prefix = format!("{finding}-");
        let kept = files_in(&self.artifacts).into_iter().filter(|(path, _)| {
            path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
        });
        if kept.count() < ARTIFACTS_PER_FINDING {
            copy_into(&self.artifacts, &prefix, crash)?;
        }
        Ok(())
    }
}

fn focused(project: &Project, target: &str) -> PathBuf {
    project.work_dir().join("focused").join(target)
}

/// Moves what a focused campaign has found to the corpus.
pub fn merge_focused(project: &Project, target: &str) -> Result<()> {
    let dir = focused(project, target);
    if dir.exists() {
        add_new(&project.corpus(target), files_in(&dir).into_iter())?;
        fs::remove_dir_all(dir)?;
    }
    Ok(())
}

fn add_new(corpus: &Path, files: impl Iterator<Item = (PathBuf, u64)>) -> Result<()> {
    let known = files_in(corpus).into_iter().flat_map(|(file, _)| fs::read(file).map(digest));
    let mut known = HashSet::<String>::from_iter(known);
    for (file, _) in files {
        let bytes = fs::read(&file)?;
        if known.insert(digest(&bytes)) {
            write_atomically(&corpus.join(digest(&bytes)), &bytes)?;
        }
    }
    Ok(())
}

fn copy_into(dir: &Path, prefix: &str, file: &Path) -> Result<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let copy = dir.join(format!("{prefix}{name}"));
    write_atomically(&copy, &fs::read(file)?)?;
    Ok(copy)
}

/// Two processes of one harness can crash on the same input, so it may be gone already.
pub fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => Ok(removed?),
    }
}

pub fn check_free_space(dir: &Path) -> Result<()> {
    let path = CString::new(dir.as_os_str().as_bytes())?;
    // SAFETY: zeros are a valid `statvfs`, and the call writes only to it.
    let (status, disk) = unsafe {
        let mut disk: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(path.as_ptr(), &mut disk), disk)
    };
    // A file system without limits reports totals of 0.
    let lacks_bytes = disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES;
    let lacks_files = disk.f_files > 0 && disk.f_favail < 1000;
    if status == 0 && (lacks_bytes || lacks_files) {
        bail!(
            "the disk that holds {} is nearly full, so fuzzing has stopped; \
             the corpus and findings are kept: free some space and run again",
            dir.display()
        );
    }
    Ok(())
}
