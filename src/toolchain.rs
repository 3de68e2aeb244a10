//! Finds clang and the LLVM tools that go with the LLVM we are linked to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use crate::build_support::CLANG_VARIABLE;
use crate::process::Command;

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub clang: PathBuf,
    /// Such as `22.1.8`.
    pub version: String,
    /// The `cargo-intelligen` executable, which stands in for the compiler during a capture.
    pub wrapper: PathBuf,
}

/// The major version of the LLVM that reads our bitcode.
pub fn llvm_major() -> u32 {
    inkwell::support::get_llvm_version().0
}

/// How to get a part of LLVM, given its Debian package with `N` for the version.
pub fn how_to_install(package: &str) -> String {
    let package = package.replace('N', &llvm_major().to_string());
    format!("install it (on Debian and Ubuntu: `sudo apt install {package}`)")
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let major = llvm_major();
        let remedy = format!("{}, or set {CLANG_VARIABLE} to its path", how_to_install("clang-N"));
        if let Some(chosen) = std::env::var_os(CLANG_VARIABLE).filter(|value| !value.is_empty()) {
            return Self::at(Path::new(&chosen)).with_context(|| {
                format!("{CLANG_VARIABLE} does not name clang {major}; unset it, or {remedy}")
            });
        }
        let mut mismatch = String::new();
        for name in [
            format!("clang-{major}"),
            "clang".to_owned(),
            format!("/usr/lib/llvm-{major}/bin/clang"),
            format!("/usr/lib/llvm/{major}/bin/clang"),
            format!("/usr/lib/llvm{major}/bin/clang"),
            format!("/usr/lib64/llvm{major}/bin/clang"),
        ] {
            match which::which(name).map(|path| Self::at(&path)) {
                Ok(Ok(toolchain)) => return Ok(toolchain),
                Ok(Err(error)) => mismatch = format!(" ({error})"),
                Err(_) => {}
            }
        }
        bail!("cannot find clang {major}{mismatch}; {remedy}")
    }

    fn at(program: &Path) -> Result<Self> {
        let found = which::which(program).ok();
        let clang = found.with_context(|| format!("{} is not a program", program.display()))?;
        let clang = std::path::absolute(clang)?;
        let banner = Command::new(&clang).arg("--version").read()?;
        let (_, rest) = banner
            .split_once("clang version ")
            .with_context(|| format!("{} is not clang", clang.display()))?;
        let version: String =
            rest.chars().take_while(|&next| next.is_ascii_digit() || next == '.').collect();
        let major = llvm_major().to_string();
        if version.split('.').next() != Some(&major) {
            bail!(
                "{} is clang {version}, but this cargo-intelligen reads the bitcode of LLVM {major}",
                clang.display()
            );
        }
        let wrapper = std::env::current_exe().context("cannot find our own executable")?;
        Ok(Self { clang, version, wrapper })
    }

    /// A tool of the same LLVM, such as `llvm-cov` or `clang++`.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let beside = self.clang.canonicalize()?.with_file_name(name);
        if beside.is_file() {
            return Ok(beside);
        }
        let installed = self.resource_dir()?.join("../../../bin").join(name);
        let package = if name.starts_with("clang") { "clang-N" } else { "llvm-N" };
        which::which(format!("{name}-{}", llvm_major()))
            .or_else(|_| which::which(installed))
            .ok()
            .with_context(|| format!("cannot find {name}; {}", how_to_install(package)))
    }

    /// Each symbol as C++ names it, without template arguments and parameters. A C name stays as it is.
    pub fn readable_names(&self, symbols: &[&str]) -> Result<Vec<String>> {
        let is_mangled = |symbol: &&str| symbol.starts_with("_Z");
        let mut demangled = String::new();
        if symbols.iter().any(is_mangled) {
            let list = tempfile::NamedTempFile::new()?;
            fs_err::write(
                &list,
                Vec::from_iter(symbols.iter().copied().filter(is_mangled)).join("\n"),
            )?;
            let demangler = Command::new(self.tool("llvm-cxxfilt")?);
            demangled = demangler.arg(format!("@{}", list.path().display())).read()?;
        }
        let mut names = demangled.lines().map(crate::vocabulary::cxx::shortened);
        let name =
            |it: &&str| is_mangled(it).then(|| names.next()).flatten().unwrap_or(it.to_string());
        Ok(symbols.iter().map(name).collect())
    }

    /// The folder of clang's own headers and runtimes.
    pub fn resource_dir(&self) -> Result<PathBuf> {
        Ok(Command::new(&self.clang).arg("-print-resource-dir").read()?.trim_end().into())
    }

    pub fn libclang(&self) -> Result<PathBuf> {
        let major = llvm_major();
        let names = [
            format!("libclang-{major}.so.1"),
            format!("libclang.so.{major}.1"),
            "libclang.so".to_owned(),
        ];
        let resources = self.resource_dir()?;
        let beside = resources.ancestors().skip(2).take(2);
        let beside = beside.flat_map(|dir| [dir.to_owned(), dir.join("lib64")]);
        beside
            .chain(std::env::var_os("LIBCLANG_PATH").map(PathBuf::from))
            .flat_map(|dir| names.clone().map(|name| dir.join(name)))
            .find(|path| path.is_file())
            .with_context(|| format!("cannot find libclang; {}", how_to_install("libclang-N-dev")))
    }

    /// The archive of a runtime such as `asan`, `fuzzer` or `profile`.
    pub fn runtime(&self, name: &str) -> Result<PathBuf> {
        let arch = std::env::consts::ARCH;
        for file in [format!("libclang_rt.{name}-{arch}.a"), format!("libclang_rt.{name}.a")] {
            let said = Command::new(&self.clang).arg(format!("-print-file-name={file}")).read()?;
            let path = Path::new(said.trim_end());
            if path.is_absolute() && path.is_file() {
                return Ok(path.to_owned());
            }
        }
        bail!("cannot find clang's {name} runtime; {}", how_to_install("libclang-rt-N-dev"))
    }
}
