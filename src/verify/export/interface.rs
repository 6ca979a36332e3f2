//! What the host must know of a kernel: where its parameters lie, and what it asks of a launch.

use super::Exporter;
use crate::lint::kernel::{sizes, total};
use crate::llvm::{AttributeIndex, Function, Global, Linkage, Value};
use crate::target::limits::PARAMETER_ALIGNMENT;
use crate::verify::program::{KernelInterface, ParameterLayout};

/// Whether a compiler must keep a definition that nothing uses.
pub(super) fn is_required(symbol: Global<'_>) -> bool {
    use Linkage::{LLVMCommonLinkage, LLVMExternalLinkage, LLVMWeakAnyLinkage, LLVMWeakODRLinkage};
    matches!(symbol.linkage(), LLVMExternalLinkage | LLVMWeakAnyLinkage | LLVMWeakODRLinkage | LLVMCommonLinkage)
}

impl<'m> Exporter<'_, 'm> {
    pub(super) fn interface(&self, kernel: Function<'m>) -> KernelInterface {
        let parameters =
            kernel.parameters().enumerate().map(|(index, value)| self.parameter_layout(kernel, index, value));
        let bound = |key| total(kernel, key).filter(|&most| most > 0);
        KernelInterface {
            parameters: parameters.collect(),
            is_local: kernel.is_local(),
            is_required: is_required(*kernel),
            required_block: sizes(kernel, "nvvm.reqntid"),
            most_threads: bound("nvvm.maxntid"),
            // A size of 0 leaves it to the launch.
            required_cluster: sizes(kernel, "nvvm.cluster_dim").filter(|sizes| sizes[0] != 0),
            most_cluster_blocks: bound("nvvm.maxclusterrank"),
        }
    }

    fn parameter_layout(&self, kernel: Function<'m>, index: usize, value: Value<'m>) -> ParameterLayout {
        let attributes = kernel.attributes();
        let by_value = attributes.byval_type(index);
        let ty = by_value.unwrap_or(value.ty());
        if !ty.has_fixed_size() {
            return ParameterLayout { bytes: 0, alignments: [1; 2] };
        }
        let of_type = self.layout.alignment(ty).min(PARAMETER_ALIGNMENT);
        let stated = attributes.passed_alignment(AttributeIndex::Parameter(index));
        let stated = stated.or(by_value.and(attributes.alignment(index))).unwrap_or(of_type);
        ParameterLayout { bytes: self.layout.size(ty), alignments: [stated, stated.max(of_type)] }
    }
}
