//! What the library's writers have produced, passed on as samples for its readers.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::input::{self, Call, Field};
use crate::{campaign, files, source};

/// Anything shorter the mutator finds by itself.
const SHORTEST: usize = 24;
/// What a message has room for, beside its framing.
const LONGEST: usize = intelligen_shared::board::MESSAGE_BYTES - 32;

/// Hashes of what has been sent lately, since a file stays until another input needs its name.
static SENT: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];

/// Sends `output`, and the files that the library had by name, by descriptor or through callbacks, unless they still hold
/// the `payload`. `message` is only room to work in.
pub fn share(output: &[u8], payload: &[u8], message: &mut Vec<u8>) {
    let is_small = |file: &_| {
        std::fs::symlink_metadata(file).is_ok_and(|it| it.is_file() && it.len() <= LONGEST as u64)
    };
    let files = files::named().into_iter().filter(is_small).flat_map(std::fs::read);
    let files = files.chain(files::grown(LONGEST + 1));
    let is_sample =
        |it: &Vec<u8>| (SHORTEST..=LONGEST).contains(&it.len()) && !it.iter().eq(payload);
    for bytes in files.chain([source::written(), output.to_vec()]).filter(is_sample) {
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        let hash = hasher.finish();
        if SENT[hash as usize % SENT.len()].swap(hash, Relaxed) != hash {
            let mut fields = Vec::new();
            Field { choice: 0, bytes: &bytes }.write(&mut fields);
            input::write(message, &[], [Call { step: input::RAW, fields: &fields }]);
            campaign::send_sample(message);
        }
    }
}
