//! Linking: which definition a name stands for, and the addresses of the variables and functions that are reached.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Decoded, Unsupported};
use crate::diagnostic::text::symbol;
use crate::machine::guest::Reservation;
use crate::machine::memory::{CODE, Cursor, Extent, Map, Space};
use crate::ptx::tree::{self, FunctionKind, ItemKind, is_extern};
use crate::ptx::{self, Keyword, Linkage, Resolved};

/// The number of a unit, and an index into one of its lists.
pub(in crate::machine) type Item = (u32, u32);

/// Gives out addresses in each state space.
pub(in crate::machine) struct Addresses {
    pub(in crate::machine) map: Map,
    /// Without checks a variable is aligned to 16 at least, as it tends to be on a GPU.
    least_alignment: u64,
    cursors: Vec<(Space, Cursor)>,
    /// The first allocation that found no room.
    pub(in crate::machine) overflow: Option<Extent>,
}

impl Addresses {
    pub(in crate::machine) fn new(map: Map, is_checked: bool) -> Self {
        let cursors =
            [Space::Global, Space::Shared, Space::Const, Space::Param].map(|space| (space, Cursor(map.range(space))));
        Self { map, least_alignment: if is_checked { 1 } else { 16 }, cursors: cursors.into(), overflow: None }
    }

    /// Keeps the addresses of the extra buffers free.
    pub(in crate::machine) fn reserve_extra_buffers(&mut self) {
        self.cursors[0].1.0.end = self.map.extra_buffer(0);
    }

    pub(super) fn alignment(&self, declared: u64) -> u64 {
        declared.max(self.least_alignment)
    }

    pub(in crate::machine) fn place(&mut self, name: &str, space: Space, bytes: u64, alignment: u64) -> Extent {
        let alignment = self.alignment(alignment);
        let cursor = self.cursors.iter_mut().find(|(each, _)| *each == space);
        let start = cursor.and_then(|(_, cursor)| cursor.place(bytes, alignment, cursor.wide_gap()));
        let extent = Extent { name: name.into(), space, start: start.unwrap_or(0), bytes };
        if start.is_none() {
            self.overflow.get_or_insert_with(|| extent.clone());
        }
        extent
    }
}

/// A variable that lasts as long as the launch or a block.
pub(in crate::machine) struct Variable {
    pub(in crate::machine) extent: Extent,
    pub(super) declaration: Option<Item>,
    /// The runs of bytes that its initialiser gives, each with its offset.
    pub(in crate::machine) contents: Vec<(u64, Vec<u8>)>,
}

pub(in crate::machine) struct Symbols<'m> {
    pub(in crate::machine) units: &'m [Resolved<'m>],
    pub(in crate::machine) addresses: Addresses,
    /// The functions that are reached, in the order of their numbers.
    pub(super) functions: Vec<Item>,
    pub(in crate::machine) variables: Vec<Variable>,
    /// How many of them have their contents.
    pub(super) initialised: usize,
    /// The address that all `.extern .shared` arrays without a size have.
    pub(in crate::machine) dynamic_shared: u64,

    function_definitions: Definitions<'m>,
    variable_definitions: Definitions<'m>,
    top_level: FxHashSet<Item>,
    numbers: FxHashMap<Item, u32>,
    /// By declaration, and for `name<N>` by number.
    starts: FxHashMap<(Item, u32), u64>,
}

#[derive(Default)]
struct Definitions<'m> {
    private: FxHashMap<(u32, &'m str), Item>,
    exported: FxHashMap<&'m str, (Linkage, Item)>,
}

impl<'m> Definitions<'m> {
    fn add(&mut self, name: &'m str, linkage: Option<Linkage>, item: Item) {
        let Some(linkage) = linkage else {
            self.private.insert((item.0, name), item);
            return;
        };
        let known = self.exported.entry(name).or_insert((linkage, item));
        if linkage == Linkage::Visible && known.0 != Linkage::Visible {
            *known = (linkage, item);
        }
    }

    fn find(&self, unit: u32, name: &str) -> Option<Item> {
        self.private.get(&(unit, name)).or_else(|| Some(&self.exported.get(name)?.1)).copied()
    }
}

pub(super) fn space_of(variable: &tree::Variable) -> Option<Space> {
    Some(match variable.space {
        ptx::Space::Global => Space::Global,
        ptx::Space::Shared => Space::Shared,
        ptx::Space::Const => Space::Const,
        ptx::Space::Param => Space::Param,
        ptx::Space::Local => Space::Local,
        ptx::Space::Reg | ptx::Space::Sreg | ptx::Space::Tex => return None,
    })
}

impl<'m> Symbols<'m> {
    pub(in crate::machine) fn new(units: &'m [Resolved<'m>], mut addresses: Addresses, dynamic_bytes: u32) -> Self {
        let (mut functions, mut variables, mut top_level) =
            (Definitions::default(), Definitions::default(), FxHashSet::default());
        let mut dynamic_alignment = 16;
        for (unit, Resolved { module, .. }) in (0..).zip(units) {
            // A definition has the linkage of its first declaration.
            let mut declared = FxHashMap::default();
            for (index, function) in
                (0..).zip(&module.functions).filter(|(_, each)| each.kind != FunctionKind::Prototype)
            {
                let name = module.text(function.name);
                let linkage = *declared.entry(name).or_insert(function.linkage.map(|(linkage, _)| linkage));
                if function.body.is_some() {
                    functions.add(name, linkage, (unit, index));
                }
            }
            for alias in module.directives.iter().filter(|directive| directive.keyword == Keyword::Alias) {
                if let [name, target] = module[alias.operands]
                    && let Some(target) = functions.find(unit, module.text(target.at))
                {
                    let name = module.text(name.at);
                    functions.add(name, declared.get(name).copied().flatten(), target);
                }
            }
            let runs = module.items.iter().filter_map(|item| match item.kind {
                ItemKind::Variables(run) => Some(run.indices()),
                _ => None,
            });
            for index in runs.flatten() {
                let (variable, item) = (&module.variables[index], (unit, index as u32));
                top_level.insert(item);
                if !is_extern(variable.linkage) {
                    variables.add(module.text(variable.name), variable.linkage.map(|(linkage, _)| linkage), item);
                } else if variable.space == ptx::Space::Shared {
                    dynamic_alignment = dynamic_alignment.max(module.alignment(variable));
                }
            }
        }
        let dynamic =
            addresses.place("the dynamic shared memory", Space::Shared, dynamic_bytes.into(), dynamic_alignment);
        Self {
            units,
            addresses,
            functions: Vec::new(),
            dynamic_shared: dynamic.start,
            variables: vec![Variable { extent: dynamic, declaration: None, contents: Vec::new() }],
            initialised: 0,
            function_definitions: functions,
            variable_definitions: variables,
            top_level,
            numbers: FxHashMap::default(),
            starts: FxHashMap::default(),
        }
    }

    /// The number of the function that a declaration stands for. It is then among those to be decoded.
    pub(super) fn function_number(&mut self, declaration: Item) -> u32 {
        let module = &self.units[declaration.0 as usize].module;
        let name = module.text(module.functions[declaration.1 as usize].name);
        let item = self.function_definitions.find(declaration.0, name).unwrap_or(declaration);
        *self.numbers.entry(item).or_insert_with(|| {
            self.functions.push(item);
            self.functions.len() as u32 - 1
        })
    }

    pub(super) fn function_address(&mut self, declaration: Item) -> u64 {
        CODE + 16 * u64::from(self.function_number(declaration))
    }

    /// Adds a variable that no PTX declares, and returns its address.
    pub(in crate::machine) fn reserve(&mut self, Reservation { name, space, bytes, alignment }: Reservation) -> u64 {
        let Some(bytes) = bytes else { return self.dynamic_shared };
        let extent = self.addresses.place(&variable_name(&name), space, bytes, alignment);
        self.variables.push(Variable { extent, declaration: None, contents: Vec::new() });
        self.variables[self.variables.len() - 1].extent.start
    }

    /// The address of each variable that is reached, by its name.
    pub(in crate::machine) fn named_addresses(&self) -> FxHashMap<String, u64> {
        let named = |variable: &Variable| {
            let (unit, index) = variable.declaration?;
            let module = &self.units[unit as usize].module;
            Some((module.text(module.variables[index as usize].name).to_owned(), variable.extent.start))
        };
        self.variables.iter().filter_map(named).collect()
    }

    /// Makes a kernel's parameter stand for memory that the caller has placed.
    pub(in crate::machine) fn bind(&mut self, parameter: Item, address: u64) {
        self.starts.insert((parameter, 0), address);
    }

    /// The address, in its own space, of a variable that is not a thread's own.
    pub(super) fn variable_address(&mut self, declaration: Item, number: u32) -> Decoded<u64> {
        let declared = |(unit, index): Item| {
            let module = &self.units[unit as usize].module;
            (module, &module.variables[index as usize])
        };
        let (module, variable) = declared(declaration);
        let name = module.text(variable.name);
        let is_linked = self.top_level.contains(&declaration) || is_extern(variable.linkage);
        let item = match if is_linked { self.variable_definitions.find(declaration.0, name) } else { None } {
            Some(definition) => definition,
            None if !is_extern(variable.linkage) => declaration,
            None if variable.space == ptx::Space::Shared => return Ok(self.dynamic_shared),
            None => return Err(Unsupported(format!("a use of {}, which no input defines", symbol(name)))),
        };
        if let Some(&start) = self.starts.get(&(item, number)) {
            return Ok(start);
        }
        let (module, variable) = declared(item);
        let space = space_of(variable).filter(|space| matches!(space, Space::Global | Space::Shared | Space::Const));
        let space = space.filter(|_| !variable.ty.is_some_and(ptx::Type::is_opaque));
        let space = space.ok_or_else(|| Unsupported(format!("this use of {}", symbol(name))))?;
        let extent =
            self.addresses.place(&variable_name(name), space, bytes_of(module, variable), module.alignment(variable));
        let start = extent.start;
        self.starts.insert((item, number), start);
        self.variables.push(Variable { extent, declaration: Some(item), contents: Vec::new() });
        Ok(start)
    }
}

/// For `name<N>`, those of one.
pub(super) fn bytes_of(module: &ptx::Module<'_>, variable: &tree::Variable) -> u64 {
    module.bytes(variable) / u64::from(variable.count.unwrap_or(1).max(1))
}

/// A mangled name in full would drown the finding.
pub(super) fn variable_name(name: &str) -> String {
    format!("`{}`", crate::diagnostic::text::demangle(name).as_deref().unwrap_or(name))
}
