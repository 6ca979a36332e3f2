//! What orders two accesses, and what does not. Each defect stands beside a twin that must draw nothing.

use crate::{assert_rules, shape};

/// Block 0 runs the first part, and block 1 the second. The buffer has the data, a flag and a result.
#[track_caller]
fn two_blocks(first: &str, second: &str, rules: &[&str]) {
    let body = format!("setp.ne.u32 %p3, %b, 0; @%p3 bra second; {first}; ret; second: {second};");
    assert_rules(&body, shape(2, 1), rules);
}

const WRITE: &str = "st.u32 [%out], 7";
const READ: &str = "ld.u32 %r1, [%out]; st.u32 [%out+8], %r1";

#[track_caller]
fn message(send: &str, receive: &str, rules: &[&str]) {
    two_blocks(&format!("{WRITE}; {send}"), &format!("{receive}; {READ}"), rules);
}

#[test]
fn release_and_acquire_order_where_both_scopes_have_both_threads() {
    let acquire = "ld.acquire.gpu.u32 %r0, [%out+4]";
    message("st.release.gpu.u32 [%out+4], 1", acquire, &[]);
    message("fence.acq_rel.sys; st.relaxed.gpu.u32 [%out+4], 1", acquire, &[]);
    message("fence.acq_rel.cta; st.relaxed.gpu.u32 [%out+4], 1", acquire, &["data-race"]);
    message("fence.acq_rel.cluster; st.relaxed.gpu.u32 [%out+4], 1", acquire, &["data-race"]);
    message("st.relaxed.gpu.u32 [%out+4], 1", acquire, &["data-race"]);
}

#[test]
fn the_scope_of_a_cluster_has_its_blocks_and_no_others() {
    let add = |scope: &str| format!("atom.relaxed.{scope}.add.u32 %r0, [%out], 1;");
    let mut pair = shape(2, 1);
    pair.cluster = Some([2, 1, 1]);
    assert_rules(&add("cluster"), pair, &[]);
    assert_rules(&add("cta"), pair, &["data-race"]);
    assert_rules(&add("cta"), shape(1, 64), &[]);
    pair.grid = Some([4, 1, 1]);
    assert_rules(&add("cluster"), pair, &["data-race"]);
}

#[test]
fn a_reader_that_lacks_only_its_fence_draws_a_warning() {
    let send = "membar.gl; st.volatile.u32 [%out+4], 1";
    message(send, "ld.volatile.u32 %r0, [%out+4]", &["missing-acquire"]);
    message(send, "ld.volatile.u32 %r0, [%out+4]; membar.cta", &["missing-acquire"]);
    message(send, "ld.volatile.u32 %r0, [%out+4]; membar.gl", &[]);
    message(send, "red.add.u32 [%out+4], 1; membar.gl", &["data-race"]);
}

#[test]
fn fences_that_only_happen_to_run_in_order_do_not_synchronise() {
    message("membar.gl", "membar.gl", &["data-race"]);
}

#[test]
fn a_barrier_carries_the_order_of_sequential_fences_but_no_release() {
    let through_barriers = |fence: &str, rules| {
        let body = format!(
            "setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %t, 0; @!%p0 bra second;
            @!%p1 st.u32 [%out], 7; @!%p1 {fence}; bar.sync 0; @%p1 st.relaxed.gpu.u32 [%out+4], 1; ret;
            second: @%p1 ld.relaxed.gpu.u32 %r0, [%out+4]; bar.sync 0; @%p1 ret; {fence}; {READ};"
        );
        assert_rules(&body, shape(2, 2), rules);
    };
    through_barriers("fence.sc.gpu", &[]);
    through_barriers("fence.acq_rel.gpu", &["data-race"]);
}

#[test]
fn a_release_lasts_through_atomics_and_its_own_threads_stores_only() {
    let relay = |middle: &str, rules| {
        let body = format!(
            "setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %b, 1; @%p0 {WRITE}; @%p0 st.release.gpu.u32 [%out+4], 1; @%p0 ret;
            @%p1 {middle}; @%p1 ret; ld.acquire.gpu.u32 %r0, [%out+4]; {READ};"
        );
        assert_rules(&body, shape(3, 1), rules);
    };
    relay("red.add.u32 [%out+4], 1", &[]);
    relay("st.relaxed.gpu.u32 [%out+4], 2", &["data-race"]);
    let acquire = "ld.acquire.gpu.u32 %r0, [%out+4]";
    message("st.release.gpu.u32 [%out+4], 1; st.relaxed.gpu.u32 [%out+4], 2", acquire, &[]);
    message("st.release.gpu.u32 [%out+12], 1; st.relaxed.gpu.u32 [%out+4], 2", acquire, &["data-race"]);
}

#[test]
fn the_last_to_take_a_ticket_may_reset_the_counter() {
    let reset =
        |last: u32| format!("atom.add.u32 %r0, [%out], 1; setp.eq.u32 %p0, %r0, {last}; @%p0 st.u32 [%out], 100;");
    assert_rules(&reset(4), shape(5, 1), &[]);
    assert_rules(&reset(3), shape(5, 1), &["data-race"]);
    // A thread that only happens to be last has no such right.
    for write in ["atom.add.u32 %r0, [%out], 1", "red.add.u32 [%out], 1", "st.relaxed.gpu.u32 [%out], %b"] {
        assert_rules(
            &format!("{write}; setp.eq.u32 %p0, %b, 4; @%p0 st.u32 [%out], 100;"),
            shape(5, 1),
            &["data-race"],
        );
    }
}

#[test]
fn stores_of_one_value_do_not_race_but_a_read_beside_them_does() {
    for place in ["%out", "tile"] {
        let store = format!("st.u32 [{place}], 5;");
        let read = format!("ld.u32 %r0, [{place}]; st.u32 [%out+8], %r0;");
        assert_rules(&format!("{store} {read}"), shape(1, 96), &[]);
        assert_rules(&format!("and.b32 %r0, %t, 64; st.u32 [{place}], %r0;"), shape(1, 96), &["data-race"]);
        let beside = format!("setp.eq.u32 %p0, %t, 95; @!%p0 {store} @!%p0 ret; {read}");
        assert_rules(&beside, shape(1, 96), &["data-race"]);
        assert_rules(&format!("{store} st.u32 [{place}], 6;"), shape(1, 64), &["data-race"]);
    }
}

#[test]
fn a_racing_value_is_at_fault_only_if_it_is_used_whichever_access_comes_first() {
    let loads = [
        "ld.u32 %r0, [%out]; add.u32 %r0, %r0, 1; selp.u32 %r1, %r0, 0, %p0; st.u32 [%out+8], %r1",
        "ld.u32 %r0, [%out]; @!%p0 bra done; st.u32 [%out+8], %r0; done: ret",
        "ld.v2.u32 {%r0, %r1}, [%out]; @%p0 st.u32 [%out+8], %r0; st.u32 [%out+12], %r1",
    ];
    for load in loads {
        for (condition, rules) in [("eq", &["data-race"][..]), ("ne", &[])] {
            let reader = format!("setp.{condition}.u32 %p0, %t, 0; {load}");
            two_blocks(WRITE, &reader, rules);
            two_blocks(&reader, WRITE, rules);
        }
    }
}

#[test]
fn the_bytes_that_llvm_has_added_to_a_load_take_part_in_no_race() {
    let load = |mask: &str| {
        format!(
            ".pragma \"used_bytes_mask {mask}\"; ld.u32 %r0, [%out]; and.b32 %r0, %r0, 0xffff; st.u32 [%out+8], %r0"
        )
    };
    two_blocks(&load("0x3"), "st.u8 [%out+3], 1", &[]);
    two_blocks(&load("0x3"), "st.u8 [%out+1], 1", &["data-race"]);
    two_blocks("st.u8 [%out+3], 1", &load("0xf"), &[]);
}

#[test]
fn only_the_seed_of_a_loop_may_race_with_atomics() {
    let swap = |word: u32, retry: &str| {
        format!(
            "ld.u32 %r0, [%out]; again: add.u32 %r1, %r0, 1; atom.cas.b32 %r2, [%out+{word}], %r0, %r1;
            setp.ne.u32 %p0, %r2, %r0; mov.u32 %r0, %r2; {retry}"
        )
    };
    let add = "red.add.u32 [%out], 1";
    two_blocks(add, &swap(0, "@%p0 bra again"), &[]);
    two_blocks(&swap(0, "@%p0 bra again"), add, &[]);
    two_blocks(add, &swap(0, "ret"), &["data-race"]);
    two_blocks(add, &swap(4, "@%p0 bra again"), &["data-race"]);
    two_blocks(WRITE, &swap(0, "@%p0 bra again"), &["data-race"]);
    // It may stand for an atomic on the lowest byte.
    two_blocks("st.u8 [%out+3], 1", &swap(0, "@%p0 bra again"), &[]);
}

#[test]
fn the_read_only_cache_does_not_see_what_the_launch_has_written() {
    let load = "ld.global.nc.u32 %r0, [%out]; st.u32 [%out+8], %r0;";
    assert_rules(&format!("{WRITE}; {load}"), shape(1, 1), &["data-race"]);
    assert_rules(&format!("st.u32 [%out+4], 7; {load}"), shape(1, 1), &[]);
    assert_rules(&format!("{load} {WRITE};"), shape(1, 1), &[]);
}

#[test]
fn lanes_that_pass_a_volatile_value_assume_lockstep_unless_they_poll() {
    let pass = |between: &str| {
        format!("setp.eq.u32 %p0, %t, 0; @%p0 st.volatile.u32 [tile], 1; {between} @!%p0 st.u32 [%out], %r0;")
    };
    let load = "ld.volatile.u32 %r0, [tile];";
    assert_rules(&pass(load), shape(1, 2), &["assumed-lockstep"]);
    assert_rules(&pass(&format!("bar.warp.sync 3; {load}")), shape(1, 2), &[]);
    assert_rules(&pass(&format!("poll: {load} setp.eq.u32 %p1, %r0, 0; @%p1 bra poll;")), shape(1, 2), &[]);
}

#[test]
fn a_shuffle_orders_nothing_but_makes_overwriting_a_warning() {
    let pass = |first: &str, between: &str, second: &str| {
        format!("setp.eq.u32 %p0, %t, 0; @%p0 {first}; {between} @!%p0 {second}; @%p0 st.u32 [%out+8], %r0;")
    };
    let load = "ld.u32 %r0, [%out]";
    let shuffle = "shfl.sync.idx.b32 %r1, %t, 0, 31, 3;";
    assert_rules(&pass(load, shuffle, WRITE), shape(1, 2), &["assumed-lockstep"]);
    assert_rules(&format!("{shuffle} {}", pass(load, "bar.warp.sync 3;", WRITE)), shape(1, 2), &[]);
    assert_rules(&format!("{shuffle} {}", pass(load, "", WRITE)), shape(1, 2), &["data-race"]);
    assert_rules(
        &pass(WRITE, shuffle, load).replace("@%p0 st.u32 [%out+8]", "@!%p0 st.u32 [%out+8]"),
        shape(1, 2),
        &["data-race"],
    );
}

#[test]
fn a_shuffle_that_passes_on_an_acquire_is_a_warning_in_any_schedule() {
    let pass = |between: &str| {
        format!(
            "setp.eq.u32 %p0, %t, 0; setp.ne.u32 %p1, %b, 0; @%p1 bra second;
            @%p0 {WRITE}; @%p0 st.release.gpu.u32 [%out+4], 1; ret;
            second: @!%p0 bra join; poll: ld.acquire.gpu.u32 %r0, [%out+4]; setp.eq.u32 %p2, %r0, 0; @%p2 bra poll;
            join: {between} @%p0 ret; ld.u32 %r1, [%out]; setp.ne.u32 %p2, %r1, 7; @%p2 trap;"
        )
    };
    assert_rules(&pass(""), shape(2, 2), &["data-race"]);
    for seed in std::iter::once(None).chain((0..20).map(Some)) {
        let mut config = shape(2, 2);
        config.seed = seed;
        assert_rules(&pass("bar.warp.sync 3;"), config, &[]);
        assert_rules(&pass("shfl.sync.idx.b32 %r0, %t, 0, 31, 3;"), config, &["assumed-lockstep"]);
    }
}
