//! Compiling the parts of a split module side by side.
//!
//! The main thread takes the heaviest part, which sets the time of the job. Where a split is likely, a second thread
//! starts early and reads the inputs for itself. Any further part gets its copy as bitcode. Where none is likely, a
//! second thread only gets the validator ready.

use std::mem::ManuallyDrop;
use std::sync::{Arc, mpsc};
use std::thread::{Scope, ScopedJoinHandle};

use super::split::Plan;
use super::target::Header;
use super::{Context, Event, Request, Stop, Target, generate, load, machine, mend};
use crate::llvm::{Machine, Module, Session};
use crate::os::{SMALL_INPUT_BYTES, start_beside};
use crate::target::Gpu;
use crate::worker::Progress;
use crate::{OptLevel, ptx};

/// What the thread of each part needs.
struct Work {
    plan: Plan,
    bitcode: Vec<u8>,
    header: Header,
    target: Target,
}

/// What the early thread is told, in this order.
enum Order {
    Read(Header, Gpu),
    /// It first makes the machine of the main thread, which has the heaviest part.
    Compile(Arc<Work>, mpsc::Sender<Machine>),
}

type Thread<'scope> = ScopedJoinHandle<'scope, Option<Vec<u8>>>;

pub(super) struct Parts<'scope, 'env, 'r> {
    scope: &'scope Scope<'scope, 'env>,
    request: &'env Request<'r>,
    progress: &'env Progress<Request<'r>>,
    /// It waits for the second part, and ends if none comes.
    early: Option<(mpsc::Sender<Order>, Thread<'scope>)>,
}

impl<'scope, 'env, 'r> Parts<'scope, 'env, 'r> {
    pub(super) fn new(
        scope: &'scope Scope<'scope, 'env>,
        request: &'env Request<'r>,
        progress: &'env Progress<Request<'r>>,
    ) -> Self {
        let options = &request.options;
        let has_cores = options.jobs.is_none_or(|jobs| jobs.get() > 1);
        let is_likely = request.may_split
            && !matches!(options.opt_level, None | Some(OptLevel::O0))
            && options.llvm_arguments.is_empty()
            && has_cores
            && request.sources.bytes() < SMALL_INPUT_BYTES
            && request.sources.iter().any(|(_, source)| memchr::memmem::find(source.bytes(), b"__nv_").is_some());
        if !is_likely && has_cores && !progress.is_inline() {
            // Without the thread the validator only takes longer.
            let _ = start_beside(scope, ptx::prepare);
        }
        let start = || {
            let (sender, receiver) = mpsc::channel();
            Some((sender, start_beside(scope, move || on_inputs(request, progress, &receiver)).ok()?))
        };
        Self { scope, request, progress, early: is_likely.then(start).flatten() }
    }

    /// To be called once the inputs have proved safe to read.
    pub(super) fn begin(&self, header: &Header, gpu: Gpu) {
        if let Some((sender, _)) = &self.early {
            // A thread that is gone shows when it is sent its work.
            let _ = sender.send(Order::Read(header.clone(), gpu));
        }
    }

    pub(super) fn generate(
        self,
        context: &Context<'_, '_>,
        module: &mut Module,
        plan: Plan,
        header: Header,
        target: Target,
    ) -> Result<Vec<u8>, Stop> {
        let Self { scope, request, progress, early } = self;
        context.chose(format_args!("{} parts side by side", plan.parts()), "they share no code or data");
        progress.report(Event::Split);
        let needs_copies = plan.parts() > 1 + usize::from(early.is_some());
        let bitcode = if needs_copies { module.to_bitcode() } else { Vec::new() };
        let work = Arc::new(Work { plan, bitcode, header, target });
        let (machine_sender, made) = mpsc::channel();
        let mut early = early.and_then(|(sender, thread)| {
            sender.send(Order::Compile(work.clone(), machine_sender)).ok().map(|()| thread)
        });
        let compile = |part| {
            let work = work.clone();
            move || {
                on_copy(
                    &mut ManuallyDrop::new(Context::new(Session::for_this_thread(), request, progress)),
                    &work,
                    part,
                )
            }
        };
        // A part for which there is no core waits its turn on this thread.
        let cores = request.options.jobs.map_or(usize::MAX, usize::from);
        let start = |part| (part < cores).then(|| start_beside(scope, compile(part)).ok()).flatten();
        let threads: Vec<_> = (1..work.plan.parts()).map(|part| early.take().or_else(|| start(part))).collect();
        let mut texts =
            vec![on_module(&mut Context::new(context.session, request, progress), module, &work, 0, Some(made))];
        let finish =
            |(thread, part): (Option<Thread<'_>>, _)| thread.map_or_else(compile(part), |thread| thread.join().ok()?);
        texts.extend(threads.into_iter().zip(1..).map(finish));
        texts.into_iter().collect::<Option<_>>().and_then(ptx::join).ok_or(Stop::Rejected)
    }
}

/// The early thread. What the main one finds in the inputs, this one keeps to itself.
fn on_inputs<'r>(
    request: &Request<'r>,
    progress: &Progress<Request<'r>>,
    orders: &mpsc::Receiver<Order>,
) -> Option<Vec<u8>> {
    ptx::prepare();
    let Order::Read(header, gpu) = orders.recv().ok()? else { return None };
    let context = &mut *ManuallyDrop::new(Context::new(Session::for_this_thread(), request, progress));
    context.is_echo = true;
    let mut module = ManuallyDrop::new(load::load(context, Some(header)).ok()?.0);
    mend::first(context, &module, gpu).ok()?;
    context.is_echo = false;
    let Order::Compile(work, main) = orders.recv().ok()? else { return None };
    main.send(machine(context.options, &work.header, work.target).prepared()).ok()?;
    on_module(context, &mut module, &work, 1, None)
}

fn on_copy(context: &mut Context<'_, '_>, work: &Work, part: usize) -> Option<Vec<u8>> {
    let copy = context.session.parse_bitcode("", &work.bitcode, &mut |_, _| work.header.layout.clone()).ok()?;
    on_module(context, &mut ManuallyDrop::new(copy), work, part, None)
}

/// `made` may yield a machine from another thread.
fn on_module(
    context: &mut Context<'_, '_>,
    module: &mut Module,
    work: &Work,
    part: usize,
    made: Option<mpsc::Receiver<Machine>>,
) -> Option<Vec<u8>> {
    context.part = Some(part);
    work.plan.keep(module, part);
    let (options, Work { header, target, .. }) = (context.options, work);
    let machine = || made.and_then(|made| made.recv().ok()).unwrap_or_else(|| machine(options, header, *target));
    generate(context, module, header, *target, machine).ok()
}
