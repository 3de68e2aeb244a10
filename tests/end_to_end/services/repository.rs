//! What `run --since` asks of git.

use std::collections::{BTreeMap, BTreeSet};

use cargo_intelligen::repository::Repository;

use super::Tree;

#[test]
fn a_submodule_has_its_changes_and_its_past() {
    let (tree, inner) = (Tree::empty("outer"), Tree::empty("inner"));
    inner.write("a.c", "one\ntwo\n");
    for it in [&inner, &tree] {
        it.git(&["init"]);
        if it.root == tree.root {
            let url = inner.root.to_str().unwrap();
            it.git(&["-c", "protocol.file.allow=always", "submodule", "add", url, "vendor/x"]);
        }
        it.git(&["add", "--all"]);
        it.git(&["commit", "--message", "Start"]);
    }
    tree.edit("vendor/x/a.c", "two", "three");
    tree.git(&["-C", "vendor/x", "commit", "--all", "--message", "More"]);

    let repository = Repository::around(&tree.root);
    let changed = repository.changed_lines("HEAD", &|_| true).unwrap();
    assert_eq!(changed, BTreeMap::from([(tree.root.join("vendor/x/a.c"), BTreeSet::from([2]))]));
    let past = Tree::empty("past");
    repository.unpack("HEAD", &past.root).unwrap();
    assert_eq!(past.read("vendor/x/a.c"), "one\ntwo\n");
}
