//! From a value in LLVM's memory back to its place in the input.
//!
//! Nothing is worked out until a finding asks, so a clean module pays only for the parser's table.

use std::ops::{Deref, Range};

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Fact, FileId, Position, Source, Sources, Span};
use crate::dialect::Locator;
use crate::dialect::lexer::{Kind, tokens};
use crate::dialect::upgrade::Upgraded;
use crate::llvm::{Function, Instruction, Positions, TypeKind, Value};

/// The text that the parser was given, if that is not the user's.
type StandIn = Option<(Source, Upgraded)>;

/// Places in the inputs of one job.
pub(crate) struct Origins<'s> {
    locator: Locator<'s>,
    positions: Vec<(FileId, Positions, StandIn)>,
    /// Where there are several inputs, the first that defines each symbol.
    definitions: FxHashMap<Vec<u8>, FileId>,
}

impl<'s> Deref for Origins<'s> {
    type Target = Locator<'s>;

    fn deref(&self) -> &Locator<'s> {
        &self.locator
    }
}

impl<'s> Origins<'s> {
    pub(crate) fn new(sources: &'s Sources) -> Self {
        Self { locator: Locator::new(sources), positions: Vec::new(), definitions: FxHashMap::default() }
    }

    pub(crate) fn add_positions(&mut self, file: FileId, positions: Positions, upgraded: Option<Upgraded>) {
        let upgraded = upgraded.map(|mut upgraded| (Source::new("", std::mem::take(&mut upgraded.text)), upgraded));
        self.positions.push((file, positions, upgraded));
    }

    pub(crate) fn add_definition(&mut self, name: Vec<u8>, file: FileId) {
        self.definitions.entry(name).or_insert(file);
    }

    pub(crate) fn input_of(&self, name: &[u8]) -> Option<&'s Source> {
        self.definitions.get(name).map(|&file| self.locator.sources.get(file))
    }

    /// Whether the text has this very instruction, and not a call that the parser has upgraded to it.
    pub(crate) fn is_as_written(&self, instruction: Instruction<'_>) -> bool {
        self.parsed(instruction).is_some()
    }

    /// To be called before LLVM's passes run, since they free instructions and reuse the addresses.
    pub(crate) fn forget_instructions(&mut self) {
        self.positions.clear();
    }

    fn function(&self, function: Function<'_>) -> Option<Span> {
        let body = function.instructions().take(16).find_map(|instruction| self.parsed(instruction));
        body.and_then(|span| self.in_file(span.file, |index| index.function_at(span.start as usize)))
            .or_else(|| self.symbol_named(&function.name_bytes()))
    }

    /// Where the parser read this very instruction.
    fn parsed(&self, instruction: Instruction<'_>) -> Option<Span> {
        self.positions.iter().rev().find_map(|(file, positions, upgraded)| {
            let source = upgraded.as_ref().map_or(self.sources.get(*file), |(source, _)| source);
            let [start, end] =
                positions.of(instruction)?.map(|(line, column)| Some(source.line_range(line)?.start + column));
            let range = start?..end?;
            // The reader replaces calls to retired intrinsics, and a new instruction may get the
            // address of such a call, which is still in the table.
            let text = source.bytes().get(range.clone())?;
            let is_stale =
                intrinsic_in(text).is_some_and(|name| instruction.callee().is_none_or(|f| f.name_bytes() != name));
            let range = upgraded.as_ref().map_or(range.clone(), |(_, upgraded)| upgraded.original(range));
            (!is_stale).then(|| Span::new(*file, range))
        })
    }

    /// The place of an instruction. One that the parser did not read stands in for the text after
    /// the last one that it did.
    fn instruction(&self, instruction: Instruction<'_>) -> Option<Span> {
        /// The bound keeps the time linear where nothing was parsed, as in bitcode.
        const MOST_SKIPPED: usize = 256;
        if self.positions.is_empty() {
            return self.function(instruction.function());
        }
        self.parsed(instruction).or_else(|| {
            let mut skipped = Vec::new();
            let mut earlier = std::iter::successors(instruction.previous(), |each| each.previous()).take(MOST_SKIPPED);
            let before = earlier.find_map(|each| {
                let span = self.parsed(each);
                skipped.extend(span.is_none().then_some(each));
                span
            });
            let anchor = before.or_else(|| self.function(instruction.function()))?;
            // Each retired call became one call, and perhaps some arithmetic around it.
            let calls = skipped.iter().filter(|each| each.callee().is_some()).count();
            let line = statement_after(self.sources.get(anchor.file), anchor.end as usize, calls);
            Some(line.map_or(anchor, |range| Span::new(anchor.file, range)))
        })
    }

    /// The place of an instruction or a symbol.
    pub(crate) fn span(&self, value: Value<'_>) -> Option<Span> {
        match (value.as_instruction(), value.as_function()) {
            (Some(instruction), _) => self.instruction(instruction),
            (_, Some(function)) => self.function(function),
            _ => self.symbol_named(&value.name_bytes()),
        }
    }

    /// Points a finding at an instruction or a symbol, and notes the function and the frontend's line.
    pub(crate) fn locate<'m>(&self, mut finding: Diagnostic, value: impl Into<Value<'m>>) -> Diagnostic {
        let value = value.into();
        finding.span = self.span(value);
        if let Some(instruction) = value.as_instruction() {
            if finding.span.is_none() {
                finding.notes.push(format!("at `{}`", *instruction));
            }
            finding = finding.in_function(&instruction.function().name());
            // A finding about a name or a type is the same one wherever that is first used.
            if !finding.facts.contains_key(&Fact::Subject) && !finding.facts.contains_key(&Fact::Type) {
                finding.facts.insert(Fact::Instruction, instruction_fact(instruction));
                finding.facts.extend(instruction.callee().map(|callee| (Fact::Subject, callee.name())));
            }
        } else {
            finding = finding.with_symbol(value.name());
        }
        let owner = value.as_instruction().map_or(value, |instruction| instruction.function().into());
        finding = finding.with_positions(positions(value));
        match self.input_of(&owner.name_bytes()).filter(|_| finding.span.is_none()) {
            Some(input) => finding.with_note(format!("in {}", input.name)),
            None => self.name_inputs(finding),
        }
    }
}

/// An instruction without its operands, such as `store atomic i32` or `fptosi float to i256`. Baselines store it.
pub(crate) fn instruction_fact(instruction: Instruction<'_>) -> String {
    let opcode = format!("{:?}", instruction.opcode()).trim_start_matches("LLVM").to_lowercase();
    let ty = instruction.access().map(|(_, ty)| ty).or(instruction.element_type()).unwrap_or(instruction.ty());
    let is_cast = ["cast", "ext", "trunc"].iter().any(|end| opcode.ends_with(end)) || opcode.contains("to");
    match instruction.access() {
        Some(_) if instruction.ordering().is_some() => format!("{opcode} atomic {ty}"),
        None if is_cast && instruction.operand_count() == 1 => {
            format!("{opcode} {} to {ty}", instruction.operand(0).ty())
        }
        _ if ty.kind() == TypeKind::Void || instruction.is_call() => opcode,
        _ => format!("{opcode} {ty}"),
    }
}

/// Those of an instruction or a symbol. An instruction that has none has that of its function.
pub(crate) fn positions(value: Value<'_>) -> Vec<Position> {
    let own = value.positions();
    let instruction = value.as_instruction();
    instruction.filter(|_| own.is_empty()).map_or(own, |instruction| instruction.function().positions())
}

/// The intrinsic that a statement names.
fn intrinsic_in(statement: &[u8]) -> Option<&[u8]> {
    tokens(statement).find(|token| token.text.starts_with(b"@llvm.")).map(|token| &token.text[1..])
}

/// The first line of code below `offset`, after passing over up to `calls` lines that call intrinsics.
fn statement_after(source: &Source, offset: usize, calls: usize) -> Option<Range<usize>> {
    let text = |range: &Range<usize>| &source.bytes()[range.clone()];
    let mut lines = (source.line_of(offset) + 1..).map_while(|line| source.trimmed_line(line)).filter(|range| {
        let kinds: Vec<_> = tokens(text(range)).take(2).map(|token| token.kind).collect();
        let is_debug_call = intrinsic_in(text(range)).is_some_and(|name| name.starts_with(b"llvm.dbg."));
        !is_debug_call && !matches!(kinds[..], [] | [_, Kind::Punctuation(b':')] | [Kind::Punctuation(b'#' | b'{'), ..])
    });
    let first = lines.next().filter(|range| text(range) != b"}")?;
    let is_call = |range: &Range<usize>| intrinsic_in(text(range)).is_some();
    let later = is_call(&first).then(|| lines.take(calls).take_while(is_call).last());
    Some(later.flatten().unwrap_or(first))
}
