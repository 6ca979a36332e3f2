//! The calls that the executor runs as PTX. What each may do is estimated from parts of its name or its assembly.

use super::harness::{Written, is_operand};
use super::{Exported, Exporter, flags_of};
use crate::llvm::{self, TypeKind};
use crate::verify::program::{Accuracy, Course, Effect, Flags, GeometryUse, Instruction, Operation, Precision, Stub};

/// The result depends on the order of the threads.
const ORDERED: &[&str] = &["atom", "red.", "activemask", "mbarrier", "volatile", ".acquire", ".relaxed", ".release"];
const ORDERING: &[&str] = &["membar", "fence", ".acq", ".release"];
/// The result depends on the moment, or on where the thread runs.
const UNREPEATABLE: &[&str] = &["clock", "globaltimer", "smid", "warpid", "gridid", "sreg.pm", "%pm", "readcycle"];
const PASSES_ADDRESSES: &[&str] = &["cvta", "mapa", "mov.", "add."];
/// The opcodes that compute on no data, and the same among the first words of NVVM's intrinsics.
const MOVING: &[&str] = &[
    "ld",
    "ldu",
    "ldg",
    "st",
    "mov",
    "shfl",
    "ldmatrix",
    "stmatrix",
    "movmatrix",
    "cp",
    "cvta",
    "setp",
    "createpolicy",
    "prefetch",
];
const PRINTING: &[&str] = &["vprintf", "printf", "puts", "putchar"];
/// Functions that ptxgen supplies, and whose results depend on their operands alone.
const COMPLEX_ARITHMETIC: &[&str] = &["__mulsc3", "__divsc3", "__muldc3", "__divdc3"];

const GEOMETRY: [(GeometryUse, &[&str]); 6] = [
    (GeometryUse::THREADS, &["tid", "lane", "warp", ".sync", "cudaCG"]),
    (GeometryUse::THREAD_Y_OR_Z, &["tid.y", "tid.z"]),
    (GeometryUse::BLOCKS, &["ctaid", "clusterid", "cudaCG"]),
    (GeometryUse::BLOCK_Y_OR_Z, &["ctaid.y", "ctaid.z"]),
    (GeometryUse::CLUSTERS, &["cluster.", "mapa"]),
    (GeometryUse::ATOMICS, &["atom", "red."]),
];

fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// One instruction of inline assembly.
struct Statement<'t> {
    mnemonic: &'t str,
    operands: &'t str,
}

impl Statement<'_> {
    fn opcode(&self) -> &str {
        self.mnemonic.split('.').next().unwrap_or_default()
    }

    /// The first type that is a float, which is that of the result.
    fn precision(&self) -> Option<Precision> {
        let is_type =
            |word: &&str| word.trim_start_matches(['b', 'f', 's', 'u', 'e', 't']).starts_with(char::is_numeric);
        match self.mnemonic.split('.').skip(1).find(is_type)? {
            "f16" | "f16x2" => Some(Precision::Half),
            "bf16" | "bf16x2" => Some(Precision::Bfloat),
            "f32" | "f32x2" | "tf32" => Some(Precision::Single),
            "f64" => Some(Precision::Double),
            _ => None,
        }
    }
}

/// Leaves out braces, guards and declarations.
fn statements(assembly: &str) -> impl Iterator<Item = Statement<'_>> {
    assembly.split(';').filter_map(|text| {
        let text = text.trim_start_matches(|each: char| each.is_whitespace() || "{}$()".contains(each));
        let unguarded = if text.starts_with('@') { text.split_once(char::is_whitespace)?.1.trim_start() } else { text };
        let (mnemonic, operands) = unguarded.split_once(char::is_whitespace).unwrap_or((unguarded, ""));
        (!mnemonic.is_empty() && !mnemonic.starts_with('.')).then_some(Statement { mnemonic, operands })
    })
}

/// That of the last instruction that does more than move its operand.
fn result_precision(assembly: &str) -> Option<Precision> {
    let last = statements(assembly).filter(|statement| statement.opcode() != "mov").last()?;
    last.precision().filter(|_| !["setp", "set", "testp"].contains(&last.opcode()))
}

fn effect_of_assembly(text: &str) -> Effect {
    let moves =
        |statement: Statement<'_>| MOVING.contains(&statement.opcode()) && !statement.mnemonic.contains("reduce");
    let has_effect = |statement: Statement<'_>| {
        let is_collective = ["shfl", "vote", "bar", "barrier", "membar", "fence", "call"].contains(&statement.opcode());
        is_collective || statement.mnemonic.contains(".sync") || statement.operands.contains('[')
    };
    if !statements(text).any(has_effect) {
        Effect::Pure
    } else if statements(text).all(moves) {
        Effect::Moves
    } else {
        Effect::Shared
    }
}

/// For a call that is one shuffle, whose first result is the value that has been moved.
fn shuffled_argument(assembly: Option<&str>, name: &str) -> Option<usize> {
    let Some(text) = assembly else {
        return name.strip_prefix("llvm.nvvm.shfl.").map(|rest| usize::from(rest.starts_with("sync.")));
    };
    let [only] = &statements(text).collect::<Vec<_>>()[..] else { return None };
    // If `$1` is read, `$0` is the only output.
    let moves_first_input = only.operands.split(',').map(str::trim).take(2).eq(["$0", "$1"]);
    (only.opcode() == "shfl" && moves_first_input && !text.contains('@')).then_some(0)
}

/// The index of an argument among the operands of its stub, if it is one.
fn operand_of(call: llvm::Instruction<'_>, argument: usize) -> Option<usize> {
    let arguments = call.arguments();
    is_operand(arguments.get(argument)?).then(|| arguments[..argument].iter().filter(|each| is_operand(each)).count())
}

impl<'m> Exporter<'_, 'm> {
    pub(super) fn stub(&mut self, call: llvm::Instruction<'m>, name: &str) -> Exported<Instruction> {
        let arguments = call.arguments().into_iter().filter(is_operand);
        let operands = arguments.map(|argument| self.operand(argument)).collect::<Exported<_>>()?;
        let mut instruction = Instruction::new(Operation::Stub(0), operands);
        let accuracy = self.stub_accuracy(call, &instruction, name);
        let effect = self.effect(call, name, accuracy.is_some())?;
        let written = self.harness.add(call, self.layout);
        let next = self.program.stubs.len() as u32;
        let index = *self.stubs.entry(written.index).or_insert(next);
        if index == next {
            self.add_stub(call, name, effect, written);
        }
        instruction.operation = Operation::Stub(index);
        let text = call.called().as_assembly().map_or_else(|| name.to_owned(), |(text, _)| text);
        instruction.flags.set(Flags::ACQUIRES | Flags::RELEASES, contains_any(&text, ORDERING));
        instruction.accuracy = accuracy.map(Box::new);
        Ok(instruction)
    }

    /// Inline assembly is the same instruction in every compilation, so it adds no error of its own.
    fn stub_accuracy(&mut self, call: llvm::Instruction<'m>, exported: &Instruction, name: &str) -> Option<Accuracy> {
        if let Some((text, _)) = call.called().as_assembly() {
            let is_periodic = statements(&text).any(|statement| ["sin", "cos"].contains(&statement.opcode()));
            return is_periodic.then(|| Accuracy { course: Course::Periodic, ..Accuracy::default() });
        }
        match name.strip_prefix("llvm.nvvm.") {
            Some(rest) if contains_any(rest, &[".approx", "div.full"]) => {
                let precision = self.program.ty(exported.operands.first()?.ty).kind().precision()?;
                Some(Accuracy::of_instruction(rest.split('.').next()?, precision))
            }
            Some(_) => None,
            None => self.library_accuracy(call, exported, name),
        }
    }

    fn effect(&self, call: llvm::Instruction<'m>, name: &str, has_accuracy: bool) -> Exported<Effect> {
        let assembly = call.called().as_assembly().map(|(text, _)| text);
        let is_pure = flags_of(call.into()).contains(Flags::PURE);
        let takes_only_floats = call.arguments().iter().all(|argument| argument.ty().is_float());
        let is_function = assembly.is_none() && !name.starts_with("llvm.");
        Ok(match (assembly.as_deref(), name.strip_prefix("llvm.nvvm.")) {
            _ if !is_function && contains_any(assembly.as_deref().unwrap_or(name), UNREPEATABLE) => {
                Effect::Unrepeatable
            }
            (Some(text), _) => effect_of_assembly(text),
            (_, Some(_)) if is_pure => Effect::Pure,
            (_, Some(rest)) => {
                let is_matrix_move = rest.starts_with("wmma.") && contains_any(rest, &[".load.", ".store."]);
                let moves =
                    rest.split('.').next().is_some_and(|word| MOVING.contains(&word)) && !rest.contains("reduce");
                if moves || is_matrix_move { Effect::Moves } else { Effect::Shared }
            }
            _ if !is_function && is_pure => Effect::Opaque,
            _ if !is_function => return Err(Operation::Unsupported(format!("`{name}`"))),
            _ if PRINTING.contains(&name) => Effect::Prints,
            // Their products may be fused.
            _ if COMPLEX_ARITHMETIC.contains(&name) && self.environment.contracts => Effect::Opaque,
            _ if takes_only_floats && (has_accuracy || !self.environment.is_linked) => Effect::Pure,
            _ => Effect::Shared,
        })
    }

    fn add_stub(&mut self, call: llvm::Instruction<'m>, name: &str, effect: Effect, written: Written) {
        let assembly = call.called().as_assembly().map(|(text, _)| text);
        let text = assembly.as_deref().unwrap_or(name);
        let needs_convergence = contains_any(text, &["shfl", "vote"]) && !text.contains(".sync");
        let is_linked_function = self.environment.is_linked && assembly.is_none() && !name.starts_with("llvm.");
        let takes_addresses = match &assembly {
            Some(text) => {
                statements(text).any(|statement| statement.operands.contains('[') || statement.opcode() == "call")
            }
            None if name.starts_with("llvm.") => {
                call.arguments().iter().any(|each| matches!(each.ty().kind(), TypeKind::Pointer(_)))
            }
            None => true,
        };
        self.program.mailbox_bytes = self.program.mailbox_bytes.max(written.mailbox_bytes);
        self.program.stubs.push(Stub {
            index: written.index,
            offsets: written.offsets,
            effect,
            shuffled: shuffled_argument(assembly.as_deref(), name).and_then(|index| operand_of(call, index)),
            takes_addresses,
            may_leave_result_unwritten: is_linked_function
                || assembly.as_ref().is_some_and(|text| text.contains(['@', '{'])),
            depends_on_order: has_word(text, ORDERED) || needs_convergence || is_linked_function,
            passes_addresses: contains_any(text, PASSES_ADDRESSES),
            geometry: GEOMETRY
                .into_iter()
                .filter(|(_, parts)| has_word(text, parts))
                .map(|(geometry, _)| geometry)
                .collect(),
            result_precision: assembly.as_deref().and_then(result_precision),
        });
    }
}

/// As [`contains_any`], but `red.` is not found in `shared.` or `pred.`, nor in the reduction of a barrier.
fn has_word(text: &str, parts: &[&str]) -> bool {
    let text = text.replace("shared.", "").replace("pred.", "").replace("bar.red.", "").replace("cta.red.", "");
    contains_any(&text, parts)
}
