//! The layout of a block's shared memory.
//!
//! Its addresses fit into the 18 bits of a matrix descriptor, and the room that is left over becomes gaps between the
//! variables. The dynamic part comes last. With no variable before it, it starts at 0, as on a GPU.

use crate::error::Error;
use crate::memory::{BLOCK_STRIDE, Cursor, Extent, Object, RESERVED_SHARED, Space};

const LEAST_GAP: u64 = 16;
/// The gap before an array that a launch adds, and its alignment.
const ARGUMENT_GAP: u64 = 1024;
const ARGUMENT_ALIGNMENT: u64 = 256;

/// A variable that needs a place.
pub(crate) struct SharedVariable {
    pub(crate) object: Object,
    pub(crate) bytes: u64,
    pub(crate) alignment: u64,
}

/// What a kernel needs beside its variables.
pub(super) struct SharedNeeds {
    /// Whether it names the dynamic part, or may get a pointer into it.
    pub(super) dynamic: bool,
    pub(super) dynamic_alignment: u64,
    pub(super) reserved: bool,
    /// What the GPU gives a block.
    pub(super) most_bytes: u64,
}

pub(crate) struct SharedLayout {
    /// In the order in which they were given.
    pub(crate) variables: Vec<Extent>,
    pub(crate) dynamic_start: u64,
    needs: SharedNeeds,
}

impl SharedLayout {
    pub(super) fn new(variables: Vec<SharedVariable>, needs: SharedNeeds) -> Result<Self, Error> {
        let sum = |of: fn(&SharedVariable) -> u64| variables.iter().map(of).fold(0, u64::saturating_add);
        let used = if needs.dynamic { needs.most_bytes } else { sum(|variable| variable.bytes) };
        // To have exactly its alignment, and no more, a variable may move by three times that.
        let padding = sum(|variable| variable.alignment).saturating_add(needs.dynamic_alignment).saturating_mul(3);
        let spare = RESERVED_SHARED.start.saturating_sub(used.saturating_add(padding));
        let gap = (spare / (variables.len() as u64 + 1)).max(LEAST_GAP);
        let mut cursor = Cursor(0..BLOCK_STRIDE / 4);
        let mut place = |SharedVariable { object, bytes, alignment }| {
            let start = cursor.place(bytes, alignment, gap);
            let extent = Extent { object, space: Space::Shared, start: start.unwrap_or(0), bytes };
            if start.is_some() { Ok(extent) } else { Err(Error::NoAddresses(extent)) }
        };
        let variables = variables.into_iter().map(&mut place).collect::<Result<Vec<_>, _>>()?;
        let dynamic = SharedVariable { object: Object::DynamicShared, bytes: 0, alignment: needs.dynamic_alignment };
        let dynamic_start = if variables.is_empty() { 0 } else { place(dynamic)?.start };
        Ok(Self { variables, dynamic_start, needs })
    }

    pub(super) fn static_bytes(&self) -> u64 {
        self.variables.iter().map(|extent| extent.bytes).sum()
    }

    /// All that a block has in one launch, by address. `arrays` has the number and the size of each argument that is
    /// shared memory. With the dynamic part, they are within the GPU's limit.
    pub(super) fn extents(&self, dynamic_bytes: u64, arrays: &[(usize, u64)]) -> Result<Vec<Extent>, Error> {
        let extent = |object, start, bytes| Extent { object, space: Space::Shared, start, bytes };
        let mut extents = self.variables.clone();
        if self.needs.dynamic || extents.is_empty() {
            extents.push(extent(Object::DynamicShared, self.dynamic_start, dynamic_bytes));
        }
        let mut cursor = Cursor(self.dynamic_start + dynamic_bytes..BLOCK_STRIDE / 4);
        for &(number, bytes) in arrays {
            let start = cursor.place(bytes, ARGUMENT_ALIGNMENT, ARGUMENT_GAP);
            let array = extent(Object::SharedArgument(number), start.unwrap_or(0), bytes);
            extents.push(if start.is_some() { array } else { return Err(Error::NoAddresses(array)) });
        }
        if self.needs.reserved {
            let reserved =
                extent(Object::ReservedShared, RESERVED_SHARED.start, RESERVED_SHARED.end - RESERVED_SHARED.start);
            if extents.iter().any(|other| other.end() > reserved.start) {
                return Err(Error::NoAddresses(reserved));
            }
            extents.push(reserved);
        }
        Ok(extents)
    }
}
