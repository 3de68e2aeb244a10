//! Fills the templates of `oss-fuzz/`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use super::upstream::Upstream;
use super::{COMPANIONS, Export, Exporter, LITE_DIR, TRAVELLING_CRATE, image, packages};
use crate::builder::{self, Variant};
use crate::capture::{BuildSystem, Language, Library};
use crate::process::quoted;
use crate::store::Files;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/oss-fuzz");

/// A folder of sources that no build system compiles.
#[derive(Serialize)]
struct Folder {
    path: String,
    /// Ready for the shell.
    flags: Vec<String>,
}

fn render(template: &str, values: Value) -> Result<String> {
    let mut templates = Environment::new();
    templates
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    templates.set_loader(|name| {
        Ok(TEMPLATES.get_file(name).and_then(|file| file.contents_utf8()).map(String::from))
    });
    templates.add_filter("sh", |word: &str| quoted(word));
    // A JSON string is a YAML one.
    templates.add_filter("yaml", |text: &str| serde_json::Value::from(text).to_string());
    Ok(templates.get_template(&format!("{template}.j2"))?.render(values)?)
}

/// `upstream` is `None` for ClusterFuzzLite.
pub fn project_files(
    exporter: &Exporter,
    export: &Export,
    upstream: Option<&Upstream>,
) -> Result<Files> {
    let Exporter { project, model, capture, .. } = *exporter;
    let library = &model.library;
    // These paths start from `$SRC`.
    let in_clone = |dir: &Path| {
        let below = dir.strip_prefix(&export.repository).unwrap_or("".as_ref());
        text(&Path::new(&export.name).join(below).components().collect::<std::path::PathBuf>())
    };
    let in_export = |dir: &str| {
        if upstream.is_some() {
            dir.to_owned()
        } else {
            format!("{}/{LITE_DIR}/{dir}", export.name)
        }
    };
    let (system, command) = match &library.build_system {
        BuildSystem::Cmake => ("cmake", ""),
        BuildSystem::Meson => ("meson", ""),
        BuildSystem::Autotools => ("autotools", ""),
        BuildSystem::Make => ("make", ""),
        BuildSystem::Command(command) => ("command", command.as_str()),
        BuildSystem::CompileCommands | BuildSystem::Folder | BuildSystem::Cargo(_) => ("none", ""),
    };
    let defines: Vec<String> =
        capture.defines.iter().map(|define| quoted(format!("-D{define}"))).collect();
    let today = humantime::format_rfc3339(SystemTime::now()).to_string();
    let values = context! {
        year => &today[..4],
        name => export.name.as_str(),
        image => image::base(export),
        upstream => Serde(upstream),
        packages => Serde(&export.packages),
        fuzzers => Serde(&export.fuzzers),
        travels => export.crate_travels,
        crate_dir => if export.crate_travels { in_export(TRAVELLING_CRATE) } else { in_clone(&project.dir) },
        companions_dir => in_export(COMPANIONS),
        library_dir => in_clone(&library.root),
        build_dir => in_clone(if system == "none" { &library.root } else { &library.build_root }),
        system,
        command,
        is_autoconf => packages::uses_autoconf(library),
        configure_args => Serde(&capture.configure_args),
        defines => defines.join(" "),
        undefined_functions => builder::undefined_functions(project, Variant::Address).join(" "),
        folders => Serde(folders(library, &project.dir)),
        bundles => packages::system_libraries(library).next().is_some(),
    };
    let file = |name: &str| Ok((name.into(), render(name, values.clone())?.into_bytes()));
    ["project.yaml", "Dockerfile", "build.sh"].into_iter().map(file).collect()
}

/// Each folder of the library's C, with the flags of its first file.
fn folders(library: &Library, crate_dir: &Path) -> Vec<Folder> {
    let flag = |flag: &String| match (
        Path::new(flag).strip_prefix(crate_dir),
        Path::new(flag).strip_prefix(&library.root),
    ) {
        (Ok(rest), _) => format!("\"$crate\"/{}", quoted(rest)),
        (_, Ok(rest)) => quoted(Path::new(".").join(rest)),
        _ => quoted(flag),
    };
    let mut folders = BTreeMap::new();
    for unit in library
        .units
        .iter()
        .filter(|unit| unit.language == Language::C && !unit.source.starts_with(crate_dir))
    {
        if let Some(dir) = unit.source.parent().and_then(|dir| dir.strip_prefix(&library.root).ok())
        {
            folders
                .entry(text(&Path::new(".").join(dir)).trim_end_matches('/').to_owned())
                .or_insert(&unit.flags);
        }
    }
    folders
        .into_iter()
        .map(|(path, flags)| Folder { path, flags: flags.iter().map(flag).collect() })
        .collect()
}

pub fn workflows() -> Result<Files> {
    let workflow = |(name, mode): (&str, &str)| {
        Ok((name.into(), render("clusterfuzzlite/workflow.yml", context! { mode })?.into_bytes()))
    };
    [("cflite_pr.yml", "code-change"), ("cflite_batch.yml", "batch")]
        .into_iter()
        .map(workflow)
        .collect()
}

pub fn fuzzer_options() -> Result<String> {
    render("options", context! {})
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
