//! Undefined values are at fault when they are used, and not when they are moved, masked or dropped.

use ptxgen_machine::{Device, FaultKind};

use crate::{assert_rules, kernel, launch, module, only_fault, options, results, run, shape};

const UNDEFINED: &[&str] = &["undefined-value"];

/// `%r0` is unwritten local memory, and `%r1` goes into the result.
#[track_caller]
fn computing(steps: &str, rules: &[&str]) {
    let body = format!(".local .u32 own; .reg .b16 %h<3>; ld.local.u32 %r0, [own]; {steps}; st.u32 [%out], %r1;");
    assert_rules(&body, shape(1, 1), rules);
}

#[test]
fn bits_that_are_masked_or_shifted_away_do_not_count() {
    computing("and.b32 %r1, %r0, 0", &[]);
    computing("and.b32 %r1, %r0, 1", UNDEFINED);
    computing("and.b32 %r1, %r0, ~7; or.b32 %r1, %r1, 5; and.b32 %r1, %r1, 7", &[]);
    computing("and.b32 %r1, %r0, ~7; or.b32 %r1, %r1, 5; and.b32 %r1, %r1, 15", UNDEFINED);
    computing("shl.b32 %r1, %r0, 8; bfe.u32 %r1, %r1, 0, 8", &[]);
    computing("prmt.b32 %r1, %r0, %t, 0x4567", &[]);
    computing("prmt.b32 %r1, %r0, %t, 0x4563", UNDEFINED);
    computing("xor.b32 %r1, %r0, %r0", &[]);
    computing("cvt.u16.u32 %h0, %r0; shl.b16 %h0, %h0, 16; cvt.rn.f32.u16 %r1, %h0", &[]);
}

#[test]
fn arithmetic_spreads_them_upwards_or_within_an_element() {
    computing("shl.b32 %r1, %r0, 8; add.u32 %r1, %r1, 3; and.b32 %r1, %r1, 0xff", &[]);
    computing("shl.b32 %r1, %r0, 8; add.u32 %r1, %r1, 3", UNDEFINED);
    computing("add.u32 %r2, %r0, 3; sub.u32 %r1, %r2, %r0", &[]);
    computing("add.u32 %r2, %r0, %r0; sub.u32 %r1, %r2, %r0", UNDEFINED);
    computing("xor.b32 %r2, %r0, 3; sub.u32 %r1, %r2, %r0", UNDEFINED);
    computing("mul.lo.u32 %r1, %r0, %t", &[]);
    computing("mul.f32 %r1, %r0, 0f00000000", UNDEFINED);
    let halves = "shl.b32 %r1, %r0, 16; add.f16x2 %r1, %r1, %r1; mov.b32 {%h0, %h1}, %r1";
    computing(&format!("{halves}; cvt.f32.f16 %r1, %h0"), &[]);
    computing(&format!("{halves}; cvt.f32.f16 %r1, %h1"), UNDEFINED);
}

#[test]
fn a_choice_passes_on_what_it_chooses_and_what_it_is_made_by() {
    computing("setp.eq.u32 %p0, %t, 0; selp.u32 %r1, 1, %r0, %p0", &[]);
    computing("setp.ne.u32 %p0, %t, 0; selp.u32 %r1, 1, %r0, %p0", UNDEFINED);
    computing("setp.eq.u32 %p0, %r0, 5; selp.u32 %r1, 1, 2, %p0", UNDEFINED);
    computing("setp.eq.u32 %p0, %r0, 5; mov.u32 %r1, 1; @%p0 mov.u32 %r1, 2", UNDEFINED);
    computing("setp.eq.u32 %p0, %r0, 5; @%p0 mov.u32 %r2, 2; mov.u32 %r1, 1", &[]);
    computing("setp.eq.u32 %p0, %r0, 5; mov.u32 %r1, 1; @%p0 ret", UNDEFINED);
}

#[test]
fn a_result_is_what_the_launch_leaves() {
    computing("st.u32 [%out], %r0; mov.u32 %r1, 1", &[]);
    computing("st.u32 [%out+4], %r0; ld.u32 %r1, [%out+4]; st.u32 [%out+4], 0", UNDEFINED);
    computing("st.u32 [tile], %r0; mov.u32 %r1, 1", &[]);
}

#[test]
fn padding_may_follow_a_field_into_a_result() {
    let copy =
        |field: &str| format!(".local .u64 pair; st.local.{field}, 1; ld.local.u64 %a0, [pair]; st.u64 [%out], %a0;");
    assert_rules(&copy("u8 [pair]"), shape(1, 1), &[]);
    assert_rules(&copy("u32 [pair+4]"), shape(1, 1), UNDEFINED);
    let hole = "ld.u32 %r0, [tile]; st.u32 [%out], 1; st.u32 [%out+4], %r0;";
    assert_rules(&format!("{hole} st.f64 [%out+8], 0d0000000000000000;"), shape(1, 1), &[]);
    assert_rules(&format!("{hole} st.v2.u32 [%out+8], {{%t, %t}};"), shape(1, 1), &["unwritten-shared"]);
    assert_rules("st.v4.u32 [%out], {%t, %t, %t, %r0};", shape(1, 1), &[]);
    assert_rules("st.v4.u32 [%out], {%r0, %t, %t, %t};", shape(1, 1), UNDEFINED);
}

#[test]
fn a_register_is_undefined_on_the_paths_that_do_not_write_it() {
    let body = "setp.eq.u32 %p0, %t, 0; @!%p0 bra join; mov.u32 %r0, 1; join: st.u32 [%out], %r0;";
    assert_rules(body, shape(1, 1), &[]);
    assert_rules("setp.eq.u32 %p0, %t, 0; and.pred %p0, %p0, %p1; @%p0 ret;", shape(1, 1), UNDEFINED);
    assert_rules("setp.eq.u32 %p0, %t, 0; or.pred %p0, %p0, %p1; @%p0 ret;", shape(1, 1), &[]);
    assert_rules(&body.replace("@!", "@"), shape(1, 1), UNDEFINED);
}

#[test]
fn values_keep_their_state_through_calls() {
    let call = |result: &str| {
        let callee = format!(".func (.reg .u32 %y) f(.reg .u32 %x, .reg .u32 %z) {{ {result} ret; }}\n");
        let module = module(&(callee + &kernel("k", "call (%r1), f, (%t, %r0); st.u32 [%out], %r1;")));
        run::<1>(&module, shape(1, 1), 1).0.faults().len()
    };
    assert_eq!([call("mov.u32 %y, %x;"), call("mov.u32 %y, %z;"), call("")], [0, 1, 1]);
}

#[test]
fn a_ballot_has_a_bit_for_each_lane() {
    let ballot = |mask: u32| {
        format!(
            "setp.eq.u32 %p0, %t, 0; @%p0 setp.eq.u32 %p1, %t, 0; vote.sync.ballot.b32 %r0, %p1, 3;
            and.b32 %r0, %r0, {mask}; @%p0 st.u32 [%out], %r0;"
        )
    };
    assert_rules(&ballot(1), shape(1, 2), &[]);
    assert_rules(&ballot(2), shape(1, 2), UNDEFINED);
}

#[test]
fn a_product_is_undefined_in_the_rows_of_an_undefined_element() {
    // Lane 0 has a part of the first row of A. Lanes 0 to 3 have that row of the result.
    let product = |b: u32, storing: u32| {
        format!(
            "setp.ne.u32 %p0, %t, 0; @%p0 mov.u32 %r0, 1; mov.u32 %r1, {b}; mov.u32 %r2, 0;
            mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {{%r3, %r4}}, {{%r0}}, {{%r1}}, {{%r2, %r2}};
            setp.eq.u32 %p0, %t, {storing}; @%p0 st.u32 [%out], %r3;"
        )
    };
    assert_rules(&product(1, 4), shape(1, 32), &[]);
    assert_rules(&product(1, 3), shape(1, 32), UNDEFINED);
    assert_rules(&product(0, 3), shape(1, 32), &[]);
    assert_rules(&product(0, 3), shape(1, 31), &["undefined-behaviour"]);
}

#[test]
fn the_overhang_of_a_load_is_out_of_bounds_if_it_is_used() {
    let load =
        |used: &str| module(&kernel("k", &format!("ld.v4.u32 {{%r0, %r1, %r2, %r3}}, [%out]; st.u32 [%out], {used};")));
    results::<3>(&load("%r2"), shape(1, 1), 1);
    let (report, _) = run::<3>(&load("%r3"), shape(1, 1), 1);
    assert!(matches!(only_fault(&report), FaultKind::BadAccess { .. }) && report.fatal_fault().is_none());
}

#[test]
fn an_unwritten_buffer_stays_so_until_a_launch_or_the_host_writes_it() {
    let copy = kernel("copy", "ld.u32 %r0, [%out+4]; st.u32 [%out], %r0;");
    let module = module(&(copy + &kernel("fill", "st.u32 [%out+4], 1;") + &kernel("other", "st.u32 [%out+8], 1;")));
    let mut device = Device::new(options(&module, 1));
    let out = device.allocate(12).unwrap();
    let faults = |device: &mut Device, name| launch(device, &module, name, shape(1, 1), out).faults().len();
    device.mark_unwritten(out).unwrap();
    let counts = ["copy", "other", "copy", "fill", "copy"].map(|name| faults(&mut device, name));
    assert_eq!(counts, [1, 0, 1, 0, 0]);
    device.mark_unwritten(out).unwrap();
    device.write(out + 3, &[0; 4]).unwrap();
    assert_eq!(faults(&mut device, "copy"), 0, "the highest byte passes as padding");
    device.mark_unwritten(out).unwrap();
    device.write(out + 5, &[0; 7]).unwrap();
    assert_eq!(faults(&mut device, "copy"), 1);
}

#[test]
fn an_atomic_may_reach_past_its_variable_only_as_llvm_widens_it() {
    let on_half = |atomic: &str, rules| {
        let body = format!(".shared .align 4 .u16 half; st.u16 [half], 1; {atomic};");
        assert_rules(&body, shape(1, 1), rules);
    };
    on_half("atom.or.b32 %r0, [half], 2; st.u16 [%out], %r0", &[]);
    on_half("atom.add.u32 %r0, [half], 2; st.u16 [%out], %r0", &[]);
    on_half("atom.add.u32 %r0, [half], 2; st.u32 [%out], %r0", &["out-of-bounds"]);
    on_half("red.add.u32 [half], 0x10000", &["out-of-bounds"]);
}

#[test]
fn what_printf_reads_is_at_fault_at_its_call() {
    let declarations = ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 list);
        .global .b8 text[3] = {37, 100, 0};";
    let call = "call (%r0), vprintf, (%a0, %a1)";
    let print = |list: &str| {
        let body = format!(".local .u32 own; cvta.global.u64 %a0, text; {list}; {call}; {call};");
        let module = module(&format!("{declarations}{}", kernel("k", &body)));
        let (report, _) = run::<1>(&module, shape(1, 1), 1);
        let (_, source) = module.texts().next().unwrap();
        for fault in report.faults() {
            let [place] = fault.stack[..] else { panic!("{fault:?}") };
            assert_eq!(&source.bytes()[place.range()], call.as_bytes());
        }
        report.faults().len()
    };
    assert_eq!(print("cvta.local.u64 %a1, own"), 2);
    assert_eq!(print("mov.u64 %a1, 8"), 1);
    assert_eq!(print("mov.u64 %a1, %out"), 0);
}
