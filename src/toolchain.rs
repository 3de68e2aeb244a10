//! Finds clang and the LLVM tools that go with the LLVM we are linked to.

use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub clang: PathBuf,
}

impl Toolchain {
    pub fn find() -> anyhow::Result<Self> {
        Ok(Self { clang: which::which("clang-22")? })
    }

    /// A tool of the same LLVM, such as `llvm-cov` or `clang++`.
    pub fn tool(&self, name: &str) -> anyhow::Result<PathBuf> {
        Ok(self.clang.canonicalize()?.with_file_name(name))
    }
}
