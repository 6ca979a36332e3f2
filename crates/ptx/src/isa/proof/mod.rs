//! Tests the table: ptxgen and ptxas must agree on instructions made from each row, and on near misses.

mod judge;
mod spoil;

use std::collections::BTreeMap;

use judge::Judged;
use regex::Regex;

use super::{FILES, Table, sample};
use crate::target::Cuda;

/// What a run covers.
struct Plan {
    cuda: Cuda,
    opcodes: Regex,
    /// How many instructions are made from each row. Each is spoilt in several ways.
    each: usize,
    seed: u64,
}

fn prove(table: &'static Table, plan: &Plan) -> Vec<Judged> {
    let mut opcodes: Vec<_> = table.opcodes().collect();
    opcodes.sort_unstable();
    let vocabulary = spoil::vocabulary(opcodes.iter().flat_map(|opcode| table.rows(opcode)));
    let mut random = fastrand::Rng::with_seed(plan.seed);
    let mut samples = Vec::new();
    for opcode in opcodes {
        let rows = table.rows(opcode);
        let family = spoil::vocabulary(rows);
        // The operands of these two depend on declarations, and the cases of module rules cover them.
        for row in
            rows.iter().filter(|row| plan.opcodes.is_match(row.opcode) && !matches!(row.opcode, "call" | "brx.idx"))
        {
            for _ in 0..plan.each {
                let Some(valid) = sample::of_row(row, plan.cuda, &mut random) else { continue };
                samples.extend(spoil::near_misses(&valid, plan.cuda, [&family, &vocabulary], &mut random));
                samples.push(valid);
            }
        }
    }
    judge::all(table, plan.cuda, samples)
}

/// The false rejects and false accepts, and a report with one example of each kind.
fn summary(judged: &[Judged]) -> (usize, usize, String) {
    let mut kinds: BTreeMap<_, (usize, &Judged)> = BTreeMap::new();
    let differing = || judged.iter().filter(|each| each.ours.is_some() != each.theirs.is_some());
    for each in differing() {
        let key = (each.ours.is_none(), each.sample.opcode, &each.sample.change);
        kinds.entry(key).or_insert((0, each)).0 += 1;
    }
    let false_rejects = differing().filter(|each| each.ours.is_some()).count();
    let false_accepts = differing().count() - false_rejects;
    let mut report = String::new();
    for ((is_false_accept, _, change), (count, Judged { sample, ours, theirs })) in kinds {
        let kind = if is_false_accept { "false accept" } else { "false reject" };
        let reason = ours.iter().chain(theirs).next().map_or("", String::as_str);
        let (version, target) = sample.header;
        report += &format!("{kind} x{count} ({change}) {version} {target}: {} <- {reason}\n", sample.text());
    }
    let refused = judged.iter().filter(|each| each.theirs.is_some()).count();
    report += &format!(
        "{} instructions, of which ptxas refuses {refused}: {false_rejects} false rejects, {false_accepts} false accepts",
        judged.len()
    );
    (false_rejects, false_accepts, report)
}

#[test]
fn a_seeded_sample_gets_the_verdicts_of_ptxas() {
    let plan = Plan { cuda: "13.5".parse().unwrap(), opcodes: Regex::new("").unwrap(), each: 1, seed: 1 };
    for cuda in Cuda::all() {
        let judged = prove(Table::built_in(), &Plan { cuda, opcodes: plan.opcodes.clone(), ..plan });
        let (false_rejects, false_accepts, report) = summary(&judged);
        let is_refused_as_made = |each: &Judged| each.sample.change.is_empty() && each.ours.is_some();
        assert!(judged.len() > 3000 && !judged.iter().any(is_refused_as_made), "{report}");
        assert!(false_rejects * 200 <= judged.len() && false_accepts * 30 <= judged.len(), "{report}");
    }
}

/// `scripts/prove-table` runs this.
#[test]
#[ignore = "a long run, with a report to read"]
fn full() {
    let setting = |name| std::env::var(name).unwrap_or_else(|_| panic!("`scripts/prove-table` sets {name}"));
    let path = |name| format!("{}/src/isa/table/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let table = Table::new(FILES.map(|(name, _)| &*std::fs::read_to_string(path(name)).unwrap().leak()));
    let plan = Plan {
        cuda: setting("PROVE_RELEASE").parse().unwrap(),
        opcodes: Regex::new(&setting("PROVE_OPCODES")).unwrap(),
        each: setting("PROVE_EACH").parse().unwrap(),
        seed: setting("PROVE_SEED").parse().unwrap(),
    };
    println!("{}", summary(&prove(Box::leak(Box::new(table)), &plan)).2);
}
