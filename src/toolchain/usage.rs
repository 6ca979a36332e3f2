//! What the machine code of each kernel takes, by what `ptxas -v` prints.

use object::{Object, ObjectSection, ObjectSymbol, SymbolIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::diagnostic::FileId;
use crate::ptx;

/// Of a kernel with all that it calls. The stack and the spills are in bytes for each thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub(crate) kernel: String,
    pub(crate) registers: u64,
    pub(crate) stack: u64,
    pub(crate) spills: u64,
}

/// The number before a unit.
fn figure(text: &str, unit: &str) -> Option<u64> {
    text.split_once(unit)?.0.rsplit(' ').next()?.parse().ok()
}

/// In a whole program, each kernel has its own copies of its callees, which are listed after it.
pub(super) fn of_program(printed: &str) -> Vec<Usage> {
    let of_kernel = |text: &str| {
        // What follows the line of its registers is about its callees.
        let own =
            &text[..text.find("Used ").and_then(|used| Some(used + text[used..].find('\n')?)).unwrap_or(text.len())];
        Some(Usage {
            kernel: text.split_once('\'')?.0.to_owned(),
            registers: figure(own, " registers")?,
            stack: figure(own, " bytes cumulative stack size").or(figure(own, " bytes stack frame"))?,
            spills: text.lines().filter_map(|line| figure(line, " bytes spill stores")).sum(),
        })
    };
    printed.split("Compiling entry function '").skip(1).filter_map(of_kernel).collect()
}

/// In relocatable code each function stands alone, and the linker adds them up. So does this, for those that the module
/// defines: the most registers, the deepest stack, and all spills.
pub(super) fn of_relocatable(printed: &str, cubin: &[u8], text: &[u8]) -> Vec<Usage> {
    let properties = printed.split("Function properties for ").skip(1).filter_map(|text| {
        Some((text.lines().next()?.trim(), [figure(text, " bytes stack frame")?, figure(text, " bytes spill stores")?]))
    });
    let properties = FxHashMap::from_iter(properties);
    let registers = registers(cubin).unwrap_or_default();
    let text = String::from_utf8_lossy(text);
    let resolved = ptx::resolved(&text, FileId::default());
    let graph = ptx::call_graph(&resolved);
    let own = |function: usize| properties.get(graph[function].0).copied().unwrap_or_default();
    let kernels: FxHashMap<_, _> = graph.iter().enumerate().map(|(index, (name, _))| (*name, index)).collect();
    let add_up = |mut usage: Usage| {
        let mut depths = FxHashMap::<usize, u64>::default();
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(kernels.get(usage.kernel.as_str()).map(|&kernel| (kernel, false)));
        usage.stack = 0;
        usage.spills = 0;
        while let Some((function, has_callees_done)) = pending.pop() {
            let (name, callees) = &graph[function];
            let [frame, spills] = own(function);
            if has_callees_done {
                let depth = frame + callees.iter().filter_map(|callee| depths.get(callee)).max().unwrap_or(&0);
                depths.insert(function, depth);
                usage.stack = usage.stack.max(depth);
                usage.spills += spills;
                usage.registers = usage.registers.max(registers.get(name).copied().unwrap_or(0));
            } else if seen.insert(function) {
                pending.push((function, true));
                pending.extend(callees.iter().map(|&callee| (callee, false)));
            }
        }
        usage
    };
    of_program(printed).into_iter().map(add_up).collect()
}

/// ptxas prints only those of kernels. `.nv.info` is a list of records, each with a format, an attribute and two bytes.
/// In one format those are the size of what follows.
fn registers(cubin: &[u8]) -> Option<FxHashMap<&str, u64>> {
    const SIZED: u8 = 4;
    const REGISTER_COUNT: u8 = 0x2f;
    let file = object::File::parse(cubin).ok()?;
    let mut counts = FxHashMap::default();
    let mut rest = file.section_by_name(".nv.info")?.data().ok()?;
    while let Some((&[format, attribute, low, high], after)) = rest.split_first_chunk() {
        let data;
        (data, rest) =
            after.split_at_checked(if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 })?;
        if let (REGISTER_COUNT, &[symbol, count]) = (attribute, data.as_chunks().0) {
            let symbol = file.symbol_by_index(SymbolIndex(u32::from_le_bytes(symbol) as usize)).ok()?;
            counts.insert(symbol.name().ok()?, u32::from_le_bytes(count).into());
        }
    }
    Some(counts)
}
