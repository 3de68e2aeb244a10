fn main() {
    cc::Build::new().file("c/journal.c").compile("journal");
}
