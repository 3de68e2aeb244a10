//! The functions that an invented pointer may lead to: those that the library puts in the same
//! member, or compares it with.

use std::sync::Mutex;

static REGISTERED: Mutex<Vec<(u32, usize)>> = Mutex::new(Vec::new());

/// A unit gives a function of its own, or else the marker of another unit's. That holds the
/// function, and is null unless the function has hooks.
#[no_mangle]
extern "C" fn intelligen_lazy_function(member: u32, own: usize, marker: Option<&usize>) {
    let mut registered = crate::locked(&REGISTERED);
    let entry = (member, marker.copied().unwrap_or(own));
    if entry.1 != 0 && !registered.contains(&entry) {
        registered.push(entry);
    }
}

/// Sorted by member, and within one in the order of linking, which is the same in every build.
pub struct Functions(Vec<(u32, usize)>);

impl Functions {
    pub fn registered() -> Self {
        let mut all = crate::locked(&REGISTERED).clone();
        all.sort_by_key(|(member, _)| *member);
        Self(all)
    }

    pub fn of(&self, member: u32) -> &[(u32, usize)] {
        let rest = &self.0[self.0.partition_point(|it| it.0 < member)..];
        &rest[..rest.partition_point(|it| it.0 == member)]
    }
}
