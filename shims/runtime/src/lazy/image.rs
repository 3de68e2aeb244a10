//! An input that says what invented memory holds, place by place.
//!
//! In a stream, one more value early on moves all the later ones. In an image each stays where it
//! is, whichever path the library takes. It is [`MAGIC`], then patches: a key, an offset, a length
//! and that many bytes.

use std::ops::Range;

pub const MAGIC: [u8; 4] = [0xfe, b'L', b'Z', 1];
const HEAD: usize = 10;

/// A byte of a block, or of every instance of a struct's member. It is the same for every input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub key: u32,
    pub offset: usize,
}

#[derive(Clone)]
pub struct Patch {
    pub start: Place,
    /// Where its bytes are in the image.
    pub bytes: Range<usize>,
}

/// The key of the block that is reached from `parent` by `step`.
pub fn key(parent: u32, step: u64) -> u32 {
    let mixed =
        (u64::from(parent) << 32 ^ step).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

impl Patch {
    fn end(&self) -> usize {
        self.start.offset + self.bytes.len()
    }

    /// What it has of the `length` bytes from `place`: where that is among them, and in the image.
    pub fn overlap(&self, place: Place, length: usize) -> Option<(usize, Range<usize>)> {
        let (from, to) =
            (place.offset.max(self.start.offset), self.end().min(place.offset + length));
        let in_image = |offset| self.bytes.start + offset - self.start.offset;
        (self.start.key == place.key && from < to)
            .then(|| (from - place.offset, in_image(from)..in_image(to)))
    }

    /// Its bytes in the image, with those that say where it goes.
    pub fn whole(&self) -> Range<usize> {
        self.bytes.start - HEAD..self.bytes.end
    }
}

/// They end where one is cut short.
pub fn patches(image: &[u8]) -> impl Iterator<Item = Patch> + '_ {
    let mut next = MAGIC.len();
    std::iter::from_fn(move || {
        let head = image.get(next..next + HEAD)?;
        let number =
            |at: Range<usize>| head[at].iter().rfold(0, |all, &it| all << 8 | usize::from(it));
        let bytes = next + HEAD..next + HEAD + number(8..10);
        next = bytes.end;
        let start = Place { key: number(0..4) as u32, offset: number(4..8) };
        (next <= image.len()).then_some(Patch { start, bytes })
    })
}

/// Puts `bytes` at `place`. A patch that they continue grows, so that a buffer stays in one piece.
pub fn set(image: &mut Vec<u8>, place: Place, bytes: &[u8]) {
    let (mut end, mut continued) = (MAGIC.len(), None);
    let mut touched = Vec::new();
    for patch in patches(image) {
        end = patch.bytes.end;
        touched.extend(patch.overlap(place, bytes.len()));
        if patch.start.key == place.key
            && (patch.start.offset..=patch.end()).contains(&place.offset)
        {
            continued = continued.filter(|it: &Patch| it.end() > patch.end()).or(Some(patch));
        }
    }
    image.truncate(end);
    for (at, range) in touched {
        image[range.clone()].copy_from_slice(&bytes[at..at + range.len()]);
    }
    let patch = continued.unwrap_or_else(|| {
        image.extend(place.key.to_le_bytes());
        image.extend((place.offset as u32).to_le_bytes());
        image.extend([0, 0]);
        Patch { start: place, bytes: image.len()..image.len() }
    });
    let more = bytes.get(patch.end() - place.offset..).unwrap_or_default();
    let more = &more[..more.len().min(usize::from(u16::MAX) - patch.bytes.len())];
    let length = (patch.bytes.len() + more.len()) as u16;
    image[patch.bytes.start - 2..patch.bytes.start].copy_from_slice(&length.to_le_bytes());
    image.splice(patch.bytes.end..patch.bytes.end, more.iter().copied());
}

/// Drops the patches that are not `wanted`.
pub fn retain(image: &mut Vec<u8>, mut wanted: impl FnMut(&Patch) -> bool) {
    let kept = Vec::from_iter(patches(image).filter(|patch| wanted(patch)));
    let mut end = MAGIC.len();
    for patch in kept {
        image.copy_within(patch.whole(), end);
        end += patch.whole().len();
    }
    image.truncate(end);
}
