//! The matrix products of a warp: `mma`, its sparse form, and `wmma.mma`.
//!
//! The ISA leaves the order and the rounding of the sums open. Here they are made in `f64`, and rounded once.

use ptxgen_ptx::Modifier;

use super::fragment::{Fragment, Matrix};
use super::warp::Operands;
use crate::decode::Type;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::Exchange;
use crate::float::{Format, Rounding};
use crate::memory::Undefined;
use crate::registers::LANES;

struct Product {
    /// A, B and C, each with its first input.
    sources: [(Fragment, usize); 3],
    result: Fragment,
    /// How many rows of A, and of B, belong to one product.
    sizes: [usize; 3],
    /// For a sparse A, the selector of the lanes whose last input is the metadata.
    selector: Option<usize>,
    xors: bool,
    saturates: bool,
    rounding: Rounding,
}

impl Product {
    /// The values of a matrix, row by row.
    fn gather(&self, exchange: &Exchange, which: usize) -> Vec<f64> {
        let (fragment, first) = &self.sources[which];
        let mut values = vec![0.0; fragment.rows * fragment.columns];
        for element in fragment.elements() {
            values[element.cell] =
                fragment.ty.number(exchange.inputs[first + element.register][element.lane] >> element.shift);
        }
        values
    }

    /// What is undefined of each.
    fn gather_undefined(&self, exchange: &Exchange, which: usize) -> Vec<Undefined> {
        let (fragment, first) = &self.sources[which];
        let mut cells = vec![Undefined::default(); fragment.rows * fragment.columns];
        for element in fragment.elements() {
            let register = exchange.undefined_inputs.get(first + element.register, element.lane);
            cells[element.cell] = register.field(element.shift, fragment.ty.mask());
        }
        cells
    }

    /// An element of the result is undefined if one of its terms is. Only for integers is a product with 0 defined.
    fn pass_undefined(&self, exchange: &mut Exchange, a_values: &[f64], b_values: &[f64]) {
        let [a, b, c] = [0, 1, 2].map(|which| self.gather_undefined(exchange, which));
        let [m, n, k] = self.sizes;
        let ty = self.result.ty;
        let has_exact_zero = ty.format().is_none() && !self.xors && self.selector.is_none();
        let stored = self.sources[0].0.columns;
        for element in self.result.elements() {
            let row = element.cell / n;
            let column = row / m * n + element.cell % n;
            let mut undefined = c[element.cell];
            for index in 0..k {
                let left = a[row * stored + index % stored];
                let right = b[column * k + index];
                let is_zero = (!left.any() && a_values[row * k + index] == 0.0)
                    || (!right.any() && b_values[column * k + index] == 0.0);
                if !(has_exact_zero && is_zero) {
                    undefined = undefined.or(left).or(right);
                }
            }
            let undefined = undefined.spread_over(ty.mask()).shifted_left(element.shift);
            exchange.undefined_outputs.add(element.register, element.lane, undefined);
        }
    }

    /// A row is made of chunks of four units, of which two are stored. Four bits of metadata say which.
    fn expand(&self, stored: &[f64], metadata: &[u64; LANES], selector: usize) -> Vec<f64> {
        let [m, _, k] = self.sizes;
        let bits = self.sources[0].0.ty.bits;
        let width = match bits {
            32 => 2,
            4 => 8,
            _ => 4,
        };
        let chunks = k / width;
        let mut whole = vec![0.0; m * k];
        for (index, &value) in stored.iter().enumerate() {
            let row = index / (k / 2);
            let chunk = index % (k / 2) / (width / 2);
            let within = index % (width / 2);
            let (lane, shift) = if bits >= 16 {
                (selector * (chunks / 4) + chunk / 4, 16 * (row / 8) + 4 * (chunk % 4))
            } else {
                (2 * selector + row / 8 + 2 * (chunk / 8), 4 * (chunk % 8))
            };
            let unit = |second: usize| (metadata[row % 8 * 4 + lane % 4] >> (shift + 2 * second)) as usize % 4;
            let column = match bits {
                32 => unit(0) / 2,
                4 => 2 * unit(within / 2) + within % 2,
                _ => unit(within),
            };
            whole[row * k + chunk * width + column] = value;
        }
        whole
    }

    fn perform(&self, exchange: &mut Exchange) {
        let [mut a, b, c] = [0, 1, 2].map(|which| self.gather(exchange, which));
        if let (Some(selector), Some(metadata)) = (self.selector, exchange.inputs.last()) {
            a = self.expand(&a, metadata, selector);
        }
        if exchange.undefined_inputs.any() {
            self.pass_undefined(exchange, &a, &b);
        }
        let [m, n, k] = self.sizes;
        let ty = self.result.ty;
        for element in self.result.elements() {
            let row = element.cell / n;
            let column = row / m * n + element.cell % n;
            let pairs = a[row * k..][..k].iter().zip(&b[column * k..][..k]);
            let sum = pairs.fold(c[element.cell], |sum, (&a, &b)| match ty {
                Type::F64 => Format::F64.fma(a, b, sum, self.rounding),
                _ if self.xors => sum + (a - b).abs(),
                _ => sum + a * b,
            });
            let bits = match ty.format() {
                Some(_) if self.saturates && sum.is_nan() => 0,
                Some(format) if self.saturates => format.finite(format.encode(sum, self.rounding)),
                Some(format) => format.encode(sum, self.rounding),
                None if self.saturates => ty.saturate(sum as i128) as u64,
                None => sum as i64 as u64,
            };
            exchange.outputs[element.register][element.lane] |= (bits & ty.mask()) << element.shift;
        }
    }
}

impl Decoder<'_> {
    pub(super) fn mma(&mut self) -> Decoded {
        let mnemonic = &self.mnemonic;
        let Some(sizes @ [m, n, k]) = mnemonic.shape else { return invalid() };
        let [d, a, b, c] = match mnemonic.types[..] {
            [d, c] => [d, Type::F16, Type::F16, c],
            [d, a, b, c] => [d, a, b, c],
            _ => return invalid(),
        };
        let layouts = mnemonic.all(|word| [Modifier::Col, Modifier::Row].iter().position(|&layout| layout == word));
        let is_sparse = mnemonic.one_of(&[Modifier::Sp, Modifier::SpOrderedMetadata]).is_some();
        let xors = mnemonic.one_of(&[Modifier::Xor, Modifier::And]) == Some(Modifier::Xor);
        let saturates = mnemonic.has(Modifier::Satfinite);
        let is_four = sizes == [8, 8, 4] && a == Type::F16;
        let rounding = mnemonic.rounding();
        mnemonic.has(Modifier::Popc);
        let fragment = |matrix, ty, registers| match matrix {
            _ if is_four => {
                Fragment::of_four(matrix, layouts.get(usize::from(matrix == Matrix::B)) == Some(&1), ty, registers)
            }
            Matrix::A if is_sparse => Fragment::new(matrix, [m, n, k / 2], ty, registers),
            _ => Fragment::new(matrix, sizes, ty, registers),
        };
        let outputs = self.elements(self.node(0)?, d.bits.max(32), Role::Write)?;
        let mut inputs = Vec::new();
        let mut source = |decoder: &mut Self, position, matrix, ty: Type| {
            let registers = decoder.elements(decoder.node(position)?, ty.bits.max(32), Role::Read)?;
            let first = inputs.len();
            inputs.extend(&registers);
            Ok((fragment(matrix, ty, registers.len()), first))
        };
        let sources =
            [source(self, 1, Matrix::A, a)?, source(self, 2, Matrix::B, b)?, source(self, 3, Matrix::Accumulator, c)?];
        let selector =
            is_sparse.then(|| self.immediate(self.node(5)?).map(|selector| selector as usize % 4)).transpose()?;
        inputs.extend(self.optional_source(4, 32)?);
        let result = fragment(Matrix::Accumulator, d, outputs.len());
        let product = Product { sources, result, sizes, selector, xors, saturates, rounding };
        self.whole_warp(Operands { outputs, inputs, used_inputs: 0 }, move |_, exchange| {
            product.perform(exchange);
            Ok(())
        });
        Ok(())
    }
}
