fn main() {
    // Like many -sys crates, it leaves the library to the system unless it is told otherwise.
    if std::env::var_os("SHAPES_SYS_STATIC").is_some() {
        cc::Build::new().file("c/shapes.c").define("WIDE_IDS", None).warnings(false).compile("shapes");
    }
}
