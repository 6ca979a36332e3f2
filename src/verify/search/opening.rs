//! The launches that every kernel gets. Each is chosen by what those before it have shown.
//!
//! First come blocks on the smallest grid, until one gives a result. That block is then tried on several blocks, and
//! on the smallest sizes. Last comes each other block and grid.

use super::history::History;
use super::recipe::{Choice, Chooser, ROUND, Recipe};
use super::shape::Shape;
use crate::verify::generate::Style;

/// At the small sizes a loop runs once, not at all, and a few times. They also show how the work grows with the size.
const STEPS: [Step; 8] = [
    Step::Small(1, Style::NearOne),
    Step::FullGrid,
    Step::PartOfGrid,
    Step::Small(0, Style::NearOne),
    Step::Small(3, Style::NearOne),
    Step::SmallOnGrid,
    Step::Small(2, Style::Large),
    Step::RoundOnGrid,
];

/// A launch, and the part of all steps that it should take at most, as the divisor.
pub(super) struct Planned {
    pub(super) recipe: Recipe,
    pub(super) part: u64,
}

/// A launch of the first block that has given a result.
#[derive(Clone, Copy)]
enum Step {
    FullGrid,
    PartOfGrid,
    /// On the smallest grid, with this size.
    Small(u64, Style),
    /// Several blocks, even where the work of each grows so fast that a full grid does not fit the steps.
    SmallOnGrid,
    /// The same for a kernel that takes only whole tiles, at the smallest size that has suited it.
    RoundOnGrid,
}

pub(super) struct Opening {
    has_sizes: bool,
    /// How many steps have been taken.
    steps: usize,
    /// The shapes that have been planned.
    planned: Vec<Shape>,
}

impl Opening {
    /// Sizes matter only to a kernel that gets some.
    pub(super) fn new(has_sizes: bool) -> Self {
        Self { has_sizes, steps: 0, planned: Vec::new() }
    }

    /// For when the kernel has turned out to take other shapes.
    pub(super) fn start_again(&mut self) {
        self.steps = 0;
    }

    /// Whether a block has given a result, and still has some of the steps to take.
    pub(super) fn is_under_way(&self) -> bool {
        self.has_sizes && (1..STEPS.len()).contains(&self.steps)
    }

    /// Without sizes, only a shape that has not been tried is of use.
    fn next_step(&mut self, on_grid: Shape, history: &History) -> Option<Step> {
        let step = match self.has_sizes {
            true => STEPS.get(self.steps).copied(),
            false => (self.steps == 0 && !self.planned.contains(&on_grid)).then_some(Step::FullGrid),
        };
        self.steps += 1;
        step.filter(|step| !matches!(step, Step::RoundOnGrid) || !history.has_served(Choice::Grid(on_grid.grid)))
    }

    pub(super) fn next(&mut self, chooser: &mut Chooser, history: &History) -> Option<Planned> {
        let shapes = &chooser.shapes;
        let smallest = shapes.smallest_grid();
        let served = shapes.blocks.iter().copied().find(|&block| history.has_served(Choice::Block(block)));
        let untried_block =
            shapes.blocks.iter().copied().find(|&block| self.planned.iter().all(|shape| shape.block != block));
        let untried_grid =
            shapes.grids.iter().copied().find(|&grid| self.planned.iter().all(|shape| shape.grid != grid));
        let block = served.unwrap_or(shapes.blocks[0]);
        let full = |shape: Shape| (u64::from(shape.block[0]) * u64::from(shape.grid[0])).next_multiple_of(ROUND);
        let ragged = |shape: Shape| (u64::from(shape.block[0]) * u64::from(shape.grid[0]) * 4).div_ceil(5) | 1;
        let takes_ragged = history.has_served(Choice::Round(false)) && self.planned.len().is_multiple_of(2);
        let usual = |shape: Shape| if takes_ragged { ragged(shape) } else { full(shape) };

        let on_grid = Shape { grid: shapes.grids[0], block };
        let (shape, size, style, part) = if let Some(block) = untried_block.filter(|_| served.is_none()) {
            let shape = Shape { grid: smallest, block };
            (shape, ROUND, Style::NearOne, 4)
        } else if let Some(step) = self.next_step(on_grid, history) {
            match step {
                Step::FullGrid => (on_grid, full(on_grid), Style::NearOne, 3),
                Step::PartOfGrid => (on_grid, ragged(on_grid), Style::Small, 6),
                Step::Small(size, style) => (Shape { grid: smallest, block }, size, style, 8),
                Step::SmallOnGrid => (on_grid, 2, Style::NearOne, 3),
                Step::RoundOnGrid => (on_grid, history.smallest_round_size.unwrap_or(ROUND), Style::NearOne, 2),
            }
        } else if let Some(block) = untried_block {
            let may_serve = |&grid: &[u32; 3]| !history.has_only_failed(Choice::Grid(grid));
            let shape = Shape { grid: shapes.grids.iter().copied().find(may_serve).unwrap_or(smallest), block };
            (shape, usual(shape), Style::NearOne, 8)
        } else {
            let shape = Shape { grid: untried_grid?, block };
            (shape, usual(shape), Style::Small, 8)
        };
        self.planned.push(shape);
        Some(Planned { recipe: chooser.fitted(shape, size, style), part })
    }
}
