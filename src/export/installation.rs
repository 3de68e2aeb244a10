//! How another machine installs this tool as it was installed here.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::process::Command;
use crate::repository::{Repository, public_url};
use crate::toolchain;

const PACKAGE: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const ADVICE: &str = "say how with --install, as in --install '--git URL --rev COMMIT'";

/// The arguments of `cargo install`, for the top of a clone of `repository`. `given` says where from.
pub fn arguments(given: Option<&str>, repository: &Path) -> Result<Vec<String>> {
    let mut words = match given {
        Some(given) => shlex::split(given)
            .filter(|words| words.first().is_some_and(|word| word.starts_with('-')))
            .with_context(|| {
                format!("{given:?} is no list of options for `cargo install`; {ADVICE}")
            })?,
        None => source(repository)?,
    };
    if !words.iter().any(|word| word == PACKAGE || word.starts_with("--path")) {
        words.push(PACKAGE.into());
    }
    if !cfg!(feature = "llvm22") {
        let feature = format!("--features=llvm{}", toolchain::llvm_major());
        words.extend(["--no-default-features".into(), feature]);
    }
    Ok(words)
}

fn source(repository: &Path) -> Result<Vec<String>> {
    let cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    let listed = cargo.args(["install", "--list", "--color=never"]).read()?;
    let heading = format!("{PACKAGE} v{VERSION}");
    let place = listed.lines().find_map(|line| match line.strip_prefix(&heading)? {
        ":" => Some(""),
        rest => rest.strip_prefix(" (")?.strip_suffix("):"),
    });
    let Some(place) = place else {
        bail!(
            "`cargo install` did not install {heading} here, so we cannot tell how GitHub can; {ADVICE}"
        )
    };
    let version = ["--version".to_owned(), format!("={VERSION}")];
    if place.is_empty() {
        return Ok(version.into());
    }
    if let Some(name) = place.strip_prefix("registry `").and_then(|it| it.strip_suffix('`')) {
        let option = if name.contains("://") { "--index" } else { "--registry" };
        return Ok([[option.into(), public_url(name).unwrap_or(name.into())], version].concat());
    }
    if let Ok(inside) = Path::new(place).strip_prefix(repository) {
        return Ok(vec!["--path".into(), format!("./{}", inside.display())]);
    }
    let published = match place.rsplit_once('#').filter(|_| !place.starts_with('/')) {
        Some((url, commit)) => url.split('?').next().and_then(public_url).zip(Some(commit.into())),
        None => {
            let clone = Repository::around(place.as_ref());
            clone.remote().zip(clone.pushed_head())
        }
    };
    let (url, commit): (String, String) = published.with_context(|| {
        format!("{PACKAGE} was installed from {place}, which GitHub cannot fetch; {ADVICE}")
    })?;
    Ok(vec!["--git".into(), url, "--rev".into(), commit])
}
