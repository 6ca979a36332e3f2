//! The arguments of a launch against the types of the kernel's parameters, of which the IR says more than the PTX.

use crate::error::Error;
use crate::launch::{Argument, Launch, Parameter, ParameterType};
use crate::machine::Kernel;
use crate::protocol::Signature;
use crate::ptx::spelling::spelling;

/// For each argument, its bytes if it is a number. With a wrong count there are none, and the launch is refused for that.
pub(super) fn numbers(
    arguments: &[Argument<'_>],
    launch: &Launch,
    kernel: &Kernel,
    signatures: &[Signature],
) -> Result<Vec<Option<Vec<u8>>>, Error> {
    let mut numbers = vec![None; arguments.len()];
    if arguments.len() != kernel.parameters().len() + launch.extra_buffers {
        return Ok(numbers);
    }
    for (number, (ty, declared)) in types(kernel, signatures).into_iter().zip(kernel.parameters()).enumerate() {
        let parameter = Parameter { kernel: kernel.name(), number, ty, bytes: declared.bytes as usize };
        numbers[number] = parameter.bytes_of(&arguments[number], launch.without_dimensions.contains(&number))?;
    }
    Ok(numbers)
}

/// Those of the IR if it has the kernel, and else those of the PTX.
pub(super) fn types(kernel: &Kernel, signatures: &[Signature]) -> Vec<ParameterType> {
    let is_its =
        |each: &&Signature| spelling(&each.name) == kernel.name() && each.types.len() == kernel.parameters().len();
    match signatures.iter().find(is_its) {
        Some(signature) => signature.types.clone(),
        None => kernel.parameters().iter().map(ParameterType::of).collect(),
    }
}

/// The same arguments, with the bytes of each number in its place.
pub(super) fn with_numbers<'a>(arguments: &'a mut [Argument<'_>], numbers: Vec<Option<Vec<u8>>>) -> Vec<Argument<'a>> {
    let each = |(argument, number): (&'a mut Argument<'_>, Option<Vec<u8>>)| match argument {
        Argument::Scalar(_) => Argument::Value(number.unwrap_or_default()),
        Argument::Value(bytes) => Argument::Value(bytes.clone()),
        Argument::Null => Argument::Null,
        Argument::Buffer(bytes) => Argument::Buffer(bytes),
        Argument::Unwritten(bytes) => Argument::Unwritten(bytes),
        Argument::Image(image, bytes) => Argument::Image(*image, bytes),
        &mut Argument::Within { argument, offset } => Argument::Within { argument, offset },
    };
    arguments.iter_mut().zip(numbers).map(each).collect()
}
