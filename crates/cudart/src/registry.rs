//! Which kernel or variable a host address stands for.
//!
//! The constructors that a CUDA compiler adds to a program name its fatbins, kernels and variables. Those calls only
//! record. A fatbin goes to the driver when something in it is first used, so a program pays only for what it runs.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_uint, c_void};
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ptxgen_dropin::c::{Out, Text};

use crate::driver::query;
use crate::error::{Error, Result, Status};
use crate::types::{Address, Kernel, Library};
use crate::{context, export};

driver_functions! {
    fn cuLibraryLoadData(
        library: &mut Library,
        code: Address,
        jit_options: *const c_void,
        jit_values: *const c_void,
        jit_count: c_uint,
        options: *const c_void,
        values: *const c_void,
        count: c_uint,
    );
    fn cuLibraryGetKernel(kernel: &mut Kernel, library: Library, name: *const c_char);
    fn cuLibraryGetGlobal(address: &mut Address, size: &mut usize, library: Library, name: *const c_char);
    fn cuLibraryGetManaged(address: &mut Address, size: &mut usize, library: Library, name: *const c_char);
}

struct Fatbin {
    /// The program's `__fatBinC_Wrapper_t`.
    wrapper: Address,
    library: Mutex<Option<Library>>,
}

impl Fatbin {
    /// Loads it at the first call. The lock is held meanwhile, which is safe because loading queues no work.
    fn library(&self) -> Result<Library> {
        let mut loaded = lock(&self.library);
        if let Some(library) = *loaded {
            return Ok(library);
        }
        let none = ptr::null();
        let library = query(|library| cuLibraryLoadData(library, self.wrapper, none, none, 0, none, none, 0))?;
        Ok(*loaded.insert(library))
    }
}

/// A kernel or a variable of a fatbin.
struct Symbol {
    fatbin: Arc<Fatbin>,
    name: CString,
    kind: Kind,
}

enum Kind {
    Kernel(OnceLock<Kernel>),
    Variable,
    Managed(ManagedPointer),
}

/// Host code reaches a `__managed__` variable through a pointer, which the runtime has to fill.
struct ManagedPointer {
    place: Out<Address>,
    /// Null until the pointer is filled.
    value: Mutex<Address>,
}

// SAFETY: the place is a static variable of the program, which outlives its registration.
unsafe impl Send for ManagedPointer {}
// SAFETY: the place is written only while `value` is locked.
unsafe impl Sync for ManagedPointer {}

/// Where a variable is on the device.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variable {
    pub(crate) address: Address,
    pub(crate) size: usize,
}

impl Symbol {
    fn variable(&self) -> Result<Variable> {
        let look_up = match self.kind {
            Kind::Kernel(_) => return Err(Error::INVALID_SYMBOL),
            Kind::Variable => cuLibraryGetGlobal,
            Kind::Managed(_) => cuLibraryGetManaged,
        };
        let library = self.fatbin.library()?;
        query(|found: &mut Variable| look_up(&mut found.address, &mut found.size, library, self.name.as_ptr()))
            .map_err(|error| error.replace(Error::SYMBOL_NOT_FOUND, Error::INVALID_SYMBOL))
    }

    /// Where the host's pointer to a managed variable points, once it is filled.
    fn managed_address(&self) -> Option<Address> {
        let Kind::Managed(pointer) = &self.kind else { return None };
        Some(*lock(&pointer.value)).filter(|&address| address != Address::NULL)
    }

    /// Fills the host's pointer, if this is a managed variable.
    fn bind(&self) -> Result {
        let Kind::Managed(pointer) = &self.kind else { return Ok(()) };
        context::enter()?;
        let address = self.variable()?.address;
        let mut value = lock(&pointer.value);
        // Another thread may be reading the pointer already.
        if *value != address {
            pointer.place.set(address)?;
            *value = address;
        }
        Ok(())
    }
}

struct Registry {
    /// By the handle that the program has been given.
    fatbins: BTreeMap<Address, Arc<Fatbin>>,
    /// By host address. The linker merges the stubs of a template kernel, so several fatbins can claim one address.
    symbols: BTreeMap<Address, Vec<Arc<Symbol>>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { fatbins: BTreeMap::new(), symbols: BTreeMap::new() });

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn symbol_at(host: Address) -> Option<Arc<Symbol>> {
    lock(&REGISTRY).symbols.get(&host)?.first().cloned()
}

fn symbols_where(wanted: impl Fn(&Symbol) -> bool) -> Vec<Arc<Symbol>> {
    lock(&REGISTRY).symbols.values().flatten().filter(|symbol| wanted(symbol)).cloned().collect()
}

fn handle_of(fatbin: &Arc<Fatbin>) -> Address {
    Address(Arc::as_ptr(fatbin).addr())
}

/// The kernel that a host stub launches, or none if nothing is registered at the address.
pub(crate) fn kernel(stub: Address) -> Result<Option<Kernel>> {
    let Some(symbol) = symbol_at(stub) else { return Ok(None) };
    let Kind::Kernel(known) = &symbol.kind else { return Err(Error::INVALID_DEVICE_FUNCTION) };
    if let Some(&kernel) = known.get() {
        return Ok(Some(kernel));
    }
    let library = symbol.fatbin.library()?;
    let kernel = query(|kernel| cuLibraryGetKernel(kernel, library, symbol.name.as_ptr()))
        .map_err(|error| error.replace(Error::SYMBOL_NOT_FOUND, Error::INVALID_DEVICE_FUNCTION))?;
    Ok(Some(*known.get_or_init(|| kernel)))
}

/// The host stub of a kernel that `kernel` has returned.
pub(crate) fn stub(kernel: Kernel) -> Option<Address> {
    let is_it = |symbol: &Arc<Symbol>| matches!(&symbol.kind, Kind::Kernel(known) if known.get() == Some(&kernel));
    lock(&REGISTRY).symbols.iter().find(|(_, symbols)| symbols.iter().any(is_it)).map(|(&host, _)| host)
}

/// The variable that a program means by the address of its host counterpart. A managed one is its own counterpart.
pub(crate) fn variable(host: Address) -> Result<Variable> {
    let managed = || symbols_where(|symbol| symbol.managed_address() == Some(host)).pop();
    symbol_at(host).or_else(managed).ok_or(Error::INVALID_SYMBOL)?.variable()
}

/// A reset may move the managed variables, and the program asks for their pointers only once.
pub(crate) fn rebind_managed_variables() -> Result {
    symbols_where(|symbol| symbol.managed_address().is_some()).iter().try_for_each(|symbol| symbol.bind())
}

/// A failure is left for `cudaGetLastError`, since the compiler's code looks at no result.
fn register(handle: Address, host: Address, name: Text, kind: Kind) {
    export::run(|| {
        let name = CString::new(name.to_bytes()?).map_err(|_| Error::INVALID_VALUE)?;
        let mut registry = lock(&REGISTRY);
        let fatbin = Arc::clone(registry.fatbins.get(&handle).ok_or(Error::INVALID_RESOURCE_HANDLE)?);
        registry.symbols.entry(host).or_default().push(Arc::new(Symbol { fatbin, name, kind }));
        Ok(())
    });
}

// The calls that register a symbol have further parameters. They repeat what the fatbin says, and are left out.
plain_exports!(
    extern "C" fn __cudaRegisterFatBinary(wrapper: Address) -> Address {
        let fatbin = Arc::new(Fatbin { wrapper, library: Mutex::new(None) });
        let handle = handle_of(&fatbin);
        lock(&REGISTRY).fatbins.insert(handle, fatbin);
        handle
    }

    extern "C" fn __cudaRegisterFatBinaryEnd(_handle: Address) {}

    /// The library stays loaded: this mostly runs at exit, when the driver may have shut down.
    extern "C" fn __cudaUnregisterFatBinary(handle: Address) {
        let mut registry = lock(&REGISTRY);
        registry.fatbins.remove(&handle);
        registry.symbols.retain(|_, symbols| {
            symbols.retain(|symbol| handle_of(&symbol.fatbin) != handle);
            !symbols.is_empty()
        });
    }

    extern "C" fn __cudaRegisterFunction(handle: Address, stub: Address, _device: Address, name: Text) {
        register(handle, stub, name, Kind::Kernel(OnceLock::new()));
    }

    extern "C" fn __cudaRegisterVar(handle: Address, host: Address, _device: Address, name: Text) {
        register(handle, host, name, Kind::Variable);
    }

    extern "C" fn __cudaRegisterManagedVar(handle: Address, place: Out<Address>, _device: Address, name: Text) {
        let pointer = ManagedPointer { place, value: Mutex::new(Address::NULL) };
        register(handle, Address(place.as_ptr().addr()), name, Kind::Managed(pointer));
    }

    /// Host code calls it before it first uses a managed variable of the fatbin.
    extern "C" fn __cudaInitModule(handle: Address) -> bool {
        let status = export::run(|| {
            if !lock(&REGISTRY).fatbins.contains_key(&handle) {
                return Err(Error::INVALID_RESOURCE_HANDLE);
            }
            symbols_where(|symbol| handle_of(&symbol.fatbin) == handle).iter().try_for_each(|symbol| symbol.bind())
        });
        status == Status::from(Ok(()))
    }
);
