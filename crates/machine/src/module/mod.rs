//! A module: linked texts of PTX, which any number of devices and threads can share.

mod kernel;
mod reach;
mod seeds;
mod symbols;
mod unit;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub use kernel::{Kernel, KernelParameter};
use ptxgen_ptx::diagnostic::{Diagnostic, FileId, Location, Position, Rule, Source, Sources, Span};
use ptxgen_ptx::target::Gpu;
use ptxgen_ptx::{self as ptx, Resolved, StackFrame};
pub(crate) use symbols::{Item, Symbol, Symbols, bytes_of, space_of};
pub(crate) use unit::{Key, Unit, axis};

use crate::decode::{self, DecodedFunction};
use crate::error::{Error, LocatedError};
use crate::exec::Site;
use crate::memory::{AddressMap, Space};

const RUNTIME: &str = include_str!("runtime.ptx");

/// Valid PTX, parsed and linked. It never changes, and a copy is cheap. A function is decoded when a thread first
/// reaches it, once for all kernels and devices.
#[derive(Clone)]
pub struct Module(Arc<Linked>);

struct Linked {
    identity: u64,
    units: Vec<Arc<Unit>>,
    /// For each unit, the number of the statements before it, and then the number of all.
    statements_before: Vec<u32>,
    symbols: Symbols,
    map: AddressMap,
    is_fused: bool,
    /// By number, from 1.
    functions: Box<[Lazy]>,
    address_taken: OnceLock<BTreeSet<u32>>,
}

/// What is worked out of a function when it is first needed.
#[derive(Default)]
struct Lazy {
    references: OnceLock<reach::References>,
    decoded: OnceLock<DecodedFunction>,
}

impl Module {
    /// The functions of CUDA's device runtime that a module may call without defining them.
    pub const DEVICE_RUNTIME: [&str; 3] = ["cudaCGGetIntrinsicHandle", "cudaCGSynchronize", "cudaCGSynchronizeGrid"];

    /// Validates one text. The name is for messages and traces.
    pub fn new(name: &str, text: &str) -> Result<Self, Error> {
        Self::link([(name, text)])
    }

    /// Validates several texts, each with its name, and links them.
    pub fn link<'t>(texts: impl IntoIterator<Item = (&'t str, &'t str)>) -> Result<Self, Error> {
        match Self::link_as_driver(texts, Vec::new())? {
            (module, mismatches) if mismatches.is_empty() => Ok(module),
            (_, mismatches) => Err(Error::InvalidPtx(mismatches)),
        }
    }

    /// The same with frames, as for [`Self::of_compiled`]. NVIDIA's linker takes a symbol that one text declares otherwise
    /// than another defines it. So does this, and returns those errors beside the module.
    pub fn link_as_driver<'t>(
        texts: impl IntoIterator<Item = (&'t str, &'t str)>,
        frames: Vec<StackFrame>,
    ) -> Result<(Self, Vec<LocatedError>), Error> {
        let mut sources = Sources::default();
        let texts: Vec<_> =
            texts.into_iter().map(|(name, text)| (sources.add(Source::new(name, text)), text)).collect();
        let is_supplied = |finding: &Diagnostic| {
            let name = finding.span.map(|span| &texts[span.file.0 as usize].1[span.range()]);
            finding.rule == Rule::UndefinedSymbol && name.is_some_and(|name| Self::DEVICE_RUNTIME.contains(&name))
        };
        let is_error = |finding: &Diagnostic| finding.is_error() && !is_supplied(finding);
        let located = |error: Diagnostic| (error.span.map(|span| sources.location(span)), error);
        let criteria = ptx::Criteria { relocatable: texts.len() > 1, ..ptx::Criteria::default() };
        let findings = texts.iter().flat_map(|&(file, text)| ptx::validate(text, file, &criteria).diagnostics);
        let mut errors: Vec<_> = findings.filter(is_error).map(located).collect();
        let mut mismatches = Vec::new();
        if errors.is_empty() && criteria.relocatable {
            let of_link = ptx::link(&texts).into_iter().filter(is_error).map(located);
            (mismatches, errors) = of_link.partition(|(_, error)| error.rule == Rule::DeclarationMismatch);
        }
        if !errors.is_empty() {
            return Err(Error::InvalidPtx(errors));
        }
        Ok((Self::of_compiled(sources.iter(), frames)?, mismatches))
    }

    /// For texts that have been validated, alone and together. Spans will have their numbers.
    pub fn of_validated<'s>(texts: impl IntoIterator<Item = (FileId, &'s Source)>) -> Result<Self, Error> {
        Self::of_compiled(texts, Vec::new())
    }

    /// The same with the frames of the first text, as the compiler has described them. An access that leaves one of
    /// their variables is then at fault, even if it stays within the frame.
    pub fn of_compiled<'s>(
        texts: impl IntoIterator<Item = (FileId, &'s Source)>,
        frames: Vec<StackFrame>,
    ) -> Result<Self, Error> {
        let mut units: Vec<_> = texts.into_iter().map(|(file, source)| Unit::new(file, source)).collect();
        if let Some(first) = units.first_mut() {
            first.frames = frames;
        }
        Self::of_units(units.into_iter().map(Arc::new).collect(), false)
    }

    /// Another module, of the same texts and one more that has been validated. They are not parsed again.
    pub fn with_validated(&self, file: FileId, source: &Source) -> Result<Self, Error> {
        Self::of_units(self.own_units().chain([Arc::new(Unit::new(file, source))]).collect(), self.0.is_fused)
    }

    /// The same module as ptxas may make it: a `mul` of floats and an `add` or `sub` that takes the product are rounded
    /// once, if neither names a rounding and no label lies between them.
    pub fn fused(&self) -> Self {
        Self::of_units(self.own_units().collect(), true).expect("these texts have been linked before")
    }

    fn own_units(&self) -> impl Iterator<Item = Arc<Unit>> {
        self.0.units.iter().filter(|unit| unit.source.is_some()).cloned()
    }

    fn of_units(mut units: Vec<Arc<Unit>>, is_fused: bool) -> Result<Self, Error> {
        static IDENTITIES: AtomicU64 = AtomicU64::new(0);
        // Such a text gets here if its syntax errors have become warnings.
        if units.iter().any(|unit| unit.tree().is_partial) {
            return Err(Error::PartialPtx);
        }
        let address_bits = units.first().map_or(64, |unit| unit.tree().address_size());
        if units.iter().any(|unit| unit.tree().address_size() != address_bits) {
            return Err(Error::MixedAddressSizes);
        }
        let mut names = units.iter().flat_map(|unit| unit.tree().items.iter().filter_map(|item| item.name));
        if names.any(|name| Self::DEVICE_RUNTIME.contains(&name)) {
            units.push(Arc::new(Unit::supplied(RUNTIME)));
        }
        let mut statements_before = vec![0];
        for unit in &units {
            statements_before
                .push(statements_before[statements_before.len() - 1] + unit.tree().statements.len() as u32);
        }
        let symbols = Symbols::link(&units);
        Ok(Self(Arc::new(Linked {
            identity: IDENTITIES.fetch_add(1, Relaxed),
            functions: (0..symbols.function_count()).map(|_| Lazy::default()).collect(),
            map: AddressMap { is_64_bit: address_bits == 64 },
            address_taken: OnceLock::new(),
            is_fused,
            statements_before,
            symbols,
            units,
        })))
    }

    /// The newest GPU that any of its texts has as its `.target`.
    pub fn target(&self) -> Gpu {
        let own = self.0.units.iter().filter(|unit| unit.source.is_some());
        own.filter_map(|unit| unit.target).max().unwrap_or(Gpu::DEFAULT)
    }

    /// Whether a driver would load it on this GPU.
    pub fn runs_on(&self, gpu: Gpu) -> bool {
        self.target().runs_on(gpu)
    }

    /// Whether it has a variable of this name that is declared `.managed`.
    pub fn is_managed(&self, name: &str) -> bool {
        self.variable_named(name).is_some_and(|number| self.symbols().variables[number as usize].is_managed)
    }

    /// The bytes of all its variables in constant memory.
    pub fn constant_bytes(&self) -> u64 {
        let constants = self.symbols().variables.iter().filter(|variable| variable.space == Space::Const);
        constants.map(|variable| variable.bytes).fold(0, u64::saturating_add)
    }

    /// Where its state spaces lie, by its `.address_size`.
    pub fn address_map(&self) -> AddressMap {
        self.0.map
    }

    /// The file, line and column of a place in a [`Fault`](crate::Fault).
    pub fn location(&self, span: Span) -> Option<Location> {
        self.texts().find(|&(file, _)| file == span.file).map(|(_, source)| source.location(span.start))
    }

    /// Its texts, each with the number that spans have for it.
    pub fn texts(&self) -> impl Iterator<Item = (FileId, &Source)> {
        self.0.units.iter().filter_map(|unit| unit.source.as_ref()).map(|(file, source)| (*file, source))
    }

    /// The syntax tree of each of its texts.
    pub fn trees(&self) -> impl Iterator<Item = &Resolved<'_>> {
        self.0.units.iter().filter(|unit| unit.source.is_some()).map(|unit| unit.resolved())
    }

    /// What the debug information says of a place: its position, and those of the calls that it was inlined at.
    pub fn source_positions(&self, span: Span) -> Vec<Position> {
        let tree = self.trees().find(|tree| tree.file == span.file);
        tree.map(|tree| tree.module.source_positions(span.start)).unwrap_or_default()
    }

    pub(crate) fn identity(&self) -> u64 {
        self.0.identity
    }

    pub(crate) fn is_fused(&self) -> bool {
        self.0.is_fused
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        &self.0.symbols
    }

    pub(crate) fn unit(&self, number: usize) -> &Unit {
        &self.0.units[number]
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = &Unit> {
        self.0.units.iter().map(|unit| &**unit)
    }

    /// The number of the defined device function with this name.
    pub(crate) fn device_function_named(&self, name: &str) -> Option<u32> {
        self.symbols().named_functions.get(name).copied().filter(|&number| number <= self.symbols().device_functions)
    }

    pub(crate) fn variable_named(&self, name: &str) -> Option<u32> {
        self.symbols().named_variables.get(name).copied()
    }

    pub(crate) fn decoded(&self, number: u32) -> &DecodedFunction {
        self.0.functions[number as usize - 1].decoded.get_or_init(|| decode::function(self, number))
    }

    /// The highest site.
    pub(crate) fn sites(&self) -> u32 {
        self.0.statements_before[self.0.units.len()]
    }

    pub(crate) fn site(&self, unit: usize, statement: usize) -> Site {
        Site(self.0.statements_before[unit] + statement as u32 + 1)
    }

    /// The site that stands for a function as a whole: the brace that opens its body.
    pub(crate) fn site_of_function(&self, number: u32) -> Site {
        let item = self.symbols().function(number);
        let body = self.unit(item.unit).tree().functions[item.index].body;
        body.map_or(Site::NONE, |body| self.site(item.unit, body.indices().start))
    }

    /// The unit of a site, and the index of its statement there.
    pub(crate) fn statement(&self, site: Site) -> Option<(&Unit, usize)> {
        let number = site.0.checked_sub(1)?;
        let unit = self.0.statements_before.partition_point(|&before| before <= number) - 1;
        Some((self.0.units.get(unit)?, (number - self.0.statements_before[unit]) as usize))
    }

    pub(crate) fn span(&self, site: Site) -> Option<Span> {
        let (unit, statement) = self.statement(site)?;
        unit.span(statement)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Module").field(&Vec::from_iter(self.texts().map(|(_, source)| &source.name))).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_device_runtime_is_valid_and_defines_what_it_lists() {
        let module = Module::new("runtime.ptx", RUNTIME).unwrap();
        assert!(Module::DEVICE_RUNTIME.iter().all(|name| module.device_function_named(name).is_some()));
    }

    #[test]
    fn a_function_is_decoded_only_when_a_thread_reaches_it() {
        let text = ".version 7.0\n.target sm_70\n.func used() { ret; }\n.func skipped() { ret; }
            .entry k() { .reg .pred %p; setp.eq.u32 %p, 0, 1; @%p call skipped; call used; }\n.entry other() { ret; }";
        let module = Module::new("lazy.ptx", text).unwrap();
        let mut device = crate::Device::new(crate::DeviceOptions::for_module(&module));
        device.launch(&module.kernel(Some("k")).unwrap(), &Default::default(), &[], &crate::Silent).unwrap();
        let is_decoded =
            |name| module.0.functions[module.symbols().named_functions[name] as usize - 1].decoded.get().is_some();
        assert_eq!(["k", "used", "skipped", "other"].map(is_decoded), [true, true, false, false]);
    }
}
