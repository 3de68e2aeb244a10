//! `intelligen.toml`.

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub accepted: Vec<Accepted>,
}

/// A finding that the maintainer knows of, which no longer fails a run.
#[derive(Clone, Debug)]
pub struct Accepted {
    pub id: String,
    pub reason: String,
}

impl Config {
    pub fn load(_project: &crate::project::Project) -> anyhow::Result<Self> {
        Ok(Self::default())
    }
}
