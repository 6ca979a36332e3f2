//! Barriers across the grid open, and threads that can only poll for ever are a deadlock.

use ptxgen_machine::Wait;

use super::*;

/// What a loop may hold beside its poll, none of which can end it.
const FILLERS: [&str; 8] = [
    "",
    "nanosleep.u32 100;",
    "add.u32 %r9, %r9, 1;",
    "mov.u32 %r8, 0; pause: add.u32 %r8, %r8, 1; setp.lt.u32 %p2, %r8, 20000; @%p2 bra pause;",
    "shl.b32 %r7, %r7, 1; min.u32 %r7, %r7, 4096; nanosleep.u32 %r7;",
    "st.local.u32 [spill], 1; st.local.u32 [spill], 2; fence.sc.gpu;",
    "mov.u32 %r4, %clock; pause: mov.u32 %r5, %clock; sub.u32 %r5, %r5, %r4; setp.lt.u32 %p2, %r5, 5000; @%p2 bra pause;",
    // As libcu++ backs off.
    "mov.u64 %a0, %globaltimer; shr.u64 %a0, %a0, 2; setp.lt.u64 %p2, %a0, 1000000; @%p2 bra short;
     nanosleep.u32 1000000; bra slept; short: cvt.u32.u64 %r4, %a0; nanosleep.u32 %r4; slept:",
];

/// Thread 0 of each block arrives, and polls until `wanted` blocks have.
fn one_polls(filler: &str, wanted: u32) -> Module {
    let body = format!(
        ".local .u32 spill; mov.u32 %r7, 1; mov.u32 %r9, 0; setp.ne.u32 %p0, %t, 0; @%p0 bra met;
         red.release.gpu.add.u32 [%out], 1;
         again: {filler} ld.acquire.gpu.u32 %r0, [%out]; setp.lt.u32 %p1, %r0, {wanted}; @%p1 bra again;
         met: bar.sync 0;"
    );
    module(&kernel("k", &body))
}

/// The same, but it tells the others through shared memory, and all go round the loop.
fn all_loop(wanted: u32) -> Module {
    let body = format!(
        ".shared .u32 seen; setp.eq.u32 %p0, %t, 0; @%p0 red.release.gpu.add.u32 [%out], 1;
         again: @%p0 ld.acquire.gpu.u32 %r0, [%out]; @%p0 st.shared.u32 [seen], %r0;
         bar.sync 0; ld.shared.u32 %r1, [seen]; bar.sync 0; setp.lt.u32 %p1, %r1, {wanted}; @%p1 bra again;"
    );
    module(&kernel("k", &body))
}

#[track_caller]
fn awaited(report: &Report) -> &Wait {
    let FaultKind::Deadlock { stuck, .. } = only_fault(report) else { panic!("{report:?}") };
    &stuck[0].wait
}

#[test]
fn a_barrier_across_the_grid_opens_whatever_its_loop_holds() {
    let changing = ["red.add.u32 [%out+4], 1;", "atom.add.u32 %r5, [%out+4], 1;"];
    for cores in [1, 2] {
        for filler in FILLERS.iter().chain(&changing) {
            assert_eq!(results::<2>(&one_polls(filler, 3), shape(3, 64), cores)[0], 3, "{filler}");
        }
        assert_eq!(results(&all_loop(8), shape(8, 64), cores), [8]);
    }
    assert_eq!(results(&one_polls("", 300), shape(300, 32), 3), [300]);
}

#[test]
fn one_that_lacks_a_block_is_a_deadlock_that_names_the_word() {
    for cores in [1, 3] {
        for module in FILLERS.iter().map(|filler| one_polls(filler, 5)).chain([all_loop(5)]) {
            let (report, [arrived]) = run(&module, shape(4, 64), cores);
            assert!(matches!(awaited(&report), Wait::Word(byte) if byte.offset() == 0), "{report:?}");
            assert_eq!(arrived, 4);
        }
    }
}

#[test]
fn an_mbarrier_that_lacks_an_arrival_is_a_deadlock_while_other_blocks_go_on() {
    let with_count = |count: u32| {
        let body = format!(
            ".shared .b64 full; setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [full], {count}; bar.sync 0;
             mbarrier.arrive.shared.b64 _, [full];
             wait: mbarrier.try_wait.parity.shared.b64 %p1, [full], 0; @!%p1 bra wait;"
        );
        module(&kernel("k", &body))
    };
    assert_eq!(results(&with_count(64), shape(2, 64), 2), [0]);
    let (report, [_]) = run(&with_count(66), shape(1 << 20, 64), 2);
    assert!(matches!(awaited(&report), Wait::Mbarrier { arrivals: 2, bytes: 0, .. }), "{report:?}");
}

#[test]
fn a_loop_that_gives_up_is_no_deadlock() {
    let tries = [
        "add.u32 %r1, %r1, 1;",
        "mov.u64 %a0, %globaltimer; shr.u64 %a0, %a0, 10; cvt.u32.u64 %r1, %a0;",
        "ld.local.u32 %r1, [tries]; add.u32 %r1, %r1, 1; st.local.u32 [tries], %r1;",
        "ld.shared.u32 %r1, [count]; add.u32 %r1, %r1, 1; st.shared.u32 [count], %r1;",
        "atom.add.u32 %r1, [%out+4], 1;",
        "call (%r1), next, (%r1);",
        // The count reaches the exit only through what a branch skips.
        "add.u32 %r2, %r2, 1; mov.u32 %r1, 3000; setp.gt.u32 %p1, %r2, 3000; @%p1 bra late; mov.u32 %r1, 0; late:",
        "add.u32 %r2, %r2, 1; setp.gt.u32 %p1, %r2, 3000; @%p1 ret;",
        "mov.u32 %r2, %clock; setp.gt.u32 %p1, %r2, 3000000; mov.u32 %r2, 0; @%p1 bra done;",
        "add.u32 %r2, %r2, 1; shfl.sync.idx.b32 %r1, %r2, 0, 31, 1;",
    ];
    for (index, count) in tries.iter().enumerate() {
        // Where the count is kept elsewhere, the register does not show it.
        let forget = if [0, 5].contains(&index) { "" } else { "mov.u32 %r1, 0;" };
        let body = format!(
            ".local .u32 tries; .shared .u32 count; st.local.u32 [tries], 0; st.shared.u32 [count], 0;
             mov.u32 %r1, 0; mov.u32 %r2, 0;
             again: {count} setp.lt.u32 %p0, %r1, 3000; {forget} ld.volatile.u32 %r0, [%out];
             setp.eq.and.u32 %p0, %r0, 0, %p0; @%p0 bra again; done: ret;"
        );
        let next = ".func (.reg .b32 %y) next(.reg .b32 %x) { add.u32 %y, %x, 1; }\n";
        results::<2>(&module(&(next.to_owned() + &kernel("k", &body))), shape(1, 1), 1);
    }
}

#[test]
fn waiting_for_a_thread_that_computes_for_long_is_no_deadlock() {
    for (writer, config) in [("%t, 1", shape(1, 2)), ("%t, 32", shape(1, 64)), ("%b, 1", shape(2, 1))] {
        let body = format!(
            "setp.eq.u32 %p0, {writer}; @%p0 bra work;
             wait: ld.acquire.gpu.u32 %r0, [%out]; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait; ret;
             work: mov.u32 %r1, 0; more: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 500000; @%p1 bra more;
             st.release.gpu.u32 [%out], 1;"
        );
        for cores in [1, 2] {
            assert_eq!(results(&module(&kernel("k", &body)), config, cores), [1]);
        }
    }
}

#[test]
fn the_grid_synchronises_through_the_device_runtime_in_every_launch() {
    let declarations = ".extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 s);
        .extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 h, .param .b32 f);\n";
    let sync = "{ .param .b32 s, r; .param .b64 h; st.param.b32 [s], 1; call (h), cudaCGGetIntrinsicHandle, (s);
        ld.param.b64 %a3, [h]; .param .b64 g; st.param.b64 [g], %a3; call (r), cudaCGSynchronize, (g, s); }";
    // Each thread reads what its counterpart in the next block has written, and then overwrites its own.
    let rotate = |sync: &str| {
        let body = format!(
            "mad.lo.u32 %r0, %b, 2, %t; add.u32 %r1, %r0, 2; rem.u32 %r1, %r1, 6;
             mad.wide.u32 %a0, %r0, 4, %out; mad.wide.u32 %a1, %r1, 4, %out;
             st.u32 [%a0], %r0; {sync} ld.u32 %r2, [%a1]; {sync} st.u32 [%a0], %r2;"
        );
        module(&(declarations.to_owned() + &kernel("k", &body)))
    };
    let module = rotate(sync);
    let mut device = Device::new(options(&module, 2));
    let out = device.allocate(24).unwrap();
    for _ in 0..3 {
        let report = launch(&mut device, &module, "k", shape(3, 2), out);
        assert!(report.faults().is_empty(), "{report:?}");
        assert_eq!(words(&device, out), [2, 3, 4, 5, 0, 1]);
    }
    let (report, _) = run::<6>(&rotate(""), shape(3, 2), 1);
    assert!(matches!(report.faults()[0].kind, FaultKind::DataRace { .. }));
}

/// For some of these lengths, the last warp ends just as the clock is read.
#[test]
fn a_block_that_has_ended_is_not_late() {
    let is_late = |rounds: u32| {
        let body =
            format!("mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, {rounds}; @%p0 bra again;");
        let module = module(&kernel("k", &body));
        let mut options = options(&module, 1);
        options.time_limit = Duration::ZERO;
        let report = launch(&mut Device::new(options), &module, "k", shape(1, 1024), 0);
        report.faults().iter().any(|fault| matches!(fault.kind, FaultKind::TimeLimit { .. }))
    };
    let outcomes: Vec<_> = (400..2400).step_by(10).map(is_late).collect();
    assert!(outcomes.is_sorted() && outcomes.contains(&false) && outcomes.contains(&true), "{outcomes:?}");
}
