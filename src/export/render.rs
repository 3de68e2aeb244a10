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
use super::{COMPANIONS, Export, Exporter, LITE_DIR, TRAVELLING_CRATE, image, packages, runner};
use crate::builder::{self, Variant};
use crate::capture::{self, BuildSystem, Language, Library};
use crate::process::quoted;
use crate::store::Files;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/oss-fuzz");

/// A folder of sources that no build system compiles.
#[derive(Serialize)]
struct Folder {
    path: String,
    extension: String,
    compiler: &'static str,
    /// Ready for the shell.
    flags: Vec<String>,
}

fn render(template: &str, values: Value) -> Result<String> {
    fill(&format!("{{% include '{template}.j2' %}}"), values)
}

pub fn fill(source: &str, values: Value) -> Result<String> {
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
    // GitHub's expressions have the same braces as ours.
    templates.add_function("github", |expression: &str| format!("${{{{ {expression} }}}}"));
    Ok(templates.render_str(source, values)?)
}

/// `upstream` is `None` for ClusterFuzzLite.
pub fn project_files(
    exporter: &Exporter,
    export: &Export,
    upstream: Option<&Upstream>,
    needs_meson: bool,
) -> Result<Files> {
    let Exporter { project, model, capture, options, .. } = *exporter;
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
    let [extra_option, negated_option] = capture::extra_option_patterns();
    let values = context! {
        year => &today[..4],
        name => export.name.as_str(),
        image => export.image.as_str(),
        is_noble => options.ubuntu == image::Ubuntu::Noble,
        needs_meson,
        checks_memory => export.checks_memory,
        language => if model.api.cxx.is_some() { "c++" } else { "c" },
        upstream => Serde(upstream),
        packages => Serde(&export.packages),
        fuzzers => Serde(&export.fuzzers),
        travels => export.crate_travels,
        crate_dir => if export.crate_travels { in_export(TRAVELLING_CRATE) } else { in_clone(&project.dir) },
        seeds_dir => project.dir.starts_with(&export.repository).then(|| in_clone(&project.dir.join(crate::project::REGRESSION))),
        runner_flags => runner::flags().join(" "),
        asan_options => runner::asan_options(),
        companions_dir => in_export(COMPANIONS),
        library_dir => in_clone(&library.root),
        build_dir => in_clone(if system == "none" { &library.root } else { &library.build_root }),
        system,
        command,
        extra_option,
        negated_option,
        meson_extras_off => Serde(capture::meson_extras_off(&library.build_root)),
        is_autoconf => packages::uses_autoconf(library),
        configure_args => Serde([&library.turned_off[..], &capture.configure_args].concat()),
        defines => defines.join(" "),
        undefined_functions => builder::undefined_functions(project, Variant::Address).join(" "),
        folders => Serde(folders(library, &project.dir)),
        bundles => library.system_libraries().next().is_some(),
    };
    let file = |name: &str| Ok((name.into(), render(name, values.clone())?.into_bytes()));
    ["project.yaml", "Dockerfile", "build.sh"].into_iter().map(file).collect()
}

/// Each folder of the library's sources, for each of their extensions, with the flags of its first such file.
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
        .filter(|unit| [Language::C, Language::Cxx].contains(&unit.language))
        .filter(|unit| !unit.source.starts_with(crate_dir))
    {
        if let Some(dir) = unit.source.parent().and_then(|dir| dir.strip_prefix(&library.root).ok())
        {
            let path = text(&Path::new(".").join(dir)).trim_end_matches('/').to_owned();
            let extension = text(unit.source.extension().unwrap_or_default().as_ref());
            folders.entry((path, extension)).or_insert(unit);
        }
    }
    folders
        .into_iter()
        .map(|((path, extension), unit)| Folder {
            path,
            extension,
            compiler: if unit.language == Language::Cxx { "c++" } else { "cc" },
            flags: unit.flags.iter().map(flag).collect(),
        })
        .collect()
}

/// ClusterFuzzLite's. The scheduled ones take turns, since each starts from the corpus of the last.
pub fn workflows() -> Result<Files> {
    let workflows = [
        ("pr", "code-change", "address", 0),
        ("pr_undefined", "code-change", "undefined", 0),
        ("build", "build", "address, undefined", 0),
        ("batch", "batch", "address", 1),
        ("batch_undefined", "batch", "undefined", 3),
        ("prune", "prune", "address", 5),
    ];
    let workflow = |(name, mode, sanitizers, hour): (&str, &str, &str, u32)| {
        let values = context! { title => format!("{mode} ({sanitizers})"), mode, sanitizers, hour };
        let text = render("clusterfuzzlite/workflow.yml", values)?;
        Ok((format!("cflite_{name}.yml").into(), text.into_bytes()))
    };
    workflows.into_iter().map(workflow).collect()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
