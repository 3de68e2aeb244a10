//! The live objects of one input, and who owns them.
//!
//! Objects that die together form a family: a root, what was moved into it, and what was borrowed from it.
//! A family can also need another to outlive it. Whether an object still exists is never inferred, but
//! asked of the heap. When in doubt an object is retired: neither used nor destroyed, which is always safe.

use super::objects::Destructor;
use crate::heap::{self, Allocation};

/// Objects past this many are not kept track of.
const CAPACITY: usize = u64::BITS as usize;

/// A kind of object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ObjectType(u32);

impl ObjectType {
    /// Memory that is only to be freed.
    pub const MEMORY: Self = Self::named("");

    pub const fn named(name: &str) -> Self {
        Self(crate::input::step_id(name))
    }
}

/// A set of families.
pub type Families = u64;

fn set_of(families: impl Iterator<Item = usize>) -> Families {
    families.fold(0, |all, family| all | 1 << family)
}

#[derive(Clone, Copy)]
pub struct Object {
    pub address: usize,
    pub kind: ObjectType,
    /// `None` for one of the library's globals.
    pub allocation: Option<Allocation>,
    /// The position of its family's root.
    pub family: usize,
    /// Only a root that the harness owns has one.
    pub destructor: Option<&'static Destructor>,
    /// What gives up the harness's own reference to a member.
    pub reference: Option<&'static Destructor>,
    pub is_owned: bool,
    pub is_read_only: bool,
    /// The last call that was to leave its results in it succeeded.
    pub is_filled: bool,
}

impl Object {
    /// One that the harness does not own, and may change.
    pub fn new(address: usize, kind: ObjectType, allocation: Option<Allocation>) -> Self {
        let (family, destructor, reference, is_owned, is_read_only, is_filled) = Default::default();
        Self {
            address,
            kind,
            allocation,
            family,
            destructor,
            reference,
            is_owned,
            is_read_only,
            is_filled,
        }
    }

    fn exists(&self) -> bool {
        self.allocation.map_or(true, heap::is_live)
    }
}

#[derive(Default)]
pub struct Pool {
    pub objects: Vec<Object>,
    /// For each family, those that must outlive it.
    needs: Vec<Families>,
    /// The families that are destroyed or retired.
    gone: Families,
    pub destroyed: Families,
    /// The objects given to the current call.
    pub passed: Vec<usize>,
    /// The steps that matter to later ones: an object's address and its block's serial, and a step that was made on it.
    pub history: Vec<(usize, u64, u32)>,
}

impl Pool {
    pub fn clear(&mut self) {
        self.objects.clear();
        self.needs.clear();
        self.history.clear();
        (self.gone, self.destroyed) = (0, 0);
    }

    /// Adds an object to a family, or as the root of a new one.
    pub fn add(&mut self, object: Object, family: Option<usize>) {
        if self.objects.len() < CAPACITY {
            self.objects.push(Object { family: family.unwrap_or(self.objects.len()), ..object });
            self.needs.push(0);
        }
    }

    pub fn is_live(&self, index: usize) -> bool {
        let object = &self.objects[index];
        self.gone >> object.family & 1 == 0
            && object.exists()
            && self.objects[object.family].exists()
    }

    /// The live objects, newest first.
    pub fn live(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.objects.len()).rev().filter(|index| self.is_live(*index))
    }

    pub fn find(&self, address: usize) -> Option<usize> {
        (0..self.objects.len())
            .find(|index| self.objects[*index].address == address && self.is_live(*index))
    }

    pub fn family_of(&self, address: usize) -> Option<usize> {
        self.find(address).map(|index| self.objects[index].family)
    }

    /// Those of two objects, if both are live.
    pub fn families_of<A, B>(&self, first: *mut A, second: *mut B) -> Option<(usize, usize)> {
        self.family_of(first as usize).zip(self.family_of(second as usize))
    }

    pub fn passed_objects(&self) -> impl Iterator<Item = &Object> {
        self.passed.iter().map(|index| &self.objects[*index])
    }

    pub fn passed_families(&self) -> Families {
        set_of(self.passed_objects().map(|object| object.family))
    }

    /// The families that need one of `families`, directly or not, be they live or retired.
    pub fn dependents(&self, families: Families) -> Families {
        let mut found = 0;
        loop {
            let is_needing = |family: &usize| self.needs[*family] & (families | found) != 0;
            let more = found | set_of((0..self.needs.len()).filter(is_needing));
            if more == found {
                return found & !families;
            }
            found = more;
        }
    }

    pub fn is_needed(&self, family: usize) -> bool {
        self.dependents(1 << family) & !self.gone != 0
    }

    /// Whether linking `family` with `others` cannot close a cycle.
    pub fn is_unrelated(&self, family: usize, others: Families) -> bool {
        (others | self.dependents(others)) >> family & 1 == 0
            && self.dependents(1 << family) & others == 0
    }

    pub fn add_need(&mut self, family: usize, needed: usize) {
        if family != needed {
            self.needs[family] |= 1 << needed;
        }
    }

    /// Makes `family` part of `holder`, which takes over the duty to destroy it.
    pub fn merge(&mut self, family: usize, holder: usize) {
        if family == holder {
            return;
        }
        for object in self.objects.iter_mut().filter(|object| object.family == family) {
            *object = Object { family: holder, destructor: None, is_owned: false, ..*object };
        }
        self.needs[holder] |= std::mem::take(&mut self.needs[family]);
        for needs in self.needs.iter_mut().filter(|needs| **needs >> family & 1 == 1) {
            *needs = *needs & !(1 << family) | 1 << holder;
        }
        self.needs[holder] &= !(1 << holder);
    }

    /// Retires the families that may point to what a call has just freed in `family`.
    pub fn retire_sharers(&mut self, family: usize) {
        let kind = self.objects[family].kind;
        // One that refers to another of its own type shares that one's parts.
        let is_shared = |other: &usize| {
            self.needs[family] >> other & 1 == 1 && self.objects[*other].kind == kind
        };
        let shared = set_of((0..self.objects.len()).filter(is_shared));
        let retired =
            (shared | self.dependents(shared | 1 << family)) & !self.passed_families() & !self.gone;
        self.gone |= retired;
    }

    /// Gives what it had needed.
    pub fn mark_destroyed(&mut self, family: usize) -> Families {
        self.gone |= 1 << family;
        self.destroyed |= 1 << family;
        std::mem::take(&mut self.needs[family])
    }

    /// If the root has been freed, the members that the harness has a reference to become a new family.
    pub fn keep_survivors(&mut self, family: usize, needs: Families) {
        let survives = |it: &Object| it.family == family && it.reference.is_some() && it.exists();
        let heir = self.objects.iter().position(survives);
        let Some(heir) = heir.filter(|_| !self.objects[family].exists()) else { return };
        self.objects.iter_mut().filter(|it| survives(it)).for_each(|it| it.family = heir);
        let root = &mut self.objects[heir];
        (root.destructor, root.is_owned) = (root.reference.take(), true);
        self.needs[heir] = needs;
    }

    /// The newest root that can be destroyed now.
    pub fn next_to_destroy(&self) -> Option<usize> {
        self.live().find(|index| self.objects[*index].family == *index && !self.is_needed(*index))
    }
}
