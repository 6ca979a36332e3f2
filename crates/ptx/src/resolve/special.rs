//! The special registers, which every module has without declaring them.

use crate::keywords::Type::{self, B32, Pred, U32, U64};
use crate::requirement::{Requirement, since};

/// Special registers that differ only in name.
pub(crate) struct Family {
    names: &'static [&'static str],
    pub(super) ty: Type,
    /// 4 for those that have `.x`, `.y` and `.z`.
    pub(super) lanes: u32,
    pub(crate) requirement: Requirement,
}

const fn family(names: &'static [&'static str], ty: Type, lanes: u32, requirement: Requirement) -> Family {
    Family { names, ty, lanes, requirement }
}

/// `%envreg0` to `%envreg31` belong to the row of `%envreg0`.
const ENVIRONMENT_REGISTERS: u8 = 32;

#[rustfmt::skip]
pub(crate) const FAMILIES: &[Family] = &[
    family(&["%tid", "%ntid", "%ctaid", "%nctaid"], U32, 4, since(10, 0)),
    family(&["%laneid", "%warpid", "%smid", "%clock", "%pm0", "%pm1", "%pm2", "%pm3"], U32, 1, since(10, 0)),
    family(&["%gridid"], U64, 1, since(10, 0)),
    family(&["%envreg0"], B32, 1, since(10, 0)),
    family(&["%nwarpid", "%nsmid"], U32, 1, since(20, 20)),
    family(&["%lanemask_eq", "%lanemask_le", "%lanemask_lt", "%lanemask_ge", "%lanemask_gt"], U32, 1, since(20, 20)),
    family(&["%clock64"], U64, 1, since(20, 20)),
    family(&["%pm4", "%pm5", "%pm6", "%pm7"], U32, 1, since(30, 20)),
    family(&["%globaltimer"], U64, 1, since(31, 30)),
    family(&["%globaltimer_lo", "%globaltimer_hi"], U32, 1, since(31, 30)),
    family(&["%pm0_64", "%pm1_64", "%pm2_64", "%pm3_64"], U64, 1, since(40, 50)),
    family(&["%pm4_64", "%pm5_64", "%pm6_64", "%pm7_64"], U64, 1, since(40, 50)),
    family(&["%total_smem_size", "%dynamic_smem_size"], U32, 1, since(41, 20)),
    family(&["%clock_hi"], U32, 1, since(50, 20)),
    family(&["%reserved_smem_offset_begin", "%reserved_smem_offset_end"], B32, 1, since(76, 80)),
    family(&["%reserved_smem_offset_cap", "%reserved_smem_offset_0", "%reserved_smem_offset_1"], B32, 1, since(76, 80)),
    family(&["%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid"], U32, 4, since(78, 90)),
    family(&["%cluster_ctarank", "%cluster_nctarank"], U32, 1, since(78, 90)),
    family(&["%is_explicit_cluster"], Pred, 1, since(78, 90)),
    family(&["%current_graph_exec"], U64, 1, since(80, 50)),
    family(&["%aggr_smem_size"], U32, 1, since(81, 90)),
    // ptxas 13 has these names. Their types and requirements are not established, so the row asks for little.
    family(&["%perctamemoryoffset", "%perctamemorysize", "%sm_ctaid"], B32, 1, since(90, 0)),
    family(&["%locality_domain_id", "%locality_domain_supplemental_sm"], B32, 1, since(95, 100)),
    // ptxas declares this name in every module.
    family(&["A7"], B32, 1, since(10, 0)),
];

/// The index in [`FAMILIES`] of a special register.
pub(crate) fn find(name: &str) -> Option<u8> {
    let number = name.strip_prefix("%envreg").and_then(|number| number.parse::<u8>().ok());
    let name = if number.is_some_and(|number| number < ENVIRONMENT_REGISTERS) { "%envreg0" } else { name };
    FAMILIES.iter().position(|family| family.names.contains(&name)).map(|index| index as u8)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().flat_map(|family| family.names).copied()
}
