//! Makes up launches, and steers them toward code that has not run. It keeps the seeds of each launch that has reached
//! new code, and changes one or two of them for the next.

use fastrand::Rng;

use super::compare::{Finding, Place};
use super::draw::{Lazy, Palette, Source};
use super::interpret::Interpreter;
use super::program::{Family, Kind, Program};
use super::trial::{Attempt, Bench, Given, Trial, Verdict};
use crate::error::Error;
use crate::machine::Launch;
use crate::machine::limits::EXTRA_BUFFERS;
use crate::settings::Effort;
use crate::target::space;

/// By default, launches go on until they have taken this many steps of the interpreter in all, or are this many.
const STEPS: u64 = 1_500_000;
const LAUNCHES: u32 = 400;
/// What a launch counts for beside its steps.
const OVERHEAD: u64 = 3000;
/// The steps that the first launches may take: by default, and if their number is given.
const FIRST_STEPS: [u64; 2] = [2_500_000, 200_000_000];
/// The sizes that buffers grow through.
const SIZES: [usize; 4] = [1 << 10, 1 << 14, 1 << 18, 1 << 22];
const MOST_DYNAMIC_SHARED: usize = 160 << 10;

/// For kernels that look at one axis of their block, and at more.
const LINES: [[u32; 3]; 8] =
    [[32, 1, 1], [64, 1, 1], [256, 1, 1], [1, 1, 1], [128, 1, 1], [4, 1, 1], [33, 1, 1], [32, 1, 1]];
const TILES: [[u32; 3]; 6] = [[8, 4, 1], [16, 16, 1], [1, 1, 1], [8, 8, 1], [2, 3, 2], [32, 8, 1]];

/// What the launches of one kernel have shown.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) difference: Option<(Finding, Trial)>,
    /// How many have agreed, and how many have proved nothing.
    pub(crate) agreeing: u32,
    pub(crate) inconclusive: u32,
    /// Why there is no verdict.
    pub(crate) obstacle: Option<(String, Place)>,
    /// The user's instructions that the kernel can reach, and those that have run. If there is a verdict, only the
    /// launches behind it count.
    pub(crate) instructions: u32,
    pub(crate) executed: u32,
}

impl Summary {
    fn new(program: &Program) -> Self {
        Self { instructions: program.users_code().count() as u32, ..Self::default() }
    }

    pub(crate) fn without_launch(program: &Program, reason: String) -> Self {
        Self { obstacle: Some((reason, program.whole())), ..Self::new(program) }
    }
}

/// All that a launch is made from. The lowest two bits of an argument's seed choose its style.
#[derive(Clone)]
struct Seeds {
    shape: usize,
    arguments: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
}

struct Search<'s, 'a> {
    bench: &'s Bench<'a>,
    /// What the user has given.
    launch: &'s Launch,
    arguments: Option<&'s [Given]>,
    palette: Palette,
    /// What to choose from.
    shapes: Vec<Shape>,
    /// An index into [`SIZES`].
    size: usize,
    steps: u64,
}

pub(crate) fn search(
    bench: &Bench<'_>,
    launch: &Launch,
    arguments: Option<&[Given]>,
    effort: Effort,
) -> Result<Summary, Error> {
    let (program, random) = (bench.program, &mut Rng::with_seed(effort.seed));
    let counts = [program.functions[0].parameters.len(), bench.demands.parameters.len()];
    if counts[0] != counts[1] {
        return Ok(Summary::without_launch(
            program,
            format!("the IR has {} parameters, and the PTX {}", counts[0], counts[1]),
        ));
    }
    let (palette, shapes) = (Palette::new(program, bench.demands.map), shapes(bench, launch));
    let count = bench.demands.parameters.len() + if palette.has_extra_buffers { EXTRA_BUFFERS } else { 0 };
    let mut search = Search { bench, launch, arguments, palette, shapes, size: 0, steps: 0 };
    let (mut summary, mut kept) = (Summary::new(program), Vec::<Seeds>::new());
    let (mut reached, mut covered) = (vec![false; program.instructions.len()], vec![false; program.instructions.len()]);
    let (mut longest, mut is_seen, mut farthest) = (None::<u64>, false, 0);
    let launches =
        if arguments.is_some() { search.shapes.len() as u32 } else { effort.launches.map_or(LAUNCHES, u32::from) };
    for number in 0..launches {
        let is_hurried = effort.launches.is_none() && arguments.is_none();
        if is_hurried && search.steps > STEPS * if is_seen { 1 } else { 2 } {
            break;
        }
        let seeds = match random.choice(&kept).filter(|_| number >= 8 && arguments.is_none() && random.bool()) {
            Some(seeds) => seeds.changed(random),
            None => search.fresh(random, number, count, summary.inconclusive > 0),
        };
        let first_steps = FIRST_STEPS[usize::from(!is_hurried)];
        let most_steps =
            longest.filter(|_| arguments.is_none()).map_or(first_steps, |steps| (3 * steps).max(STEPS / 8));
        let (trial, Attempt { verdict, interpreter }) = search.attempt(&seeds, most_steps)?;
        let ran = interpreter.has_run.iter().filter(|&&has_run| has_run).count();
        if merge(&mut reached, &interpreter.has_run) {
            kept.push(seeds);
        }
        let obstacle = match verdict {
            Verdict::Agrees(bytes) => {
                (summary.agreeing, is_seen) = (summary.agreeing + 1, is_seen || bytes > 0);
                longest = longest.max((bytes > 0).then_some(interpreter.memory.steps));
                merge(&mut covered, &interpreter.has_run);
                None
            }
            Verdict::Differs(finding) => {
                merge(&mut covered, &interpreter.has_run);
                summary.difference = Some(search.simplest(finding, trial, &interpreter, most_steps)?);
                break;
            }
            Verdict::Unknown(reason, place) | Verdict::Overruns(reason, place) => Some((reason, place)),
            Verdict::Endless(place) => Some((format!("the IR has not ended after {most_steps} steps"), place)),
        };
        summary.inconclusive += u32::from(obstacle.is_some());
        // The launch that gets farthest has the most to tell.
        if obstacle.is_some() && ran > farthest {
            (summary.obstacle, farthest) = (obstacle, ran);
        }
        let has_input =
            trial.arguments.iter().any(|each| matches!(each, Given::Value(_))) || interpreter.memory.has_read_input();
        if !has_input && number as usize + 1 >= search.shapes.len() {
            break;
        }
    }
    let is_vacuous = !is_seen && arguments.is_none() && program.may_have_results(&covered, summary.agreeing > 0);
    let vacuous = || ("no launch gave a result that the IR settles".to_owned(), program.whole());
    summary.obstacle = match summary.obstacle {
        _ if summary.difference.is_some() || summary.agreeing > 0 && !is_vacuous => None,
        obstacle => Some(obstacle.unwrap_or_else(vacuous)),
    };
    let counted = if summary.obstacle.is_some() { reached } else { covered };
    Ok(Summary { executed: program.users_code().filter(|&pc| counted[pc]).count() as u32, ..summary })
}

/// Returns whether any is new.
fn merge(all: &mut [bool], new: &[bool]) -> bool {
    all.iter_mut().zip(new).fold(false, |is_new, (all, &new)| (new && !std::mem::replace(all, true)) | is_new)
}

impl Program {
    /// Whether code that has not run could write what the host sees.
    fn may_have_results(&self, covered: &[bool], has_run: bool) -> bool {
        let mut missed = self.users_code().filter(|&pc| !covered[pc]).map(|pc| &self.instructions[pc]);
        !has_run || missed.any(|each| matches!(each.family, Family::Memory | Family::Stub | Family::Unsupported))
    }

    fn reads(&self, registers: &[&str]) -> bool {
        self.stubs.iter().any(|stub| registers.iter().any(|register| stub.text.contains(register)))
    }
}

/// Those that suit a kernel.
fn shapes(bench: &Bench<'_>, launch: &Launch) -> Vec<Shape> {
    let (program, demands) = (bench.program, &bench.demands);
    let blocks = match launch.block.or(demands.block) {
        Some(block) => vec![block],
        None if program.reads(&["tid.y", "tid.z"]) => TILES.to_vec(),
        None if program.reads(&["tid", "lane", "warp", ".sync", "atom"]) => LINES.to_vec(),
        None => vec![[1; 3]],
    };
    let fit = |block: [u32; 3]| match u64::from(block[0]) * u64::from(block[1]) * u64::from(block[2]) {
        threads if threads > demands.most_threads && launch.block.is_none() => [demands.most_threads as u32, 1, 1],
        _ => block,
    };
    let is_clustered = demands.needs_cluster || program.reads(&["cluster.", "mapa"]);
    let cluster = launch.cluster.or(demands.cluster).or((is_clustered && launch.grid.is_none()).then_some([2, 1, 1]));
    let grids = match launch.grid {
        Some(grid) => vec![grid],
        None if program.reads(&["ctaid.y", "ctaid.z"]) => vec![[1; 3], [2, 2, 1], [1, 1, 2]],
        None if program.reads(&["ctaid", "clusterid"]) => vec![[1; 3], [2, 1, 1], [1; 3]],
        None => vec![[1; 3]],
    };
    let scaled = |grid: [u32; 3]| {
        launch.grid.unwrap_or([0, 1, 2].map(|axis| grid[axis].saturating_mul(cluster.unwrap_or([1; 3])[axis])))
    };
    let count = if blocks.len() % grids.len() == 0 { blocks.len() } else { blocks.len() * grids.len() };
    (0..count)
        .map(|index| Shape {
            grid: scaled(grids[index % grids.len()]),
            block: fit(blocks[index % blocks.len()]),
            cluster,
        })
        .collect()
}

impl Seeds {
    fn changed(&self, random: &mut Rng) -> Self {
        let mut seeds = self.clone();
        for _ in 0..random.u8(1..=2) {
            match seeds.arguments.get_mut(random.usize(..=self.arguments.len())) {
                Some(seed) => *seed = random.u64(..),
                None => seeds.shape = random.u32(..) as usize,
            }
        }
        seeds
    }
}

impl<'a> Search<'_, 'a> {
    /// The first launches are tame. In many others the integers that are parameters are, since those are often counts,
    /// and in most of them once a launch has had no verdict.
    fn fresh(&self, random: &mut Rng, number: u32, count: usize, has_failed: bool) -> Seeds {
        let has_tame_counts = number < 8 || random.u8(..3) < if has_failed { 2 } else { 1 };
        let program = self.bench.program;
        let seed = |index: usize| {
            let parameter = program.functions[0].parameters.get(index);
            let is_count =
                parameter.is_some_and(|each| matches!(program.types[each.value.ty as usize].kind(), Kind::Integer(_)));
            random.u64(..) & if number < 2 || is_count && has_tame_counts { !3 } else { !0 }
        };
        Seeds { shape: number as usize, arguments: (0..count).map(seed).collect() }
    }

    fn trial(&self, seeds: &Seeds, size: usize) -> (Trial, Option<Source>) {
        let (Bench { program, demands, .. }, Shape { grid, block, cluster }) =
            (self.bench, self.shapes[seeds.shape % self.shapes.len()]);
        let mut launch =
            Launch { kernel: Some(demands.name.clone()), grid: Some(grid), block: Some(block), ..self.launch.clone() };
        launch.cluster = cluster.or(demands.needs_cluster.then_some([1; 3]));
        if launch.shared == 0 && program.variables.iter().any(|each| each.bytes.is_none()) {
            launch.shared = (16 * size).min(MOST_DYNAMIC_SHARED) as u32;
        }
        if let Some(arguments) = self.arguments {
            return (Trial { launch, arguments: arguments.to_vec() }, None);
        }
        let (palette, mut buffers) = (self.palette.clone(), Vec::new());
        let argument = |(argument, &seed): (usize, &u64)| {
            let parameter = program.functions[0].parameters.get(argument);
            let ty = parameter.map(|each| &program.types[each.by_value.map_or(each.value.ty, |(ty, _)| ty) as usize]);
            let is_pointer = |ty: &super::program::Type| matches!(ty.kind(), Kind::Pointer { .. }) && ty.scalars == 1;
            let size = match parameter.zip(ty) {
                Some((parameter, ty)) if parameter.by_value.is_some() || !is_pointer(ty) => {
                    let mut bytes = palette.value(seed, ty, &parameter.ranges, true);
                    bytes.resize(demands.parameters[argument], 0);
                    return Given::Value(bytes);
                }
                Some((_, ty)) if ty.kind().space() == space::SHARED => size.min(SIZES[1]),
                _ => size,
            };
            let initial = Palette::background(seed, size);
            buffers.push(Lazy { argument, seed, start: 0, initial: initial.clone(), is_read: false });
            Given::Buffer(initial)
        };
        let arguments: Vec<_> = seeds.arguments.iter().enumerate().map(argument).collect();
        launch.extra_buffers = arguments.len() - demands.parameters.len();
        (Trial { launch, arguments }, Some(Source { palette, buffers }))
    }

    /// Lets the buffers grow until the IR stays within them.
    fn attempt(&mut self, seeds: &Seeds, most_steps: u64) -> Result<(Trial, Attempt<'a>), Error> {
        let largest = if self.steps < STEPS / 4 && self.size > 0 { SIZES.len() - 1 } else { SIZES.len() - 2 };
        for (size, &bytes) in SIZES[..=largest].iter().enumerate().skip(self.size.min(largest)) {
            let (mut trial, source) = self.trial(seeds, bytes);
            let mut attempt = self.bench.attempt(&mut trial, source, most_steps)?;
            self.steps += OVERHEAD + attempt.interpreter.memory.steps + (trial.arguments.len() * bytes / 64) as u64;
            match attempt.verdict {
                Verdict::Overruns(..) if size < largest => continue,
                Verdict::Agrees(_) => self.size = size.min(1),
                // The PTX may have read what the IR has only made up later.
                Verdict::Differs(_) if self.arguments.is_none() && attempt.interpreter.memory.doubt.is_none() => {
                    attempt = self.bench.attempt(&mut trial, None, most_steps)?;
                }
                _ => {}
            }
            return Ok((trial, attempt));
        }
        unreachable!("the largest size ends the loop")
    }

    /// Cuts the buffers down to what the IR uses, as far as the difference stays.
    fn simplest(
        &self,
        finding: Finding,
        trial: Trial,
        interpreter: &Interpreter<'_>,
        most_steps: u64,
    ) -> Result<(Finding, Trial), Error> {
        let mut best = (finding, trial);
        for (zeros, cuts) in
            [(true, true), (true, false), (false, true)].into_iter().filter(|_| self.arguments.is_none())
        {
            let mut simpler = best.1.clone();
            for (number, given) in simpler.arguments.iter_mut().enumerate() {
                let Given::Buffer(bytes) = given else { continue };
                let start = super::draw::address_of(self.bench.demands.map, &interpreter.parameters, number);
                let shadow = &interpreter.memory.shadow;
                if !shadow.exposed.contains_key(&(0, start)) {
                    let cell = |index: usize| shadow.get(0, start + index as u64);
                    let end = (0..bytes.len()).rfind(|&index| cell(index).is_touched).map_or(0, |last| last + 1);
                    bytes.truncate(if cuts { end.next_multiple_of(4) } else { usize::MAX });
                    (0..bytes.len()).filter(|&index| zeros && !cell(index).is_read).for_each(|index| bytes[index] = 0);
                }
            }
            while simpler.launch.extra_buffers > 0
                && matches!(simpler.arguments.last(), Some(Given::Buffer(bytes)) if bytes.is_empty())
            {
                simpler.arguments.pop();
                simpler.launch.extra_buffers -= 1;
            }
            if let Verdict::Differs(finding) = self.bench.attempt(&mut simpler, None, most_steps)?.verdict
                && std::mem::discriminant(&finding.difference) == std::mem::discriminant(&best.0.difference)
            {
                best = (finding, simpler);
                break;
            }
        }
        Ok(best)
    }
}
