//! Launches with a seed: they repeat, they show what the model allows, and nothing that it forbids.

use std::collections::BTreeSet;

use ptxgen_machine::{Device, FaultKind, LaunchConfig};

use crate::{TILE, kernel, launch, module, only_fault, options, run, shape, words};

const SEEDS: u64 = 300;

/// The first words of the buffer after each launch, without checks.
fn outcomes<const N: usize>(body: &str, mut config: LaunchConfig) -> Vec<[u32; N]> {
    let module = module(&format!("{TILE}{}", kernel("k", body)));
    let mut options = options(&module, 2);
    options.checked = false;
    let mut device = Device::new(options);
    let outcome = |seed| {
        config.seed = Some(seed);
        let out = device.allocate(256).unwrap();
        let report = launch(&mut device, &module, "k", config, out);
        assert!(report.faults().is_empty(), "seed {seed}: {report:?}");
        words(&device, out)
    };
    (0..SEEDS).map(outcome).collect()
}

/// Each block runs one of the parts. `%r0` and `%r1` start at 0, and those of all blocks are added up. `x` and `y` stand
/// for two words.
fn litmus(parts: &[&str]) -> BTreeSet<[u32; 2]> {
    let part = |(block, part): (usize, &&str)| {
        let part = part.replace("[x]", "[%out+16]").replace("[y]", "[%out+20]");
        format!("setp.ne.u32 %p0, %b, {block}; @%p0 bra after{block}; {part}; after{block}:")
    };
    let body: String = parts.iter().enumerate().map(part).collect();
    let body = format!("mov.u32 %r0, 0; mov.u32 %r1, 0; {body} red.add.u32 [%out], %r0; red.add.u32 [%out+4], %r1;");
    outcomes(&body, shape(parts.len() as u32, 1)).into_iter().collect()
}

#[test]
fn a_seed_repeats_and_seeds_differ_in_the_order_of_blocks_warps_and_lanes() {
    for (config, who) in [(shape(4, 1), "%b"), (shape(1, 128), "%warpid"), (shape(1, 4), "%t")] {
        let body = format!(
            "mov.u32 %r1, {who}; atom.add.u32 %r0, [%out+4], 1; setp.eq.u32 %p0, %r0, 0; @%p0 st.u32 [%out], %r1;"
        );
        let firsts = outcomes::<1>(&body, config);
        assert_eq!(firsts, outcomes::<1>(&body, config));
        assert_eq!(BTreeSet::from_iter(firsts), BTreeSet::from([[0], [1], [2], [3]]));
    }
}

#[test]
fn data_is_stale_after_its_flag_unless_both_sides_fence() {
    let is_stale = |writer: &str, reader: &str| {
        let seen = litmus(&[
            &format!("st.volatile.u32 [x], 1; {writer} st.volatile.u32 [y], 1"),
            &format!("ld.volatile.u32 %r0, [y]; {reader} ld.volatile.u32 %r1, [x]"),
        ]);
        assert!(seen.contains(&[1, 1]) && seen.contains(&[0, 0]));
        seen.contains(&[1, 0])
    };
    assert!(!is_stale("membar.gl;", "membar.gl;"));
    assert!(!is_stale("fence.acq_rel.gpu;", "fence.acq_rel.gpu;"));
    assert!(is_stale("", "membar.gl;"));
    assert!(is_stale("membar.gl;", ""));
    assert!(is_stale("membar.cta;", "membar.gl;"));
}

#[test]
fn only_sequential_fences_keep_both_threads_from_missing_the_others_store() {
    let both_miss = |fence: &str| {
        let first = format!("st.volatile.u32 [x], 1; {fence}; ld.volatile.u32 %r0, [y]");
        let second = format!("st.volatile.u32 [y], 1; {fence}; ld.volatile.u32 %r1, [x]");
        litmus(&[&first, &second]).contains(&[0, 0])
    };
    assert!(both_miss("fence.acq_rel.gpu"));
    assert!(!both_miss("fence.sc.gpu"));
}

#[test]
fn a_thread_never_reads_back_in_time_or_half_of_a_store() {
    let writer = "st.volatile.u32 [x], 1; st.volatile.u32 [x], 2";
    let seen = litmus(&[writer, "ld.volatile.u32 %r0, [x]; ld.volatile.u32 %r1, [x]"]);
    assert_eq!(seen, BTreeSet::from([[0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2]]));
    let seen = litmus(&["st.volatile.u64 [x], 0x100000001", "ld.volatile.u64 %a0, [x]; mov.b64 {%r0, %r1}, %a0"]);
    assert_eq!(seen, BTreeSet::from([[0, 0], [1, 1]]));
}

#[test]
fn copies_land_early_or_late() {
    let copies = [
        "cp.async.ca.shared.global [tile], [%out+16], 4;",
        "mbarrier.init.shared.b64 [tile+16], 1; 
        cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%out+16], 16, [tile+16];",
    ];
    for copy in copies {
        let body = format!("st.u32 [%out+16], 2; st.u32 [tile], 1; {copy} ld.u32 %r0, [tile]; st.u32 [%out], %r0;");
        assert_eq!(BTreeSet::from_iter(outcomes(&body, shape(1, 1))), BTreeSet::from([[1], [2]]));
    }
}

#[test]
fn blocks_that_wait_for_earlier_ones_end_in_any_schedule() {
    let chain = "poll: ld.acquire.gpu.u32 %r0, [%out]; setp.ne.u32 %p0, %r0, %b; @%p0 bra poll;
        add.u32 %r0, %r0, 1; st.release.gpu.u32 [%out], %r0;";
    assert!(outcomes(chain, shape(6, 1)).into_iter().all(|outcome| outcome == [6]));
}

#[test]
fn a_loop_that_polls_in_vain_is_a_deadlock_in_any_schedule() {
    let module = module(&kernel("k", "poll: ld.volatile.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra poll;"));
    for seed in 0..12 {
        let mut config = shape(3, 96);
        config.seed = Some(seed);
        assert!(matches!(only_fault(&run::<1>(&module, config, 1).0), FaultKind::Deadlock { .. }));
    }
}
