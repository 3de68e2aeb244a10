//! Compiles the C library as `library.recipe` says, and links it into each harness.

fn main() {
    intelligen_build::build();
}
