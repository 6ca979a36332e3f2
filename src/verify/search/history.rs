//! What the launches so far tell of those to come: what they will cost, and which choices suit the kernel.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::recipe::{Choice, ROUND, Recipe};
use super::shape::Shapes;

/// No size is made smaller than this to save steps.
const SMALLEST_SIZE: u64 = 3;

#[derive(Default)]
pub(super) struct History {
    /// The most steps for each thread, by the size of the launch.
    costs: BTreeMap<u64, f64>,
    /// How many launches have had each choice, and how many of those were useful.
    choices: FxHashMap<Choice, (u32, u32)>,
    /// The smallest size of whole tiles on which a launch was useful, and to which all its integers were fitted.
    pub(super) smallest_round_size: Option<u64>,
}

impl History {
    /// A wild launch that fails says nothing of its shape or its size, since any of its values may be to blame.
    /// A useful one has given a result, and had no reservation.
    pub(super) fn add_choices(&mut self, recipe: &Recipe, is_useful: bool) {
        let is_telling = |choice: &Choice| is_useful || !recipe.is_wild() || matches!(choice, Choice::Wild(_));
        for choice in recipe.choices().into_iter().filter(is_telling) {
            self.add(choice, is_useful);
        }
        if is_useful && recipe.is_fitted() && recipe.size > 0 && recipe.size.is_multiple_of(ROUND) {
            self.smallest_round_size = self.smallest_round_size.into_iter().chain([recipe.size]).min();
        }
    }

    /// A wild integer suits an argument if the IR is defined on it and ends, with or without a result.
    pub(super) fn add_drawn_arguments(&mut self, recipe: &Recipe, has_ended: bool) {
        for choice in recipe.drawn_arguments() {
            self.add(choice, has_ended);
        }
    }

    fn add(&mut self, choice: Choice, is_useful: bool) {
        let (launches, useful) = self.choices.entry(choice).or_default();
        *launches += 1;
        *useful += u32::from(is_useful);
    }

    pub(super) fn add_cost(&mut self, recipe: &Recipe, steps: u64) {
        if recipe.is_fitted() {
            let cost = self.costs.entry(recipe.largest_size()).or_default();
            *cost = cost.max(steps as f64 / recipe.shape.threads() as f64);
        }
    }

    pub(super) fn has_served(&self, choice: Choice) -> bool {
        self.choices.get(&choice).is_some_and(|&(_, useful)| useful > 0)
    }

    pub(super) fn has_only_failed(&self, choice: Choice) -> bool {
        self.choices.get(&choice).is_some_and(|&(_, useful)| useful == 0)
    }

    /// About the share of the launches with a choice that are useful.
    pub(super) fn weight(&self, choice: Choice) -> f64 {
        let (launches, useful) = self.choices.get(&choice).copied().unwrap_or_default();
        (f64::from(useful) + 0.2) / (f64::from(launches) + 0.5)
    }

    /// The steps that a launch is likely to take. Beyond the sizes that have been seen, each thread's work is taken to
    /// go on growing as it has.
    pub(super) fn estimate(&self, recipe: &Recipe) -> u64 {
        let size = recipe.largest_size();
        let point = |(&size, &cost): (&u64, &f64)| (size as f64, cost);
        let below = self.costs.range(..=size).next_back().map(point);
        let above = self.costs.range(size..).next().map(point);
        let smallest = self.costs.first_key_value().map(point);
        let on_line = |(from, low): (f64, f64), (to, high): (f64, f64)| {
            let slope = if to > from { (high - low) / (to - from) } else { 0.0 };
            high + slope.max(0.0) * (size as f64 - to)
        };
        let of_thread = match (below, above) {
            (Some(below), Some(above)) => on_line(below, above),
            (Some(largest), None) => {
                on_line(smallest.filter(|&smallest| smallest != largest).unwrap_or_default(), largest)
            }
            (None, above) => above.map_or(1.0, |(_, cost)| cost),
        };
        (of_thread * recipe.shape.threads() as f64) as u64
    }

    /// Makes a launch smaller until it is likely to take no more than these steps. Returns whether it got there.
    pub(super) fn fit(&self, recipe: &mut Recipe, shapes: &Shapes, steps: u64) -> bool {
        while self.estimate(recipe) > steps {
            let smaller_grid = shapes.smaller_grid(recipe.shape.grid);
            let mut halved = recipe.clone();
            halved.halve_sizes();
            let does_halving_help =
                recipe.largest_size() > SMALLEST_SIZE && self.estimate(&halved) < self.estimate(recipe);
            // A second block has work only if the size reaches beyond the first.
            let block = u64::from(recipe.shape.block[0]);
            match smaller_grid {
                Some(grid) if grid[0] > 1 || halved.size <= block || !does_halving_help => recipe.shape.grid = grid,
                _ if does_halving_help => *recipe = halved,
                _ => return false,
            }
        }
        true
    }
}
