//! Gets a library's Debian source package, and its sample files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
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
    let partial = source.with_extension("partial");
    let Library { name, version, .. } = library;
    // The tree with Debian's patches, if that has arrived.
    extract(&package(bench, name, version, &[format!("{name}-{version}")])?, &partial)?;
    Ok(fs::rename(partial, source)?)
}

/// Fills `dir` with the release as its makers published it.
pub fn unpack_upstream(bench: &Bench, name: &str, version: &str, dir: &Path) -> Result<()> {
    extract(&package(bench, name, version, &[])?, dir)
}

pub fn extract(package: &Path, dir: &Path) -> Result<()> {
    if package.is_dir() {
        return files::copy(package, dir);
    }
    files::empty(dir)?;
    let listed = Command::new("tar").arg("-tf").arg(package).read()?;
    let tops = BTreeSet::from_iter(listed.lines().filter_map(|it| it.split('/').next()));
    let strip = format!("--strip-components={}", u8::from(tops.len() == 1));
    Command::new("tar")
        .args([&strip, "--no-same-owner", "-xf"])
        .arg(package)
        .dir(dir)
        .read()
        .map(drop)
}

/// One of the `preferred` files of the source package, or else its upstream tarball.
fn package(bench: &Bench, name: &str, version: &str, preferred: &[String]) -> Result<PathBuf> {
    let tarballs = ["gz", "xz", "bz2"].map(|end| format!("{name}_{version}.orig.tar.{end}"));
    let find = |dir: &Path| {
        preferred.iter().chain(&tarballs).map(|it| dir.join(it)).find(|it| it.exists())
    };
    if let Some(dir) = &bench.sources {
        return find(dir).with_context(|| format!("{} has no {name} {version}", dir.display()));
    }
    console::status("Downloading", name);
    let dir = bench.work.join("downloads");
    let apt = private_apt(&dir.join("apt"))?;
    let mut said = String::new();
    // A mirror may lack Debian's patches, which fails the command yet leaves the tarball, or lack the latest update.
    for wanted in [name.to_owned(), format!("{name}/{RELEASE}")] {
        let output = apt.clone().args(["source", "--only-source", &wanted]).dir(&dir).output()?;
        said = tail(&String::from_utf8_lossy(&output.stderr));
        if let Some(found) = find(&dir) {
            return Ok(found);
        }
    }
    bail!("apt-get gave no {name} {version}; get it and pass --sources\n{said}")
}

/// An `apt-get` that knows the sources on the system's Debian mirrors, and keeps its state in `dir`.
pub fn private_apt(dir: &Path) -> Result<Command> {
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

/// The release's `Sources` index, from a [`private_apt`].
pub fn index(apt: &Command) -> Result<String> {
    let wanted = [
        "indextargets",
        "--format",
        "$(FILENAME)",
        "Identifier: Sources",
        &format!("Release: {RELEASE}"),
    ];
    let files = apt.clone().args(wanted).read()?;
    Command::new("/usr/lib/apt/apt-helper").arg("cat-file").args(files.lines()).read()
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
