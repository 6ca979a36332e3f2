//! A kernel as a `CUfunction` or a `CUkernel`, which are the same here, and its attributes.

use std::ffi::CString;

use ptxgen_dropin::journal::KernelName;
use ptxgen_dropin::service::{self, Reply, Request};
use ptxgen_dropin::session::Key;
use ptxgen_machine::Kernel;

use super::{Driver, gpu};
use crate::code::{Code, Status, require};
use crate::handle::Handle;

/// What a thread can have on every GPU since sm_32.
const MOST_REGISTERS: u32 = 255;

pub(crate) struct Function {
    pub(crate) kernel: Kernel,
    pub(crate) module: Handle,
    pub(super) name: KernelName,
    pub(crate) c_name: CString,
    static_shared_bytes: u64,
    /// These are what the caller has set.
    most_dynamic_shared_bytes: Option<u64>,
    carveout: i32,
    cluster: [u32; 3],
    allows_large_clusters: bool,
    scheduling_policy: i32,
    usage: Option<Usage>,
    pub(super) has_run: bool,
    /// A hash of each launch that this process has tried to keep.
    pub(super) kept: Vec<Key>,
}

/// What the machine code takes for each thread.
#[derive(Clone, Copy)]
struct Usage {
    registers: u64,
    local_bytes: u64,
}

impl Function {
    pub(super) fn new(kernel: Kernel, module: Handle, image: Key) -> Self {
        Self {
            module,
            name: KernelName { image, name: kernel.name().to_owned() },
            c_name: CString::new(kernel.name()).unwrap_or_default(),
            static_shared_bytes: kernel.shared_bytes(),
            most_dynamic_shared_bytes: None,
            carveout: -1,
            cluster: kernel.required_cluster().unwrap_or_default(),
            allows_large_clusters: false,
            scheduling_policy: 0,
            usage: None,
            has_run: false,
            kept: Vec::new(),
            kernel,
        }
    }

    pub(crate) fn most_dynamic_shared_bytes(&self) -> u64 {
        self.most_dynamic_shared_bytes.unwrap_or(gpu::DEFAULT_SHARED_BYTES.saturating_sub(self.static_shared_bytes))
    }

    /// The cluster that it must have, if any.
    pub(crate) fn cluster(&self) -> Option<[u32; 3]> {
        Some(self.cluster).filter(|sizes| !sizes.contains(&0))
    }

    /// The offset of each parameter in the buffer of all, and its size.
    pub(crate) fn parameter_layout(&self) -> impl Iterator<Item = (u64, u64)> {
        self.kernel.parameters().iter().scan(0_u64, |end, parameter| {
            let offset = end.next_multiple_of(parameter.alignment.max(1));
            *end = offset + parameter.bytes;
            Some((offset, parameter.bytes))
        })
    }
}

impl Driver {
    pub(crate) fn most_threads(&self, function: &Function) -> u32 {
        let required = function.kernel.required_block().map(|block| block.map(u64::from).iter().product());
        let of_gpu = self.session.settings.gpu.capacity().block_threads;
        required.or(function.kernel.most_threads()).map_or(of_gpu, |threads| threads.min(of_gpu.into()) as u32)
    }

    pub(crate) fn most_cluster_blocks(&self, function: &Function) -> u32 {
        let of_gpu = self.session.settings.gpu.capacity().cluster_blocks;
        if function.allows_large_clusters { of_gpu } else { of_gpu.min(gpu::PORTABLE_CLUSTER_BLOCKS) }
    }

    /// How many of its blocks one multiprocessor holds.
    pub(crate) fn resident_blocks(&self, function: &Function, threads: u32, dynamic_shared_bytes: u64) -> u32 {
        if threads > self.most_threads(function) || dynamic_shared_bytes > function.most_dynamic_shared_bytes() {
            return 0;
        }
        gpu::resident_blocks(self.session.settings.gpu, threads, function.static_shared_bytes + dynamic_shared_bytes)
    }

    /// From ptxas, the first time that it is asked for. Without one that takes the PTX, it is the device's own.
    fn usage(&mut self, handle: Handle) -> Status<Usage> {
        let function = self.functions.get_mut(handle)?;
        let most_registers = self.modules.get(function.module)?.most_registers;
        let kernel = &function.kernel;
        Ok(*function.usage.get_or_insert_with(|| {
            let module = kernel.module();
            let text = module.texts().find(|&(file, _)| file == kernel.file()).map(|(_, source)| source.bytes());
            let request = Request::Measure {
                ptx: String::from_utf8_lossy(text.unwrap_or_default()).into_owned(),
                is_linked: module.texts().nth(1).is_some(),
                kernel: kernel.name().to_owned(),
                most_registers,
            };
            match service::call(&request) {
                Reply::Usage { registers, local_bytes } => Usage { registers, local_bytes },
                _ => Usage {
                    registers: kernel.registers().min(most_registers.unwrap_or(MOST_REGISTERS)).max(1).into(),
                    local_bytes: kernel.local_bytes(),
                },
            }
        }))
    }

    /// The value of a `CUfunction_attribute`.
    pub(crate) fn function_attribute(&mut self, handle: Handle, number: i32) -> Status<i32> {
        let function = self.functions.get(handle)?;
        let kernel = &function.kernel;
        let value: u64 = match number {
            0 => self.most_threads(function).into(),        // MAX_THREADS_PER_BLOCK
            1 => function.static_shared_bytes,              // SHARED_SIZE_BYTES
            2 => kernel.module().constant_bytes(),          // CONST_SIZE_BYTES
            3 => self.usage(handle)?.local_bytes,           // LOCAL_SIZE_BYTES
            4 => self.usage(handle)?.registers,             // NUM_REGS
            5 => kernel.module().target().number().into(),  // PTX_VERSION
            6 => self.session.settings.gpu.number().into(), // BINARY_VERSION
            7 | 16 | 17 => 0,                               // CACHE_MODE_CA, and two that the device lacks
            8 => function.most_dynamic_shared_bytes(),      // MAX_DYNAMIC_SHARED_SIZE_BYTES
            9 => return Ok(function.carveout),              // PREFERRED_SHARED_MEMORY_CARVEOUT
            10 => kernel.needs_clusters().into(),           // CLUSTER_SIZE_MUST_BE_SET
            11..=13 => function.cluster[number as usize - 11].into(), // REQUIRED_CLUSTER_WIDTH to _DEPTH
            14 => function.allows_large_clusters.into(),    // NON_PORTABLE_CLUSTER_SIZE_ALLOWED
            15 => return Ok(function.scheduling_policy),    // CLUSTER_SCHEDULING_POLICY_PREFERENCE
            _ => return Err(Code::INVALID_VALUE),
        };
        Ok(value.min(i32::MAX as u64) as i32)
    }

    pub(crate) fn set_function_attribute(&mut self, handle: Handle, number: i32, value: i32) -> Status {
        let room = self.session.settings.gpu.capacity().shared_bytes;
        let function = self.functions.get_mut(handle)?;
        require(value >= 0 || number == 9)?;
        match number {
            8 if value as u64 + function.static_shared_bytes <= room => {
                function.most_dynamic_shared_bytes = Some(value as u64);
            }
            9 if (-1..=100).contains(&value) => function.carveout = value,
            11..=13 if function.kernel.required_cluster().is_some() => return Err(Code::NOT_PERMITTED),
            11..=13 => function.cluster[number as usize - 11] = value as u32,
            14 => function.allows_large_clusters = value != 0,
            15 => function.scheduling_policy = value,
            _ => return Err(Code::INVALID_VALUE),
        }
        Ok(())
    }
}
