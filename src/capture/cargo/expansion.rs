//! Has a crate's own build also write it with macros and `cfg` expanded.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::process::{Command, tail};

const WRAPPER: &str = r#"#!/bin/sh
if [ "$CARGO_MANIFEST_DIR" = "$INTELLIGEN_EXPAND" ] && [ "${CARGO_CRATE_NAME#build_script_}" = "$CARGO_CRATE_NAME" ]; then
    printf '%s\0' "$PWD" "$@" >"$0.arguments"
    RUSTC_BOOTSTRAP=1 "$@" -Zunpretty=expanded >"$0.rs" 2>"$0.log"
fi
exec "$@"
"#;

/// Stands between cargo and rustc while one crate is built.
pub struct Expansion {
    wrapper: PathBuf,
}

impl Expansion {
    pub fn new(work: &Path) -> Result<Self> {
        let wrapper = work.join("expand");
        fs::write(&wrapper, WRAPPER)?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
        Ok(Self { wrapper })
    }

    /// Makes `cargo` expand the package in `package_dir` as it builds it.
    pub fn attach(&self, cargo: Command, package_dir: &Path) -> Command {
        cargo.env("RUSTC_WRAPPER", &self.wrapper).env("INTELLIGEN_EXPAND", package_dir)
    }

    /// The folder, rustc and its arguments, each ended by a zero byte.
    pub fn command_line(&self) -> Result<String> {
        self.output("arguments")
    }

    pub fn syntax(&self) -> Result<syn::File> {
        let file =
            syn::parse_file(&self.output("rs")?).context("cannot parse the expanded crate")?;
        if file.items.is_empty() {
            bail!("rustc did not expand the crate\n{}", tail(&self.output("log")?));
        }
        Ok(file)
    }

    fn output(&self, extension: &str) -> Result<String> {
        fs::read_to_string(self.wrapper.with_extension(extension))
            .context("cargo compiled no library for it")
    }
}
