//! Compiles in parallel, and only what has changed in content or flags.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::arguments::is_among;
use super::clang::{Clang, run};
use super::recipe::Language;
use super::{Result, read, rewrite, word, write};

/// The runtime's stand-in for a function of libc has this before its name.
const STAND_IN_PREFIX: &str = "__libc_intelligen_";

/// The methods of libstdc++'s `std::string`, and its `+`.
const STRING_CODE: &str = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE* \
    _ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE* _ZStplIcSt11char_traitsIcESaIcEE*";

/// Names a file that is to say what is being compiled, since cargo shows nothing of a build script.
pub const PROGRESS_VARIABLE: &str = "INTELLIGEN_PROGRESS";

/// The option after which a job's flags may name the folder that its relative paths start from.
pub const WORKING_DIR: &str = "-working-directory";

#[derive(Clone)]
pub struct Job {
    pub source: PathBuf,
    pub language: Language,
    pub flags: Vec<String>,
    pub is_hooked: bool,
    /// Whether its calls of libc go to the runtime's stand-ins.
    pub is_redirected: bool,
}

pub struct Objects<'a> {
    pub clang: &'a Clang,
    pub dir: PathBuf,
    /// The functions that the runtime has stand-ins for.
    pub replaced: Vec<String>,
    /// The sources of the hooks' rewriter, on which hooked objects depend.
    pub rewriter: Vec<PathBuf>,
}

/// The digest of every file that the objects were made from.
type Digests = Mutex<HashMap<PathBuf, u64>>;

impl Objects<'_> {
    /// The object to link into a harness.
    pub fn linked(&self, job: &Job) -> PathBuf {
        self.path(job, if job.is_redirected { "redirected.o" } else { "o" })
    }

    /// The object as the compiler left it.
    pub fn plain(&self, job: &Job) -> PathBuf {
        self.path(job, "o")
    }

    /// Brings the objects up to date, and gives the files that they depend on.
    pub fn make(&self, jobs: &[&Job], threads: usize) -> Result<BTreeSet<PathBuf>> {
        fs::create_dir_all(&self.dir)
            .map_err(|error| format!("cannot make {}: {error}", self.dir.display()))?;
        self.remove_unused(jobs);
        // The largest start first, so that no thread is left alone with one at the end.
        let mut queue = jobs.to_vec();
        queue.sort_by_cached_key(|job| {
            (fs::metadata(&job.source).map_or(0, |file| file.len()), self.stem(job))
        });
        queue.dedup_by_key(|job| self.stem(job));
        let (total, queue, digests) = (queue.len(), Mutex::new(queue), Digests::default());
        let progress = std::env::var_os(PROGRESS_VARIABLE);
        let next = || {
            let mut queue = queue.lock().unwrap();
            let job = queue.pop();
            let name = job.and_then(|job| job.source.file_name()).map(|it| it.to_string_lossy());
            let line = name.map(|name| format!("{}/{total} {name}", total - queue.len()));
            // The build does not depend on anyone watching.
            let _ = progress.as_ref().map(|file| fs::write(file, line.unwrap_or_default()));
            job
        };
        let work = || -> Result<()> {
            while let Some(job) = next() {
                self.refresh(job, &digests).inspect_err(|_| queue.lock().unwrap().clear())?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads.max(1)).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| "a build thread panicked")?)
        })?;
        // A file that is gone would make cargo run the build script every time.
        Ok(digests.into_inner().unwrap().into_keys().filter(|path| path.exists()).collect())
    }

    fn stem(&self, job: &Job) -> String {
        let key =
            digest((&self.clang.identity, &self.replaced, &job.source, &job.flags, job.is_hooked));
        let name = job.source.file_stem().unwrap_or_default().to_string_lossy();
        format!("{}-{key:016x}", name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
    }

    fn path(&self, job: &Job, extension: &str) -> PathBuf {
        self.dir.join(format!("{}.{extension}", self.stem(job)))
    }

    fn remove_unused(&self, jobs: &[&Job]) {
        let used: BTreeSet<String> = jobs.iter().map(|job| self.stem(job)).collect();
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            if !entry
                .file_name()
                .to_string_lossy()
                .split('.')
                .next()
                .is_some_and(|stem| used.contains(stem))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn refresh(&self, job: &Job, digests: &Digests) -> Result<()> {
        let stamp_path = self.path(job, "stamp");
        let stamp_of = |inputs: &mut dyn Iterator<Item = PathBuf>| -> String {
            inputs
                .map(|path| format!("{:016x} {}\n", file_digest(&path, digests), path.display()))
                .collect()
        };
        if let Ok(stamp) = read(&stamp_path) {
            let mut inputs = stamp.lines().filter_map(|line| Some(line.split_once(' ')?.1.into()));
            if !stamp.is_empty() && stamp_of(&mut inputs) == stamp && self.linked(job).exists() {
                return Ok(());
            }
            let _ = fs::remove_file(&stamp_path);
        }
        if !job.source.exists() {
            return Err(format!(
                "{} is gone; if the library's files have changed, run `cargo intelligen init` again",
                job.source.display()
            ));
        }
        // Taken first, so that an edit made during the compilation is seen by the next build.
        file_digest(&job.source, digests);
        let mut inputs = self
            .compile(job)
            .map_err(|error| format!("{} does not compile:\n{error}", job.source.display()))?;
        inputs.insert(job.source.clone());
        if job.is_redirected {
            let stand_ins =
                self.replaced.iter().map(|it| (it.clone(), format!("{STAND_IN_PREFIX}{it}")));
            let renamings = Vec::from_iter(stand_ins.chain(self.own_strings(job)?));
            self.clang.rename_symbols(&self.plain(job), &self.linked(job), &renamings)?;
        }
        write(&stamp_path, &stamp_of(&mut inputs.into_iter()))
    }

    /// New names for the object's copies of `std::string`'s code. Under the old ones libFuzzer and the C++ library
    /// would run them too, and with them the runtime's hooks, even while they report a crash.
    fn own_strings(&self, job: &Job) -> Result<Vec<(String, String)>> {
        if job.language != Language::Cxx {
            return Ok(Vec::new());
        }
        let defined = self.clang.symbols(&[self.plain(job)])?.defined.into_iter();
        let is_of_strings = |name: &String| is_among(name, STRING_CODE);
        Ok(defined.filter(is_of_strings).map(|it| (it.clone(), it + ".library")).collect())
    }

    /// Gives the files that were read.
    fn compile(&self, job: &Job) -> Result<BTreeSet<PathBuf>> {
        let (object, depfile) = (self.plain(job), self.path(job, "d"));
        let clang = || {
            let mut command = self.clang.command();
            command.args(&job.flags);
            command
        };
        let mut first = clang();
        // Not `-MMD`, since `-isystem` may name a folder of the library's.
        first.args(["-MD", "-MT", "object", "-MF", &word(&depfile)]);
        let mut inputs = BTreeSet::new();
        match job.language {
            Language::Object => {
                fs::copy(&job.source, &object).map_err(|error| error.to_string())?;
            }
            Language::C | Language::Cxx if job.is_hooked => {
                // The sanitizers mark functions when the IR is written and add their checks when it is compiled.
                let ir = self.path(job, "ll");
                first.args(["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]);
                run(first.args(language_flags(job)).arg(&job.source).arg("-o").arg(&ir))?;
                let hooked = rewrite::add_hooks(&read(&ir)?);
                write(
                    &ir,
                    &hooked
                        .map_err(|error| format!("cannot add the lazy store's hooks: {error}"))?,
                )?;
                run(clang()
                    .args(["-Qunused-arguments", "-c", "-x", "ir"])
                    .arg(&ir)
                    .arg("-o")
                    .arg(&object))?;
                let _ = fs::remove_file(ir);
                inputs.extend(self.rewriter.iter().cloned());
            }
            _ => drop(run(first
                .arg("-c")
                .args(language_flags(job))
                .arg(&job.source)
                .arg("-o")
                .arg(&object))?),
        }
        // Plain assembly and ready objects have no such file.
        let included = prerequisites(&read(&depfile).unwrap_or_default());
        let start = job.flags.iter().skip_while(|flag| *flag != WORKING_DIR).nth(1);
        inputs.extend(
            included.iter().map(|file| Path::new(start.map_or("", String::as_str)).join(file)),
        );
        Ok(inputs)
    }
}

/// A build may compile a `.c` file as C++.
fn language_flags(job: &Job) -> &'static [&'static str] {
    if job.language == Language::Cxx { &["-x", "c++"] } else { &[] }
}

/// The files after the colon of a rule that clang wrote for make.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(':').map_or("", |(_, list)| list);
    let list =
        list.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    list.split_ascii_whitespace().map(|path| path.replace('\0', " ").into()).collect()
}

fn file_digest(path: &Path, digests: &Digests) -> u64 {
    *digests.lock().unwrap().entry(path.to_owned()).or_insert_with(|| digest(fs::read(path).ok()))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
