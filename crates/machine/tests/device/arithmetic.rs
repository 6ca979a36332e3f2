//! Subnormal results under `.ftz`, and the payloads of NaNs.

use super::*;

fn single(instruction: &str) -> u32 {
    let body = format!(
        ".reg .f32 %f; .reg .b16 %h; mov.b32 %f, 0; mov.b16 %h, 0; {instruction}; st.f32 [%out], %f; st.b16 [%out+4], %h;"
    );
    let [float, half] = results(&module(&kernel("k", &body)), shape(1, 1), 1);
    float | half
}

fn double(instruction: &str) -> u64 {
    let body = format!(".reg .f64 %d; {instruction}; st.f64 [%out], %d;");
    let [low, high] = results(&module(&kernel("k", &body)), shape(1, 1), 1);
    u64::from(high) << 32 | u64::from(low)
}

#[test]
fn ftz_flushes_what_would_be_rounded_up_to_the_smallest_normal_number() {
    assert_eq!(single("mul.rn.f32 %f, 0f3f7fffff, 0f00800000"), 0x0080_0000);
    assert_eq!(single("mul.rn.ftz.f32 %f, 0f3f7fffff, 0f00800000"), 0);
    assert_eq!(single("fma.rn.ftz.f32 %f, 0fbf7fffff, 0f00800000, 0f00000000"), 0x8000_0000);
    assert_eq!(single("mul.rn.ftz.f32 %f, 0f3f800000, 0f00800000"), 0x0080_0000);
}

#[test]
fn ftz_flushes_the_operand_of_a_conversion_to_bf16_and_not_of_one_to_f16() {
    assert_eq!(single("cvt.rn.bf16.f32 %h, 0f00400000"), 0x40);
    assert_eq!(single("cvt.rn.ftz.bf16.f32 %h, 0f00400000"), 0);
    assert_eq!(single("cvt.rp.ftz.f16.f32 %h, 0f00400000"), 1);
}

#[test]
fn f64_keeps_the_payload_of_a_nan_and_makes_it_quiet() {
    const NAN: &str = "0d7ff0000000001234";
    const ONE: &str = "0d3ff0000000000000";
    for instruction in [
        format!("add.f64 %d, {NAN}, {ONE}"),
        format!("sub.rz.f64 %d, {ONE}, {NAN}"),
        format!("mul.f64 %d, {ONE}, {NAN}"),
        format!("div.rn.f64 %d, {ONE}, {NAN}"),
        format!("fma.rn.f64 %d, {ONE}, {ONE}, {NAN}"),
        format!("sqrt.rn.f64 %d, {NAN}"),
        format!("cvt.rni.f64.f64 %d, {NAN}"),
        format!("red.add.f64 [%out], {NAN}; ld.f64 %d, [%out]"),
    ] {
        assert_eq!(double(&instruction), 0x7ff8_0000_0000_1234, "{instruction}");
    }
    assert_eq!(double("sub.f64 %d, 0d7ff0000000000000, 0d7ff0000000000000"), u64::MAX >> 1);
    assert_eq!(single("add.f32 %f, 0f7fc01234, 0f3f800000"), u32::MAX >> 1);
}
