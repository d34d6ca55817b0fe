//! A code object on a device.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use hsa_rs::{Executable, Symbol};
use rosehip_code_object::{KernelKind, Metadata};

use super::kernel::Grid;
use super::{Command, Device, Error, Kernel, Launch, Result, bail, check, error, host, memory};
use crate::abi;
use crate::lock::{Mutex, rank};

/// Kernels hold their code, so it stays loaded while any thread may still launch one.
pub struct Code {
    pub(super) device: &'static Device,
    pub(super) metadata: Metadata,
    /// `None` only while it is dropped.
    resident: Option<Resident>,
}

/// What has to outlive the last launch.
pub struct Resident {
    executable: Executable,
    /// The kernel descriptors in [`KERNEL_NAMES`] and the variables in the pointer map.
    published: Mutex<(BTreeSet<u64>, BTreeSet<usize>), rank::Index>,
}

/// A variable in device memory.
#[derive(Debug, Clone, Copy)]
pub struct Variable {
    pub address: usize,
    pub len: usize,
}

/// The name for each kernel descriptor that may be in a queue.
static KERNEL_NAMES: Mutex<BTreeMap<u64, String>> = Mutex::new(BTreeMap::new());

impl Code {
    /// Loads the code for `device` from a bundle that stays in memory.
    pub fn load_from(device: &'static Device, image: &'static [u8]) -> Result<Arc<Self>> {
        Self::load(device, device.select_code(image)?)
    }

    /// Loads one code object.
    pub fn load(device: &'static Device, bytes: Cow<'static, [u8]>) -> Result<Arc<Self>> {
        let metadata = Metadata::parse(&bytes)?;
        rosehip_code_object::check_loadable(&bytes)?;
        let (len, kernels) = (bytes.len(), metadata.kernels().len());
        tracing::info!(
            "loading {len} bytes with {kernels} kernels on device {}",
            device.index()
        );
        // ROCr takes device memory in blocks of 2 MiB.
        memory::budget::make_room(device, len + (2 << 20));
        let load = || Executable::load(device.gpu.agent(), bytes);
        let executable = device.gpu.load_code(load)?.map_err(|cause| {
            if cause.is_exhaustion() {
                return Error::from(cause);
            }
            let version = metadata.version();
            error!(
                hipErrorInvalidImage,
                "ROCr refused a code object of version {version}: {cause}"
            )
        })?;
        device.gpu.note_outside_write();
        check::code_loaded(&executable);
        let resident = Some(Resident {
            executable,
            published: Mutex::default(),
        });
        Ok(Arc::new(Self {
            device,
            metadata,
            resident,
        }))
    }

    fn resident(&self) -> &Resident {
        self.resident.as_ref().expect("it is taken only on drop")
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.resident().executable.bytes()
    }

    pub fn kernel(self: &Arc<Self>, name: &[u8]) -> Result<Arc<Kernel>> {
        let name = String::from_utf8_lossy(name);
        let resident = self.resident();
        let found = self.metadata.kernel(&name).and_then(|metadata| {
            Some((
                metadata,
                resident.executable.symbol(metadata.symbol.as_bytes())?,
            ))
        });
        let Some((metadata, Symbol::Kernel { descriptor })) = found else {
            bail!(hipErrorNotFound, "the code object has no kernel {name:?}");
        };
        let kernel = Kernel::new(Arc::clone(self), metadata, descriptor)?;
        resident.published.lock().0.insert(descriptor);
        KERNEL_NAMES.lock().insert(descriptor, name.into_owned());
        Ok(Arc::new(kernel))
    }

    pub(super) fn variable_names(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.resident().executable.variable_names()?)
    }

    /// The names of its kernels of one kind, in order.
    pub fn kernel_names(&self, kind: KernelKind) -> impl Iterator<Item = &str> {
        let kernels = self.metadata.kernels().iter();
        kernels
            .filter(move |kernel| kernel.kind == kind)
            .map(|kernel| kernel.name.as_str())
    }

    /// Runs the constructors of its variables, and waits for them.
    pub fn construct(self: &Arc<Self>) -> Result<()> {
        // The metadata also lists each source's own, which are hidden behind the one that calls them.
        let names = self.kernel_names(KernelKind::Init);
        for kernel in names.filter_map(|name| self.kernel(name.as_bytes()).ok()) {
            let shape = kernel.shape(Grid::Blocks([1; 3]), [1; 3], 0, || &abi::rules().launch)?;
            let launch = Launch::without_arguments(kernel, shape);
            host::run_own(self.device, Command::Launch(launch))?;
        }
        Ok(())
    }

    /// Finds a variable, and makes its address known to copies and fills.
    pub fn variable(&self, name: &[u8]) -> Result<Variable> {
        let resident = self.resident();
        let Some(Symbol::Variable { address, len }) = resident.executable.symbol(name) else {
            let name = String::from_utf8_lossy(name);
            bail!(hipErrorNotFound, "the code object has no variable {name:?}");
        };
        let mut published = resident.published.lock();
        if len > 0 && published.1.insert(address) {
            memory::enter_variable(self.device, address, len);
        }
        Ok(Variable { address, len })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(resident) = self.resident.take() {
            self.device.retire(resident);
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        check::code_unloading(&self.executable);
        let (descriptors, variables) = self.published.get_mut();
        variables.iter().copied().for_each(memory::forget_variable);
        let mut names = KERNEL_NAMES.lock();
        for descriptor in descriptors.iter() {
            names.remove(descriptor);
        }
    }
}

/// The name, as in the source, of the kernel with this descriptor.
pub(super) fn kernel_name(descriptor: u64) -> Option<String> {
    let names = KERNEL_NAMES.try_lock_for(Duration::from_secs(1))?;
    names
        .get(&descriptor)
        .map(|name| rosehip_code_object::demangled(name))
}
