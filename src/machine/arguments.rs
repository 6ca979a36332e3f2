//! The arguments of a launch: holding them against the kernel's parameters, and into memory and back.

use std::any::TypeId;

use super::decode::Symbols;
use super::launch::{Kernel, refusal};
use super::limits;
use super::memory::{Allocation, Extent, Map, Memory, Space};
use super::scalar::{FloatType, ParameterType, Scalar};
use crate::diagnostic::text::{count, symbol};
use crate::error::Error;
use crate::ptx::tree::Variable;
use crate::ptx::{Keyword, Type};

/// What `cudaMalloc` gives.
const BUFFER_ALIGNMENT: u64 = 256;

/// The value of one parameter of a kernel.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// A value of any type, as its bytes in memory.
    Value(Vec<u8>),
    /// A number, as [`Argument::value`] and the program make it.
    #[doc(hidden)]
    Scalar(Scalar),
    /// A null pointer.
    Null,
    /// A pointer to these bytes. Afterwards they are as the kernel left them, even if it was at fault.
    Buffer(&'a mut [u8]),
    /// A pointer into the buffer of another argument, so that the two share their memory.
    Within {
        /// The number of that argument, from 0.
        argument: usize,
        /// In bytes.
        offset: u64,
    },
}

impl<'a> Argument<'a> {
    /// A number, or an array or struct without padding. An integer is refused for a parameter that is a float, and the
    /// other way round; [`Argument::Value`] passes any bits.
    pub fn value<T: bytemuck::NoUninit>(value: T) -> Self {
        let bytes = bytemuck::bytes_of(&value).to_vec();
        // No integer of another size is as wide as a float, but for those of 16 bits, which often stand for one.
        let integers = [
            TypeId::of::<i32>(),
            TypeId::of::<u32>(),
            TypeId::of::<i64>(),
            TypeId::of::<u64>(),
            TypeId::of::<isize>(),
            TypeId::of::<usize>(),
        ];
        match TypeId::of::<T>() {
            ty if ty == TypeId::of::<f32>() => Self::Scalar(Scalar::Float(FloatType::Float, bytes)),
            ty if ty == TypeId::of::<f64>() => Self::Scalar(Scalar::Float(FloatType::Double, bytes)),
            ty if integers.contains(&ty) => Self::Scalar(Scalar::Integer(bytes)),
            _ => Self::Value(bytes),
        }
    }

    /// A pointer to the elements of a slice.
    pub fn buffer<T: bytemuck::Pod>(elements: &'a mut [T]) -> Self {
        Self::Buffer(bytemuck::cast_slice_mut(elements))
    }
}

/// Where an argument is.
pub(super) struct Placed {
    /// An extra buffer has none.
    parameter: Option<Extent>,
    pub(super) value: Vec<u8>,
    buffer: Option<Extent>,
}

impl Kernel<'_> {
    /// The space that a parameter is declared to point to, if it is declared as a pointer.
    fn pointee(&self, parameter: &Variable) -> Option<Space> {
        let pointer = self.module.directive(parameter.pointer, Keyword::Ptr)?;
        Some(match self.module[pointer.operands].first().map(|space| self.module.text(space.at)) {
            Some(".shared") => Space::Shared,
            Some(".const") => Space::Const,
            _ => Space::Global,
        })
    }

    pub(super) fn parameter_type(&self, parameter: &Variable) -> ParameterType {
        use Type::{F16, F32, F64, S8, S16, S32, S64, U8, U16, U32, U64};
        match parameter.ty.filter(|_| parameter.dimensions.is_empty() && parameter.vector.is_none()) {
            _ if self.pointee(parameter).is_some() => ParameterType::Pointer,
            Some(F16) => ParameterType::Float(FloatType::Half),
            Some(F32) => ParameterType::Float(FloatType::Float),
            Some(F64) => ParameterType::Float(FloatType::Double),
            Some(ty @ (U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64)) => {
                ParameterType::IntegerOrPointer(ty.bits().into())
            }
            _ => ParameterType::Other,
        }
    }

    fn mismatch(&self, problem: String) -> Error {
        let parameters = &self.module[self.function.parameters];
        let mut help = format!("its parameters are{}", if parameters.is_empty() { " none" } else { ":" });
        for (number, parameter) in parameters.iter().enumerate() {
            let ty = self.module.type_text(parameter) + if self.pointee(parameter).is_some() { " .ptr" } else { "" };
            // LLVM's names say nothing that the number does not.
            let name =
                Some(self.module.text(parameter.name)).filter(|name| !name.ends_with(&format!("_param_{number}")));
            let size = count(self.module.bytes(parameter), "byte");
            help += format!("\n{number:>3}  {ty:10}  {size:9}  {}", name.unwrap_or_default()).trim_end();
        }
        refusal(problem, help)
    }
}

/// Gives each parameter and buffer its address.
pub(super) fn place(
    kernel: &Kernel<'_>,
    (arguments, extra_buffers): (&[Argument<'_>], usize),
    symbols: &mut Symbols<'_>,
) -> Result<Vec<Placed>, Error> {
    let (module, name, parameters) = (kernel.module, symbol(kernel.name()), kernel.function.parameters.indices());
    let (arguments, extra) = arguments.split_at(arguments.len().saturating_sub(extra_buffers));
    if !extra.is_empty() {
        symbols.addresses.reserve_extra_buffers();
    }
    let map = symbols.addresses.map;
    if parameters.len() != arguments.len() {
        let given = format!("{} {}", arguments.len(), if arguments.len() == 1 { "was" } else { "were" });
        return Err(kernel.mismatch(format!("{name} takes {}, and {given} given", count(parameters.len(), "argument"))));
    }
    let pointer_bytes = symbols.addresses.map.pointer_bytes() as usize;
    let each = parameters.zip(arguments).enumerate().map(|(number, (index, argument))| {
        let parameter = &module.variables[index];
        let (bytes, space) = (module.bytes(parameter) as usize, kernel.pointee(parameter).unwrap_or(Space::Global));
        // The addresses of shared and constant memory fit into 32 bits.
        let holds_pointer = bytes == pointer_bytes || (bytes == 4 && space != Space::Global);
        let (buffer, mut value) = match argument {
            Argument::Value(value) if value.len() == bytes => (None, value.clone()),
            Argument::Null | Argument::Within { .. } if holds_pointer => (None, vec![0; bytes]),
            Argument::Buffer(data) if holds_pointer => {
                let buffer =
                    symbols.addresses.place(&format!("argument {number}"), space, data.len() as u64, BUFFER_ALIGNMENT);
                let address = buffer.start.to_le_bytes()[..bytes].to_vec();
                (Some(buffer), address)
            }
            other => {
                let given = match other {
                    Argument::Value(value) => format!("has {}", count(value.len(), "byte")),
                    _ => format!("is a pointer of {pointer_bytes} bytes"),
                };
                return Err(kernel
                    .mismatch(format!("argument {number} {given}, and {name} takes {} there", count(bytes, "byte"))));
            }
        };
        // As with OpenCL's driver, a number for a pointer to shared memory is an offset into its dynamic part.
        if space == Space::Shared && buffer.is_none() && holds_pointer {
            let offset = value.iter().rfold(0u64, |offset, &byte| offset << 8 | u64::from(byte));
            value = symbols.dynamic_shared.wrapping_add(offset).to_le_bytes()[..bytes].to_vec();
        }
        let parameter = symbols.addresses.place(
            &format!("parameter {number}"),
            Space::Param,
            bytes as u64,
            module.alignment(parameter).max(16),
        );
        symbols.bind((kernel.item.0, index as u32), parameter.start);
        Ok(Placed { parameter: Some(parameter), value, buffer })
    });
    let extra = extra.iter().enumerate().map(|(number, argument)| place_extra(map, number, argument));
    let mut placed = each.chain(extra).collect::<Result<Vec<_>, _>>()?;
    for (number, each) in arguments.iter().enumerate() {
        let &Argument::Within { argument, offset } = each else { continue };
        let buffer =
            placed.get(argument).and_then(|other| other.buffer.as_ref()).filter(|buffer| offset <= buffer.bytes);
        let problem =
            || format!("argument {number} points to byte {offset} of argument {argument}, which has no such byte");
        let address =
            buffer.ok_or_else(|| refusal(problem(), "name a buffer, counting all arguments from 0"))?.start + offset;
        placed[number].value = address.to_le_bytes()[..placed[number].value.len()].to_vec();
    }
    Ok(placed)
}

fn place_extra(map: Map, number: usize, argument: &Argument<'_>) -> Result<Placed, Error> {
    let (start, name) = (map.extra_buffer(number), format!("extra buffer {number}"));
    let room = map.extra_buffer(number + 1) - start;
    match argument {
        Argument::Buffer(data) if number < limits::EXTRA_BUFFERS && (data.len() as u64) < room => {
            let buffer = Extent { name: name.into(), space: Space::Global, start, bytes: data.len() as u64 };
            Ok(Placed { parameter: None, value: Vec::new(), buffer: Some(buffer) })
        }
        _ => {
            let help = format!("there may be {} of them, each a buffer of under {room} bytes", limits::EXTRA_BUFFERS);
            Err(refusal(format!("{name} cannot be placed"), help))
        }
    }
}

impl Placed {
    pub(super) fn extents(&self) -> impl Iterator<Item = &Extent> {
        self.parameter.iter().chain(&self.buffer)
    }

    pub(super) fn buffer_bytes(&self) -> u64 {
        self.buffer.as_ref().map_or(0, |buffer| buffer.bytes)
    }

    /// A buffer for a pointer to shared memory gives only its size, and each block has its own.
    fn fixed_buffer(&self) -> Option<&Extent> {
        self.buffer.as_ref().filter(|buffer| buffer.space != Space::Shared)
    }

    pub(super) fn allocate(&self, argument: &Argument<'_>, is_checked: bool) -> Vec<Allocation> {
        let data = if let Argument::Buffer(data) = argument { &data[..] } else { &[] };
        let contents = self
            .parameter
            .iter()
            .map(|parameter| (parameter, &self.value[..]))
            .chain(self.fixed_buffer().map(|buffer| (buffer, data)));
        let allocate = |(extent, bytes): (&Extent, &[u8])| {
            let allocation = Allocation::new(extent.clone(), 0, is_checked);
            allocation.copy_from(0, bytes);
            allocation
        };
        contents.map(allocate).collect()
    }

    /// Returns whether anything has changed.
    pub(super) fn copy_back(&self, memory: &Memory, argument: &mut Argument<'_>) -> bool {
        match (self.fixed_buffer().and_then(|buffer| memory.fixed_at(buffer.start)), argument) {
            (Some(allocation), Argument::Buffer(data)) => allocation.copy_to(data),
            _ => false,
        }
    }
}
