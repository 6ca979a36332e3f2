//! What a caller asks to run, and whether a GPU would take it.

use super::decode::Item;
use super::limits;
use super::memory::Map;
use super::registers::LANES;
use super::scalar::ParameterType;
use super::shape::{Shape, spell, volume};
use crate::diagnostic::text::{demangle, list, nearest, printable, symbol};
use crate::error::Error;
use crate::ptx::tree::{Function, FunctionKind};
use crate::ptx::{Keyword, Module, Resolved};

/// Which kernel to run, and how. Start from [`Launch::default`], which is one thread of the only kernel.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Launch {
    /// Its name, mangled or demangled. By default the only one.
    pub kernel: Option<String>,
    /// The number of blocks. By default one cluster.
    pub grid: Option<[u32; 3]>,
    /// The threads of a block. By default what the kernel requires, else one.
    pub block: Option<[u32; 3]>,
    /// The blocks of a cluster. By default what the kernel requires, else one.
    pub cluster: Option<[u32; 3]>,
    /// The bytes of dynamic shared memory.
    pub shared: u32,
    /// Leaves out the checks for races and unwritten memory. Bounds and alignment are always checked.
    pub unchecked: bool,
    /// Follows the thread with this number in the grid: that of its block times the size of a block, plus its own.
    pub trace: Option<u64>,
    /// How many arguments, after those for the parameters, are buffers for pointers in structs or in memory. Number K of
    /// them, up to 7, is at `0x400000000000 + K * 0x100000000`, or with 32 bits at `0xc0000000 + K * 0x2000000`.
    pub extra_buffers: usize,
    /// The numbers of the arguments that are NumPy's arrays without dimensions.
    #[doc(hidden)]
    pub without_dimensions: Vec<usize>,
}

pub(super) fn refusal(problem: impl Into<String>, help: impl Into<String>) -> Error {
    Error::Launch { problem: printable(&problem.into()), help: printable(&help.into()) }
}

#[derive(Clone, Copy)]
pub(super) struct Kernel<'m> {
    pub(super) item: Item,
    pub(super) module: &'m Module<'m>,
    pub(super) function: &'m Function,
}

/// The ways to write a C++ name: in full, without parameters and result, and then without template arguments too.
fn spellings(readable: &str) -> [String; 3] {
    let (mut depth, mut start, mut end) = (0, 0, readable.len());
    for (index, character) in readable.char_indices() {
        match character {
            '(' if depth == 0 && !readable[index..].starts_with("(anonymous") => {
                end = index;
                break;
            }
            '<' | '(' => depth += 1,
            '>' | ')' => depth -= 1,
            ' ' if depth == 0 => start = index + 1,
            _ => {}
        }
    }
    let name = &readable[start..end];
    [readable, name, name.split('<').next().unwrap_or(name)].map(|each| each.replace(' ', ""))
}

/// What a launch of a kernel must keep to.
pub(crate) struct Demands {
    pub(crate) name: String,
    pub(crate) map: Map,
    /// The size of each.
    pub(crate) parameters: Vec<usize>,
    pub(crate) types: Vec<ParameterType>,
    pub(crate) block: Option<[u32; 3]>,
    pub(crate) most_threads: u64,
    pub(crate) cluster: Option<[u32; 3]>,
    pub(crate) needs_cluster: bool,
}

impl Demands {
    /// Of the kernel with this name, or of the only one.
    pub(crate) fn of(units: &[Resolved<'_>], name: Option<&str>) -> Result<Self, Error> {
        let kernel = Kernel::find(units, name)?;
        let (module, most) = (kernel.module, kernel.sizes(Keyword::MaxNTid).map(volume).filter(|&most| most > 0));
        Ok(Self {
            name: kernel.name().to_owned(),
            map: kernel.map(),
            parameters: module[kernel.function.parameters].iter().map(|each| module.bytes(each) as usize).collect(),
            types: module[kernel.function.parameters].iter().map(|each| kernel.parameter_type(each)).collect(),
            block: kernel.sizes(Keyword::ReqNTid),
            most_threads: most.unwrap_or(limits::BLOCK_THREADS),
            cluster: kernel.sizes(Keyword::ReqNCtaPerCluster),
            needs_cluster: kernel.sizes(Keyword::ExplicitCluster).is_some(),
        })
    }
}

impl<'m> Kernel<'m> {
    pub(super) fn map(&self) -> Map {
        Map { is_64_bit: self.module.address_size() == 64 }
    }

    pub(super) fn name(&self) -> &'m str {
        self.module.text(self.function.name)
    }

    pub(super) fn find(units: &'m [Resolved<'m>], wanted: Option<&str>) -> Result<Self, Error> {
        /// How many kernels a message lists.
        const LISTED: usize = 12;
        let mut all = Vec::new();
        for (unit, Resolved { module, .. }) in (0..).zip(units) {
            let kernels = (0..)
                .zip(&module.functions)
                .filter(|(_, each)| each.kind == FunctionKind::Entry && each.body.is_some());
            all.extend(kernels.map(|(index, function)| Self { item: (unit, index), module, function }));
        }
        if let Some(exact) = all.iter().find(|kernel| Some(kernel.name()) == wanted) {
            return Ok(*exact);
        }
        let is_meant = |kernel: &&Self| {
            wanted.is_none_or(|wanted| {
                demangle(kernel.name()).is_some_and(|name| spellings(&name).contains(&wanted.replace(' ', "")))
            })
        };
        let meant: Vec<Self> = all.iter().filter(is_meant).copied().collect();
        let choose = |kernels: &[Self]| {
            let more = kernels.len().checked_sub(LISTED).filter(|&more| more > 0).map(|more| format!("{more} more"));
            format!(
                "choose with `--kernel` from {}",
                list(kernels.iter().take(LISTED).map(|each| symbol(each.name())).chain(more), "and")
            )
        };
        match (&meant[..], wanted) {
            ([only], _) => Ok(*only),
            _ if all.is_empty() => {
                Err(refusal("there is no kernel to run", "a kernel is `ptx_kernel` in LLVM IR, and `.entry` in PTX"))
            }
            ([], Some(wanted)) => {
                let near = nearest(wanted, all.iter().map(Self::name)).map(|near| format!("did you mean `{near}`?"));
                Err(refusal(format!("there is no kernel `{wanted}`"), near.unwrap_or_else(|| choose(&all))))
            }
            (_, Some(wanted)) => Err(refusal(format!("{} kernels are called `{wanted}`", meant.len()), choose(&meant))),
            (_, None) => Err(refusal(format!("there are {} kernels", meant.len()), choose(&meant))),
        }
    }

    /// The numbers of a directive of the kernel, filled up with ones.
    fn sizes(&self, keyword: Keyword) -> Option<[u32; 3]> {
        let mut numbers = self.module.integers(self.module.directive(self.function.directives, keyword)?.operands);
        Some([(); 3].map(|()| numbers.next().map_or(1, |number| number.min(u32::MAX.into()) as u32)))
    }

    /// The size that is given, which must be the one that the kernel requires.
    fn required(&self, noun: &str, given: Option<[u32; 3]>, keyword: Keyword) -> Result<Option<[u32; 3]>, Error> {
        match (given, self.sizes(keyword)) {
            (Some(given), Some(required)) if given != required => Err(refusal(
                format!("{} requires a {noun} of {}, and not {}", symbol(self.name()), spell(required), spell(given)),
                format!("leave `--{noun}` out, or change the kernel's `{}`", keyword.text()),
            )),
            (given, required) => Ok(given.or(required)),
        }
    }

    pub(super) fn shape(&self, launch: &Launch) -> Result<Shape, Error> {
        let block = self.required("block", launch.block, Keyword::ReqNTid)?.unwrap_or([1; 3]);
        let stated = self.required("cluster", launch.cluster, Keyword::ReqNCtaPerCluster)?;
        let cluster = stated.unwrap_or([1; 3]);
        let grid = match launch.grid {
            Some(grid) if self.sizes(Keyword::BlocksAreClusters).is_some() => {
                [0, 1, 2].map(|axis| grid[axis].saturating_mul(cluster[axis]))
            }
            given => given.unwrap_or(cluster),
        };
        for (noun, sizes, most, bound, unit) in [
            ("block", block, limits::BLOCK, (limits::BLOCK_THREADS, Keyword::MaxNTid), "threads"),
            (
                "cluster",
                cluster,
                [limits::CLUSTER_BLOCKS as u32; 3],
                (limits::CLUSTER_BLOCKS, Keyword::MaxClusterRank),
                "blocks",
            ),
        ] {
            let subject = format!("a {noun} of {}", spell(sizes));
            if volume(sizes) > bound.0 || (0..3).any(|axis| !(1..=most[axis]).contains(&sizes[axis])) {
                let help =
                    format!("a {noun} has from 1 to {} {unit}, and at most {} along the axes", bound.0, spell(most));
                return Err(refusal(format!("no GPU takes {subject}"), help));
            }
            if let Some(own) = self.sizes(bound.1).map(volume).filter(|&own| own > 0 && volume(sizes) > own) {
                let problem =
                    format!("{} takes at most {own} {unit} in a {noun}, and not {}", symbol(self.name()), spell(sizes));
                return Err(refusal(problem, format!("lower `--{noun}`, or raise the kernel's `{}`", bound.1.text())));
            }
        }
        if (0..3).any(|axis| !(1..=limits::GRID[axis]).contains(&grid[axis])) {
            let help = format!("a grid has from 1 to {} blocks along the axes", spell(limits::GRID));
            return Err(refusal(format!("no GPU takes a grid of {}", spell(grid)), help));
        }
        if (0..3).any(|axis| grid[axis] % cluster[axis] != 0) {
            let problem = format!("a grid of {} cannot be divided into clusters of {}", spell(grid), spell(cluster));
            return Err(refusal(problem, "`--grid` counts blocks; make it a multiple of the cluster along each axis"));
        }
        if stated.is_none() && self.sizes(Keyword::ExplicitCluster).is_some() {
            return Err(refusal(
                format!("{} must be launched in clusters", symbol(self.name())),
                "give their size with `--cluster`",
            ));
        }
        if volume(grid).saturating_mul(volume(block).next_multiple_of(LANES as u64)) > limits::GRID_THREADS {
            let problem =
                format!("a grid of {} with blocks of {} is too large to run on a CPU", spell(grid), spell(block));
            return Err(refusal(
                problem,
                format!(
                    "the limit is {} warps; try the kernel on a smaller problem",
                    limits::GRID_THREADS / LANES as u64
                ),
            ));
        }
        let threads = volume(grid) * volume(block);
        if let Some(thread) = launch.trace.filter(|&thread| thread >= threads) {
            return Err(refusal(
                format!("there is no thread {thread} to trace"),
                format!("the threads of this launch are 0 to {}", threads - 1),
            ));
        }
        Ok(Shape { grid, block, cluster, has_clusters: stated.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::spellings;

    #[test]
    fn a_template_is_known_by_its_shorter_names() {
        assert_eq!(spellings("void a::f<float, 16>(float const*)")[1..], ["a::f<float,16>", "a::f"]);
        assert_eq!(spellings("(anonymous namespace)::k(int)")[2], "(anonymousnamespace)::k");
    }
}
