//! Linking: which definition each name stands for. It gives numbers to functions and variables, and no addresses.

use std::sync::Arc;

use ptxgen_ptx::tree::{self, FunctionKind, ItemKind, is_extern};
use ptxgen_ptx::{self as ptx, Keyword, Linkage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::unit::{Key, Unit};
use crate::fault::Unsupported;
use crate::memory::Space;

/// A declaration: the number of its unit, and an index into one of that unit's lists.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub(crate) unit: usize,
    pub(crate) index: usize,
}

/// What has an address only once a module is loaded, or a kernel is launched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// An index into [`Symbols::variables`], and an offset.
    Variable(u32, u64),
    DynamicShared,
    /// Of the kernel, by its position.
    Parameter(usize),
    Function(u32),
}

/// A variable in global, constant or shared memory. All of `name<N>` are one.
pub(crate) struct Variable {
    pub(crate) item: Item,
    pub(crate) name: Arc<str>,
    pub(crate) space: Space,
    pub(crate) bytes: u64,
    pub(crate) alignment: u64,
    pub(crate) is_managed: bool,
    /// The distance between the members of `name<N>`.
    stride: u64,
}

#[derive(Default)]
pub(crate) struct Symbols {
    /// The device functions, which have the numbers from 1 on, and then the kernels.
    functions: Vec<Item>,
    pub(crate) device_functions: u32,
    pub(crate) variables: Vec<Variable>,
    /// The largest that any array in the dynamic shared memory asks for.
    pub(crate) dynamic_alignment: u64,
    /// By declaration.
    function_numbers: FxHashMap<Item, u32>,
    variable_numbers: FxHashMap<Item, u32>,
    /// The first definition with each name.
    pub(super) named_functions: FxHashMap<String, u32>,
    pub(super) named_variables: FxHashMap<Arc<str>, u32>,
}

#[derive(Default)]
struct Definitions<'m> {
    private: FxHashMap<(usize, &'m str), Item>,
    exported: FxHashMap<&'m str, (Linkage, Item)>,
}

impl<'m> Definitions<'m> {
    fn add(&mut self, name: &'m str, linkage: Option<Linkage>, item: Item) {
        let Some(linkage) = linkage else {
            self.private.insert((item.unit, name), item);
            return;
        };
        let known = self.exported.entry(name).or_insert((linkage, item));
        if linkage == Linkage::Visible && known.0 != Linkage::Visible {
            *known = (linkage, item);
        }
    }

    fn find(&self, unit: usize, name: &str) -> Option<Item> {
        self.private.get(&(unit, name)).or_else(|| Some(&self.exported.get(name)?.1)).copied()
    }
}

pub(crate) fn space_of(variable: &tree::Variable) -> Option<Space> {
    Some(match variable.space {
        ptx::Space::Global => Space::Global,
        ptx::Space::Shared => Space::Shared,
        ptx::Space::Const => Space::Const,
        ptx::Space::Param => Space::Param,
        ptx::Space::Local => Space::Local,
        ptx::Space::Reg | ptx::Space::Sreg | ptx::Space::Tex => return None,
    })
}

/// For `name<N>`, those of one.
pub(crate) fn bytes_of(tree: &ptx::Module<'_>, variable: &tree::Variable) -> u64 {
    tree.bytes(variable) / u64::from(variable.count.unwrap_or(1).max(1))
}

/// The declarations and definitions of functions, without prototypes.
fn declared_functions(units: &[Arc<Unit>]) -> impl Iterator<Item = (Item, &str, &tree::Function)> {
    units.iter().map(|unit| unit.tree()).enumerate().flat_map(|(unit, tree)| {
        let functions = tree.functions.iter().enumerate().filter(|(_, each)| each.kind != FunctionKind::Prototype);
        functions.map(move |(index, function)| (Item { unit, index }, tree.text(function.name), function))
    })
}

/// The declarations of the variables that are no thread's own, and that have addresses.
fn declared_variables(units: &[Arc<Unit>]) -> impl Iterator<Item = (Item, &str, &tree::Variable, Space)> {
    units.iter().map(|unit| unit.tree()).enumerate().flat_map(|(unit, tree)| {
        tree.variables.iter().enumerate().filter_map(move |(index, variable)| {
            let space =
                space_of(variable).filter(|space| matches!(space, Space::Global | Space::Shared | Space::Const))?;
            let is_opaque = variable.ty.is_some_and(ptx::Type::is_opaque);
            (!is_opaque).then(|| (Item { unit, index }, tree.text(variable.name), variable, space))
        })
    })
}

impl Symbols {
    pub(super) fn link(units: &[Arc<Unit>]) -> Self {
        let mut symbols = Self { dynamic_alignment: 16, ..Self::default() };
        symbols.link_functions(units);
        symbols.link_variables(units);
        symbols
    }

    fn link_functions(&mut self, units: &[Arc<Unit>]) {
        let mut definitions = Definitions::default();
        // A definition has the linkage of its first declaration.
        let mut linkages = FxHashMap::default();
        for (item, name, function) in declared_functions(units) {
            let linkage = *linkages.entry((item.unit, name)).or_insert(function.linkage.map(|(linkage, _)| linkage));
            if function.body.is_some() {
                definitions.add(name, linkage, item);
            }
        }
        for (unit, tree) in units.iter().map(|unit| unit.tree()).enumerate() {
            for alias in tree.directives.iter().filter(|directive| directive.keyword == Keyword::Alias) {
                if let [name, target] = tree[alias.operands]
                    && let Some(target) = definitions.find(unit, tree.text(target.at))
                {
                    let name = tree.text(name.at);
                    definitions.add(name, linkages.get(&(unit, name)).copied().flatten(), target);
                }
            }
        }
        let mut numbers = FxHashMap::default();
        for kind in [FunctionKind::Func, FunctionKind::Entry] {
            self.device_functions = self.functions.len() as u32;
            for (item, name, function) in declared_functions(units).filter(|(.., function)| function.kind == kind) {
                let definition = definitions.find(item.unit, name).unwrap_or(item);
                let number = *numbers.entry(definition).or_insert_with(|| {
                    self.functions.push(definition);
                    self.functions.len() as u32
                });
                self.function_numbers.insert(item, number);
                if function.body.is_some() {
                    self.named_functions.entry(name.to_owned()).or_insert(number);
                }
            }
        }
    }

    fn link_variables(&mut self, units: &[Arc<Unit>]) {
        let mut top_level = FxHashSet::default();
        for (unit, tree) in units.iter().map(|unit| unit.tree()).enumerate() {
            for item in &tree.items {
                if let ItemKind::Variables(run) = item.kind {
                    top_level.extend(run.indices().map(|index| Item { unit, index }));
                }
            }
        }
        let mut definitions = Definitions::default();
        for (item, name, variable, _) in declared_variables(units) {
            if top_level.contains(&item) && !is_extern(variable.linkage) {
                definitions.add(name, variable.linkage.map(|(linkage, _)| linkage), item);
            }
        }
        let mut numbers = FxHashMap::default();
        for (item, name, variable, space) in declared_variables(units) {
            let tree = units[item.unit].tree();
            let is_linked = top_level.contains(&item) || is_extern(variable.linkage);
            let definition = match definitions.find(item.unit, name).filter(|_| is_linked) {
                Some(definition) => definition,
                None if !is_extern(variable.linkage) => item,
                None if space != Space::Shared => continue,
                None if tree.is_unsized(variable) => {
                    self.dynamic_alignment = self.dynamic_alignment.max(tree.alignment(variable));
                    continue;
                }
                // ptxas drops the `.extern` of shared memory that has a size, and so makes it static.
                None => {
                    definitions.add(name, Some(Linkage::Weak), item);
                    item
                }
            };
            let number = *numbers.entry(definition).or_insert_with(|| {
                let tree = units[definition.unit].tree();
                self.define(tree, definition, space_of(&tree.variables[definition.index]).unwrap_or(space))
            });
            self.variable_numbers.insert(item, number);
        }
    }

    fn define(&mut self, tree: &ptx::Module<'_>, item: Item, space: Space) -> u32 {
        let declared = &tree.variables[item.index];
        let name: Arc<str> = tree.text(declared.name).into();
        let alignment = tree.alignment(declared);
        let size = bytes_of(tree, declared);
        let stride = size.checked_next_multiple_of(alignment).unwrap_or(size);
        let bytes = stride.saturating_mul(declared.count.unwrap_or(1).saturating_sub(1).into()).saturating_add(size);
        let number = self.variables.len() as u32;
        self.named_variables.entry(name.clone()).or_insert(number);
        let is_managed = tree.directive(declared.attributes, Keyword::Managed).is_some();
        self.variables.push(Variable { item, name, space, bytes, alignment, is_managed, stride });
        number
    }

    /// The highest number of a function.
    pub(crate) fn function_count(&self) -> u32 {
        self.functions.len() as u32
    }

    /// Its definition, or its declaration if there is none.
    pub(crate) fn function(&self, number: u32) -> Item {
        self.functions[number as usize - 1]
    }

    /// The number of the function that a declaration stands for.
    pub(crate) fn function_number(&self, unit: usize, index: u32) -> Result<u32, Unsupported> {
        self.function_numbers.get(&Item { unit, index: index as usize }).copied().ok_or(Unsupported::Form)
    }

    /// What a variable that is no thread's own stands for.
    pub(crate) fn variable(&self, unit: usize, tree: &ptx::Module<'_>, key: Key) -> Result<Symbol, Unsupported> {
        let (index, member) = key;
        if let Some(&number) = self.variable_numbers.get(&Item { unit, index: index as usize }) {
            return Ok(Symbol::Variable(number, self.variables[number as usize].stride.wrapping_mul(member.into())));
        }
        let declared = &tree.variables[index as usize];
        let name = tree.text(declared.name).to_owned();
        match (is_extern(declared.linkage), declared.space) {
            (true, ptx::Space::Shared) => Ok(Symbol::DynamicShared),
            (true, _) => Err(Unsupported::UndefinedVariable(name)),
            (false, _) => Err(Unsupported::Variable(name)),
        }
    }
}
