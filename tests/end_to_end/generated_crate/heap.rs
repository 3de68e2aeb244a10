use cargo_intelligen::builder::Variant;

use super::probe::{Probe, Ran, replay};

fn under_asan(inputs: &[&str]) -> Ran {
    replay(Probe::built(Variant::Address).harness(Variant::Address), inputs)
}

#[test]
fn every_kind_of_allocation_is_seen_alike_in_all_variants() {
    for variant in [Variant::Address, Variant::Undefined, Variant::Coverage] {
        let dir = tempfile::tempdir().unwrap();
        let said = replay(Probe::built(variant).harness(variant).dir(dir.path()), &["leave"]).ok();
        assert_eq!(said, "Ok(()) left 7 blocks, first [1, 2, 3, 4, 5, 6]\n", "{variant:?}");
    }
}

#[test]
fn an_abandoned_call_leaks_nothing_and_the_next_input_runs() {
    let said = under_asan(&["abandon", "abandon", "answer"]).ok();
    assert_eq!(said.matches("Err(Abandoned) left 7 blocks").count(), 2, "{said}");
    assert!(said.contains("answer 42"), "{said}");
}

#[test]
fn a_real_leak_is_reported_even_after_a_later_release() {
    let ran = under_asan(&["!leave", "leave"]);
    ran.fails_with(&["LeakSanitizer", "leave_one_of_each"]);
    // Each input leaves seven blocks, and a pointer to one of them in a register.
    ran.fails_with(&["leaked in 7 allocation(s)"]);
}

#[test]
fn blocks_that_the_library_still_reaches_are_spared_and_never_called_leaks() {
    let harness = Probe::built(Variant::Address)
        .harness(Variant::Address)
        .env("ASAN_OPTIONS", "detect_leaks=0");
    let through_older_blocks = replay(harness, &["!keep", "keep", "keep", "leave", "use"]).ok();
    assert!(through_older_blocks.contains("kept kept kept kept kept"));
    assert_eq!(under_asan(&["keep", "keep", "use", "!lose"]).ok(), "kept kept kept kept kept\n");
}

#[test]
fn a_double_free_is_reported_with_the_librarys_own_frames() {
    let ran = under_asan(&["twice"]);
    ran.fails_with(&["attempting double-free"]);
    let allocation = ran.stderr.split("previously allocated").nth(1).unwrap();
    assert!(allocation.lines().take(4).any(|frame| frame.contains("probe_memory")), "{allocation}");
}

#[test]
fn only_the_chosen_allocation_of_one_input_fails() {
    assert_eq!(under_asan(&["#three", "three"]).ok(), "block null block \nblock block block \n");
}

#[test]
fn the_librarys_threads_may_allocate() {
    assert_eq!(under_asan(&["threads", "leave"]).ok().matches("thread 0").count(), 1);
}

#[test]
fn chance_and_time_are_the_same_for_every_input_and_process() {
    let once = under_asan(&["chance"]).ok();
    assert!(once.ends_with(" -1\n"), "stdin is not empty: {once}");
    assert_eq!(under_asan(&["chance", "chance"]).ok(), once.repeat(2));
}
