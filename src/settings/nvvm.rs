//! The options of libNVVM, as ptxgen's own.

use super::{DebugInfo, Emit, OptLevel, Options};
use crate::error::Error;
use crate::target::Gpu;

/// libNVVM's of CUDA 12.
const DEFAULT_GPU: &str = "sm_52";
/// They tune how long libNVVM takes, or what ptxas will do.
const IGNORED: [&str; 4] = ["-split-compile", "-jump-table-density", "-Ofast-compile", "-maxreg"];

/// `base` with all that shapes the code as these options of `nvvmCompileProgram` have it.
///
/// libNVVM fuses when it optimises, takes atomics as CUDA's, and leaves undefined symbols to the linker.
pub(crate) fn as_libnvvm(options: &[String], base: &Options) -> Result<Options, Error> {
    let mut own = Options {
        arch: DEFAULT_GPU.parse().ok(),
        opt_level: Some(OptLevel::O3),
        debug_info: None,
        fmad: None,
        relaxed_atomics: true,
        relocatable: true,
        flush_to_zero: false,
        approximate_division: false,
        approximate_sqrt: false,
        emit: Emit::Ptx,
        ..base.clone()
    };
    for option in options {
        let unsupported = || Error::usage(format!("{option} is an unsupported option"));
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let switch = || ["0", "1"].iter().position(|&each| each == value).map(|at| at == 1).ok_or_else(unsupported);
        match (name, value) {
            ("-g", "") => own.debug_info = Some(DebugInfo::Full),
            ("-generate-line-info", "") => {}
            ("-opt", "0") => own.opt_level = Some(OptLevel::O0),
            ("-opt", "1") => own.opt_level = Some(OptLevel::O1),
            ("-opt", "2") => own.opt_level = Some(OptLevel::O2),
            ("-opt", "3") => own.opt_level = Some(OptLevel::O3),
            ("-arch", _) => {
                let gpu = value.strip_prefix("compute_").and_then(|number| format!("sm_{number}").parse().ok());
                own.arch = Some(gpu.filter(|&gpu| Gpu::is_in_llvm(gpu)).ok_or_else(unsupported)?);
            }
            ("-ftz", _) => own.flush_to_zero = switch()?,
            ("-prec-div", _) => own.approximate_division = !switch()?,
            ("-prec-sqrt", _) => own.approximate_sqrt = !switch()?,
            ("-fma", _) => own.fmad = Some(switch()?),
            _ if IGNORED.contains(&name) => {}
            _ => return Err(unsupported()),
        }
    }
    let optimises = own.opt_level != Some(OptLevel::O0);
    own.fmad.get_or_insert(optimises);
    if optimises {
        own.debug_info.get_or_insert(DebugInfo::Lines);
    }
    Ok(own)
}
