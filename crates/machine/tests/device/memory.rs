//! Memory that lasts from launch to launch.

use ptxgen_machine::{AccessFault, AddressMap, Error, Placement, Resource};

use super::*;

fn counting() -> Module {
    module(&kernel("k", "red.add.u32 [%out], 1;"))
}

#[test]
fn a_buffer_keeps_its_contents_and_one_launch_does_not_race_with_the_next() {
    let module = module(&kernel("k", "ld.u32 %r0, [%out]; add.u32 %r0, %r0, 2; st.u32 [%out], %r0;"));
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate(4).unwrap();
    device.write(out, &[1]).unwrap();
    for _ in 0..3 {
        assert!(launch(&mut device, &module, "k", shape(1, 1), out).faults().is_empty());
    }
    assert_eq!(words(&device, out), [7]);
    let report = launch(&mut device, &module, "k", shape(2, 1), out);
    assert!(matches!(only_fault(&report), FaultKind::DataRace { .. }));
}

#[test]
fn copies_take_any_bytes_within_one_allocation() {
    let mut device = Device::new(options(&counting(), 1));
    let buffer = device.allocate(23).unwrap();
    let mut expected = [0; 23];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let start = random.usize(..=23);
        let part = start..random.usize(start..=23);
        let mut old = vec![0; part.len()];
        device.read(buffer + start as u64, &mut old).unwrap();
        assert_eq!(old, expected[part.clone()]);
        random.fill(&mut expected[part.clone()]);
        device.write(buffer + start as u64, &expected[part]).unwrap();
    }
    assert!(matches!(device.write(buffer + 20, &[0; 4]), Err(Error::OutsideAllocation { .. })));
    assert!(matches!(device.read(buffer - 1, &mut [0]), Err(Error::OutsideAllocation { .. })));
}

#[test]
fn a_freed_buffer_is_a_fault_and_the_device_stays_usable() {
    let module = counting();
    let mut device = Device::new(options(&module, 1));
    let [stale, live] = [(); 2].map(|()| device.allocate(4).unwrap());
    device.free(stale).unwrap();
    assert!(matches!(device.free(stale), Err(Error::NoSuchBuffer(_))));
    let report = launch(&mut device, &module, "k", shape(1, 1), stale);
    assert!(matches!(only_fault(&report), FaultKind::BadAccess { cause: AccessFault::Freed { .. }, .. }));
    launch(&mut device, &module, "k", shape(1, 5), live);
    assert_eq!(words(&device, live), [5]);
}

#[test]
fn the_heap_lasts() {
    let text = ".extern .func (.param .b64 p) malloc(.param .b64 n);\n".to_owned()
        + &kernel(
            "make",
            ".param .b64 n, p; st.param.b64 [n], 4; call (p), malloc, (n); ld.param.b64 %a0, [p];
             st.u32 [%a0], 42; st.u64 [%out], %a0;",
        )
        + &kernel("take", "ld.u64 %a0, [%out]; ld.u32 %r0, [%a0]; st.u32 [%out], %r0;");
    let module = module(&text);
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate(8).unwrap();
    for name in ["make", "take"] {
        assert!(launch(&mut device, &module, name, shape(1, 1), out).faults().is_empty());
    }
    assert_eq!(words(&device, out), [42]);
}

#[test]
fn a_large_buffer_is_aligned_to_a_page_and_a_small_one_only_to_256() {
    let mut device = Device::new(options(&counting(), 1));
    assert_eq!(device.allocate(1 << 20).unwrap() % 4096, 0);
    assert_eq!(device.allocate(100).unwrap() % 512, 256);
}

#[test]
fn the_checks_take_memory_only_for_what_a_launch_touches_and_give_it_back() {
    let module = module(&kernel("k", "mad.wide.u32 %a0, %b, 4096, %out; st.u32 [%a0], 1;"));
    let mut options = options(&module, 1);
    options.memory_limit = (1 << 30) + (4 << 20);
    let mut device = Device::new(options);
    let large = device.allocate(1 << 30).unwrap();
    assert!(matches!(device.allocate(8 << 20), Err(Error::MemoryLimit { .. })));
    let report = launch(&mut device, &module, "k", shape(1000, 1), large);
    assert!(matches!(only_fault(&report), FaultKind::MemoryLimit(Resource::Checks)));
    for _ in 0..20 {
        assert!(launch(&mut device, &module, "k", shape(50, 1), large).faults().is_empty());
    }
}

#[test]
fn a_launch_can_go_on_without_its_records_of_global_memory() {
    let body = "mad.wide.u32 %a0, %b, 4096, %out; st.u32 [%a0], %b;";
    let racing = "setp.eq.u32 %p0, %b, 999; @%p0 st.shared.u32 [tile], %t;";
    let module = module(&format!("{TILE}{}", kernel("k", &format!("{body} {racing}"))));
    for cores in [1, 2] {
        let mut options = options(&module, cores);
        options.memory_limit = 8 << 20;
        options.drops_race_records = true;
        let mut device = Device::new(options);
        let out = device.allocate(1000 * 4096).unwrap();
        let report = launch(&mut device, &module, "k", shape(1000, 2), out);
        let kinds: Vec<_> = report.faults().iter().map(|fault| &fault.kind).collect();
        assert!(
            matches!(kinds[..], [FaultKind::MemoryLimit(Resource::RaceRecords), FaultKind::DataRace { .. }]),
            "{report:?}"
        );
        assert!((0..1000).all(|block| words(&device, out + 4096 * u64::from(block)) == [block]));
        assert!(launch(&mut device, &module, "k", shape(50, 2), out).faults().is_empty());
    }
}

#[test]
fn addresses_come_back_when_32_bits_are_used_up() {
    let mut options = options(&counting(), 1);
    options.address_map = AddressMap { is_64_bit: false };
    let mut device = Device::new(options);
    let kept = device.allocate(4).unwrap();
    device.write(kept, &[9]).unwrap();
    for _ in 0..40 {
        let buffer = device.allocate(256 << 20).unwrap();
        assert!(buffer > kept && buffer < 1 << 32);
        device.free(buffer).unwrap();
    }
    assert_eq!(words(&device, kept), [9]);
    assert!(matches!(device.allocate(3 << 30), Err(Error::NoAddresses(_))));
}

#[test]
#[expect(unsafe_code, reason = "the host reaches the memory through its address")]
fn the_host_reaches_its_allocations_directly_also_while_a_kernel_polls_them() {
    use std::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::SeqCst;

    let body = "wait: ld.acquire.sys.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait; st.u32 [%out+4], %r0;";
    let module = module(&kernel("k", body));
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate_named("flag", 8, Placement::Host).unwrap();
    // SAFETY: the allocation has two words, and lives as long as the device.
    let words = unsafe { &*std::ptr::with_exposed_provenance::<[AtomicU32; 2]>(out as usize) };
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            // Long enough for a loop on any other memory to be called a deadlock.
            std::thread::sleep(Duration::from_millis(200));
            words[0].store(7, SeqCst);
        });
        launch(&mut device, &module, "k", shape(1, 1), out)
    });
    assert!(report.faults().is_empty(), "{report:?}");
    assert_eq!(words[1].load(SeqCst), 7);
}

#[test]
fn a_parameter_can_be_read_but_not_written_as_global_memory() {
    let convert = "cvta.param.u64 %a0, out; cvta.to.global.u64 %a0, %a0;";
    let reads = format!("{convert} ld.global.u64 %a1, [%a0]; st.global.u32 [%a1], 5;");
    assert_eq!(results(&module(&kernel("k", &reads)), shape(1, 1), 1), [5]);
    let (report, [_]) = run(&module(&kernel("k", &format!("{convert} st.global.u32 [%a0], 5;"))), shape(1, 1), 1);
    assert!(matches!(only_fault(&report), FaultKind::BadAccess { cause: AccessFault::ReadOnly(_), .. }));
}

#[test]
fn a_launch_goes_on_after_an_access_that_would_not_stop_a_gpu() {
    let ends = |access: &str, rule: &str| {
        let body = format!(".shared .align 2 .b8 loose[16]; {access}; st.u32 [%out], %r0; st.u32 [%out+4], 1;");
        let (report, words) = run::<2>(&module(&kernel("k", &format!("mov.u32 %r0, 9; {body}"))), shape(1, 1), 1);
        assert_eq!(report.faults()[0].kind.rule().name(), rule);
        (report.fatal_fault().is_some(), words)
    };
    assert_eq!(ends("st.u32 [%out+8], 5", "out-of-bounds"), (false, [9, 1]));
    assert_eq!(ends("ld.u32 %r0, [%out+-4]", "out-of-bounds"), (false, [0, 1]));
    assert_eq!(ends("st.u32 [%out+65536], 5", "out-of-bounds"), (true, [0, 0]));
    assert_eq!(
        ends("st.u32 [loose+4], 0x01020304; ld.u32 %r0, [loose+4]", "misaligned-access"),
        (false, [0x0102_0304, 1])
    );
    assert_eq!(ends("st.u32 [%out+2], 5", "misaligned-access"), (true, [0, 0]));
}
