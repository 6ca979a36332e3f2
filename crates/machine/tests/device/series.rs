//! Accesses that differ only by a constant are checked as one range, and still behave as each would alone.

use ptxgen_machine::Device;

use super::{TILE, assert_rules, kernel, launch, module, options, results, shape, words};

type WordOfLane = fn(u32) -> u32;

/// The word of `out` that each lane starts at, as a function of `%t` in PTX and in Rust.
const PATTERNS: [(&str, WordOfLane); 6] = [
    ("mov.u32 %r0, 5;", |_| 5),
    ("mov.u32 %r0, %t;", |lane| lane),
    ("shr.u32 %r0, %t, 4;", |lane| lane / 16),
    ("and.b32 %r0, %t, 15;", |lane| lane % 16),
    ("xor.b32 %r0, %t, 16;", |lane| lane ^ 16),
    ("min.u32 %r0, %t, 30;", |lane| lane.min(30)),
];

/// What a kernel leaves in its buffer, which must be the same with checks and without.
fn output<const N: usize>(body: &str, threads: u32) -> [u32; N] {
    let module = module(&format!("{TILE}{}", kernel("k", body)));
    let mut options = options(&module, 1);
    options.checked = false;
    let mut device = Device::new(options);
    let out = device.allocate(4 * N as u64).unwrap();
    assert!(launch(&mut device, &module, "k", shape(1, threads), out).faults().is_empty());
    let checked = results(&module, shape(1, threads), 1);
    assert_eq!(words(&device, out), checked);
    checked
}

#[test]
fn a_series_of_bytes_crosses_words() {
    let body = "setp.eq.u32 %p0, %t, 0; @%p0 st.global.v2.u32 [%out], {0x04030201, 0x08070605}; bar.sync 0;
        ld.global.u8 %r0, [%out+1]; ld.global.u8 %r1, [%out+6]; ld.global.u8 %r2, [%out];
        st.global.u32 [%out+8], %r0; st.global.u32 [%out+12], %r1; st.global.u32 [%out+16], %r2;";
    assert_eq!(output::<5>(body, 32)[2..], [2, 7, 1]);
}

#[test]
fn each_load_of_a_series_gets_its_own_words() {
    for (code, word_of) in PATTERNS {
        for threads in [32, 21] {
            let body = format!(
                "mad.wide.u32 %a0, %t, 4, %out;
                 st.global.u32 [%a0], %t; add.u32 %r1, %t, {threads}; st.global.u32 [%a0+{}], %r1;
                 bar.sync 0;
                 {code} mad.wide.u32 %a1, %r0, 4, %out; add.u64 %a1, %a1, 16;
                 setp.lt.u32 %p0, %t, 9; mov.u32 %r4, 0;
                 ld.global.u32 %r2, [%a1]; ld.global.u32 %r3, [%a1+-16];
                 @%p0 ld.global.u32 %r4, [%a1+8]; ld.global.u32 %r5, [%a1+4];
                 st.global.u32 [%a0+256], %r2; st.global.u32 [%a0+384], %r3;
                 st.global.u32 [%a0+512], %r4; st.global.u32 [%a0+640], %r5;",
                4 * threads
            );
            let out = output::<192>(&body, threads);
            for lane in 0..threads {
                let word = word_of(lane);
                let loaded = [64, 96, 128, 160].map(|start| out[start + lane as usize]);
                assert_eq!(loaded, [word + 4, word, if lane < 9 { word + 6 } else { 0 }, word + 5], "{code} {lane}");
            }
        }
    }
}

#[test]
fn a_series_ends_where_its_register_is_written() {
    let body = "mov.u32 %r0, tile; add.u32 %r1, %r0, 8;
        st.shared.u32 [%r0], %r1; st.shared.u32 [%r0+4], 1; st.shared.u32 [%r0+12], 2; st.shared.u32 [%r0+20], 3;
        ld.shared.u32 %r2, [%r0+4]; ld.shared.u32 %r0, [%r0]; ld.shared.u32 %r3, [%r0+4];
        add.u32 %r0, %r0, 8; ld.shared.u32 %r4, [%r0+4];
        st.global.u32 [%out], %r2; st.global.u32 [%out+4], %r3; st.global.u32 [%out+8], %r4;";
    assert_eq!(output(body, 1), [1, 2, 3]);
}

#[test]
fn a_regular_access_is_checked_to_its_last_lane() {
    let store =
        |code: &str, offset: u32| format!("{code} mad.wide.u32 %a0, %r0, 4, %out; st.global.u32 [%a0+{offset}], 0;");
    assert_rules(&store("and.b32 %r0, %t, 15;", 0), shape(1, 32), &[]);
    assert_rules(&store("and.b32 %r0, %t, 15;", 4), shape(1, 32), &["out-of-bounds"]);
    assert_rules(&store("mov.u32 %r0, %t;", 0), shape(1, 32), &["out-of-bounds"]);
    assert_rules(&store("and.b32 %r0, %t, 16;", 0), shape(1, 32), &["out-of-bounds"]);
}

#[test]
fn one_lane_at_fault_in_a_later_access_is_found() {
    let series =
        |later: &str| format!("mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], %t; {later}");
    assert_rules(&series("st.shared.u32 [%r0+32], %t;"), shape(1, 8), &[]);
    assert_rules(&series("st.shared.u32 [%r0+36], %t;"), shape(1, 8), &["out-of-bounds"]);
    assert_rules(&series("st.shared.u32 [%r0+-4], %t;"), shape(1, 1), &["out-of-bounds"]);
    assert_rules(&series("st.shared.u32 [%r0+6], %t;"), shape(1, 1), &["misaligned-access"]);
    assert_rules(&series("st.shared.u32 [%r0+4], %t;"), shape(1, 8), &["data-race"]);
}
