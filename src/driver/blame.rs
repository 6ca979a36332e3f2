//! From an instruction that a run has found at fault to the line of IR, and of the user's source, that it came from.
//!
//! The PTX that runs is exactly what `compile` writes, so it has no lines of IR. A probe of the same module has them,
//! and is matched to it instruction by instruction.

use std::path::{Path, PathBuf};

use super::Driver;
use crate::diagnostic::position::spell;
use crate::diagnostic::{Diagnostic, Position, Sources, Span};
use crate::machine;
use crate::protocol::{Probe, Request, Site, Task};
use crate::ptx::spelling::spelling;
use crate::ptx::tree::{Extent, Statement};
use crate::ptx::{self, Module, Resolved};
use crate::target::PtxVersion;

pub(super) struct Blame<'a> {
    units: Vec<&'a Resolved<'a>>,
    sources: &'a Sources,
    /// The PTX of a probe of the first unit, and what its lines stand for.
    probe: Option<(String, Vec<Site>)>,
}

/// A line of the PTX, the IR or the frontend's source.
pub(crate) struct Line {
    pub(crate) file: PathBuf,
    pub(crate) number: usize,
}

/// Where an instruction of the PTX has come from.
struct Origin {
    ir: Option<Span>,
    positions: Vec<Position>,
}

/// The mnemonics of a function, each with where it is.
fn mnemonics<'m>(module: &'m Module<'_>, name: &str) -> impl Iterator<Item = Extent> + 'm {
    let bodies = module.functions.iter().filter(|function| module.text(function.name) == name);
    let body = bodies.filter_map(|function| function.body).next().unwrap_or_default();
    module[body]
        .iter()
        .filter_map(|statement| if let Statement::Instruction(each) = statement { Some(each.mnemonic) } else { None })
}

/// The number of the place of the instruction in a probe that matches the one at an offset. Debug information can move
/// instructions a little, so those with the same mnemonic are counted.
fn twin(module: &Module<'_>, offset: u32, probe: &Module<'_>) -> Option<u64> {
    let (name, _) = module.surroundings(offset)?;
    let text = module.text(mnemonics(module, name).find(|each| each.start == offset)?);
    let [ours, theirs] =
        [module, probe].map(|each| mnemonics(each, name).filter(|&at| each.text(at) == text).collect::<Vec<_>>());
    let index = ours.iter().position(|each| each.start == offset).filter(|_| ours.len() == theirs.len())?;
    probe.surroundings(theirs[index].start)?.1
}

impl<'a> Blame<'a> {
    /// `compiled` has the version of the first unit, if that was compiled from the files before it.
    pub(super) fn new(
        module: &'a machine::Module,
        sources: &'a Sources,
        compiled: Option<PtxVersion>,
        driver: &Driver,
    ) -> Self {
        let units: Vec<_> = module.trees().collect();
        // If the probe fails, the findings still have their places in the PTX.
        let probe = compiled.and_then(|version| {
            let ir = sources.before(units[0].file);
            let request =
                Request { version: Some(version), probe: Some(Probe::Whole), ..driver.request(&ir, Task::Compile) };
            let attempt = driver.after_executing().attempt(&request).ok()?;
            Some((String::from_utf8(attempt.product?.text).ok()?, attempt.sites))
        });
        Self { units, sources, probe }
    }

    /// A function from an instruction to its origin. Making it parses the probe.
    fn origins(&self) -> impl Fn(Span) -> Origin {
        let probe = self.probe.as_ref().map(|(text, places)| (ptx::parse(text, self.units[0].file).0, places));
        move |span: Span| {
            let unit = self.units.iter().find(|unit| unit.file == span.file).unwrap_or(&self.units[0]);
            let place = probe.as_ref().filter(|_| span.file == self.units[0].file).and_then(|(probe, places)| {
                places.get(usize::try_from(twin(&unit.module, span.start, probe)?).ok()?.checked_sub(1)?)
            });
            let of_ir = place.map(|place| place.positions.clone());
            let positions = of_ir
                .filter(|positions| !positions.is_empty())
                .unwrap_or_else(|| unit.module.source_positions(span.start));
            // An instruction that the optimiser has moved may have no line. It stands at its function.
            let function = || {
                let (name, _) = unit.module.surroundings(span.start).filter(|_| unit.file == self.units[0].file)?;
                let mut symbols = probe.as_ref()?.1.iter().zip(1..).filter(|&(site, number)| site.owner == number);
                Some(symbols.find(|(site, _)| spelling(site.what.as_bytes()) == name)?.0.positions.clone())
            };
            let positions = if positions.is_empty() { function().unwrap_or_default() } else { positions };
            Origin { ir: place.and_then(|place| place.span), positions }
        }
    }

    /// For each of these instructions, all the lines that it stands at. Those of inlined calls count too.
    pub(super) fn lines(&self, places: impl Iterator<Item = Span>) -> Vec<Vec<Line>> {
        let origin = self.origins();
        let of_input = |span: Span| {
            let location = self.sources.location(span);
            Line { file: location.file.into(), number: location.line }
        };
        let of_source = |position: Position| Line {
            file: Path::new(&position.directory).join(position.file),
            number: position.line as usize,
        };
        let lines = |place: Span| {
            let Origin { ir, positions } = origin(place);
            ir.into_iter().chain([place]).map(of_input).chain(positions.into_iter().map(of_source)).collect()
        };
        places.map(lines).collect()
    }

    /// For findings whose places are in the PTX.
    pub(super) fn locate(&self, findings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let origin = self.origins();
        let located = findings.into_iter().map(|mut diagnostic| {
            let labels = std::mem::take(&mut diagnostic.labels);
            if let Some(place) = diagnostic.span {
                let Origin { ir, positions } = origin(place);
                let notes = std::mem::take(&mut diagnostic.notes);
                diagnostic = diagnostic.at(ir.unwrap_or(place)).with_label(ir.map(|_| place), "in the PTX");
                diagnostic = diagnostic.with_positions(positions);
                diagnostic.notes.extend(notes);
            }
            for (place, label) in labels {
                let Origin { ir, positions } = origin(place);
                let in_ptx = ir.map(|_| format!("line {} of the PTX", self.sources.location(place).line));
                let others: Vec<_> =
                    Some(spell(&positions)).filter(|source| !source.is_empty()).into_iter().chain(in_ptx).collect();
                let label = if others.is_empty() { label } else { format!("{label} ({})", others.join("; ")) };
                // Recursion repeats a call.
                if !diagnostic.labels.iter().any(|(_, other)| *other == label && ir.is_some())
                    && !diagnostic.labels.contains(&(place, label.clone()))
                {
                    diagnostic = diagnostic.with_label(ir.unwrap_or(place), label);
                }
            }
            diagnostic
        });
        located.collect()
    }
}
