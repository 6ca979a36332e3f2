//! One text for ptxas: whole, or part by part where only its verdict and its figures are wanted.
//!
//! The parts run on all cores, and the cache keeps the answer to each. Only silent acceptance is taken from them. If
//! ptxas has anything to say of any part, it gets the whole, so every message is the one that it gives for that.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::cache::Cache;
use crate::diagnostic::{Diagnostic, FileId, Rule, Severity, Source};
use crate::error::Error;
use crate::ptx;
use crate::settings::{Limits, Pieces, Settings};
use crate::sys::process::Allowance;
use crate::target::Gpu;
use crate::thread;
use crate::toolchain::{Assembly, Ptxas, Usage};

/// The bytes of a part, on average. ptxas takes ten times as long over that as it takes to start.
const PART_BYTES: usize = 48 << 10;
/// Where no answer is kept, parts need only be many enough to keep the cores busy to the end.
const PARTS_FOR_EACH_CORE: usize = 8;

pub(super) struct Job<'a> {
    pub(super) ptxas: &'a Ptxas,
    pub(super) file: FileId,
    pub(super) ptx: &'a Source,
    pub(super) gpu: Gpu,
    pub(super) flags: Vec<&'a str>,
}

/// What ptxas says of a part that it accepts.
#[derive(serde::Serialize, serde::Deserialize)]
struct Acceptance {
    usage: Vec<Usage>,
    /// The note that it has assembled for another GPU, which is the same for each part.
    dropped_gpu: Option<Diagnostic>,
}

impl Job<'_> {
    /// `keep` says that the user will get the cubin.
    pub(super) fn whole(&self, limits: Limits, keep: bool) -> Result<Assembly, Error> {
        let size = self.ptx.bytes().len();
        let is_given = self.flags.iter().any(|flag| flag.contains("split-compile"));
        let cores = limits.take_cores(if self.ptxas.gains_from_threads(size) && !is_given { usize::MAX } else { 1 });
        let split = (cores.count() > 1).then(|| format!("--split-compile={}", cores.count()));
        let flags: Vec<_> = self.flags.iter().copied().chain(split.as_deref()).collect();
        self.ptxas.assemble(self.file, self.ptx, self.gpu, &flags, keep, limits.allowance(size))
    }

    /// `None` if dividing does not pay or cannot be done, and unless ptxas accepts each part silently.
    pub(super) fn by_parts(
        &self,
        settings: &Settings,
        is_relocatable: bool,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Option<Assembly>, Error> {
        let size = self.ptx.bytes().len();
        let is_forced = matches!(settings.codegen.pieces, Pieces::OfSize(_));
        let cores = settings.limits.take_cores(if is_forced { usize::MAX } else { size / PART_BYTES });
        let part_bytes = match settings.codegen.pieces {
            Pieces::OfSize(size) => size.get(),
            _ if size < 2 * PART_BYTES => return Ok(None),
            _ if settings.cache.is_some() => PART_BYTES,
            _ if cores.count() > 1 => PART_BYTES.max(size / (PARTS_FOR_EACH_CORE * cores.count())),
            _ => return Ok(None),
        };
        let text = str::from_utf8(self.ptx.bytes()).ok();
        let Some(mut parts) = text.and_then(|text| ptx::parts(text, part_bytes, is_relocatable)) else {
            return Ok(None);
        };
        // The largest go first, so that no core is left alone with one at the end.
        parts.sort_by_key(|part| Reverse(part.len()));

        let cache = settings
            .cache
            .as_deref()
            .and_then(|folder| Cache::open(folder, &("ptxas", self.ptxas.identity(folder), self.gpu, &self.flags)));
        let allowance = settings.limits.allowance(size);
        let hits = AtomicUsize::new(0);
        let has_objected = AtomicBool::new(false);
        let answers = thread::on_cores(cores.count(), parts.len(), |number| {
            let entry = cache.as_ref().map(|cache| (cache, cache.key(&[parts[number].as_bytes()])));
            if let Some(known) = entry.as_ref().and_then(|(cache, key)| cache.get(key)) {
                hits.fetch_add(1, Relaxed);
                return Ok(Some(known));
            }
            let answer = if has_objected.load(Relaxed) { Ok(None) } else { self.accept(&parts[number], allowance) };
            match &answer {
                Ok(Some(acceptance)) => _ = entry.inspect(|(cache, key)| cache.put(key, acceptance)),
                _ => has_objected.store(true, Relaxed),
            }
            answer
        });
        let hits = hits.into_inner();
        cache.as_ref().filter(|_| hits < parts.len()).inspect(|cache| cache.trim());

        let answers = answers.into_iter().collect::<Result<Option<Vec<Acceptance>>, Error>>()?;
        let Some(answers) = answers else { return Ok(None) };
        if cache.is_some() && settings.rules.time {
            let message = format!("the cache had the answers of ptxas to {hits} of {} parts", parts.len());
            notes.push(Diagnostic::new(Severity::Note, Rule::Time, message));
        }
        let mut assembly = Assembly { is_accepted: true, ..Assembly::default() };
        assembly.diagnostics.extend(answers.first().and_then(|first| first.dropped_gpu.clone()));
        assembly.usage.extend(answers.into_iter().flat_map(|answer| answer.usage));
        Ok(Some(assembly))
    }

    fn accept(&self, part: &str, allowance: Allowance) -> Result<Option<Acceptance>, Error> {
        let source = Source::new(self.ptx.name.clone(), part);
        let Assembly { is_accepted, usage, mut diagnostics, .. } =
            self.ptxas.assemble(self.file, &source, self.gpu, &self.flags, false, allowance)?;
        let is_silent = diagnostics.iter().all(|each| each.rule == Rule::DroppedGpu);
        Ok((is_accepted && is_silent).then(|| Acceptance { usage, dropped_gpu: diagnostics.pop() }))
    }
}
