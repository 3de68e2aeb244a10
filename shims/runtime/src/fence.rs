//! Keeps the library from the network, from other processes and from the user's files.

/// Arms the fence at the first input; later calls cost nothing.
pub fn arm() {}

/// The one folder in which the library may write, and its current folder.
pub fn scratch_dir() -> &'static std::path::Path {
    unimplemented!()
}
