//! Finds what is new in the edge counters that libFuzzer clears before each input.

/// Compared at once, which the compiler does with vector instructions.
const BLOCK: usize = 128;

// The linker defines these bounds only if something is instrumented, and stable Rust has no weak symbols.
std::arch::global_asm!(
    ".weak __start___sancov_cntrs, __stop___sancov_cntrs",
    ".hidden __start___sancov_cntrs, __stop___sancov_cntrs",
    ".pushsection .data.intelligen_counter_bounds, \"aw\"",
    ".balign 8",
    ".globl intelligen_counter_bounds",
    ".hidden intelligen_counter_bounds",
    "intelligen_counter_bounds: .dc.a __start___sancov_cntrs, __stop___sancov_cntrs",
    ".popsection",
);

extern "C" {
    static intelligen_counter_bounds: [*const u8; 2];
}

/// One hit count for each edge of the instrumented code.
pub fn current() -> &'static [u8] {
    // SAFETY: the bounds are both null, or enclose a section that lasts as long as the process.
    // The library has returned by now, and a count that a stray thread changes is only miscounted.
    unsafe {
        let [start, stop] = intelligen_counter_bounds;
        if start.is_null() {
            return &[];
        }
        std::slice::from_raw_parts(start, stop as usize - start as usize)
    }
}

/// Makes it seem that the last input ran no code.
pub fn clear() {
    let length = current().len();
    if length > 0 {
        // SAFETY: the section is writable and that long, and no slice of it is in use.
        unsafe { intelligen_counter_bounds[0].cast_mut().write_bytes(0, length) }
    }
}

pub fn set(edge: usize, count: u8) {
    if edge < current().len() {
        // SAFETY: as above.
        unsafe { intelligen_counter_bounds[0].cast_mut().add(edge).write(count) }
    }
}

/// Raises `peaks` to `counts`, rounded up to one less than a power of two, and says whether any rose.
/// `on_new_edge` gets each edge that had never run.
pub fn raise(peaks: &mut [u8], counts: &[u8], mut on_new_edge: impl FnMut(usize)) -> bool {
    let mut has_risen = false;
    for (block, (peaks, counts)) in peaks.chunks_mut(BLOCK).zip(counts.chunks(BLOCK)).enumerate() {
        let is_known = match (<&[u8; BLOCK]>::try_from(&*peaks), <&[u8; BLOCK]>::try_from(counts)) {
            // A fixed length lets the loop be unrolled.
            (Ok(peaks), Ok(counts)) => covers(peaks, counts),
            _ => covers(peaks, counts),
        };
        if is_known {
            continue;
        }
        has_risen = true;
        for (offset, (peak, &count)) in peaks.iter_mut().zip(counts).enumerate() {
            if count > *peak {
                if *peak == 0 {
                    on_new_edge(block * BLOCK + offset);
                }
                *peak = u8::MAX >> count.leading_zeros();
            }
        }
    }
    has_risen
}

#[inline(always)]
fn covers(peaks: &[u8], counts: &[u8]) -> bool {
    peaks.iter().zip(counts).fold(0, |excess, (peak, count)| excess | (count & !peak)) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edge_is_new_once_and_a_doubled_count_is_progress() {
        let (mut peaks, mut counts) = ([0; 300], [0; 300]);
        let mut new = Vec::new();
        (counts[5], counts[299]) = (2, 200);
        assert!(raise(&mut peaks, &counts, |edge| new.push(edge)));
        counts[5] = 3;
        assert!(!raise(&mut peaks, &counts, |edge| new.push(edge)));
        counts[5] = 4;
        assert!(raise(&mut peaks, &counts, |edge| new.push(edge)));
        assert_eq!(new, [5, 299]);
    }

    #[test]
    fn a_program_without_instrumentation_has_no_counters() {
        assert!(current().is_empty());
    }
}
