//! The registers of a warp. A row holds 32 bits of each lane, so that an operation on a warp is a vector loop.
//!
//! A register of 64 bits is two rows. The bits of a row above a narrower register's width are arbitrary: whoever
//! reads it cuts the value to the type of the instruction.

pub(crate) const LANES: usize = 32;
pub(crate) type Row = [u32; LANES];
/// A set of lanes, with lane 0 in the lowest bit.
pub(crate) type Mask = u32;
pub(crate) const ALL_LANES: Mask = !0;

/// What registers, local memory and shared memory hold before they are written.
pub(crate) const PATTERN: u32 = 0xcdcd_cdcd;

/// The lanes of a mask, lowest first.
#[inline(always)]
pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lowest lane of a mask that is not empty.
#[inline(always)]
pub(crate) fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % LANES
}

/// The lanes that pass a test.
#[inline(always)]
pub(crate) fn mask_of(test: impl Fn(usize) -> bool) -> Mask {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// Divides lanes into the sets that have the same key.
pub(crate) fn partition<K: PartialEq>(mut mask: Mask, key: impl Fn(usize) -> K) -> impl Iterator<Item = (K, Mask)> {
    std::iter::from_fn(move || {
        let first = key(lanes(mask).next()?);
        let same = lanes(mask).filter(|&lane| key(lane) == first).fold(0, |same, lane| same | 1 << lane);
        mask &= !same;
        Some((first, same))
    })
}

/// Copies some lanes of a row.
#[inline(always)]
pub(crate) fn blend(to: &mut Row, from: &Row, mask: Mask) {
    if mask == ALL_LANES {
        *to = *from;
    } else {
        for lane in 0..LANES {
            let chosen = (mask >> lane & 1).wrapping_neg();
            to[lane] = from[lane] & chosen | to[lane] & !chosen;
        }
    }
}

/// A row of the current function's frame, or of its constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(u32);

impl Slot {
    const CONSTANT: u32 = 1 << 31;
    /// The first row of every frame takes the results that nothing reads.
    pub(crate) const SINK: Self = Self(0);
    /// The first constant of every function.
    pub(crate) const ZERO: Self = Self(Self::CONSTANT);

    pub(crate) const fn register(row: u32) -> Self {
        Self(row)
    }

    pub(crate) fn constant(row: u32) -> Self {
        Self(row | Self::CONSTANT)
    }

    /// Its row in the frame, unless it is a constant.
    #[inline(always)]
    pub(crate) fn row(self) -> Option<usize> {
        (self.0 & Self::CONSTANT == 0).then_some(self.0 as usize)
    }
}

/// An operand of up to 64 bits. A narrower one has [`Slot::ZERO`] as its high half, which takes no writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub(crate) low: Slot,
    pub(crate) high: Slot,
}

impl Value {
    pub(crate) const ZERO: Self = Self::narrow(Slot::ZERO);
    pub(crate) const SINK: Self = Self::narrow(Slot::SINK);

    pub(crate) const fn narrow(low: Slot) -> Self {
        Self { low, high: Slot::ZERO }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.high != Slot::ZERO
    }

    /// Without its high half, unless that many bits reach into it.
    pub(crate) fn cut(self, bits: u32) -> Self {
        if bits > 32 { self } else { Self::narrow(self.low) }
    }

    /// The slots that are no constants.
    pub(crate) fn registers(self) -> impl Iterator<Item = Slot> {
        [self.low, self.high].into_iter().filter(|slot| slot.row().is_some())
    }
}

/// One frame, to read from.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub(crate) rows: &'a [Row],
    pub(crate) constants: &'a [Row],
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub(crate) fn row(self, slot: Slot) -> &'a Row {
        let rows = if slot.row().is_some() { self.rows } else { self.constants };
        &rows[(slot.0 & !Slot::CONSTANT) as usize]
    }

    #[inline(always)]
    pub(crate) fn get(self, value: Value, lane: usize) -> u64 {
        u64::from(self.row(value.low)[lane]) | u64::from(self.row(value.high)[lane]) << 32
    }

    /// The rows that a `T` needs.
    #[inline(always)]
    fn halves<T: Lane>(self, value: Value) -> [&'a Row; 2] {
        let half = |slot, from_bit| if T::BITS > from_bit { self.row(slot) } else { &[0; LANES] };
        [half(value.low, 0), half(value.high, 32)]
    }
}

/// One frame, to write to.
pub(crate) struct FrameMut<'a> {
    pub(crate) rows: &'a mut [Row],
    pub(crate) constants: &'a [Row],
}

impl FrameMut<'_> {
    #[inline(always)]
    pub(crate) fn read(&self) -> Frame<'_> {
        Frame { rows: self.rows, constants: self.constants }
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, slot: Slot, row: &Row, mask: Mask) {
        if let Some(index) = slot.row() {
            blend(&mut self.rows[index], row, mask);
        }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, value: Value, lane: usize, bits: u64) {
        for (slot, half) in [(value.low, bits as u32), (value.high, (bits >> 32) as u32)] {
            if let Some(index) = slot.row() {
                self.rows[index][lane] = half;
            }
        }
    }
}

/// A type as which a register is read or written.
pub(crate) trait Lane: Copy + 'static {
    const BITS: u32;
    fn of_bits(bits: u64) -> Self;
    /// Integers are extended by their sign, and a NaN becomes the canonical one.
    fn bits(self) -> u64;
}

macro_rules! lane {
    ($($ty:ty, $width:expr, |$bits:pat_param| $read:expr, |$value:pat_param| $write:expr;)*) => {$(
        impl Lane for $ty {
            const BITS: u32 = $width;

            #[inline(always)]
            fn of_bits($bits: u64) -> Self {
                $read
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $write
            }
        }
    )*};
    ($($integer:ty),*) => {
        lane!($($integer, <$integer>::BITS, |bits| bits as Self, |value| value as u64;)*);
    };
}

lane! {
    (), 0, |_| (), |()| 0;
    bool, 1, |bits| bits as u32 != 0, |value| value.into();
    f32, 32, |bits| f32::from_bits(bits as u32), |x| if x.is_nan() { u32::MAX >> 1 } else { x.to_bits() }.into();
    f64, 64, |bits| f64::from_bits(bits), |x| if x.is_nan() { u64::MAX >> 1 } else { x.to_bits() };
}
lane!(u16, i16, u32, i32, u64, i64);

/// An operation that reads and writes registers alone.
pub(crate) type Compute = Box<dyn Fn(&mut FrameMut<'_>, Mask) + Send + Sync>;

/// Runs a closure, compiled for these vectors. It must be `#[inline(always)]`. The bound makes it `FnOnce` alone: any
/// other closure is called through a shim, which is compiled for the oldest processor.
#[inline(always)]
pub(crate) fn with_vectors<R>(vectors: pulp::Arch, work: impl FnOnce() -> R) -> R {
    vectors.dispatch(work)
}

/// Applies a cheap function to all lanes, with the widest vectors that the processor has, and keeps the results of
/// the active ones. The function must not panic on any bits.
pub(crate) fn vectorised<A: Lane, B: Lane, C: Lane, R: Lane>(
    to: Value,
    from: [Value; 3],
    function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
) -> Compute {
    #[inline(always)]
    fn get<T: Lane>([low, high]: [&Row; 2], lane: usize) -> T {
        T::of_bits(u64::from(low[lane]) | u64::from(high[lane]) << 32)
    }

    let vectors = pulp::Arch::new();
    Box::new(move |frame, mask| {
        with_vectors(
            vectors,
            #[inline(always)]
            || {
                let source = frame.read();
                let a = source.halves::<A>(from[0]);
                let b = source.halves::<B>(from[1]);
                let c = source.halves::<C>(from[2]);
                let mut low = [0; LANES];
                let mut high = [0; LANES];
                for lane in 0..LANES {
                    let bits = function(get(a, lane), get(b, lane), get(c, lane)).bits();
                    low[lane] = bits as u32;
                    high[lane] = (bits >> 32) as u32;
                }
                frame.write(to.low, &low, mask);
                if R::BITS > 32 {
                    frame.write(to.high, &high, mask);
                }
            },
        );
    })
}

/// Applies a function to each active lane in turn. A lane with the same operands as the one before takes its results,
/// so what is the same for the whole warp is computed once.
pub(crate) fn lane_by_lane<const IN: usize, const OUT: usize>(
    to: [Value; OUT],
    from: [Value; IN],
    function: impl Fn([u64; IN]) -> [u64; OUT] + Send + Sync + 'static,
) -> Compute {
    Box::new(move |frame, mask| {
        let mut last = None::<([u64; IN], [u64; OUT])>;
        for lane in lanes(mask) {
            let operands = from.map(|value| frame.read().get(value, lane));
            let results = match last {
                Some((same, results)) if same.iter().eq(&operands) => results,
                _ => function(operands),
            };
            last = Some((operands, results));
            to.iter().zip(results).for_each(|(&value, bits)| frame.set(value, lane, bits));
        }
    })
}
