//! `include_dir!` does not tell cargo about the folders that it embeds.

fn main() {
    for folder in ["harness-template", "oss-fuzz", "shims"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
