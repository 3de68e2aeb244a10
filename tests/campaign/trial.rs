use std::os::unix::fs::symlink;

use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::campaign;
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;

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
    let trial = campaign::trial(&project, &model, &Toolchain::find().unwrap()).unwrap();
    let [(twin, repeats), (broken, fails)] = &trial.dropped[..] else {
        panic!("{:?}", trial.dropped)
    };
    assert_eq!([twin, broken], ["twin", "broken"]);
    assert!(
        repeats.contains("reached nothing") && fails.contains("cannot start"),
        "{repeats}; {fails}"
    );
}
