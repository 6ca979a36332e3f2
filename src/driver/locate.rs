//! Moves each finding in generated PTX to the IR that its line came from.

use rustc_hash::FxHashMap;

use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Source, Sources, Span};
use crate::dialect::Locator;
use crate::protocol::Site;
use crate::ptx::{self, spelling::spelling};

/// Names stay alike in this form, however they were made fit for PTX.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// Points a finding at the site with this number, and says in which function that is.
pub(super) fn at_site(mut finding: Diagnostic, sites: &[Site], number: u32) -> Diagnostic {
    let site = &sites[number as usize - 1];
    finding.span = site.span;
    let owner = &sites[site.owner as usize - 1].what;
    let finding = if site.owner == number { finding.with_symbol(owner) } else { finding.in_function(owner) };
    finding.with_positions(site.positions.clone())
}

/// `ptx` is that of a probe, and `sites` are what its numbers stand for.
pub(super) fn in_ir(sources: &Sources, ptx: &Source, sites: &[Site], findings: &mut Vec<Diagnostic>) {
    let text = String::from_utf8_lossy(ptx.bytes());
    let file = sources.next_file();
    let module = ptx::parse(&text, file).0;
    let locator = Locator::new(sources);
    let symbols = || sites.iter().zip(1..).filter(|&(site, number)| site.owner == number);
    let exact: FxHashMap<String, u32> =
        symbols().map(|(site, number)| (spelling(site.what.as_bytes()), number)).collect();
    let alike: FxHashMap<String, u32> = symbols().map(|(site, number)| (letters(&site.what), number)).collect();
    for finding in findings.iter_mut() {
        let Some(span) = finding.span.filter(|span| span.file == file) else { continue };
        let line = ptx.trimmed_line(ptx.line_of(span.start as usize)).map_or("", |range| &text[range]);
        let number = module.surroundings(span.start).and_then(|(name, line)| {
            let line = line
                .and_then(|line| u32::try_from(line).ok())
                .filter(|line| (1..=sites.len()).contains(&(*line as usize)));
            line.or_else(|| exact.get(name).or_else(|| alike.get(&letters(name))).copied())
        });
        let mut moved = finding.clone();
        moved.labels.clear();
        let outside = outside_symbols(sources, &locator, line);
        // A stray `}` in inline assembly ends the function early, so the fault lies in what came just before.
        let before = || text[..span.start as usize].rsplit_once("\t.loc\t1 ")?.1.split(' ').next()?.parse::<u32>().ok();
        let is_place = |number: &u32| outside.is_none() && (1..=sites.len()).contains(&(*number as usize));
        match (number.or_else(|| before().filter(is_place)), outside) {
            (Some(number), _) => {
                let site = &sites[number as usize - 1];
                moved = at_site(moved, sites, number);
                moved.notes.extend(site.is_call.then(|| format!("in the call of {}", symbol(&site.what))));
            }
            (None, Some(span)) => moved.span = Some(span),
            (None, None) => continue,
        }
        let line: String = line.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(120).collect();
        *finding = locator.name_inputs(moved.with_note(format!("in the PTX: `{line}`")));
    }
    // Inlining and unrolling repeat an instruction.
    let mut seen = rustc_hash::FxHashSet::default();
    findings
        .retain(|finding| finding.span.is_none() || seen.insert((finding.rule, finding.span, finding.message.clone())));
}

/// The origin of a line of the header, or of `module asm`.
fn outside_symbols(sources: &Sources, locator: &Locator<'_>, line: &str) -> Option<Span> {
    if line.starts_with(".address_size") {
        return locator.in_any_file(|index| index.triple.clone().or(index.layout.clone()));
    }
    sources.iter().find_map(|(file, source)| {
        let lines = memchr::memmem::find_iter(source.bytes(), b"module asm")
            .filter_map(|start| source.trimmed_line(source.line_of(start)));
        let has_line = |range: &std::ops::Range<usize>| {
            let mut tokens = crate::dialect::lexer::tokens(&source.bytes()[range.clone()]);
            !line.is_empty() && tokens.any(|token| String::from_utf8_lossy(&token.value()).contains(line))
        };
        lines.into_iter().find(has_line).map(|range| Span::new(file, range))
    })
}
