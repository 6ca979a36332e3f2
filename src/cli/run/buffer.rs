//! Memory that a kernel is given, with its type and shape.

use ptxgen::Element;

pub(in crate::cli) struct Buffer {
    pub(super) bytes: Vec<u8>,
    /// How to show it. A type that ptxgen lacks is shown as bytes.
    pub(super) element: Element,
    pub(super) shape: Vec<u64>,
    /// The header of the `.npy` file that it came from.
    pub(super) header: Option<Vec<u8>>,
}

impl Buffer {
    pub(super) fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { element: Element::Unsigned(1), shape: vec![bytes.len() as u64], bytes, header: None }
    }
}

pub(super) fn bytes_of(shape: &[u64], element_bytes: usize) -> u64 {
    shape.iter().fold(element_bytes as u64, |product, &size| product.saturating_mul(size))
}
