//! CUDA launches. What counts is the memory that each entry of the argument array points to: a stub's own signature
//! is lowered for the host's calling convention, which splits some structs and drops others.

use super::launches::Reader;
use crate::abi::facts::{Arguments, CudaArgument};
use crate::llvm::{Function, Instruction, Opcode, Type, TypeKind, Value};

/// Each with the position of the kernel, and that of the argument array from the end. Hosts lower the `dim3`
/// arguments between the two in different ways.
const LAUNCHERS: [(&str, usize, usize); 7] = [
    ("cudaLaunchKernel", 0, 3),
    ("__cudaLaunchKernel", 0, 3),
    ("cudaLaunchCooperativeKernel", 0, 3),
    ("cudaLaunchKernelExC", 1, 1),
    ("cuLaunchKernel", 0, 2),
    ("cuLaunchCooperativeKernel", 0, 1),
    ("cuLaunchKernelEx", 1, 2),
];
/// How the names of the other ways to launch begin.
const OTHERS: [&str; 7] = [
    "cudaGraphAddKernelNode",
    "cuGraphAddKernelNode",
    "cudaLaunchCooperativeKernelMultiDevice",
    "cuLaunchCooperativeKernelMultiDevice",
    "cuLaunchGrid",
    "llvmLaunchKernel",
    "hipLaunchKernel",
];
/// Through how many functions a kernel or an argument is followed.
const MOST_CALLERS: usize = 4;
/// A kernel has fewer bytes of parameters than this.
const MOST_ARGUMENTS: i64 = 1 << 15;

/// Reads the calls of a function, if it is one that launches.
pub(super) fn read<'m>(reader: &mut Reader<'m, '_>, name: &str, function: Function<'m>) {
    let name = name.trim_end_matches("_ptsz");
    if let Some(&(_, kernel, from_end)) = LAUNCHERS.iter().find(|launcher| launcher.0 == name) {
        for call in function.calls() {
            let array = call.arguments().len().saturating_sub(from_end);
            with_array(reader, call, [kernel, array], MOST_CALLERS);
        }
    } else if name == "cudaLaunch" {
        for call in function.calls() {
            let arguments = set_up(reader, call);
            reader.launch(call, call.arguments().first().copied(), arguments);
        }
    } else if OTHERS.iter().any(|other| name.starts_with(other)) {
        for call in function.calls() {
            reader.launch(call, None, Arguments::Unknown(format!("ptxgen does not follow `{name}`")));
        }
    }
}

/// `positions` are those of the kernel and of the array.
fn with_array<'m>(reader: &mut Reader<'m, '_>, call: Instruction<'m>, positions: [usize; 2], callers: usize) {
    let passed = call.arguments();
    let [Some(kernel), Some(array)] = positions.map(|at| Some(reader.memory.origin(*passed.get(at)?))) else {
        return reader.launch(call, None, Arguments::Unknown("the call lacks arguments".to_owned()));
    };
    // A wrapper, such as the C++ form of `cudaLaunchKernel`, hands on what it is given.
    if let (Some(kernel), Some(array), 1..) = (kernel.as_argument(), array.as_argument(), callers) {
        let outer = call.function().calls();
        if !outer.is_empty() {
            return outer.into_iter().for_each(|outer| with_array(reader, outer, [kernel, array], callers - 1));
        }
    }
    let step = reader.memory.pointer_size();
    let count = if array.is_zero() { Some(0) } else { reader.memory.written_bytes(array).map(|bytes| bytes / step) };
    let arguments = match count.filter(|&count| count < MOST_ARGUMENTS) {
        None => Arguments::Unknown("its argument array is not built in this function".to_owned()),
        Some(count) => {
            let entries = (0..count).map(|index| reader.memory.read(call, array, index * step));
            // A list may end with null pointers.
            let entries: Vec<_> = entries.take_while(|entry| entry.is_none_or(|entry| !entry.is_zero())).collect();
            let is_generated = is_generated(call);
            let argument = |entry: Option<Value<'m>>| pointee(reader, entry?, is_generated, MOST_CALLERS);
            Arguments::Cuda(entries.into_iter().map(argument).map(Option::unwrap_or_default).collect())
        }
    };
    reader.launch(call, Some(kernel), arguments);
}

/// The instructions before `call`, last first, as far as only one path leads to it.
fn earlier(call: Instruction<'_>) -> impl Iterator<Item = Instruction<'_>> {
    /// It also ends the walk in a loop that nothing enters.
    const MOST: usize = 1 << 17;
    std::iter::successors(call.only_predecessor(), |each| each.only_predecessor()).take(MOST)
}

/// Whether it is the launch of a stub, inlined or not, each of whose entries points to a whole argument.
fn is_generated(call: Instruction<'_>) -> bool {
    let mut callees = earlier(call).filter_map(Instruction::callee).filter(|callee| !callee.is_intrinsic());
    callees.next().is_some_and(|callee| callee.name() == "__cudaPopCallConfiguration")
}

/// The launch of CUDA 9.1 and earlier, which clang also writes when it finds no toolkit.
fn set_up<'m>(reader: &mut Reader<'m, '_>, launch: Instruction<'m>) -> Arguments {
    let mut arguments = Vec::new();
    for call in earlier(launch) {
        match (call.callee().map(|callee| callee.name()).as_deref(), &call.arguments()[..]) {
            (Some("cudaSetupArgument"), &[pointer, size, offset]) => {
                let types = pointee(reader, pointer, true, MOST_CALLERS).unwrap_or_default().types;
                arguments.push(CudaArgument { types, size: size.as_integer(), offset: offset.as_integer() });
            }
            (Some("cudaConfigureCall" | "cudaLaunch"), _) => break,
            _ => {}
        }
    }
    arguments.reverse();
    Arguments::Cuda(arguments)
}

fn pointee<'m>(
    reader: &mut Reader<'m, '_>,
    pointer: Value<'m>,
    is_whole: bool,
    callers: usize,
) -> Option<CudaArgument> {
    let (object, offset) = reader.memory.module.strip_offset(reader.memory.origin(pointer));
    let ty = match (object.as_instruction(), object.as_global(), object.as_argument()) {
        (Some(slot), ..) if slot.opcode() == Opcode::LLVMAlloca => {
            let (ty, count) = slot.element_type().zip(slot.operand(0).as_integer())?;
            if count == 1 { ty } else { ty.array(count) }
        }
        (_, Some(variable), _) => variable.value_type(),
        (.., Some(index)) => {
            let function = object.argument_function()?;
            match function.attributes().byval_type(index) {
                Some(ty) => ty,
                // Windows and Arm pass a large struct as a pointer to the caller's copy.
                None => {
                    let passed = function.calls().into_iter().filter_map(|call| call.arguments().get(index).copied());
                    let callers = callers.checked_sub(1).filter(|_| offset == 0)?;
                    let found = passed.take(MOST_CALLERS).find_map(|each| pointee(reader, each, is_whole, callers));
                    let size = function.attributes().dereferenceable(index).filter(|_| is_whole);
                    return found.or(Some(CudaArgument { size, ..CudaArgument::default() }));
                }
            }
        }
        _ => return None,
    };
    let starting = members_at(reader, Some(ty).filter(|ty| ty.has_fixed_size())?, offset.try_into().ok()?);
    let count = if is_whole && offset == 0 { 1 } else { usize::MAX };
    let types = starting.into_iter().take(count).filter_map(|ty| reader.importer.import(ty)).collect();
    Some(CudaArgument { types, ..CudaArgument::default() })
}

/// What starts at an offset in a type, outermost first.
fn members_at<'m>(reader: &Reader<'m, '_>, ty: Type<'m>, offset: u64) -> Vec<Type<'m>> {
    let layout = &reader.memory.layout;
    let inward = std::iter::successors(Some((ty, offset)), |&(ty, offset)| match ty.kind() {
        TypeKind::Array(element, _) => Some((element, offset.checked_rem(layout.size(element))?)),
        _ => {
            let (field, start) = ty.fields().zip(layout.offsets(ty)).take_while(|each| each.1 <= offset).last()?;
            Some((field, offset - start))
        }
    });
    inward.take(crate::layout::DEEPEST).filter(|&(_, offset)| offset == 0).map(|(ty, _)| ty).collect()
}
