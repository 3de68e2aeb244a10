use std::os::unix::fs::symlink;

use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::campaign;
use cargo_intelligen::project::{Dropped, Project};
use cargo_intelligen::toolchain::Toolchain;
use cargo_intelligen::triage::Triage;

use crate::common::Tree;

pub fn a_harness_that_adds_nothing_or_cannot_start_is_dropped(tree: &Tree, parser: &str) {
    let project = Project::open(Some(&tree.root.join("fuzz"))).unwrap();
    let binary = |name| builder::binary(&project, Variant::Address, name);
    let mut model = project.model().unwrap();
    model.targets.retain(|target| target.name == parser);
    for (name, program) in [("twin", binary(parser)), ("broken", which::which("false").unwrap())] {
        symlink(program, binary(name)).unwrap();
        model.targets.push(model.targets[0].clone());
        model.targets.last_mut().unwrap().name = name.into();
    }
    let toolchain = &Toolchain::find().unwrap();
    let triage = Triage { project: &project, model: &model, toolchain, variant: Variant::Address };
    let dropped = campaign::trial(&triage).unwrap().failed;
    let [Dropped { name: twin, reason: repeats }, Dropped { name: broken, reason: fails }] =
        &dropped[..]
    else {
        panic!("{dropped:?}")
    };
    assert_eq!([twin, broken], ["twin", "broken"]);
    assert!(
        repeats.contains("reached nothing") && fails.contains("cannot start"),
        "{repeats}; {fails}"
    );
}
