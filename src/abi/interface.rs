//! The layouts of a module's kernels, functions and variables. `docs/schemas/abi-1.json` describes their JSON.
//!
//! Names, offsets, sizes and alignments are those of the PTX. The IR, if there is any, adds types and members.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::facts::{self, Device};
use crate::diagnostic::text::demangle;
use crate::diagnostic::{FileId, Span};
use crate::layout::{Kind, Placed, Rules, TypeId, round_up};
use crate::ptx::spelling::spelling;
use crate::ptx::tree::{self, FunctionKind, is_extern};
use crate::ptx::{self, Space};
use crate::target::{Gpu, PtxVersion, limits};

const SCHEMA_VERSION: u32 = 1;
/// The most members that are listed for one value.
const MOST_MEMBERS: usize = 10_000;

/// What to show beside the kernels, or in their place.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Exported device functions too.
    pub functions: bool,
    /// Variables that the host can reach too.
    pub globals: bool,
    /// Only the struct of this name.
    pub only_type: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Interface {
    schema_version: u32,
    pub(crate) file: String,
    pub(crate) gpu: String,
    pub(crate) pointer_size: u64,
    pub(crate) parameter_limit: u64,
    pub(crate) kernels: Vec<Function>,
    pub(crate) functions: Vec<Function>,
    pub(crate) globals: Vec<Slot>,
    pub(crate) types: Vec<Slot>,
}

/// How a kernel compares with its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum HostAgreement {
    NotLaunched,
    Agrees,
    SizesAgree,
    Unchecked,
    Differs,
}

#[derive(Debug, Serialize)]
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) demangled: Option<String>,
    /// Of a kernel's parameters together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<HostAgreement>,
    pub(crate) parameters: Vec<Slot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Slot>,
    #[serde(skip)]
    pub(crate) span: Option<Span>,
    /// Its index in [`Device::functions`].
    #[serde(skip)]
    pub(super) facts: Option<usize>,
}

/// A parameter, a result, a variable or a member of one.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Slot {
    pub(crate) name: Option<String>,
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    /// A texture, a sampler or a surface has none.
    pub(crate) offset: Option<u64>,
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) store_size: u64,
    pub(crate) api_size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ptx_type: Option<String>,
    /// The bytes that must precede it in a copy that starts with it, for all after it to stay aligned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mapping_padding: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) members: Vec<Slot>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_more_members: bool,
    #[serde(skip)]
    pub(super) span: Option<Span>,
    /// The type in the IR, if the PTX holds a value of it.
    #[serde(skip)]
    pub(super) ty: Option<TypeId>,
    /// Whether a rewrite or the backend passes something other than the IR's type.
    #[serde(skip)]
    pub(super) is_recast: bool,
}

struct Builder<'a> {
    module: &'a ptx::Module<'a>,
    file: FileId,
    placed: Placed<'a>,
}

/// The index of each name, by its spelling in the PTX.
fn by_ptx_name<'n>(
    names: impl Iterator<Item = &'n [u8]> + Clone,
    taken: &FxHashSet<&[u8]>,
) -> FxHashMap<String, usize> {
    let mut found = FxHashMap::default();
    for (position, name) in names.enumerate() {
        let mut spelt = spelling(name);
        while spelt.as_bytes() != name && (taken.contains(spelt.as_bytes()) || found.contains_key(&spelt)) {
            spelt.push('$');
        }
        found.insert(spelt, position);
    }
    found
}

impl Interface {
    /// `device` is empty for PTX that has no IR. `version` is the newest that the PTX may be given.
    pub(crate) fn new(
        name: &str,
        module: &ptx::Module<'_>,
        file: FileId,
        device: &Device,
        gpu: Gpu,
        version: PtxVersion,
    ) -> Self {
        let builder = Builder { module, file, placed: Placed::new(&device.types, Rules::parse(&device.layout)) };
        let function_names = device.functions.iter().map(|each| &each.name[..]);
        let variable_names = device.variables.iter().map(|each| &each.name[..]);
        let taken = function_names.clone().chain(variable_names.clone()).collect();
        let functions = by_ptx_name(function_names, &taken);
        let variables = by_ptx_name(variable_names, &taken);

        let defined = module.functions.iter().filter(|each| each.body.is_some());
        let listed = defined.filter(|each| each.kind == FunctionKind::Entry || each.linkage.is_some());
        let (kernels, functions) = listed
            .map(|each| {
                let facts = functions.get(module.text(each.name)).map(|&index| (index, &device.functions[index]));
                builder.function(each, facts, gpu)
            })
            .partition(|each| each.size.is_some());
        let globals = module
            .top_level_variables()
            .filter(|each| each.linkage.is_some() && !is_extern(each.linkage))
            .filter(|each| matches!(each.space, Space::Global | Space::Const))
            .map(|each| {
                let name = module.text(each.name);
                let facts = variables.get(name).map(|&index| &device.variables[index]);
                let slot = builder.slot(each, facts.map(|facts| facts.ty), 0);
                Slot { name: Some(name.to_owned()), span: facts.map_or(slot.span, |facts| facts.span), ..slot }
            })
            .collect();
        Self {
            schema_version: SCHEMA_VERSION,
            file: name.to_owned(),
            gpu: gpu.to_string(),
            pointer_size: module.address_size() / 8,
            parameter_limit: limits::parameter_bytes(gpu, version),
            kernels,
            functions,
            globals,
            types: device.wanted.iter().map(|wanted| builder.mapped_struct(wanted.ty)).collect(),
        }
    }

    /// Drops what was not asked for.
    pub(crate) fn keep(&mut self, listing: &Listing) {
        self.kernels.retain(|_| listing.only_type.is_none());
        self.functions.retain(|_| listing.functions);
        self.globals.retain(|_| listing.globals);
    }
}

impl Function {
    /// A line for each parameter and each number or pointer in it, without the names that a frontend may change at will.
    pub(crate) fn outline(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (slot, number) in self.parameters.iter().zip(1..) {
            lines.push(format!("#{number}: {} bytes, aligned to {}", slot.size, slot.alignment));
            let mut pending = vec![slot];
            while let Some(slot) = pending.pop() {
                pending.extend(slot.members.iter().rev());
                let is_leaf = slot.members.is_empty() && slot.size != 0;
                lines.extend(
                    is_leaf.then(|| format!("#{number}: {} at offset {}", slot.type_name, slot.offset.unwrap_or(0))),
                );
            }
        }
        lines
    }
}

impl Builder<'_> {
    fn function(&self, function: &tree::Function, facts: Option<(usize, &facts::Function)>, gpu: Gpu) -> Function {
        let module = self.module;
        let is_kernel = function.kind == FunctionKind::Entry;
        let base = limits::parameter_base(gpu, module.packed_bytes(&module[function.parameters]));
        let mut end = 0;
        let parameters = module[function.parameters].iter().enumerate().map(|(index, each)| {
            let is_handle = each.ty.is_some_and(|ty| ty.is_opaque());
            let alignment = if is_handle { 4 } else { module.alignment(each) };
            let offset = if is_kernel { round_up(base.saturating_add(end), alignment) - base } else { 0 };
            let own = facts.and_then(|(_, facts)| facts.parameters.get(index));
            let mut slot = self.slot(each, own.and_then(|own| own.ty), offset);
            if is_handle {
                slot.offset = None;
                slot.size = 0;
                slot.is_recast = true;
            }
            end = offset.saturating_add(slot.size);
            match own {
                Some(own) => Slot { name: own.name.clone(), span: own.span, ..slot },
                None => Slot { name: Some(module.text(each.name).to_owned()), ..slot },
            }
        });
        let parameters = parameters.collect();
        let result =
            module[function.results].first().map(|each| self.slot(each, facts.and_then(|own| own.1.result), 0));
        let name = module.text(function.name);
        Function {
            name: name.to_owned(),
            demangled: demangle(name),
            size: is_kernel.then_some(end),
            host: None,
            parameters,
            result,
            span: facts.map_or(Some(Span::new(self.file, function.name.range())), |(_, facts)| facts.span),
            facts: facts.map(|(index, _)| index),
        }
    }

    fn slot(&self, variable: &tree::Variable, ty: Option<TypeId>, offset: u64) -> Slot {
        let size = self.module.bytes(variable);
        let ptx_type = self.module.type_text(variable);
        let fitting = ty.filter(|&ty| [self.placed.of(ty).size, self.placed.of(ty).stored].contains(&size));
        let slot = match (fitting, ty) {
            (Some(ty), _) => self.member(None, ty, offset, &mut { MOST_MEMBERS }),
            (None, _) => Slot {
                type_name: ty.map_or(&ptx_type[..], |ty| self.placed.types.name(ty)).to_owned(),
                offset: Some(offset),
                store_size: size,
                api_size: size,
                is_recast: ty.is_some(),
                ..Slot::default()
            },
        };
        let span = Some(Span::new(self.file, variable.name.range()));
        Slot { size, alignment: self.module.alignment(variable), ptx_type: Some(ptx_type), span, ty, ..slot }
    }

    /// `room` counts down the members that may yet be listed.
    fn member(&self, name: Option<String>, ty: TypeId, offset: u64, room: &mut usize) -> Slot {
        let placed = &self.placed;
        let measures = self.placed.of(ty);
        let parts: Vec<_> = match *placed.types.kind(ty) {
            // The first element stands for all, if there is more to it than the array's type shows.
            Kind::Array(element, 1..) if self.has_detail(element) => vec![("[0]".to_owned(), 0, element)],
            _ => (placed.fields(ty).enumerate().take(*room + 1))
                .map(|(index, (start, field))| (format!(".{index}"), start, field))
                .collect(),
        };
        let count = parts.len();
        let members: Vec<_> = parts
            .into_iter()
            .map_while(|(name, start, part)| {
                *room = room.checked_sub(1)?;
                Some(self.member(Some(name), part, offset.saturating_add(start), room))
            })
            .collect();
        Slot {
            name,
            type_name: placed.types.name(ty).to_owned(),
            offset: Some(offset),
            size: measures.size,
            alignment: measures.alignment,
            store_size: measures.stored,
            api_size: placed.api_size(ty),
            has_more_members: members.len() < count,
            members,
            ..Slot::default()
        }
    }

    fn has_detail(&self, ty: TypeId) -> bool {
        match *self.placed.types.kind(ty) {
            Kind::Struct { .. } => true,
            Kind::Array(element, _) => self.has_detail(element),
            _ => self.placed.of(ty).stored != self.placed.of(ty).size,
        }
    }

    /// A struct with the padding that OpenMP needs to map it from each member on: the device's copy starts aligned.
    fn mapped_struct(&self, ty: TypeId) -> Slot {
        let mut whole = self.member(None, ty, 0, &mut { MOST_MEMBERS });
        let alignment = whole.alignment;
        let mut pending: Vec<_> = whole.members.iter_mut().collect();
        while let Some(member) = pending.pop() {
            member.mapping_padding = member.offset.map(|offset| offset % alignment);
            pending.extend(&mut member.members);
        }
        whole
    }
}
