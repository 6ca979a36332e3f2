//! Tests of the parser, name resolution and the rules together.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::keywords::{Space, Type};
use super::resolve::Storage;
use super::*;
use crate::diagnostic::Rule;

pub(super) const HEADER: &str = ".version 8.3\n.target sm_80, texmode_independent\n.address_size 64\n";

pub(super) const RARE_SYNTAX: &str = r#"
.file 1 "c:\", 12, 34
.global .attribute(.managed) .align 8 .u32 grid[2][2] = {{1, -2}, {3 << 1, WARP_SZ > 4 ? 5 : 6}}, row<2>;
.global .u8 bytes[] = {0xFF(grid), 0xFF00(generic(grid) + 4), (.u64) ~0 % 7};
.global .samplerref sampler = {filter_mode = nearest};
.global .texref image;
.extern .shared .b8 scratch[];
.func (.reg .b32 out) one() { ret; }
.func (.reg .b32 out) other();
.alias other, one;
.entry k(.param .u64 .ptr.global.align 16 data) .maxntid 8, 8 .pragma "nounroll"; {
    .reg .b32 r<4>; .reg .pred p, q; .reg .v2 .f32 v; .reg .b64 d;
    .loc 1 1 1
    .loc 1 2 3, function_name text + 1, inlined_at 1 1 1
    add .s32 r01, r2, 1;
    @!p setp.eq.s32 p|q, r0, 0;
    vmad.s32.s32.s32 r0, -r1.b0, r2.h1, r3;
    tex.2d.v4.u32.f32 {r0, _, r2, r3}|p, [image, sampler, {v.x, v.y}];
    ld.shared::cta.u32 r0, [scratch+-4];
    { shape: .callprototype (.reg .b32 _) _ (); call (r0), d, (), shape; bra end; }
    end: ret;
}
.section .debug_str { text: .b8 1, -2 .b32 .debug_loc+4 last: .b32 last-text }
"#;

fn findings(items: &str) -> Vec<Diagnostic> {
    validate(&format!("{HEADER}{items}"), FileId(0), &Criteria::default()).diagnostics
}

fn rules(items: &str) -> Vec<Rule> {
    findings(items).iter().map(Diagnostic::rule).collect()
}

#[test]
fn rare_syntax_passes() {
    assert_eq!(findings(RARE_SYNTAX), []);
}

#[test]
fn one_fault_gives_one_finding() {
    let cases = [
        (Rule::InvalidIdentifier, ".entry a.b(.param .b8 a.b_param_0) { .reg .b16 r; ld.param.b8 r, [a.b_param_0]; }"),
        (Rule::InvalidIdentifier, ".func 1-é() { call 1-é; }"),
        (Rule::InvalidIdentifier, ".global .b8 .str[2]; .global .u64 p = .str;"),
        (Rule::InvalidIdentifier, ".entry k() { bra a.b; a.b: ret; }"),
        (Rule::InvalidType, ".entry k() { .reg .i128 a, b; mov.b64 a, b; }"),
        (Rule::InvalidType, ".entry k() { .reg .b64 a; add.u128 a, a, a; }"),
        (Rule::ZeroAlignment, ".entry k(.param .u64 .ptr .align 0 p) { ret; }"),
        (Rule::PtxSyntax, ".entry k() { .reg r<2>; mov.u32 r0, r1; }"),
        (Rule::PtxSyntax, ".entry k() { .reg .b32 a\n.reg .b32 b\n; mov.u32 a, b; }"),
        (Rule::PtxSyntax, ".func f() { { ret; }\n.entry k() { call f; }"),
        (Rule::PtxSyntax, ".entry k() { .reg .b32 a; } mov.u32 a, 1; ret; }"),
        (Rule::PtxSyntax, ".entry k() { .reg .b32 a; ld.v2.u32 {a, a, [0]; ret; }"),
        (Rule::PtxSyntax, ".entry k() { /* ret; }"),
        (Rule::UndeclaredName, ".entry k() { bra inner; { inner: bra inner; } }"),
        (Rule::UndeclaredName, ".entry k() { call f; call f; } .func f() { ret; }"),
        (Rule::UndefinedSymbol, ".extern .func f(); .extern .func free(); .entry k() { call f; call free; }"),
    ];
    for (rule, items) in cases {
        assert_eq!(rules(items), [rule], "{items}");
    }
}

#[test]
fn the_directives_of_other_languages_are_passed_over() {
    let text = ".version 9.4 .target sm_80 .entry k() .minperctamemory 64 { .loc 1 1 1 .loc_intermediate 2 4 5 ret; }
        .nv_intermediate_source_section { .code_block { .ir_name: \"TileIR\" .source_begin } ? .source_end } }";
    assert_eq!(validate(text, FileId(0), &Criteria::default()).diagnostics, []);
}

#[test]
fn what_a_newer_version_may_have_brought_is_a_warning() {
    let found =
        validate(".version 9.9 .target sm_90 .entry k() { frob.u32; }", FileId(0), &Criteria::default()).diagnostics;
    let found: Vec<_> = found.iter().map(|each| (each.rule(), each.is_error())).collect();
    assert_eq!(found, [(Rule::UnknownVersion, false), (Rule::UnknownInstruction, false)]);
}

#[test]
fn every_syntax_error_is_found() {
    assert_eq!(rules(".global .u32 a = 09;\n.entry k(,) { ret 1 2; bra [; }"), [Rule::PtxSyntax; 4]);
}

#[test]
fn an_inner_range_hides_only_what_it_covers() {
    let text = ".entry k() { .reg .b64 r<4>; { .reg .v2 .f32 r<2>; mov r1, r3, %tid.x; } }";
    let (module, _) = parse(text, FileId(0));
    let names = resolve::resolve(&module, &mut Findings::new(FileId(0)), false);
    let found: Vec<_> = names.bindings.iter().filter_map(|binding| binding.storage(&module)).collect();
    let expected = [(Space::Reg, Type::F32, 2), (Space::Reg, Type::B64, 1), (Space::Sreg, Type::U32, 4)];
    assert_eq!(found, expected.map(|(space, ty, lanes)| Storage { space, ty: Some(ty), lanes }));
}

#[test]
fn items_carry_their_name_and_all_their_text() {
    let (module, _) = parse("// a\n.visible .global .u32 g; .weak .func f() { }\n", FileId(0));
    let items: Vec<_> = module.items.iter().map(|item| (item.name, module.text(item.at))).collect();
    assert_eq!(items, [(Some("g"), ".visible .global .u32 g;"), (Some("f"), ".weak .func f() { }")]);
}

#[test]
fn the_verdict_names_the_version_that_would_do() {
    let text = ".version 6.0 .target sm_80 .global .b128 g;";
    assert_eq!(validate(text, FileId(0), &Criteria::default()).needed_version, Some(PtxVersion::new(8, 3)));
}

#[test]
fn what_only_some_releases_refuse_is_a_warning() {
    let text = ".version 7.0 .target sm_60 .address_size 32";
    for (cuda, errors) in [("", vec![false]), ("11.8", vec![]), ("13.5", vec![true])] {
        let validation = validate(text, FileId(0), &Criteria { cuda: cuda.parse().ok(), ..Criteria::default() });
        assert_eq!(validation.diagnostics.iter().map(Diagnostic::is_error).collect::<Vec<_>>(), errors);
    }
}

#[test]
fn depth_and_findings_are_bounded() {
    for opener in ["(", "{", "-", "1?", "1+(", "0xFF("] {
        assert_eq!(rules(&format!(".global .u32 a = {};", opener.repeat(20_000))), [Rule::PtxSyntax], "{opener}");
    }
    assert_eq!(rules(&format!(".entry k() {}{}", "{".repeat(20_000), "}".repeat(20_000))), [Rule::PtxSyntax]);
    assert_eq!(rules(&format!(".entry k() {{ {} }}", "?;".repeat(5000))).len(), crate::diagnostic::Quota::USUAL + 1);
}

/// The tree, the bindings and the findings, as text.
fn read(text: &str, on_two_cores: bool) -> String {
    let mut findings = Findings::new(FileId(0));
    let mut module = parser::parse(text, &mut findings, on_two_cores);
    let names = resolve::resolve(&module, &mut findings, on_two_cores);
    let skipped: std::collections::BTreeSet<_> = module.skipped_stems.drain().collect();
    let all = format!("{module:?} {skipped:?} {:?} {:?}", names.bindings, findings.finish());
    // Where an empty run lies means nothing.
    let same = |(start, end): (&str, &str)| end.split(',').next() == Some(start);
    let runs = all.split("Run { start: ");
    runs.map(|run| if run.split_once(", end: ").is_some_and(same) { run.split_once("list").unwrap().1 } else { run })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_text_gives_findings_inside_it(
        start in 0..RARE_SYNTAX.len(),
        length in 0..60usize,
        insert in "[-{}()\\[\\];:,.@\"/*<%é\0\n0a ]{0,4}",
    ) {
        let rest = RARE_SYNTAX.get(start + length..).unwrap_or("");
        let text = format!("{HEADER}{}{insert}{rest}", &RARE_SYNTAX[..start]);
        for finding in validate(&text, FileId(0), &Criteria::default()).diagnostics {
            prop_assert!(finding.span.is_none_or(|span| text.get(span.range()).is_some()));
        }
    }

    #[test]
    fn two_cores_read_what_one_reads(
        at in 0..3 * RARE_SYNTAX.len(),
        insert in prop::sample::select(&["", " ", "x", "\n}", "/*\n}*/", "/*", "\"\n}\"", ".global .b8 r0.h;", "\0"]),
    ) {
        let mut text = RARE_SYNTAX.repeat(3);
        text.insert_str(at, insert);
        prop_assert_eq!(read(&text, true), read(&text, false));
    }

    #[test]
    fn post_processing_is_idempotent_and_keeps_lines(text in "[\"\\\\/*\né\0a]{0,24}") {
        let once = post_process(text.clone().into_bytes());
        prop_assert_eq!(once.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(post_process(once.clone().into_bytes()), once);
    }
}
