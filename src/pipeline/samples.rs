//! The sample files and dictionaries that a library ships.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::campaign::MAX_SEED_LENGTH;
use crate::console;
use crate::project::{Project, Target, TargetKind};
use crate::store::{digest, files_in, write_atomically};

/// Larger samples are slow, so they are only taken where there are few.
const LARGEST_USUAL_SAMPLE: u64 = 32 << 10;
const FEW_SAMPLES: usize = 32;
const MOST_SAMPLES: usize = 400;
/// libFuzzer ignores longer words.
const LONGEST_WORD: usize = 64;
const SAMPLE_FOLDERS: [&str; 10] =
    ["test", "sample", "example", "corpus", "seed", "fuzz", "input", "fixture", "data", "regress"];
/// Code, build files and documentation.
const NOT_SAMPLES: [&str; 36] = [
    "c", "h", "cc", "cpp", "cxx", "hpp", "rs", "py", "pl", "rb", "sh", "bat", "s", "asm", "o", "a",
    "so", "lo", "la", "am", "in", "ac", "m4", "mk", "cmake", "build", "dict", "options", "sln",
    "vcxproj", "vcproj", "filters", "inc", "lock", "d", "pyc",
];

fn files(root: &Path, crate_dir: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let is_the_librarys = move |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
        // Cargo tags its output folders, and our other crates have their records.
        let is_output = entry.file_type().is_dir()
            && ["CACHEDIR.TAG", ".intelligen"].iter().any(|mark| entry.path().join(mark).exists());
        !is_hidden && !is_output && entry.path() != crate_dir
    };
    WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_the_librarys)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
}

fn is_sample(path: &Path) -> bool {
    let lower = |name: &std::ffi::OsStr| name.to_string_lossy().to_lowercase();
    let (name, extension) = (
        path.file_name().map(lower).unwrap_or_default(),
        path.extension().map(lower).unwrap_or_default(),
    );
    let is_placed_so =
        path.iter().map(lower).any(|part| SAMPLE_FOLDERS.iter().any(|hint| part.contains(hint)));
    let is_housekeeping = ["makefile", "cmakelists", "readme", "license", "copying", "dockerfile"]
        .iter()
        .any(|start| name.starts_with(start));
    is_placed_so && !is_housekeeping && !NOT_SAMPLES.contains(&extension.as_str())
}

/// Copies the smallest sample files and the longest `literals` into the corpus of each entry harness, and says how many there were.
pub fn seed(
    project: &Project,
    root: &Path,
    targets: &[Target],
    literals: BTreeSet<Vec<u8>>,
) -> Result<usize> {
    let sized = files(root, &project.dir)
        .filter_map(|entry| Some((entry.metadata().ok()?.len(), entry.into_path())));
    let mut samples: Vec<(u64, PathBuf)> = sized
        .filter(|(size, path)| {
            (1..=MAX_SEED_LENGTH).contains(size) && path.strip_prefix(root).is_ok_and(is_sample)
        })
        .collect();
    samples.sort();
    let usual = samples.partition_point(|(size, _)| *size <= LARGEST_USUAL_SAMPLE);
    samples.truncate(usual.clamp(FEW_SAMPLES, MOST_SAMPLES));
    let mut literals = Vec::from_iter(literals);
    literals.sort_by_key(|literal| std::cmp::Reverse(literal.len()));
    literals.truncate(MOST_SAMPLES);
    let samples: Vec<Vec<u8>> =
        samples.iter().filter_map(|(_, path)| fs::read(path).ok()).chain(literals).collect();
    samples.iter().try_for_each(|it| plant(project, targets, it))?;
    Ok(samples.len())
}

/// The files in a folder that the user has named.
pub struct Seeds<'a> {
    folder: &'a Path,
    files: Vec<(PathBuf, u64)>,
}

impl<'a> Seeds<'a> {
    pub fn in_folder(folder: &'a Path) -> Result<Self> {
        let files = files_in(folder);
        ensure!(
            !files.is_empty(),
            "--seeds {} holds no file; give a folder of sample files",
            folder.display()
        );
        Ok(Self { folder, files })
    }

    pub fn add(self, project: &Project, targets: &[Target]) -> Result<()> {
        let (fit, large): (Vec<_>, Vec<_>) =
            self.files.into_iter().partition(|it| it.1 <= MAX_SEED_LENGTH);
        if let Some((first, _)) = large.first() {
            let count = console::count(large.len(), "sample");
            console::warn(format!("left out {count} of over 1 MiB, such as {}", first.display()));
        }
        let takers = targets.iter().filter(|it| takes_samples(it)).count();
        if takers == 0 {
            console::warn("no harness takes a file as its input, so --seeds adds nothing");
        }
        fit.iter().try_for_each(|(file, _)| plant(project, targets, &fs_err::read(file)?))?;
        let (takers, samples) =
            (console::count(takers, "harness"), console::count(fit.len(), "sample"));
        console::status(
            "Seeding",
            format!("{takers} with {samples} from {}", self.folder.display()),
        );
        Ok(())
    }
}

fn takes_samples(target: &Target) -> bool {
    matches!(target.kind, TargetKind::Entry | TargetKind::Own)
}

fn plant(project: &Project, targets: &[Target], sample: &[u8]) -> Result<()> {
    let name = format!("seed-{}", &digest(sample)[..20]);
    let takers = targets.iter().filter(|it| takes_samples(it));
    let copies = takers.map(|it| project.corpus(&it.name).join(&name));
    copies.filter(|it| !it.exists()).try_for_each(|it| write_atomically(&it, sample))
}

pub fn dictionary_words(root: &Path, crate_dir: &Path) -> BTreeSet<Vec<u8>> {
    let is_dictionary = |entry: &walkdir::DirEntry| {
        ["dict", "dictionary"].iter().any(|end| entry.file_name().to_string_lossy().ends_with(end))
    };
    let texts: Vec<Vec<u8>> = files(root, crate_dir)
        .filter(is_dictionary)
        .filter_map(|entry| fs::read(entry.path()).ok())
        .collect();
    texts
        .iter()
        .flat_map(|text| text.split(|byte| *byte == b'\n'))
        .filter_map(word)
        .filter(|word| (1..=LONGEST_WORD).contains(&word.len()))
        .collect()
}

/// Reads one line of the format that libFuzzer and AFL share: an optional name, then a quoted word.
fn word(line: &[u8]) -> Option<Vec<u8>> {
    let line = Some(line.trim_ascii()).filter(|line| !line.starts_with(b"#"))?;
    let mut rest = line[line.iter().position(|byte| *byte == b'"')? + 1..].strip_suffix(b"\"")?;
    let mut word = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return Some(word),
            [b'\\', b'x', high, low, after @ ..] => {
                (*hex::decode([*high, *low]).ok()?.first()?, after)
            }
            [b'\\', escaped, after @ ..] | [escaped, after @ ..] => (*escaped, after),
        };
        word.push(byte);
    }
}
