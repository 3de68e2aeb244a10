//! Which of Debian's source packages the census may draw. These rules were written before any was run.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Of the upstream tarball, in bytes.
const LARGEST: u64 = 1_000_000;
/// A build dependency that matches shows the need for a display, a device or a cluster, or that the library is in another language.
const OUT_OF_SCOPE: &str = r"(?x) ^(
    libx[a-z]*[0-9]*-dev$ | libxcb | x11 | xorg | xutils | libwayland | libgtk | libqt | qt | libkf5 | libsdl | libgl(u|ew|fw|1|es)?[0-9]?- | libegl | freeglut | libwx | libfltk
  | libusb | libudev | libasound | libpulse | libjack | libdrm | libbluetooth | libpcsc | libi2c | libftdi | libhidapi | libibverbs | libraw1394 | linux-headers
  | (lib)?(open)?mpi | ghc | haskell | ocaml | dh-ocaml | golang | cargo | rustc | gfortran | gnat | valac | gobjc | gnustep | ldc | gdc | fp- | mono
)";
/// These look like X11's.
const NO_DISPLAY: &str = r"^libx(ml|slt|xhash|crypt|erces|apian)";
/// They only package or document the library.
const NOT_FOR_BUILDING: &str = r"^(debhelper|dh-|cdbs|d-shlibs|dpkg-dev|quilt|pkg-kde-tools|texlive|doxygen|graphviz|ghostscript|dblatex|pandoc|default-jdk|javahelper)";

#[derive(Clone, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The upstream tarball's name.
    pub tarball: String,
    /// In the syntax of `Build-Depends`.
    pub needs: Vec<String>,
}

/// Those of a `Sources` index that build a shared library with a `-dev` package, in the order that `seed` gives them.
pub fn candidates(index: &str, seed: u64, used: &BTreeSet<String>) -> Result<Vec<Package>> {
    let [out_of_scope, no_display, not_for_building] =
        [OUT_OF_SCOPE, NO_DISPLAY, NOT_FOR_BUILDING].map(Regex::new);
    let (out_of_scope, no_display, not_for_building) =
        (out_of_scope?, no_display?, not_for_building?);
    let (headers, library) =
        (Regex::new(r"(?m)^ ?lib\S+-dev deb libdevel")?, Regex::new(r"(?m)^ ?lib\S+ deb libs ")?);
    let tarball = Regex::new(r"(?m)^ ?\w{32} (\d+) (\S+\.orig\.tar\.(?:gz|xz|bz2))$")?;
    let package = |entry: &str| {
        let field =
            |name: &str| entry.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(": "));
        let tarball = tarball
            .captures(entry)
            .filter(|it| it[1].parse().is_ok_and(|size: u64| size <= LARGEST))?;
        let needs = ["Build-Depends", "Build-Depends-Arch"]
            .into_iter()
            .filter_map(field)
            .flat_map(|it| it.split(','))
            .map(str::trim);
        let needs = Vec::from_iter(needs.filter(|it| !it.is_empty()));
        let is_out = |need: &&str| {
            let name = need.split([' ', ':']).next().unwrap_or_default();
            out_of_scope.is_match(name) && !no_display.is_match(name)
        };
        let name = field("Package").filter(|it| !used.contains(*it))?;
        let is_library = headers.is_match(entry)
            && library.is_match(entry)
            && field("Extra-Source-Only").is_none();
        let is_for_us = field("Architecture")?
            .split(' ')
            .any(|it| ["any", "linux-any", "amd64", "any-amd64"].contains(&it));
        (is_library && is_for_us && !needs.iter().any(is_out)).then(|| Package {
            name: name.into(),
            version: field("Version").unwrap_or_default().into(),
            tarball: tarball[2].into(),
            needs: needs
                .into_iter()
                .filter(|it| !not_for_building.is_match(it))
                .map(String::from)
                .collect(),
        })
    };
    let mut all = Vec::from_iter(index.split("\n\n").filter_map(package));
    // By a hash of the name, so that a package that Debian adds or drops moves no other.
    all.sort_by_cached_key(|it| Sha256::digest(format!("{seed} {}", it.name)).to_vec());
    all.dedup_by(|one, other| one.name == other.name);
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_libraries_that_need_no_display_are_drawn() {
        let entry = |name: &str, size: u32, needs: &str| {
            format!(
                "Package: {name}\nVersion: 1-1\nArchitecture: any\nBuild-Depends: debhelper (>= 9), {needs}\nFiles:\n {} {size} {name}_1.orig.tar.gz\n\
                 Package-List:\n lib{name}-dev deb libdevel optional\n lib{name}1 deb libs optional\n",
                "0".repeat(32)
            )
        };
        let index = [
            entry("fine", 9, "libxml2-dev"),
            entry("large", 9_000_000, ""),
            entry("window", 9, "libxext-dev (>= 1)"),
            entry("known", 9, ""),
        ];
        let drawn = candidates(&index.join("\n"), 1, &BTreeSet::from(["known".into()])).unwrap();
        assert_eq!(
            Vec::from_iter(drawn.iter().map(|it| (&*it.name, &it.needs[..]))),
            [("fine", &["libxml2-dev".to_owned()][..])]
        );
    }
}
