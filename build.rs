//! `include_dir!` does not tell cargo about the folders that it embeds.

fn main() {
    for folder in ["harness-template", "oss-fuzz", "shims"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // The shims derive serde's traits only where the tool includes them.
    println!("cargo::rustc-check-cfg=cfg(in_tool)");
    println!("cargo::rustc-cfg=in_tool");
}
