//! Lets another interpreter run its threads on a device, with the device's scheduler, memory and checks.
//!
//! A [`Guest`] does the work of each thread in steps. For what it does not interpret itself, such as a barrier, it has
//! the thread call a device function of the module. That takes one argument: the generic address of the thread's
//! **mailbox**, a local variable through which the two pass operands and results.

mod thread;

use std::sync::{Arc, Mutex};

use ptxgen_ptx::diagnostic::Span;
pub use thread::{Location, Strength, Thread, space};

use crate::console::Console;
use crate::device::{Device, Entry, Image, KernelArgument, LaunchConfig, SharedVariable};
use crate::error::Error;
use crate::exec::{BoundFunction, Executor, Fallible, Function, Group, KERNEL, Program, Site};
pub use crate::exec::{LOCAL_GAP, Order};
use crate::fault::{FaultKind, Unsupported};
use crate::memory::{AddressMap, Object, Space, lock};
use crate::module::Kernel;
use crate::registers::{LANES, Slot, Value, first_lane, lanes, partition};
use crate::report::Report;

/// The alignment of a mailbox, which is that of the widest operand.
pub const MAILBOX_ALIGNMENT: u64 = 128;
/// What a step counts for, so that turns end and the time limit is seen.
const OPERATIONS_PER_STEP: i64 = 64;

/// An interpreter that runs in the place of a kernel's body.
pub trait Guest: Send {
    /// What it needs of the device.
    fn needs(&self) -> Needs;

    /// Gets the address of each variable and the bytes of each parameter. Returns what the variables start with.
    fn start(&mut self, map: AddressMap, addresses: Vec<u64>, parameters: Vec<Vec<u8>>) -> Vec<Vec<u8>>;

    /// Does some of one thread's work.
    fn step(&mut self, thread: &mut Thread<'_, '_>, mailbox: u64) -> Next;
}

/// What a guest needs of the device.
pub struct Needs {
    /// Those in global and constant memory stay on the device after the launch.
    pub variables: Vec<Reservation>,
    /// The names of the device functions that it may call.
    pub functions: Vec<String>,
    /// The size of each thread's mailbox.
    pub mailbox_bytes: u64,
}

/// A variable of a guest's.
pub struct Reservation {
    /// As the PTX spells it.
    pub name: String,
    /// Global, constant or shared.
    pub space: Space,
    /// Shared memory without a size is the dynamic part.
    pub bytes: Option<u64>,
    /// In bytes.
    pub alignment: u64,
    /// Whether it is the module's variable of that name, and no new one.
    pub is_in_module: bool,
}

/// What a thread does after a step.
#[derive(Clone, Copy, Debug)]
pub enum Next {
    /// It takes another step, after other threads have had a turn.
    Yield,
    /// It calls the function with this index into [`Needs::functions`], and takes another step when that returns.
    Call(usize),
    /// It has ended.
    Exit,
    /// The whole launch ends, with [`FaultKind::Stopped`].
    Stop,
}

/// Where a thread is, in the function that stands for the guest. A call returns to the place after its own, so it is
/// made from `START`. Those that step go before those that call, which lets lanes come together at a call.
const START: u32 = 0;
const STEP: u32 = 1;
const CALL: u32 = 2;

/// A guest, as the scheduler runs it.
struct Hosted<'a> {
    guest: Mutex<&'a mut dyn Guest>,
    image: &'a Image,
    /// It has registers, and no operations.
    frame: BoundFunction,
    /// Each with its number, if the module defines it.
    functions: Vec<(String, Option<u32>)>,
    mailbox_bytes: u64,
}

impl Hosted<'_> {
    const MAILBOX: Value = Value { low: Slot::register(1), high: Slot::register(2) };
    const CALLEE: Value = Value::narrow(Slot::register(3));
    const ROWS: u32 = 4;

    fn step(&self, executor: &mut Executor<'_>, group: Group) -> Fallible {
        let mut guest = lock(&self.guest);
        let mut yielding = 0;
        let mut calling = 0;
        let mut exiting = 0;
        executor.note_change();
        for lane in executor.in_any_order(group.lanes) {
            executor.cluster.operations += OPERATIONS_PER_STEP;
            let mailbox = executor.get(Self::MAILBOX, lane);
            let mut thread = Thread::new(executor, lane);
            let next = guest.step(&mut thread, mailbox);
            thread.finish()?;
            match next {
                Next::Yield => yielding |= 1 << lane,
                Next::Call(index) => {
                    executor.set(Self::CALLEE, lane, index as u64);
                    calling |= 1 << lane;
                }
                Next::Exit => exiting |= 1 << lane,
                Next::Stop => return Err(executor.fault(lane, FaultKind::Stopped)),
            }
        }
        executor.warp.resume(Group { lanes: calling, pc: CALL, ..group });
        if yielding != 0 {
            executor.branch(Group { lanes: yielding, ..group }, STEP);
        }
        if exiting == 0 { Ok(()) } else { executor.exit(exiting) }
    }

    fn call(&self, executor: &mut Executor<'_>, group: Group) -> Fallible {
        let callees: [u64; LANES] = std::array::from_fn(|lane| executor.get(Self::CALLEE, lane));
        for (index, lanes) in partition(group.lanes, |lane| callees[lane]) {
            let (name, number) = &self.functions[index as usize];
            let undefined = || FaultKind::Unsupported(Unsupported::UndefinedFunction(name.clone()));
            let number = number.ok_or_else(|| executor.fault(first_lane(lanes), undefined()))?;
            executor.enter(
                number,
                &[vec![Self::MAILBOX.low, Self::MAILBOX.high]],
                Group { lanes, pc: START, ..group },
            )?;
        }
        Ok(())
    }
}

impl Program for Hosted<'_> {
    fn run(&self, executor: &mut Executor<'_>, group: Group, meeting: u32) -> Fallible {
        match (group.function, group.pc) {
            (KERNEL, START) => {
                let mailbox =
                    executor.push_local(&Object::Local, self.mailbox_bytes, MAILBOX_ALIGNMENT, group.lanes)?;
                let generic = mailbox + executor.grid.memory.map.window(Space::Local);
                lanes(group.lanes).for_each(|lane| executor.set(Self::MAILBOX, lane, generic));
                executor.warp.resume(Group { pc: STEP, ..group });
                Ok(())
            }
            (KERNEL, STEP) => self.step(executor, group),
            (KERNEL, _) => self.call(executor, group),
            _ => self.image.run(executor, group, meeting),
        }
    }

    fn function(&self, number: u32) -> &BoundFunction {
        if number == KERNEL { &self.frame } else { self.image.function(number) }
    }

    fn function_at(&self, address: u64) -> Option<u32> {
        self.image.function_at(address)
    }

    fn span(&self, site: Site) -> Option<Span> {
        self.image.span(site)
    }

    fn module_identity(&self) -> u64 {
        self.image.module_identity()
    }
}

impl Device {
    /// As [`Device::launch`], but the kernel gives only its interface, and the guest runs in the place of its body.
    pub fn launch_guest(
        &mut self,
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: &[KernelArgument<'_>],
        console: &dyn Console,
        guest: &mut dyn Guest,
    ) -> Result<Report, Error> {
        let module = kernel.module();
        let Needs { variables, functions, mailbox_bytes } = guest.needs();
        let numbers: Vec<_> = functions.iter().map(|name| module.device_function_named(name)).collect();
        let object = |variable: &Reservation| Object::Variable(variable.name.as_str().into());
        let static_shared =
            variables.iter().filter(|variable| variable.space == Space::Shared).filter_map(|variable| {
                Some(SharedVariable { object: object(variable), bytes: variable.bytes?, alignment: variable.alignment })
            });
        let entry = Entry {
            roots: numbers.iter().copied().flatten().collect(),
            shared: static_shared.collect(),
            uses_dynamic_shared: variables.iter().any(|each| each.space == Space::Shared && each.bytes.is_none()),
        };
        let image = Image::new(&self.instance(module)?, kernel, entry, &self.options)?;
        let launch = self.prepare(kernel, &image, config, arguments)?;

        let mut shared = image.shared.variables.iter();
        let mut addresses = Vec::new();
        for variable in &variables {
            addresses.push(match (variable.bytes, variable.space) {
                _ if variable.is_in_module => self.variable(module, &variable.name)?,
                (None, _) => image.shared.dynamic_start,
                (_, Space::Shared) => shared.next().expect("each has been laid out").start,
                (Some(bytes), space) => {
                    let alignment = variable.alignment.max(self.options.least_alignment());
                    self.memory.allocate(object(variable), space, bytes, alignment)?
                }
            });
        }
        let contents = guest.start(self.memory.map, addresses.clone(), launch.values.clone());
        for ((variable, address), bytes) in variables.iter().zip(addresses).zip(contents) {
            if variable.space != Space::Shared && variable.bytes.is_some() {
                let preset = self.presets.get(&variable.name).filter(|preset| preset.len() == bytes.len()).cloned();
                self.write(address, &preset.unwrap_or(bytes))?;
            }
        }

        let code = Function { site: module.site_of_function(kernel.number), rows: Hosted::ROWS, ..Function::default() };
        let hosted = Hosted {
            guest: Mutex::new(guest),
            image: &image,
            frame: BoundFunction::new(Arc::new(code), vec![[0; LANES]], Vec::new()),
            functions: functions.into_iter().zip(numbers).collect(),
            mailbox_bytes,
        };
        self.execute(kernel, &image, Some(&hosted), &launch, console)
    }
}
