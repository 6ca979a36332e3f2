//! NumPy's `.npy` files. The kernel sees their data as it lies in the file.

use std::io;
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use ptxgen::Element;

use super::buffer::{Buffer, bytes_of};

const SIGNATURE: &[u8] = b"\x93NUMPY";

pub(super) fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

pub(super) fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE)
}

fn is_big_endian(ty: &DType) -> bool {
    match ty {
        DType::Plain(plain) => plain.endianness() == Endianness::Big && plain.size_field() > 1,
        DType::Array(_, element) => is_big_endian(element),
        DType::Record(fields) => fields.iter().any(|field| is_big_endian(&field.dtype)),
    }
}

/// The header, and the data after it. npyz would allocate whatever length the header claims.
fn split(bytes: &[u8]) -> Result<(&[u8], &[u8]), &'static str> {
    let length = match bytes.strip_prefix(SIGNATURE) {
        Some(&[1, _, a, b, ..]) => 10 + usize::from(u16::from_le_bytes([a, b])),
        Some(&[_, _, a, b, c, d, ..]) => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Err("it does not start with a header"),
    };
    bytes.split_at_checked(length).ok_or("its header is cut off")
}

/// Also gives the length of the data.
fn read_header(bytes: &[u8]) -> Result<(NpyHeader, usize), String> {
    let (header, data) = split(bytes)?;
    // npyz multiplies the sizes of the shape without a check.
    let text = String::from_utf8_lossy(header);
    let shape = text.rsplit("shape").next().and_then(|rest| rest.split([')', ']']).next()).unwrap_or_default();
    let mut sizes =
        shape.split(|character: char| !character.is_ascii_digit()).filter_map(|size| size.parse::<u64>().ok());
    sizes.try_fold(1u64, |product, size| product.checked_mul(size.max(1))).ok_or("its shape is too large")?;
    // ml_dtypes calls one of its floats of 8 bits `f1`, which npyz lacks. Like the others, it is shown as bytes.
    let mut known = header.to_vec();
    for start in ["'<f1'", "'|f1'"].into_iter().flat_map(|code| memchr::memmem::find_iter(header, code)) {
        known[start + 1..start + 3].copy_from_slice(b"|u");
    }
    // A syntax error goes on to quote the whole header.
    let first_line = |error: io::Error| error.to_string().lines().next().unwrap_or_default().to_owned();
    Ok((NpyHeader::from_reader(&known[..]).map_err(first_line)?, data.len()))
}

pub(super) fn read(mut bytes: Vec<u8>) -> io::Result<Buffer> {
    let (header, length) =
        read_header(&bytes).map_err(|why| io::Error::other(format!("it is not in NumPy's format: {why}")))?;
    let ty = header.dtype();
    let mut shape = header.shape().to_vec();
    let size = ty.num_bytes().filter(|_| !ty.uses_pickled_array());
    let size = size.ok_or_else(|| io::Error::other("it holds Python objects, which a kernel cannot read"))?;
    if is_big_endian(&ty) {
        return Err(io::Error::other(
            "it is big-endian, and a GPU is not; convert it with `a.astype(a.dtype.newbyteorder())`",
        ));
    }
    if bytes_of(&shape, size) != length as u64 {
        return Err(io::Error::other(format!(
            "its header promises {} bytes of data, and it has {length}",
            bytes_of(&shape, size)
        )));
    }
    if header.order() == Order::Fortran {
        shape.reverse();
    }
    let kind = if let DType::Plain(plain) = &ty { Some(plain.type_char()) } else { None };
    let element = match (kind, size) {
        (Some(TypeChar::Int), _) => Element::Signed(size),
        (Some(TypeChar::Uint | TypeChar::Bool), _) => Element::Unsigned(size),
        (Some(TypeChar::Float), 2) => Element::F16,
        (Some(TypeChar::Float), 4) | (Some(TypeChar::Complex), 8) => Element::F32,
        (Some(TypeChar::Float), 8) | (Some(TypeChar::Complex), 16) => Element::F64,
        _ => Element::Unsigned(1),
    };
    shape.extend((size != element.bytes()).then_some((size / element.bytes()) as u64));
    let header = bytes.drain(..bytes.len() - length).collect();
    Ok(Buffer { bytes, element, shape, header: Some(header) })
}

/// NumPy has neither `bf16` nor integers of 128 bits. Those become opaque elements of their size.
pub(super) fn write(buffer: &Buffer) -> Vec<u8> {
    let header = buffer.header.clone().unwrap_or_else(|| {
        let kind = match buffer.element {
            Element::Bf16 | Element::Signed(16) | Element::Unsigned(16) => "|V",
            Element::Signed(_) => "<i",
            Element::Unsigned(_) => "<u",
            _ => "<f",
        };
        let shape: String = buffer.shape.iter().map(|size| format!("{size},")).collect();
        let fields =
            format!("{{'descr': '{kind}{}', 'fortran_order': False, 'shape': ({shape})}}", buffer.element.bytes());
        // Version 2 of the format: the data starts at a multiple of 64.
        let text = format!("{fields:0$}\n", (fields.len() + 13).next_multiple_of(64) - 13);
        [b"\x93NUMPY\x02\x00", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat()
    });
    [&header[..], &buffer.bytes].concat()
}
