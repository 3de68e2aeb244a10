//! Has the build scripts of a cargo build compile their C with our instrumentation.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::capture::cargo;
use crate::process::Command;
use crate::store::write_atomically;
use crate::toolchain::Toolchain;

/// `compiler.sh` leaves this in the `OUT_DIR` of each crate whose C it has instrumented.
pub const INSTRUMENTED_MARK: &str = "instrumented-by-intelligen";

/// Writes a script, and leaves its time alone if it is the same, since cargo would build anew.
pub(super) fn script(path: PathBuf, text: &str) -> Result<PathBuf> {
    write_if_changed(&path, text.as_bytes())?;
    fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
    Ok(path)
}

pub(super) fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|it| it == content) {
        Ok(())
    } else {
        write_atomically(path, content)
    }
}

/// `dir` is for our wrappers of the compilers.
pub fn with_compilers(mut command: Command, dir: &Path, toolchain: &Toolchain) -> Result<Command> {
    let (source, object) = (dir.join("no-leak-check.c"), dir.join("no-leak-check.o"));
    if !object.exists() {
        write_atomically(
            &source,
            b"__attribute__((weak)) int __lsan_is_turned_off(void) { return 1; }\n",
        )?;
        Command::new(&toolchain.clang).args(["-c", "-fPIC", "-o"]).args([object, source]).read()?;
    }
    let host = cargo::host(dir)?;
    for (variable, name) in [("CC", "cc"), ("CXX", "c++")] {
        let wrapper = script(dir.join(name), include_str!("compiler.sh"))?;
        let settings =
            [&cargo::compiler_overrides(variable, &host)[..], &[variable.into()]].concat();
        // Inside another `exec`, the setting is our wrapper, which must not call itself.
        let plain = format!("INTELLIGEN_PLAIN_{variable}");
        let users = [&plain].into_iter().chain(&settings).find_map(std::env::var_os);
        command = command.env(plain, users.unwrap_or_else(|| name.into()));
        command = settings.iter().fold(command, |command, setting| command.env(setting, &wrapper));
    }
    Ok(command
        .env("INTELLIGEN_CLANG", &toolchain.clang)
        .env("INTELLIGEN_CLANGXX", toolchain.tool("clang++")?))
}
