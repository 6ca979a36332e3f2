//! What the launches so far tell of those to come: what they will cost, and which blocks the kernel is written for.

use rustc_hash::FxHashMap;

use super::recipe::Recipe;

/// A launch whose sizes are all this small is not made smaller.
const SMALLEST_SIZE: u64 = 3;

struct Cost {
    threads: u64,
    size: u64,
    steps: u64,
}

#[derive(Default)]
pub(super) struct History {
    costs: Vec<Cost>,
    /// For each block, how many launches have had it, and how many of those have given a result and were sound.
    blocks: FxHashMap<[u32; 3], (u32, u32)>,
}

impl History {
    /// A wild launch says nothing of its block or its size, since any of its values may be to blame.
    pub(super) fn add(&mut self, recipe: &Recipe, steps: u64, is_useful: bool) {
        if !recipe.is_wild() {
            self.costs.push(Cost { threads: recipe.shape.threads(), size: recipe.largest_size(), steps });
            let (launches, useful) = self.blocks.entry(recipe.shape.block).or_default();
            *launches += 1;
            *useful += u32::from(is_useful);
        }
    }

    pub(super) fn weight(&self, block: [u32; 3]) -> f64 {
        let (launches, useful) = self.blocks.get(&block).copied().unwrap_or_default();
        (f64::from(useful) + 0.1) / (f64::from(launches) + 0.5)
    }

    /// The steps that it is likely to take at least. Threads beyond the size mostly have nothing to do.
    pub(super) fn estimate(&self, recipe: &Recipe) -> u64 {
        let threads = recipe.shape.threads();
        let smaller = self.costs.iter().filter(|cost| cost.size <= recipe.largest_size());
        let scaled =
            |cost: &Cost| if cost.threads <= threads { cost.steps } else { cost.steps * threads / cost.threads };
        smaller.map(scaled).max().unwrap_or(0).max(threads)
    }

    /// Makes its sizes smaller while it is likely to run out of steps.
    pub(super) fn fit(&self, recipe: &mut Recipe, most_steps: u64) {
        while recipe.largest_size() > SMALLEST_SIZE && self.estimate(recipe) >= most_steps {
            recipe.halve_sizes();
        }
    }
}
