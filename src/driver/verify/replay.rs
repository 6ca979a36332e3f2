//! The `ptxgen run` command for a launch.

use crate::diagnostic::text::quoted;
use crate::driver::Driver;
use crate::launch::ParameterType;
use crate::machine::{Module, spell};
use crate::verify::{Circumstance, OwnedArgument, Trial};

/// A longer one does not fit on a screen.
const LONGEST: usize = 3000;

pub(super) struct Replay<'a> {
    pub(super) trial: &'a Trial,
    pub(super) types: &'a [ParameterType],
    pub(super) circumstance: Option<Circumstance>,
}

impl Replay<'_> {
    /// As the help of a finding. `driver` is what compiles the files, unless they are PTX.
    pub(super) fn command<'f>(
        &self,
        files: impl Iterator<Item = &'f str>,
        driver: Option<&Driver>,
        has_other_kernels: bool,
    ) -> String {
        let Trial { launch, arguments } = self.trial;
        if launch.recorded.is_some() {
            return "`ptxgen verify` shows it again on the file that `ptxgen exec --record` writes for this launch"
                .to_owned();
        }
        let mut words = Vec::from_iter(files.map(str::to_owned));
        words.extend(driver.into_iter().flat_map(flags));
        words.extend(launch.kernel.iter().filter(|_| has_other_kernels).map(|name| format!("--kernel={name}")));
        let mut shape = Vec::new();
        for (flag, sizes) in [("grid", launch.grid), ("block", launch.block), ("cluster", launch.cluster)] {
            let sizes = sizes.filter(|&sizes| sizes != [1; 3] || flag == "cluster");
            shape.extend(sizes.map(|sizes| format!("--{flag}={}", spell(sizes))));
        }
        words.extend(shape.clone());
        words.extend((launch.shared > 0).then(|| format!("--shared={}", launch.shared)));
        if let Some(Circumstance::Seed(seed)) = self.circumstance {
            words.push(format!("--seed={seed}"));
        }
        for (number, argument) in arguments.iter().enumerate() {
            let is_extra = number + launch.extra_buffers >= arguments.len();
            words.extend([
                if is_extra { "--extra" } else { "--arg" }.to_owned(),
                spec(argument, self.types.get(number)),
            ]);
        }
        let command = words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        match (command.len() > LONGEST, shape.join(" ")) {
            (false, _) => format!("this shows it again: ptxgen run {command}"),
            (true, shape) if shape.is_empty() => {
                "the launch is too long to show; the same `--seed` makes it again".to_owned()
            }
            (true, shape) => {
                format!("the launch has `{shape}`, and is too long to show; the same `--seed` makes it again")
            }
        }
    }
}

/// Those that shape the code.
fn flags(driver: &Driver) -> Vec<String> {
    let codegen = &driver.settings.codegen;
    let switches = [
        (codegen.relocatable, "-c"),
        (codegen.flush_to_zero, "--ftz"),
        (codegen.approximate_division, "--approx-div"),
        (codegen.approximate_sqrt, "--approx-sqrt"),
        (codegen.relaxed_atomics, "--relaxed-atomics"),
        (codegen.roots.is_some(), "--kernels-only"),
    ];
    let valued = [
        codegen.arch.map(|gpu| format!("--arch={gpu}")),
        codegen.ptx_version.map(|version| format!("--ptx-version={version}")),
        codegen
            .triple
            .as_ref()
            .map(|triple| format!("{}={triple}", if triple.contains('-') { "-mtriple" } else { "-march" })),
        codegen.opt_level.map(|level| format!("-O{}", level as u8)),
        codegen.fmad.map(|is_on| format!("--fmad={}", if is_on { "on" } else { "off" })),
        codegen.debug_info.map(|level| format!("--debug-info={level:?}").to_lowercase()),
        driver.llc.as_ref().map(|llc| format!("--llc={}", llc.path.display())),
    ];
    (valued.into_iter().flatten())
        .chain(switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned()))
        .chain(codegen.llvm_arguments.iter().map(|each| format!("--llvm-arg={each}")))
        .chain(codegen.roots.iter().flatten().map(|each| format!("--keep={each}")))
        .chain(
            driver
                .settings
                .rules
                .externals
                .iter()
                .filter(|each| !Module::DEVICE_RUNTIME.contains(&each.as_str()))
                .map(|each| format!("--external={each}")),
        )
        .collect()
}

/// A buffer is written as words or bytes, without those that are zero.
fn spec(argument: &OwnedArgument, ty: Option<&ParameterType>) -> String {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    let show = |number: u64| if number < 1000 { number.to_string() } else { format!("{number:#x}") };
    if let (OwnedArgument::Value(bytes), Some(ParameterType::Float(format))) = (argument, ty) {
        return format!("{format}:{:#x}", number(bytes));
    }
    match argument {
        OwnedArgument::Null => "null".to_owned(),
        OwnedArgument::Within { argument, offset: 0 } => format!("arg:{argument}"),
        OwnedArgument::Within { argument, offset } => format!("arg:{argument}+{offset}"),
        OwnedArgument::Value(bytes) if matches!(bytes.len(), 1 | 2 | 4 | 8) => {
            format!("u{}:{}", 8 * bytes.len(), show(number(bytes)))
        }
        OwnedArgument::Value(bytes) => format!("bytes:{}", hex::encode(bytes)),
        OwnedArgument::Buffer(bytes) => {
            let size = if bytes.len() % 4 == 0 { 4 } else { 1 };
            let mut next = None;
            let values =
                bytes.chunks(size).map(number).enumerate().filter(|&(_, value)| value != 0).map(|(index, value)| {
                    let follows = next.replace(index + 1) == Some(index);
                    if follows { show(value) } else { format!("{index}={}", show(value)) }
                });
            let values = values.collect::<Vec<_>>().join(",");
            format!("u{}[{}]{}{values}", 8 * size, bytes.len() / size, if values.is_empty() { "" } else { ":" })
        }
    }
}
