//! Accesses that differ only by a constant are checked as one range, and still behave as each would alone.

use super::{TILE, assert_rules, kernel, module, results, shape};

/// The word of `out` that each lane starts at, as a function of `%t` in PTX and in Rust.
const PATTERNS: [(&str, fn(u32) -> u32); 6] = [
    ("mov.u32 %r0, 5;", |_| 5),
    ("mov.u32 %r0, %t;", |lane| lane),
    ("shr.u32 %r0, %t, 4;", |lane| lane / 16),
    ("and.b32 %r0, %t, 15;", |lane| lane % 16),
    ("xor.b32 %r0, %t, 16;", |lane| lane ^ 16),
    ("min.u32 %r0, %t, 30;", |lane| lane.min(30)),
];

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
            let out = results::<192>(&module(&kernel("k", &body)), shape(1, threads), 1);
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
    assert_eq!(results(&module(&format!("{TILE}{}", kernel("k", body))), shape(1, 1), 1), [1, 2, 3]);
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
