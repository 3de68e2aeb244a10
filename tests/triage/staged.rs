//! A fuzz crate for `tests/libraries/pitfalls` whose harness makes the calls that a test names.
//! A generated harness would not do: it avoids the very mistakes that triage has to recognize.

use cargo_intelligen::api::{self, Api, Function, Kind};
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::capture::{BuildSystem, Language, Library, Unit};
use cargo_intelligen::process::Command;
use cargo_intelligen::project::{Model, Project, Ranked, Target, TargetKind};
use cargo_intelligen::scaffold;
use cargo_intelligen::store;
use cargo_intelligen::toolchain::Toolchain;
use cargo_intelligen::triage::{Triage, Verdict};

use crate::common::Tree;

const TARGET: &str =
    "#![no_main]\nlibfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input));\n";
const CALLBACKS: &str = "#include <stddef.h>\n\nsize_t intelligen_read(void *, size_t);\n\n\
    static size_t intelligen_on_read(void *user, void *buffer, size_t size) { return intelligen_read(buffer, size); }\n";
/// Functions of libc, which the library's headers do not declare.
const FOREIGN: [(&str, &str); 3] = [("free", "void *"), ("fclose", "FILE *"), ("close", "int")];

pub struct Staged {
    pub tree: Tree,
    pub project: Project,
    model: Model,
    toolchain: Toolchain,
}

impl Staged {
    pub fn new() -> Self {
        let tree = Tree::copy_of("tests/libraries/pitfalls");
        let (root, toolchain) = (tree.root.clone(), Toolchain::find().unwrap());
        let project = Project { dir: root.join("fuzz") };
        let flags = vec!["-I".to_owned(), root.display().to_string()];
        let library = Library {
            name: "pitfalls".into(),
            generated: project.dir.join("generated"),
            build_system: BuildSystem::Folder,
            build_root: root.clone(),
            products: Vec::new(),
            units: vec![Unit {
                source: root.join("pitfalls.c"),
                language: Language::C,
                flags: flags.clone(),
            }],
            consumers: Vec::new(),
            bindings: None,
            public_headers: vec![root.join("pitfalls.h")],
            header_flags: flags,
            link_flags: Vec::new(),
            root,
        };
        let api = api::read(&library, &toolchain).unwrap();
        let target =
            |name: &str| Target { name: name.into(), kind: TargetKind::Entry, calls: Vec::new() };
        let targets = vec![target("first"), target("second")];
        for (path, content) in scaffold::files(&library, &project.dir, &targets).unwrap() {
            store::write_atomically(&project.dir.join(path), &content).unwrap();
        }
        tree.write("fuzz/c/callbacks.h", CALLBACKS)
            .write("fuzz/c/calls.c", thunks(&api))
            .write("fuzz/src/library.rs", table(&api))
            .write("fuzz/src/lib.rs", include_str!("scenarios.rs.in"))
            .write("fuzz/fuzz_targets/first.rs", TARGET)
            .write("fuzz/fuzz_targets/second.rs", TARGET);
        let model = Model {
            library,
            api,
            ranking: vec![Ranked {
                name: "parse".into(),
                priority: 1,
                public: true,
                callees: vec!["parse_step".into()],
            }],
            contracts: Default::default(),
            dropped: Default::default(),
            targets,
            skipped: Vec::new(),
        };
        store::save(&project.state_dir().join("model.json"), &model).unwrap();
        tree.tool(&["test"]).assert().success();
        Self { tree, project, model, toolchain }
    }

    pub fn triage(&self) -> Triage<'_> {
        Triage {
            project: &self.project,
            model: &self.model,
            toolchain: &self.toolchain,
            variant: Variant::Address,
        }
    }

    /// Runs the inputs in one process, as a campaign would, and files the crash of the last.
    pub fn crash(&self, target: &str, inputs: &[&str]) -> Verdict {
        let files: Vec<_> =
            (0..inputs.len()).map(|index| self.tree.root.join(format!("input-{index}"))).collect();
        files.iter().zip(inputs).for_each(|(file, input)| std::fs::write(file, input).unwrap());
        // Only the endless loop may time out, however busy the machine is.
        let timeout = if inputs == ["spin:"] { "-timeout=1" } else { "-timeout=600" };
        let output = Command::new(builder::binary(&self.project, Variant::Address, target))
            .args([timeout, "-close_fd_mask=3"])
            .args(&files)
            .dir(&self.tree.root)
            .env("ASAN_OPTIONS", "symbolize=0:malloc_context_size=6")
            .output()
            .unwrap();
        assert!(!output.status.success(), "{inputs:?} did not crash");
        self.triage()
            .examine(target, files.last().unwrap(), &String::from_utf8_lossy(&output.stderr))
            .unwrap()
    }
}

fn thunks(api: &Api) -> String {
    let mut text = format!(
        "{}\n#include <stdint.h>\n#include <stdlib.h>\n#include <unistd.h>\n#include \"callbacks.h\"\n",
        api.prelude
    );
    let own = api.functions.iter().map(|function| (function.name.as_str(), body(function)));
    let foreign = FOREIGN.map(|(name, ty)| (name, format!("{name}(({ty})a[0])")));
    for (name, body) in
        own.chain(foreign).chain([("symbol", "*r = (uint64_t)intelligen_on_read".to_owned())])
    {
        text +=
            &format!("void intelligen_call_{name}(const uint64_t *a, uint64_t *r) {{ {body}; }}\n");
    }
    text
}

fn body(Function { name, signature, .. }: &Function) -> String {
    let arguments =
        signature.parameters.iter().enumerate().map(|(at, parameter)| match parameter.ty.kind {
            Kind::Float => format!("*(double *)&a[{at}]"),
            Kind::Record(_) => format!("*({} *)a[{at}]", parameter.ty.spelling),
            _ => format!("({})a[{at}]", parameter.ty.spelling),
        });
    let call = format!("{name}({})", arguments.collect::<Vec<_>>().join(", "));
    match signature.result.kind {
        Kind::Void => call,
        Kind::Record(_) => {
            format!("*({} *)a[{}] = {call}", signature.result.spelling, signature.parameters.len())
        }
        _ => format!("*r = (uint64_t){call}"),
    }
}

fn table(api: &Api) -> String {
    let thunk = |name: &str| {
        let symbol = format!("intelligen_call_{name}");
        format!("{{ extern \"C\" {{ fn {symbol}(a: *const u64, r: *mut u64); }} {symbol} }}")
    };
    let names =
        api.functions.iter().map(|it| it.name.as_str()).chain(FOREIGN.map(|(name, _)| name));
    let functions: Vec<_> = names
        .map(|name| {
            format!("call::Function {{ name: {name:?}, thunk: {}, declared: None }}", thunk(name))
        })
        .collect();
    format!(
        "static LIBRARY: call::Library = call::Library {{ functions: &[{}], \
         symbols: &[call::Symbol {{ expression: \"intelligen_on_read\", thunk: {} }}] }};",
        functions.join(",\n"),
        thunk("symbol")
    )
}
