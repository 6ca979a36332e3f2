//! The functions of the library. Each hands its job to the driver.

use crate::abi::Listing;
use crate::driver::{self, Execution, Layouts, Outcome, Verification};
use crate::error::Error;
use crate::files::Input;
use crate::history;
use crate::launch::{Argument, Launch};
use crate::machine::Console;
use crate::settings::Options;
use crate::sys;

/// Links the inputs, which are LLVM IR as text or bitcode, and compiles them.
///
/// Faults in the inputs are in the [`Outcome`]. An `Err` means that the options or the environment
/// are at fault.
pub fn compile(inputs: impl IntoIterator<Item = Input>, options: &Options) -> Result<Outcome, Error> {
    driver::compile(inputs, options)
}

/// Writes IR of an older or newer LLVM, for any target, as the text of the LLVM that is built in.
pub fn upgrade(input: Input, options: &Options) -> Result<Outcome, Error> {
    driver::upgrade(input, options)
}

/// Checks each input alone: PTX as ptxas would, and IR by compiling it.
///
/// The outcomes come as the iterator is read, and have no output. With a host in the options there is a last one, for
/// the kernels that it launches and that no input has.
pub fn check<'a>(
    inputs: impl IntoIterator<Item = Result<Input, Error>> + 'a,
    options: &'a Options,
) -> Result<impl Iterator<Item = Result<Outcome, Error>> + 'a, Error> {
    driver::check(inputs, options)
}

/// Checks the inputs as the parts of one program: each alone as relocatable code, and then their symbols together.
///
/// There is an outcome for each input, and a last one for symbols that are undefined, defined twice, or declared
/// otherwise than they are defined. The last is left out if an input that is IR does not compile.
pub fn check_linked(inputs: impl IntoIterator<Item = Input>, options: &Options) -> Result<Vec<Outcome>, Error> {
    driver::check_linked(inputs, options)
}

/// Works out where each kernel of an IR or PTX input takes its parameters, and compares that with
/// [`Options::host`] if there is one.
///
/// The figures are those of the PTX that [`compile`] writes. The bodies of functions are not compiled.
pub fn layouts(input: Input, listing: &Listing, options: &Options) -> Result<Layouts, Error> {
    driver::layouts(input, listing, options)
}

/// Executes one kernel on the CPU. The inputs are PTX, or IR that is compiled first, and are linked.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use ptxgen::{Argument, Input, Launch, Options, Status};
///
/// let ptx = ".version 7.0\n.target sm_70\n.address_size 64
///     .entry double(.param .u64 data) {
///         .reg .u64 %p; .reg .u32 %i; .reg .f32 %x;
///         ld.param.u64 %p, [data]; mov.u32 %i, %tid.x; mad.wide.u32 %p, %i, 4, %p;
///         ld.f32 %x, [%p]; add.f32 %x, %x, %x; st.f32 [%p], %x;
///     }";
/// let mut launch = Launch::default();
/// launch.block = Some([3, 1, 1]);
/// let mut data = [1.0f32, 2.0, 3.5];
///
/// let input = Input::new("double.ptx", ptx)?;
/// let execution = ptxgen::run([input], &launch, &mut [Argument::buffer(&mut data)], &Options::default())?;
/// assert_eq!(execution.outcome().status(), Status::Success);
/// assert_eq!(data, [2.0, 4.0, 7.0]);
/// # Ok(())
/// # }
/// ```
///
/// A fault of an input or of the kernel is in the [`Execution`]. An `Err` means that the launch, the options or the
/// environment are at fault. [`Options::time_limit`], which here is a minute by default, [`Options::memory_limit`] and
/// [`Options::jobs`] apply to the kernel too. No ptxas runs unless one is named.
pub fn run(
    inputs: impl IntoIterator<Item = Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    options: &Options,
) -> Result<Execution, Error> {
    driver::run(inputs, launch, arguments, options)
}

/// As [`run`], but what the kernel prints and traces goes to `console` at once, and is not in the [`Execution`]. Of
/// several schedules, it gets the text of the one that is reported, when all have ended.
pub fn run_observed(
    inputs: impl IntoIterator<Item = Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    options: &Options,
    console: &dyn Console,
) -> Result<Execution, Error> {
    driver::run_observed(inputs, launch, arguments, options, console)
}

/// Runs the IR of each kernel as it was read, and its PTX, on the same launches, and compares what the host can see.
///
/// The PTX is `against`, or else what [`compile`] makes of the inputs that are IR. Any others are PTX that defines what
/// the IR declares. What `launch` leaves open is made up from
/// [`Options::seed`], and so are the arguments unless they are given. Buffers that are given stay as they are.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use ptxgen::{Agreement, Input, Launch, Options};
/// ptxgen::serve_if_worker();
///
/// let ir = "define ptx_kernel void @k(i32 %x, ptr %out) {\n %y = mul i32 %x, 3\n store i32 %y, ptr %out\n ret void\n}";
/// let verification = ptxgen::verify([Input::new("k.ll", ir)?], None, &Launch::default(), None, &Options::default())?;
/// assert_eq!(verification.kernels()[0].agreement, Agreement::Agrees);
/// # Ok(())
/// # }
/// ```
pub fn verify(
    inputs: impl IntoIterator<Item = Input>,
    against: Option<Input>,
    launch: &Launch,
    arguments: Option<&[Argument<'_>]>,
    options: &Options,
) -> Result<Verification, Error> {
    driver::verify(inputs, against, launch, arguments, options)
}

/// Lets this program be its own worker. Call it first in `main`.
///
/// LLVM runs in a worker process. By default that is spawned: [`Options::worker`] if it is set, else this program if it
/// has called this function, else the `ptxgen` on `PATH`. In a process that was started so, this does the job and never
/// returns. In any other it joins the jobserver of make or Cargo, if there is one, and returns at once.
pub fn serve_if_worker() {
    driver::serve_if_worker();
    sys::jobserver::join();
    history::serve_if_test();
}

/// The release of the LLVM that is built in, as `MAJOR.MINOR.PATCH`. Without the feature `llvm` it is `none`.
pub fn llvm_version() -> String {
    #[cfg(feature = "llvm")]
    return crate::llvm::version();
    #[cfg(not(feature = "llvm"))]
    "none".to_owned()
}
