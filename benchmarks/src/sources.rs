//! Gets a library's Debian source package, and its sample files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_intelligen::console;
use cargo_intelligen::process::{Command, tail};

use crate::bench::Bench;
use crate::files;
use crate::libraries::{Library, Samples};

/// The Debian release that has the versions that we measure.
const RELEASE: &str = "bookworm";

/// Fills [`Bench::source`], unless that has been done.
pub fn unpack(bench: &Bench, library: &Library) -> Result<()> {
    let source = bench.source(library);
    if source.exists() {
        return Ok(());
    }
    let package = match &bench.sources {
        Some(dir) => find(dir, library)?.with_context(|| {
            format!("{} has no {} {}", dir.display(), library.name, library.version)
        })?,
        None => download(&bench.work.join("downloads"), library)?,
    };
    let partial = source.with_extension("partial");
    if package.is_dir() {
        files::copy(&package, &partial)?;
    } else {
        files::empty(&partial)?;
        Command::new("tar")
            .args(["--strip-components=1", "-xf"])
            .arg(package)
            .dir(&partial)
            .read()?;
    }
    Ok(fs::rename(partial, source)?)
}

/// The tree with Debian's patches, or else the upstream tarball.
fn find(dir: &Path, library: &Library) -> Result<Option<PathBuf>> {
    let Library { name, version, .. } = library;
    let tree = format!("{name}-{version}");
    let tarballs = ["gz", "xz"].map(|end| format!("{name}_{version}.orig.tar.{end}"));
    let present = files::list(dir)?;
    let mut places = [tree].into_iter().chain(tarballs).map(|name| dir.join(name));
    Ok(places.find(|path| present.contains(path)))
}

fn download(dir: &Path, library: &Library) -> Result<PathBuf> {
    console::status("Downloading", library.name);
    let apt = private_apt(&dir.join("apt"))?;
    // A mirror may lack Debian's patches, which fails the command yet leaves the tarball.
    let output = apt.args(["source", "--only-source", library.name]).dir(dir).output()?;
    find(dir, library)?.with_context(|| {
        let said = tail(&String::from_utf8_lossy(&output.stderr));
        format!(
            "apt-get gave no {} {}; get it and pass --sources\n{said}",
            library.name, library.version
        )
    })
}

/// An `apt-get` that knows the sources on the system's Debian mirrors, and keeps its state in `dir`.
fn private_apt(dir: &Path) -> Result<Command> {
    let list = dir.join("sources.list");
    let setting = |name: &str, path: &Path| format!("-o{name}={}", path.display());
    let apt = Command::new("apt-get").args([
        setting("Dir::Etc::SourceList", &list),
        setting("Dir::Etc::SourceParts", &dir.join("parts")),
        setting("Dir::State::Lists", &dir.join("lists")),
        setting("Dir::Cache", &dir.join("cache")),
    ]);
    let mirrors = Command::new("apt-get")
        .args(["indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian"])
        .read()
        .context("downloading needs Debian's apt; elsewhere, pass --sources")?;
    let entry = |(uri, suite): (&str, &str)| {
        let pocket = if suite.ends_with("-security") { "-security" } else { "" };
        format!("deb-src {uri} {RELEASE}{pocket} main\n")
    };
    let entries: BTreeSet<_> =
        mirrors.lines().filter_map(|line| line.split_once(' ')).map(entry).collect();
    ensure!(
        !entries.is_empty(),
        "apt knows no Debian mirror; run `apt-get update`, or pass --sources"
    );
    for folder in ["parts", "lists/partial", "cache"] {
        fs::create_dir_all(dir.join(folder))?;
    }
    fs::write(list, String::from_iter(entries))?;
    apt.clone().arg("update").read()?;
    Ok(apt)
}

/// The contents of the sample files that suit every harness.
pub fn samples(bench: &Bench, library: &Library) -> Result<Vec<Vec<u8>>> {
    let source = bench.source(library);
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    match library.samples {
        Samples::Files(places) => {
            let paths = places.iter().flat_map(|place| files::below(&source.join(place)));
            paths.map(|path| read(&path)).collect()
        }
        Samples::Generated { .. } => Ok(Vec::new()),
        Samples::Patterns(script) => {
            let pattern = regex::bytes::Regex::new(r"(?m-u)^/(.+)/[a-z_,]*$")?;
            let script = read(&source.join(script))?;
            Ok(pattern.captures_iter(&script).step_by(10).map(|found| found[1].to_vec()).collect())
        }
    }
}
