//! Compares what the host sees without running anything: parameters, launch bounds, and variables with their contents.

use crate::diagnostic::text::count;
use crate::machine::{Device, DeviceOptions, Kernel, Module, Space, spell};
use crate::ptx::spelling::spelling;
use crate::target::space;
use crate::verify::interpret::Interpreter;
use crate::verify::outcome::{Difference, Mismatch, Place};
use crate::verify::program::{Program, Variable};
use crate::verify::scalar::Marks;

const FIRST_GPU_WITH_CLUSTERS: u16 = 90;

/// How a kernel's PTX differs from its IR, if it does. `None` for the PTX means that there is none.
pub(crate) fn of_kernel(program: &Program, ptx: Option<&Kernel>) -> Option<Mismatch> {
    let difference = match ptx {
        Some(ptx) => parameters(program, ptx).or_else(|| launch_bounds(program, ptx)),
        None => program.interface.is_required.then(|| "the PTX has no such kernel".to_owned()),
    };
    Some(Mismatch::new(program.kernel_place(), Difference::Interface(difference?)))
}

fn parameters(program: &Program, ptx: &Kernel) -> Option<String> {
    let interface = &program.interface;
    let (ours, theirs) = (&interface.parameters, ptx.parameters());
    if ours.len() != theirs.len() {
        return Some(format!("the IR has {}, and the PTX {}", count(ours.len(), "parameter"), theirs.len()));
    }
    let mut end = 0u64;
    for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        // A parameter without a size gets one byte, as an empty struct does in C++.
        if ours.bytes.max(1) != theirs.bytes.max(1) {
            return Some(format!(
                "parameter {index} has {} in the IR, and {} in the PTX",
                count(ours.bytes, "byte"),
                theirs.bytes
            ));
        }
        let allowed = ours.alignments.map(|alignment| end.next_multiple_of(alignment));
        let offset = end.next_multiple_of(theirs.alignment.max(1));
        if !allowed.contains(&offset) && !interface.is_local && ours.bytes > 0 {
            return Some(format!(
                "parameter {index} starts at byte {} in the IR, and at byte {offset} in the PTX",
                allowed[1]
            ));
        }
        end = offset + theirs.bytes;
    }
    None
}

fn launch_bounds(program: &Program, ptx: &Kernel) -> Option<String> {
    let ours = &program.interface;
    let sizes = |sizes: Option<[u32; 3]>| sizes.map(spell);
    let number = |number: Option<u64>| number.map(|number| number.to_string());
    // An upper bound adds nothing to an exact size.
    let most_threads =
        [ours.most_threads, ptx.most_threads()].map(|most| most.filter(|_| ours.required_block.is_none()));
    let most_blocks = [ours.most_cluster_blocks, ptx.most_cluster_blocks()]
        .map(|most| most.filter(|_| ours.required_cluster.is_none()));
    let of_blocks =
        [(".reqntid", [ours.required_block, ptx.required_block()].map(sizes)), (".maxntid", most_threads.map(number))];
    let of_clusters = [
        (".reqnctapercluster", [ours.required_cluster, ptx.required_cluster()].map(sizes)),
        (".maxclusterrank", most_blocks.map(number)),
    ];
    let has_clusters = ptx.module().target().number() >= FIRST_GPU_WITH_CLUSTERS;
    let mut bounds = of_blocks.into_iter().chain(of_clusters.into_iter().filter(|_| has_clusters));
    let (directive, values) = bounds.find(|(_, [ours, theirs])| ours != theirs)?;
    let [ours, theirs] = values.map(|value| value.unwrap_or_else(|| "none".to_owned()));
    Some(format!("for `{directive}` the IR has {ours}, and the PTX {theirs}"))
}

/// The variables that the host can see and that differ, each with its name. `variables` is the program that has them.
pub(crate) fn of_variables(variables: &Program, ptx: &Module, options: DeviceOptions) -> Vec<(String, Mismatch)> {
    let mut device = Device::new(options);
    // If the module cannot be loaded, each launch will say why.
    if variables.variables.is_empty() || device.load(ptx).is_err() {
        return Vec::new();
    }
    let interpreter = Interpreter::initial_values(variables, ptx.address_map());
    let visible =
        variables.variables.iter().enumerate().filter(|(_, variable)| variable.is_visible && !variable.is_linked);
    let mismatch = |(index, variable): (usize, &Variable)| {
        let address = device.variable(ptx, &spelling(&variable.name)).ok();
        let difference = match address {
            Some(address) => {
                definition(variable, &device, address).or_else(|| contents(&interpreter, index, &device, address))
            }
            None => variable.is_required.then(|| "the PTX does not define it".to_owned()),
        };
        let place = Place { span: variable.span, positions: Vec::new() };
        let name = String::from_utf8_lossy(&variable.name).into_owned();
        Some((name, Mismatch::new(place, Difference::Interface(difference?))))
    };
    visible.filter_map(mismatch).collect()
}

fn definition(variable: &Variable, device: &Device, address: u64) -> Option<String> {
    let extent = device.extent(address)?;
    let bytes = variable.bytes.unwrap_or(0);
    let space = if variable.space == space::CONSTANT { Space::Const } else { Space::Global };
    if extent.space != space {
        Some(format!("it is in {space} memory in the IR, and in {} memory in the PTX", extent.space))
    } else if bytes.max(1) != extent.bytes.max(1) {
        Some(format!("it has {} in the IR, and {} in the PTX", count(bytes, "byte"), extent.bytes))
    } else {
        None
    }
}

/// Addresses are left out, since each side has its own.
fn contents(interpreter: &Interpreter<'_>, index: usize, device: &Device, address: u64) -> Option<String> {
    let variable = &interpreter.program.variables[index];
    if variable.is_undefined || interpreter.stop.is_some() {
        return None;
    }
    let mut theirs = vec![0; variable.bytes? as usize];
    device.read(address, &mut theirs).ok()?;
    let ours = interpreter.initial[index].iter().copied().chain(std::iter::repeat(0));
    let is_wrong = |&(offset, (ours, theirs)): &(u64, (u8, u8))| {
        let byte = || interpreter.memory.shadow.get(0, interpreter.addresses[index] + offset).byte;
        ours != theirs && (ours ^ theirs) & !byte().open != 0 && !byte().marks.contains(Marks::ADDRESS)
    };
    let (offset, (ours, theirs)) = (0..).zip(ours.zip(theirs)).find(is_wrong)?;
    Some(format!("byte {offset} starts as {ours:#04x} in the IR, and as {theirs:#04x} in the PTX"))
}
