fn main() {
    println!("cargo:rerun-if-changed=c");
    cc::Build::new().file("c/journal.c").compile("journal");
}
