//! Objects as arguments and results.

use super::Need;
use super::buffers::Block;
use super::pool::{Object, ObjectType, Pool};
use super::run::{Outcome, Run, Stop, Storage};
use crate::call::{self, Function, Word};
use crate::heap;

const LONGEST_LIST: usize = 64;
/// How many of an object's first words are watched for a reference count.
const COUNT_WORDS: usize = 32;
/// No harness holds more references to one object.
const LARGEST_COUNT: u32 = 64;

/// How to free an object.
pub struct Destructor {
    pub function: &'static Function,
    /// How many arguments it takes. The object is the first, and the others are zero.
    pub arity: usize,
    /// It takes the address of the pointer.
    pub by_address: bool,
    /// It frees a block that starts before the pointer.
    pub has_header: bool,
}

pub type MaybeDestructor = Option<&'static Destructor>;

fn is_met(need: Need, pool: &Pool, index: usize) -> bool {
    let object = &pool.objects[index];
    let is_unrelated = || pool.is_unrelated(object.family, pool.passed_families());
    let can_change = !object.is_read_only && !pool.passed.contains(&index);
    match need {
        Need::Read => true,
        Need::Change => can_change,
        Need::Unrelated => can_change && is_unrelated(),
        Need::Owned => object.is_owned && !pool.is_needed(object.family) && is_unrelated(),
        Need::Member(head, link) => {
            let follow = |from, offset: u64| member(from, offset as usize, size_of::<usize>());
            let first = pool.passed_objects().next().and_then(|it| follow(it.address, head));
            let list = std::iter::successors(first, |item| follow(*item, link?));
            can_change && list.take(LONGEST_LIST).any(|item| item == object.address)
        }
    }
}

/// The number in a member of an object, if that lies in a live allocation.
fn member(object: usize, offset: usize, width: usize) -> Option<usize> {
    number(rest_of(object)?, offset, width)
}

/// From an object to the end of its live allocation.
fn rest_of(object: usize) -> Option<Block> {
    heap::containing(object).map(|it| Block::of(object as *mut u8, it.start + it.size - object))
}

fn number(block: Block, offset: usize, width: usize) -> Option<usize> {
    (offset + width <= block.size() && width <= size_of::<usize>())
        .then(|| block.get(offset, width))
}

/// Ends the step unless this holds.
fn require(condition: bool) -> Outcome {
    if condition { Ok(()) } else { Err(Stop::NoObject) }
}

fn is_global(address: usize) -> bool {
    extern "C" {
        static __executable_start: u8;
        static _end: u8;
    }
    // SAFETY: the linker defines both symbols, and only their addresses are taken.
    #[allow(unused_unsafe, reason = "Rust 1.80 needs it")]
    let image = unsafe {
        std::ptr::addr_of!(__executable_start) as usize..std::ptr::addr_of!(_end) as usize
    };
    image.contains(&address)
}

impl Run<'_> {
    /// A live object that meets the need; the newest by default.
    pub fn object<T>(&mut self, kind: ObjectType, need: Need) -> Outcome<*mut T> {
        let choice = self.field().choice;
        self.pick(kind, need, choice).ok_or(Stop::NoObject)
    }

    /// Like [`Run::object`], but null if there is none, and now and then if there is.
    pub fn object_or_null<T>(&mut self, kind: ObjectType, need: Need) -> *mut T {
        let choice = self.field().choice;
        let object = if choice < 240 { self.pick(kind, need, choice) } else { None };
        object.unwrap_or(std::ptr::null_mut())
    }

    /// Passes an object that the harness made earlier, if it is still there and not finished.
    pub fn pass<T>(&mut self, object: *mut T) -> Outcome<*mut T> {
        self.field();
        let pool = &mut self.storage.pool;
        let is_finished =
            |index: &usize| pool.objects[*index].is_read_only && pool.objects[*index].is_owned;
        let index = pool.find(object as usize).filter(|index| !is_finished(index));
        pool.passed.push(index.ok_or(Stop::NoObject)?);
        Ok(object)
    }

    /// Like [`Run::pass`], for a call that needs more of the object than that it is there.
    pub fn pass_if<T>(&mut self, object: *mut T, need: Need) -> Outcome<*mut T> {
        let pool = &self.storage.pool;
        require(pool.find(object as usize).is_some_and(|index| is_met(need, pool, index)))?;
        self.pass(object)
    }

    fn pick<T>(&mut self, kind: ObjectType, need: Need, choice: u8) -> Option<*mut T> {
        let pool = &self.storage.pool;
        let suits = |&index: &usize| {
            pool.objects[index].kind == kind && pool.is_live(index) && is_met(need, pool, index)
        };
        let suitable = || (0..pool.objects.len()).rev().filter(suits);
        let position =
            if choice == 0 { 0 } else { usize::from(choice).checked_rem(suitable().count())? };
        let index = suitable().nth(position)?;
        self.storage.pool.passed.push(index);
        Some(self.storage.pool.objects[index].address as *mut T)
    }

    /// Ends the step unless the `width` bytes at `offset` in the object are zero.
    pub fn require_zero<T>(&mut self, object: *mut T, offset: usize, width: usize) -> Outcome {
        require(member(object as usize, offset, width).unwrap_or(0) == 0)
    }

    /// Ends the step if the `width` bytes at `offset` in the object are zero.
    pub fn require_set<T>(&mut self, object: *mut T, offset: usize, width: usize) -> Outcome {
        require(member(object as usize, offset, width) != Some(0))
    }

    /// Ends the step if it was made on this object before.
    pub fn once<T>(&mut self, object: *mut T, step: u32) -> Outcome {
        self.require_never_after(object, &[step])?;
        self.note_call(object, step);
        Ok(())
    }

    /// Notes that `step` has made `object`, or been made on it.
    pub fn note_call<T>(&mut self, object: *mut T, step: u32) {
        self.storage.pool.history.push((object as usize, serial(object), step));
    }

    /// Ends the step unless one of `steps` has been noted for `object`.
    pub fn require_after<T>(&mut self, object: *mut T, steps: &[u32]) -> Outcome {
        require(object.is_null() || self.has_noted(object, steps))
    }

    /// Ends the step if one of `steps` has been noted for `object`.
    pub fn require_never_after<T>(&mut self, object: *mut T, steps: &[u32]) -> Outcome {
        require(!self.has_noted(object, steps))
    }

    fn has_noted<T>(&self, object: *mut T, steps: &[u32]) -> bool {
        let (history, serial) = (&self.storage.pool.history, serial(object));
        steps.iter().any(|step| history.contains(&(object as usize, serial, *step)))
    }

    /// Takes on an object that the call made, to be destroyed by the end of the input. Null is ignored.
    /// One that proves to be older than the call is only borrowed.
    pub fn own<T>(&mut self, object: *mut T, kind: ObjectType, destructor: MaybeDestructor) {
        let Some(start) = self.new_block(object) else { return self.borrow(object, kind) };
        let is_plain_block = start == object as usize;
        self.adopt(object, kind, destructor.filter(|it| !(it.has_header && is_plain_block)));
    }

    /// Takes on a block of the harness's that the call has set up as an object.
    pub fn adopt<T>(&mut self, object: *mut T, kind: ObjectType, destructor: MaybeDestructor) {
        let (address, allocation) = (object as usize, heap::containing(object as usize));
        if !object.is_null() && self.storage.pool.find(address).is_none() {
            let object = Object::new(address, kind, allocation);
            self.storage.pool.add(Object { destructor, is_owned: true, ..object }, None);
        }
    }

    /// Takes on an object from a struct's member. In a union, that may hold a number instead.
    pub fn take_out<T>(&mut self, object: *mut T, kind: ObjectType, destructor: MaybeDestructor) {
        if heap::given(object as usize).is_some() {
            self.adopt(object, kind, destructor);
        }
    }

    /// Like [`Run::adopt`], for one that only points into others, and so is neither changed nor destroyed.
    pub fn adopt_view<T>(&mut self, view: *mut T, kind: ObjectType) {
        let view = Object::new(view as usize, kind, heap::containing(view as usize));
        self.storage.pool.add(Object { is_read_only: true, ..view }, None);
    }

    /// Takes on plain memory that the call allocated. Its place in its block tells which destructor is meant.
    pub fn own_memory<T>(&mut self, memory: *mut T, destructors: &[&'static Destructor]) {
        let Some(start) = self.new_block(memory) else { return };
        let has_header = start != memory as usize;
        let destructor = destructors.iter().copied().find(|it| it.has_header == has_header);
        self.adopt(memory, ObjectType::MEMORY, destructor);
    }

    /// The start of the block that `pointer` leads into, if the current call has allocated that.
    fn new_block<T>(&self, pointer: *mut T) -> Option<usize> {
        let allocation = heap::given(pointer as usize)?;
        (allocation.serial >= self.first_serial).then_some(allocation.start)
    }

    /// Notes an object that stays the library's, and lives no longer than the call's first object.
    pub fn borrow<T>(&mut self, object: *mut T, kind: ObjectType) {
        self.lend(object as usize, kind, false);
    }

    /// Like [`Run::borrow`], for an object that must not be changed.
    pub fn borrow_const<T>(&mut self, object: *mut T, kind: ObjectType) {
        self.lend(object as usize, kind, true);
    }

    fn lend(&mut self, address: usize, kind: ObjectType, is_read_only: bool) {
        let (pool, allocation) = (&mut self.storage.pool, heap::given(address));
        let is_known = pool.live().any(|index| {
            (pool.objects[index].address, pool.objects[index].kind) == (address, kind)
        });
        if is_known || (allocation.is_none() && !is_global(address)) {
            return;
        }
        let lender = allocation.and(pool.passed_objects().next()).map(|lender| lender.family);
        // Changing a global would carry over to the next input.
        let is_read_only = is_read_only
            || allocation.is_none()
            || pool.passed_objects().any(|lender| lender.is_read_only);
        if let Some(family) = lender {
            // It may as well be part of any other argument.
            (0..pool.passed.len())
                .for_each(|other| pool.add_need(family, pool.objects[pool.passed[other]].family));
        }
        pool.add(Object { is_read_only, ..Object::new(address, kind, allocation) }, lender);
    }

    /// `holder` may have taken over `object`, so the harness leaves it to `holder`.
    pub fn held_by<T, H>(&mut self, object: *mut T, holder: *mut H) {
        if let Some((family, holder)) = self.storage.pool.families_of(object, holder) {
            self.storage.pool.merge(family, holder);
        }
    }

    /// The words of `object` among which its reference count may be.
    pub fn counts<T>(&self, object: *mut T) -> [u32; COUNT_WORDS] {
        let (rest, width) = (rest_of(object as usize), size_of::<u32>());
        std::array::from_fn(|at| {
            rest.and_then(|it| number(it, at * width, width)).unwrap_or(0) as u32
        })
    }

    /// Like [`Run::held_by`], but if a count has risen since `before`, the harness keeps its own reference.
    pub fn referred_to_by<T, H>(
        &mut self,
        object: *mut T,
        holder: *mut H,
        before: [u32; COUNT_WORDS],
    ) {
        let mut counts = before.into_iter().zip(self.counts(object));
        let has_risen =
            counts.any(|(old, new)| (1..LARGEST_COUNT).contains(&old) && new == old + 1);
        let pool = &mut self.storage.pool;
        if let Some(index) = pool.find(object as usize).filter(|_| has_risen) {
            pool.objects[index].reference = pool.objects[index].destructor;
        }
        self.held_by(object, holder);
    }

    /// The call was given a copy of `original`, which has pointers at these offsets. If it has freed what they
    /// lead to or left that with `holder`, the original is out of date, and is neither used nor destroyed.
    pub fn moved_into<T, H>(&mut self, original: *mut T, holder: *mut H, pointers: &[usize]) {
        let address = original as usize;
        let mut pointers =
            pointers.iter().filter_map(|at| member(address, *at, size_of::<usize>()));
        let dangles = |it: usize| it != 0 && !is_global(it) && heap::containing(it).is_none();
        let is_stale = pointers.any(dangles) || !heap::are_apart(address, holder as usize);
        if let Some(index) = self.storage.pool.find(address).filter(|_| is_stale) {
            self.held_by(original, holder);
            self.storage.pool.objects[index].allocation = Some(heap::Allocation::default());
        }
    }

    /// `object` may point to `needed`, which must therefore outlive it.
    pub fn depends_on<T, N>(&mut self, object: *mut T, needed: *mut N) {
        if let Some((family, needed)) = self.storage.pool.families_of(object, needed) {
            self.storage.pool.add_need(family, needed);
        }
    }

    /// `object` may share parts with `other`, which is of its own type. A change to either would
    /// leave the other dangling, so if it does, from now on both are only read, and destroyed at the end.
    pub fn aliases<T, O>(&mut self, object: *mut T, other: *mut O) {
        if object.is_null() || other.is_null() || heap::are_apart(object as usize, other as usize) {
            return;
        }
        self.depends_on(object, other);
        if let Some((first, second)) = self.storage.pool.families_of(object, other) {
            let members = self.storage.pool.objects.iter_mut();
            for member in members.filter(|member| [first, second].contains(&member.family)) {
                (member.is_read_only, member.is_owned) = (true, false);
            }
        }
    }

    /// The call may have freed parts of `object`, so whatever else pointed into it is not used again.
    pub fn rearranged<T>(&mut self, object: *mut T) {
        if let Some(family) = self.storage.pool.family_of(object as usize) {
            self.storage.pool.retire_sharers(family);
        }
    }

    /// The call may have destroyed parts of `object` in place, so what was borrowed from its owner is not used again.
    pub fn forget_parts<T>(&mut self, object: *mut T) {
        let pool = &mut self.storage.pool;
        let Some(family) = pool.family_of(object as usize) else { return };
        let lasting = [object as usize, pool.objects[family].address];
        for part in pool.objects.iter_mut().filter(|it| it.family == family) {
            if !lasting.contains(&part.address) {
                part.allocation = Some(heap::Allocation::default());
            }
        }
    }

    /// Notes whether the call has left its results in `object`.
    pub fn filled<T>(&mut self, object: *mut T, has_succeeded: bool) {
        if let Some(index) = self.storage.pool.find(object as usize) {
            self.storage.pool.objects[index].is_filled = has_succeeded;
        }
    }

    /// Ends the step if `object` holds no results to read.
    pub fn require_filled<T>(&mut self, object: *mut T) -> Outcome {
        let pool = &self.storage.pool;
        require(pool.find(object as usize).map_or(true, |index| pool.objects[index].is_filled))
    }

    /// The call has brought `object` to its end: from now on it is only read, and destroyed.
    pub fn finished<T>(&mut self, object: *mut T) {
        self.rearranged(object);
        if let Some(index) = self.storage.pool.find(object as usize) {
            self.storage.pool.objects[index].is_read_only = true;
        }
    }

    /// The call has destroyed `object`, or taken it for good.
    pub fn gone<T>(&mut self, object: *mut T) {
        let passed = self.storage.pool.passed_objects().find(|it| it.address == object as usize);
        if let Some(&Object { family, .. }) = passed {
            let needs = self.storage.pool.mark_destroyed(family);
            self.storage.pool.keep_survivors(family, needs);
        }
    }

    /// Has the library shut down at the end of the input, after its objects.
    pub fn finally(&mut self, teardown: &'static Destructor) {
        self.storage.teardowns.push(teardown);
    }

    /// Destroys what the harness owns, each object before those that it needs.
    pub(super) unsafe fn destroy_all(&mut self) -> Outcome {
        while let Some(root) = self.storage.pool.next_to_destroy() {
            let Object { address, destructor, .. } = self.storage.pool.objects[root];
            let needs = self.storage.pool.mark_destroyed(root);
            let Some(destructor) = destructor else { continue };
            let mut arguments = [0; 8];
            arguments[0] = address as Word;
            if destructor.by_address {
                let slot = self.zeroed(size_of::<usize>());
                slot.set_pointer(0, address as *mut u8);
                arguments[0] = slot.start::<u8>() as Word;
            }
            call::call(destructor.function, &arguments[..destructor.arity])?;
            self.storage.pool.keep_survivors(root, needs);
        }
        while let Some(teardown) = self.storage.teardowns.pop() {
            call::call(teardown.function, &[])?;
        }
        // What a struct of the harness's still points to after its destructor is lost.
        let Storage { pool, blocks, .. } = &*self.storage;
        let roots =
            pool.objects.iter().enumerate().filter(|(index, _)| pool.destroyed >> index & 1 == 1);
        let structs = roots.filter_map(|(_, object)| object.destructor.and(object.allocation));
        structs.filter(|block| blocks.contains(block)).for_each(heap::release);
        Ok(())
    }
}

/// Tells an object from a freed one at the same address.
fn serial<T>(object: *mut T) -> u64 {
    heap::containing(object as usize).map_or(0, |it| it.serial)
}
