//! Executes PTX on the CPU, and checks what it does.
//!
//! ```text
//! validated PTX -> decode: operations on rows of registers -> exec: scheduler -> memory, with race
//! ```
//!
//! It needs no LLVM and is safe Rust: a kernel reaches only its own allocations. `docs/running.md` says how it reads
//! the ISA where that leaves a choice.

mod aftermath;
mod arguments;
mod decode;
mod exec;
mod findings;
pub(crate) mod float;
pub(crate) mod guest;
mod launch;
pub(crate) mod limits;
mod memory;
mod race;
mod registers;
mod scalar;
mod shape;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::time::Duration;

pub(crate) use aftermath::Aftermath;
pub use arguments::Argument;
pub use exec::Observer;
pub(crate) use findings::Finding;
pub(crate) use launch::Demands;
pub use launch::Launch;
pub use scalar::{FloatType, Scalar};
pub(crate) use scalar::{Parameter, ParameterType};
pub(crate) use shape::spell;

use crate::diagnostic::Sources;
use crate::diagnostic::text::count;
use crate::error::Error;
use crate::ptx::Resolved;
use decode::{Addresses, Request, Symbols};
use exec::Grid;
use guest::Guest;
use launch::{Kernel, refusal};
use memory::{Allocation, Extent, Memory, Space, lock};

/// What a run may take of this machine.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) cores: usize,
    pub(crate) time: Duration,
    pub(crate) bytes: u64,
}

pub(crate) struct Report {
    pub(crate) findings: Vec<Finding>,
    /// For each argument, whether it is a buffer that the kernel has changed.
    pub(crate) changed: Vec<bool>,
    pub(crate) aftermath: Aftermath,
}

/// Runs one kernel of modules that have been validated, alone and together. Their texts are in `sources`.
///
/// With a guest, the kernel only takes the launch and the arguments, and that of the last module runs in its place.
pub(crate) fn run(
    (units, sources): (&[Resolved<'_>], &Sources),
    (launch, arguments): (&Launch, &mut [Argument<'_>]),
    budget: Budget,
    (observer, mut guest): (&dyn Observer, Option<&mut dyn Guest>),
) -> Result<Report, Error> {
    // Such a text gets here if its syntax errors have become warnings.
    if units.iter().any(|unit| unit.module.is_partial) {
        return Err(refusal(
            "ptxgen cannot execute PTX that it has read only in part",
            "mend what `ptx-syntax` reports",
        ));
    }
    let (kernel, is_checked) = (Kernel::find(units, launch.kernel.as_deref())?, !launch.unchecked);
    let (shape, map) = (kernel.shape(launch)?, kernel.map());
    if units.iter().any(|unit| unit.module.address_size() != kernel.module.address_size()) {
        return Err(refusal("the inputs differ in their `.address_size`", "compile all for 64 bits, or all for 32"));
    }
    let mut symbols = Symbols::new(units, Addresses::new(map, is_checked), launch.shared);
    let placed = arguments::place(&kernel, (arguments, launch.extra_buffers), &mut symbols)?;
    let trace = launch.trace.map(|thread| (thread, sources));
    let last = units.len() - 1;
    let item = if guest.is_some() { (last as u32, Kernel::find(&units[last..], None)?.item.1) } else { kernel.item };
    let image = decode::decode(&mut symbols, Request { kernel: item, dynamic_shared: launch.shared, trace });
    let reserved = guest.iter().flat_map(|guest| guest.variables()).map(|variable| symbols.reserve(variable));
    let reserved: Vec<_> = reserved.collect();

    let extents =
        symbols.variables.iter().map(|each| &each.extent).chain(placed.iter().flat_map(|each| each.extents()));
    let (mut shared, fixed): (Vec<Extent>, Vec<Extent>) =
        extents.cloned().partition(|each| each.space == Space::Shared);
    shared.sort_by_key(|extent| extent.start);
    check_sizes(&shared, &fixed, symbols.addresses.overflow.as_ref())?;
    // The caller holds the buffers too.
    let held = fixed
        .iter()
        .map(|each| each.cost(is_checked))
        .chain(placed.iter().map(|each| each.buffer_bytes()))
        .sum::<u64>();
    let needed = held + Grid::cluster_bytes(&image.program, &shape, &shared, is_checked);
    if needed > budget.bytes {
        let problem = format!(
            "the launch needs {} MiB of memory, and the limit is {} MiB",
            needed.div_ceil(1 << 20),
            budget.bytes >> 20
        );
        let help = if is_checked {
            "raise `--memory-limit`; with `--unchecked` the buffers take a quarter"
        } else {
            "raise `--memory-limit`"
        };
        return Err(refusal(problem, help));
    }

    let variables = symbols.variables.iter().filter(|each| each.extent.space != Space::Shared).map(|variable| {
        let allocation = Allocation::new(variable.extent.clone(), 0, is_checked);
        variable.contents.iter().for_each(|(offset, bytes)| allocation.copy_from(*offset, bytes));
        allocation
    });
    let given = placed.iter().zip(&*arguments).flat_map(|(placed, argument)| placed.allocate(argument, is_checked));
    let memory = Memory::new(map, variables.chain(given).collect(), is_checked);
    if let Some(guest) = &mut guest {
        let parameters = &placed[..placed.len() - launch.extra_buffers.min(placed.len())];
        let contents = guest.start(map, reserved.clone(), parameters.iter().map(|each| each.value.clone()).collect());
        for (&start, bytes) in reserved.iter().zip(contents).filter(|(_, bytes)| !bytes.is_empty()) {
            memory.fixed_at(start).filter(|each| each.extent.start == start).inspect(|each| each.copy_from(0, &bytes));
        }
    }
    let guest = Mutex::new(guest);
    let step = |thread: &mut guest::Thread<'_, '_>, mailbox| lock(&guest).as_mut()?.step(thread, mailbox);
    let spaces = (&memory, &shared[..], symbols.dynamic_shared);
    let mut grid = Grid::new((&image.program, shape), spaces, is_checked, observer, budget.time, budget.bytes - held);
    grid.guest = Some(&step);
    let layout = grid.layout;
    let faults = grid.run(budget.cores);
    let changed = placed.iter().zip(arguments).map(|(placed, argument)| placed.copy_back(&memory, argument)).collect();
    let findings = findings::of_faults(faults, &image.places, units);
    let aftermath = Aftermath { memory, variables: symbols.named_addresses(), places: image.places, layout };
    Ok(Report { findings, changed, aftermath })
}

fn check_sizes(shared: &[Extent], fixed: &[Extent], overflow: Option<&Extent>) -> Result<(), Error> {
    if let Some(extent) = fixed.iter().find(|extent| extent.bytes > limits::ALLOCATION_BYTES) {
        let problem =
            format!("{} has {} bytes, and the limit is {}", extent.name, extent.bytes, limits::ALLOCATION_BYTES);
        return Err(refusal(problem, "try the kernel on a smaller problem"));
    }
    let bytes = shared.iter().fold(0u64, |sum, extent| sum.saturating_add(extent.bytes));
    if bytes > limits::SHARED_BYTES {
        let problem = format!(
            "a block needs {} of shared memory, and no GPU has more than {}",
            count(bytes, "byte"),
            limits::SHARED_BYTES
        );
        return Err(refusal(problem, "lower `--shared`; the kernel's own variables count too"));
    }
    overflow.map_or(Ok(()), |extent| {
        let problem =
            format!("there is no room for {} among the addresses of {} memory", extent.name, extent.space.name());
        Err(refusal(problem, "make it smaller, or lower its alignment"))
    })
}
