//! An asynchronous operation is ordered before nothing but what waits for it. No schedule changes the verdict.

use crate::{assert_rules, shape};

#[track_caller]
fn in_any_schedule(body: &str, threads: u32, rules: &[&str]) {
    for seed in std::iter::once(None).chain((0..12).map(Some)) {
        let mut config = shape(1, threads);
        config.seed = seed;
        assert_rules(body, config, rules);
    }
}

const RACE: &[&str] = &["data-race"];

/// Reads a word of the tile into the result.
fn read(offset: u32) -> String {
    format!("ld.shared.u32 %r0, [tile+{offset}]; st.u32 [%out+48], %r0;")
}

#[test]
fn a_wait_ends_the_groups_that_it_names() {
    let copies = "cp.async.ca.shared.global [tile], [%out], 4; cp.async.commit_group;
        cp.async.ca.shared.global [tile+4], [%out+4], 4; cp.async.commit_group; cp.async.wait_group 1;";
    in_any_schedule(&format!("{copies} {}", read(0)), 1, &[]);
    in_any_schedule(&format!("{copies} {}", read(4)), 1, RACE);
    in_any_schedule(&format!("{copies} st.u32 [%out], 1;"), 1, &[]);
    in_any_schedule(&format!("{copies} st.u32 [%out+4], 1;"), 1, RACE);
}

#[test]
fn another_thread_needs_the_wait_and_then_a_barrier() {
    let pass = |between: &str| {
        format!(
            "setp.eq.u32 %p0, %t, 0; @%p0 cp.async.ca.shared.global [tile], [%out], 4; {between} @%p0 ret; {}",
            read(0)
        )
    };
    in_any_schedule(&pass("cp.async.wait_all; bar.sync 0;"), 2, &[]);
    in_any_schedule(&pass("bar.sync 0; cp.async.wait_all;"), 2, RACE);
}

fn wait(mbarrier: &str) -> String {
    format!("{{ poll: mbarrier.try_wait.parity.shared.b64 %p1, [{mbarrier}], 0; @!%p1 bra poll; }}")
}

#[test]
fn an_mbarrier_tracks_the_copies_before_the_arrival() {
    let copies = format!(
        "mbarrier.init.shared.b64 [tile+32], 1; cp.async.ca.shared.global [tile], [%out], 4;
        cp.async.mbarrier.arrive.noinc.shared.b64 [tile+32]; cp.async.ca.shared.global [tile+4], [%out], 4; {}",
        wait("tile+32")
    );
    in_any_schedule(&format!("{copies} {}", read(0)), 1, &[]);
    in_any_schedule(&format!("{copies} {}", read(4)), 1, RACE);
}

fn bulk_load(offset: u32, mbarrier: &str) -> String {
    format!(
        "mbarrier.init.shared.b64 [{mbarrier}], 1; mbarrier.arrive.expect_tx.shared.b64 _, [{mbarrier}], 16;
        cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile+{offset}], [%out], 16, [{mbarrier}];"
    )
}

#[test]
fn a_bulk_load_is_ordered_by_its_own_mbarrier_alone() {
    let loads = format!("{} {} {}", bulk_load(0, "tile+32"), bulk_load(16, "tile+40"), wait("tile+40"));
    in_any_schedule(&format!("{loads} {}", read(16)), 1, &[]);
    in_any_schedule(&format!("{loads} {}", read(0)), 1, RACE);
}

#[test]
fn a_bulk_store_frees_its_source_before_it_has_written() {
    let store = |wait: &str, then: &str| {
        format!(
            "st.shared.v4.u32 [tile], {{1, 2, 3, 4}}; fence.proxy.async; 
            cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 16; cp.async.bulk.commit_group;
            cp.async.bulk.wait_group{wait}; {then}"
        )
    };
    let refill = "st.shared.u32 [tile], 9;";
    let read_back = "ld.u32 %r0, [%out]; st.u32 [%out+48], %r0;";
    in_any_schedule(&store(".read 0", refill), 1, &[]);
    in_any_schedule(&store(".read 1", refill), 1, RACE);
    in_any_schedule(&store(" 0", read_back), 1, &[]);
    in_any_schedule(&store(".read 0", read_back), 1, RACE);
}

#[test]
fn a_proxy_fence_for_the_space_must_lie_between_a_store_and_a_bulk_copy() {
    let store = |before: &str, between: &str| {
        format!(
            "setp.eq.u32 %p0, %t, 0; {before} @!%p0 st.shared.v4.u32 [tile], {{1, 2, 3, 4}}; {between} @!%p0 ret;
            cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 16;"
        )
    };
    in_any_schedule(&store("", "fence.proxy.async; bar.sync 0;"), 2, &[]);
    in_any_schedule(&store("", "bar.sync 0; @%p0 fence.proxy.async.shared::cta;"), 2, &[]);
    in_any_schedule(&store("", "@%p0 fence.proxy.async; bar.sync 0;"), 2, RACE);
    in_any_schedule(&store("", "fence.proxy.async.global; bar.sync 0;"), 2, RACE);
    in_any_schedule(&store("fence.proxy.async;", "bar.sync 0;"), 2, RACE);
}

#[test]
fn the_source_of_a_short_copy_is_aligned_to_the_whole() {
    let copy = |offset: u32| format!("cp.async.cg.shared.global [tile], [%out+{offset}], 16, 4;");
    assert_rules(&copy(16), shape(1, 1), &[]);
    assert_rules(&copy(4), shape(1, 1), &["misaligned-access"]);
}

#[test]
fn bulk_reductions_race_with_a_read_before_the_wait_and_not_with_each_other() {
    let reduce = "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [tile], 16;";
    let add_twice = |may_stay: u32| {
        format!(
            "st.shared.v4.u32 [tile], {{1, 2, 3, 4}}; fence.proxy.async; {reduce} {reduce} cp.async.bulk.commit_group;
            cp.async.bulk.wait_group {may_stay}; ld.u32 %r0, [%out]; st.u32 [%out+48], %r0;"
        )
    };
    in_any_schedule(&add_twice(0), 1, &[]);
    in_any_schedule(&add_twice(1), 1, RACE);
}
