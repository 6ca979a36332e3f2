//! The layout of shared memory.

use ptxgen_machine::{AccessFault, Object};

use super::*;

fn with_shared(threads: u32, bytes: u32) -> LaunchConfig {
    let mut config = shape(1, threads);
    config.shared = bytes;
    config
}

fn overrun(report: &Report) -> (Object, i64) {
    match &report.faults()[0].kind {
        FaultKind::BadAccess { cause: AccessFault::OutOfBounds(byte), .. } => {
            (byte.extent.object.clone(), byte.offset())
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_dynamic_part_starts_at_0_and_has_its_bounds() {
    let at = |offset: i32| {
        let body =
            format!("mov.u32 %r0, {offset}; st.shared.u32 [%r0], 7; ld.shared.u32 %r1, [%r0]; st.u32 [%out], %r1;");
        module(&kernel("k", &body))
    };
    assert_eq!(results(&at(0), with_shared(1, 8), 1), [7]);
    assert_eq!(overrun(&run::<1>(&at(8), with_shared(1, 8), 1).0), (Object::DynamicShared, 8));
    assert_eq!(overrun(&run::<1>(&at(-4), with_shared(1, 8), 1).0), (Object::DynamicShared, -4));
}

#[test]
fn beside_a_variable_0_is_a_null_pointer() {
    let module = module(
        &(".shared .u32 tile;".to_owned()
            + &kernel("k", "st.shared.u32 [tile], 1; mov.u32 %r0, 0; st.shared.u32 [%r0], 1;")),
    );
    let (report, [_]) = run(&module, with_shared(1, 8), 1);
    assert!(matches!(only_fault(&report), FaultKind::BadAccess { cause: AccessFault::Null { .. }, .. }));
}

#[test]
fn the_size_of_the_dynamic_part_belongs_to_the_launch() {
    let body = "mov.u32 %r0, %dynamic_smem_size; st.u32 [%out], %r0; st.shared.u32 [rest+60], 1;";
    let module = module(&(".extern .shared .u32 rest[];".to_owned() + &kernel("k", body)));
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate(4).unwrap();
    for (bytes, faults) in [(64, 0), (32, 1), (128, 0)] {
        assert_eq!(launch(&mut device, &module, "k", with_shared(1, bytes), out).faults().len(), faults);
        assert_eq!(words(&device, out), [bytes]);
    }
}

#[test]
fn an_extern_array_with_a_size_is_static() {
    let text = |last: u32| {
        let body = format!(
            "st.shared.u32 [one], 1; st.shared.u32 [two], 2; ld.shared.u32 %r0, [one]; st.u32 [%out], %r0; st.shared.u32 [two+{last}], 0;"
        );
        ".extern .shared .u32 one[4]; .extern .shared .u32 two[4];".to_owned() + &kernel("k", &body)
    };
    assert_eq!(results(&module(&text(12)), shape(1, 1), 1), [1]);
    assert_eq!(overrun(&run::<1>(&module(&text(16)), with_shared(1, 64), 1).0), (Object::Variable("two".into()), 16));
}

#[test]
fn all_of_it_fits_into_18_bits_without_overlap() {
    let body = "mov.u32 %r0, first; mov.u32 %r1, second; mov.u32 %r2, rest; mov.b32 %r3, %reserved_smem_offset_1;
        st.v4.u32 [%out], {%r0, %r1, %r2, %r3}; st.shared.u32 [%r3+276], 0;";
    let text = ".shared .align 1024 .b8 first[32768]; .shared .align 16 .b8 second[16]; .extern .shared .align 1024 .b8 rest[];";
    let dynamic = (227 << 10) - 32768 - 16;
    let [first, second, rest, reserved] =
        results(&module(&(text.to_owned() + &kernel("k", body))), with_shared(1, dynamic), 1);
    assert!(first + 32768 < second && second + 16 < rest && rest + dynamic < reserved && reserved + 280 < 1 << 18);
    assert_eq!([first % 1024, second % 16, rest % 1024], [0; 3]);
}

/// As a tile of 64 threads does: each warp clears its bit, and then sets it and waits for the other's.
#[test]
fn the_reserved_part_holds_a_barrier_that_is_set_up_bit_by_bit() {
    let body = "mov.b32 %r0, %reserved_smem_offset_1; shr.u32 %r1, %t, 5; shl.b32 %r1, 1, %r1; not.b32 %r2, %r1;
        red.release.cta.shared.and.b32 [%r0], %r2; bar.sync 0; red.release.cta.shared.or.b32 [%r0], %r1;
        wait: ld.acquire.cta.shared.u32 %r3, [%r0]; and.b32 %r3, %r3, 3; setp.ne.u32 %p0, %r3, 3; @%p0 bra wait;
        red.add.u32 [%out], 1;";
    assert_eq!(results(&module(&kernel("k", body)), shape(2, 64), 1), [128]);
}
