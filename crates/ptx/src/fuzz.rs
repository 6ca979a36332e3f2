//! Feeds the validator damaged and hostile text. `scripts/fuzz` runs the long forms.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::lexer::tokens;
use super::tests::{HEADER, RARE_SYNTAX};
use super::tree::Extent;
use super::{Criteria, link, validate};
use crate::diagnostic::FileId;

/// Before, repeated, and after. `#` stands for the number of the repetition.
const SHAPES: [(&str, &str, &str); 14] = [
    (".entry k() {", "{", ""),
    (".entry k() {", "{ .reg .b32 r<1>; mov.b32 r7, 0; ", ""),
    (".entry k() {", "L#: .reg .b32 a#_<4>; bra L#;", "}"),
    (".entry k() { add", ".rn", "; }"),
    (".entry k() { .reg .b32 r; mov.b32 r, {r", ", r", "}; }"),
    (".entry k() {", "add.x# a#;", "}"),
    (".entry k() {", ".entry ", ""),
    (".entry k()", " .maxntid 1", "{ }"),
    (".global .u32 a[] = {0", ", (#+1)*2", "};"),
    (".global .u32 a = ", "(", ""),
    ("", "/* \" ", ""),
    ("", ".extern .func f(.param .b32 a);", ""),
    (".shared .b8 s[60000]; .func f() { }", ".entry k#() { call f; }", ""),
    (".section .debug_info {", "L#: .b8 1, 2\n", "}"),
];

fn survives(text: &str) {
    let own = validate(text, FileId(0), &Criteria::default()).diagnostics;
    for finding in own.into_iter().chain(link(&[(FileId(0), text), (FileId(1), text)])) {
        let is_inside = finding.span.is_none_or(|span| text.get(span.range()).is_some());
        assert!(is_inside, "{finding:?} lies outside:\n{text}");
    }
}

/// A valid module with a few tokens dropped, doubled or exchanged, and perhaps cut short.
fn damaged(random: &mut Rng) -> String {
    let cases: Vec<&str> = include_str!("../../../tests/verdicts/modules.txt")
        .lines()
        .filter_map(|line| line.split_once(" | "))
        .map(|(_, case)| case)
        .collect();
    let text = if random.bool() {
        RARE_SYNTAX.to_owned()
    } else {
        cases[random.usize(..cases.len())].replace("K{", ".entry k() { .reg .b32 r;")
    };
    let mut words: Vec<&str> = tokens(&text, Extent::new(0, text.len())).map(|token| &text[token.at.range()]).collect();
    let odd =
        ["0", "4294967296", "_", "{", "}", "(", ")", "[", "]", "<", ";", ",", "-", "é", "call", ".v4", ".param", ":"];
    for _ in 0..random.usize(1..5) {
        let here = random.usize(..words.len());
        let there = random.usize(..words.len());
        match random.u8(..9) {
            0 => words.truncate(here + 1),
            1 | 2 => words[here] = "",
            3 | 4 => words.insert(here, words[there]),
            5 | 6 => words[here] = words[there],
            _ => words[here] = odd[there % odd.len()],
        }
    }
    format!("{HEADER}{}", words.join(" "))
}

fn shaped(before: &str, repeated: &str, after: &str, times: usize) -> String {
    let middle: String = (0..times).map(|number| repeated.replace('#', &number.to_string())).collect();
    format!("{HEADER}{before}{middle}{after}")
}

#[test]
fn damaged_and_hostile_text_gives_only_findings() {
    let mut random = Rng::with_seed(1);
    (0..2000).for_each(|_| survives(&damaged(&mut random)));
    for (before, repeated, after) in SHAPES {
        survives(&shaped(before, repeated, after, 3000));
    }
}

#[test]
#[ignore = "runs for a given time, and measures"]
fn long() {
    let setting = |name| std::env::var(name).ok().and_then(|value| value.parse().ok()).expect("`scripts/fuzz` sets it");
    let mut random = Rng::with_seed(setting("FUZZ_SEED"));
    let start = Instant::now();
    let mut runs = 0;
    while start.elapsed() < Duration::from_secs(setting("FUZZ_SECONDS")) {
        survives(&damaged(&mut random));
        runs += 1;
    }
    println!("{runs} damaged modules, no panic; seconds for 100,000 and 400,000 repetitions:");
    for shape @ (before, repeated, after) in SHAPES {
        let [small, large] = [100_000, 400_000].map(|times| {
            let text = shaped(before, repeated, after, times);
            let start = Instant::now();
            validate(&text, FileId(0), &Criteria::default());
            start.elapsed().as_secs_f64()
        });
        println!("{small:.3} {large:.3} {:?}", shape.1);
    }
}
