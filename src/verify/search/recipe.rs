//! All that a made-up launch follows from, and how the next is chosen.

use fastrand::Rng;

use super::history::History;
use super::roles::StrideOrder;
use super::shape::{Shape, Shapes};
use crate::verify::generate::{Draw, Style};
use crate::verify::program::{IntegerOp, LaneOp, Operation, Program};

/// A kernel that multiplies by one of these, or compares with it, may work in tiles of that many elements.
const TILE_SIZES: std::ops::RangeInclusive<u64> = 8..=4096;
/// Kernels that have no code for a part of a tile mostly take multiples of this.
pub(super) const ROUND: u64 = 16;
/// How much likelier wild values are than the others, where both are of use.
const WILD_ODDS: f64 = 1.5;
const TIGHT_STYLES: &[Style] = &[Style::NearOne, Style::NearOne, Style::Small, Style::Small, Style::OnlyFloats];
const WILD_STYLES: &[Style] = &[
    Style::Mixed,
    Style::Mixed,
    Style::Mixed,
    Style::Edges,
    Style::Edges,
    Style::Compared,
    Style::AnyIntegers,
    Style::Large,
];
/// How much likelier a wild integer is than one that fits the size, where the IR is defined on each.
const DRAWN_ODDS: f64 = 3.0;

#[derive(Clone)]
pub(super) struct Recipe {
    pub(super) shape: Shape,
    /// How many elements the launch works on, along each dimension.
    pub(super) size: u64,
    pub(super) stride_order: StrideOrder,
    /// Picks the type of what the buffers hold where no load tells.
    pub(super) background: usize,
    /// For each parameter, and then for each extra buffer.
    pub(super) arguments: Vec<ArgumentRecipe>,
    pub(super) overlap: Option<Overlap>,
}

#[derive(Clone, Copy)]
pub(super) struct ArgumentRecipe {
    pub(super) draw: Draw,
    pub(super) fit: Fit,
}

/// Where an integer parameter comes from.
#[derive(Clone, Copy)]
pub(super) enum Fit {
    /// Its role and the size of the launch.
    Size,
    /// The same with a size of its own.
    OwnSize(u64),
    Draw,
}

/// One pointer goes into the buffer of another.
#[derive(Clone, Copy)]
pub(super) struct Overlap {
    pub(super) argument: usize,
    pub(super) within: usize,
    pub(super) offset: u64,
}

/// One thing about a launch that may suit a kernel or not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Choice {
    Block([u32; 3]),
    Grid([u32; 3]),
    /// Whether its sizes are multiples of [`ROUND`].
    Round(bool),
    Wild(bool),
    /// The integers of this argument are wild, whatever the size.
    Drawn(usize),
}

impl Recipe {
    pub(super) fn choices(&self) -> [Choice; 4] {
        let is_round = self.size.is_multiple_of(ROUND);
        [
            Choice::Block(self.shape.block),
            Choice::Grid(self.shape.grid),
            Choice::Round(is_round),
            Choice::Wild(self.is_wild()),
        ]
    }

    pub(super) fn drawn_arguments(&self) -> impl Iterator<Item = Choice> {
        let is_drawn = |argument: &ArgumentRecipe| matches!(argument.fit, Fit::Draw) && argument.draw.style.is_wild();
        (0..self.arguments.len()).filter(move |&index| is_drawn(&self.arguments[index])).map(Choice::Drawn)
    }

    pub(super) fn is_wild(&self) -> bool {
        self.arguments.iter().any(|argument| argument.draw.style.is_wild())
    }

    /// Whether its size alone decides the work.
    pub(super) fn is_fitted(&self) -> bool {
        !self.is_wild() && self.arguments.iter().all(|argument| matches!(argument.fit, Fit::Size))
    }

    /// The largest size that any parameter gets.
    pub(super) fn largest_size(&self) -> u64 {
        let own = self.arguments.iter().map(|argument| if let Fit::OwnSize(size) = argument.fit { size } else { 0 });
        own.fold(self.size, u64::max)
    }

    pub(super) fn halve_sizes(&mut self) {
        self.size = self.size.div_ceil(2);
        for argument in &mut self.arguments {
            if let Fit::OwnSize(size) = &mut argument.fit {
                *size = size.div_ceil(2);
            }
        }
    }
}

/// Draws recipes for one kernel.
pub(super) struct Chooser {
    pub(super) random: Rng,
    pub(super) shapes: Shapes,
    arguments: usize,
    tiles: Vec<u64>,
}

impl Chooser {
    pub(super) fn new(program: &Program, shapes: Shapes, arguments: usize, seed: u64) -> Self {
        let of = |wanted: fn(IntegerOp) -> bool| {
            program.literals_of(
                |each| matches!(each.operation, Operation::Lanewise(LaneOp::Integer(operation)) if wanted(operation)),
            )
        };
        let shifts = of(|operation| operation == IntegerOp::Shl)
            .into_iter()
            .filter_map(|count| 1u64.checked_shl(count.try_into().ok()?));
        let others = of(|operation| matches!(operation, IntegerOp::Mul | IntegerOp::Add | IntegerOp::ICmp(_)));
        let mut tiles: Vec<_> =
            shifts.chain(others).filter(|size| TILE_SIZES.contains(size) && size.is_multiple_of(8)).collect();
        tiles.sort_unstable();
        tiles.dedup();
        Self { random: Rng::with_seed(seed), shapes, arguments, tiles }
    }

    /// One in which all integers fit the size, and all values have one style.
    pub(super) fn fitted(&mut self, shape: Shape, size: u64, style: Style) -> Recipe {
        let random = &mut self.random;
        let arguments =
            (0..self.arguments).map(|_| ArgumentRecipe { draw: Draw { seed: random.u64(..), style }, fit: Fit::Size });
        let arguments = arguments.collect();
        let stride_order = StrideOrder { is_last_smallest: random.bool(), has_element_stride: random.bool() };
        Recipe { shape, size, stride_order, background: 0, arguments, overlap: None }
    }

    fn draw<T: Copy>(random: &mut Rng, options: &[T], weight: impl Fn(T) -> f64) -> T {
        let mut rest = random.f64() * options.iter().map(|&option| weight(option)).sum::<f64>();
        let is_drawn = |&option: &T| {
            rest -= weight(option);
            rest <= 0.0
        };
        options.iter().copied().find(is_drawn).unwrap_or(options[0])
    }

    fn shape(&mut self, history: &History) -> Shape {
        Shape {
            grid: Self::draw(&mut self.random, &self.shapes.grids, |grid| history.weight(Choice::Grid(grid))),
            block: Self::draw(&mut self.random, &self.shapes.blocks, |block| history.weight(Choice::Block(block))),
        }
    }

    /// One at which something changes: near the threads of a block or of the grid, near a tile, or very small.
    fn size(&mut self, shape: Shape, history: &History) -> u64 {
        let random = &mut self.random;
        let block = u64::from(shape.block[0]);
        let blocks = u64::from(shape.grid[0]);
        let tile = random.choice(&self.tiles).copied().filter(|_| random.bool()).unwrap_or(block);
        let size = match random.u8(..8) {
            0..3 => random.u64(..10),
            3 => tile,
            4 | 5 => tile * blocks,
            6 => tile * (blocks + 1),
            _ => tile * blocks * random.u64(2..5),
        };
        let odds = |is_round| history.weight(Choice::Round(is_round)) * if is_round { 1.0 } else { 2.0 };
        match Self::draw(random, &[false, true], odds) {
            true => size.next_multiple_of(ROUND),
            false if size.is_multiple_of(ROUND) => size.saturating_add_signed([1, 1, -1, 3, -5][random.usize(..5)]),
            false => size,
        }
    }

    fn styles(&mut self, history: &History) -> &'static [Style] {
        let odds = |is_wild| history.weight(Choice::Wild(is_wild)) * if is_wild { WILD_ODDS } else { 1.0 };
        if Self::draw(&mut self.random, &[false, true], odds) { WILD_STYLES } else { TIGHT_STYLES }
    }

    fn argument(&mut self, index: usize, shape: Shape, styles: &[Style], history: &History) -> ArgumentRecipe {
        let style = styles[self.random.usize(..styles.len())];
        let odds = if style.is_wild() { DRAWN_ODDS * history.weight(Choice::Drawn(index)) } else { 0.5 };
        let fit = if self.random.f64() * (1.0 + odds) < odds {
            Fit::Draw
        } else if self.random.u8(..4) == 0 {
            Fit::OwnSize(self.size(shape, history))
        } else {
            Fit::Size
        };
        ArgumentRecipe { draw: Draw { seed: self.random.u64(..), style }, fit }
    }

    /// `shared` has the arguments that may share a buffer.
    pub(super) fn overlap(&mut self, shared: &[usize]) -> Option<Overlap> {
        let mut two = self.random.choose_multiple(shared.iter().copied(), 2);
        self.random.shuffle(&mut two);
        let [argument, within] = two[..] else { return None };
        Some(Overlap { argument, within, offset: [0, 0, 0, 4, 16][self.random.usize(..5)] })
    }

    pub(super) fn fresh(&mut self, history: &History, shared: &[usize]) -> Recipe {
        let shape = self.shape(history);
        let size = self.size(shape, history);
        let styles = self.styles(history);
        let style = styles[self.random.usize(..styles.len())];
        let mut recipe = self.fitted(shape, size, style);
        recipe.background = self.random.u32(..) as usize;
        // Where all integers fit, those that are sizes are sure to be sound.
        let keeps_fit = self.random.u8(..4) == 0;
        let has_one_style = self.random.bool();
        let styles = if has_one_style { std::slice::from_ref(&style) } else { styles };
        for (index, argument) in recipe.arguments.iter_mut().enumerate() {
            let drawn = self.argument(index, shape, styles, history);
            *argument = if keeps_fit { ArgumentRecipe { fit: Fit::Size, ..drawn } } else { drawn };
        }
        if self.random.u8(..6) == 0 {
            recipe.overlap = self.overlap(shared);
        }
        recipe
    }

    /// The same launch, with one or two things drawn anew.
    pub(super) fn mutated(&mut self, parent: &Recipe, history: &History) -> Recipe {
        let mut recipe = parent.clone();
        for _ in 0..self.random.u8(1..=2) {
            match self.random.u8(..5) {
                0 => recipe.shape = self.shape(history),
                1 => recipe.size = self.size(recipe.shape, history),
                _ if self.arguments == 0 => {}
                _ => {
                    let styles = self.styles(history);
                    let index = self.random.usize(..self.arguments);
                    recipe.arguments[index] = self.argument(index, recipe.shape, styles, history);
                }
            }
        }
        recipe
    }
}
