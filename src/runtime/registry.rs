//! The code that programs and libraries carry, as their constructors register it.
//!
//! Registration runs before `main`, for thousands of kernels, so it only records pointers. A fat
//! binary is first read when one of its kernels or variables is used, and loaded for that device
//! alone.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rosehip_code_object::{TargetId, targets};
use rustc_hash::FxHashMap as HashMap;

use super::code::{Code, Variable};
use super::handle::{Kind, Object, Table};
use super::managed::Managed;
use super::{Device, Kernel, Result, Runtime, error};
use crate::abi::hipError_t;
use crate::foreign::{ForeignImage, ForeignName};
use crate::linkage;
use crate::lock::{Mutex, RwLock, rank};

pub struct FatBinary {
    image: ForeignImage,
    contents: Mutex<Contents, rank::Code>,
}

#[derive(Default)]
struct Contents {
    /// The host addresses that it has in [`SYMBOLS`].
    symbols: Vec<usize>,
    managed: Vec<Arc<Managed>>,
    /// By device. A failure stays, unless it was for want of memory.
    code: HashMap<usize, Result<Arc<Code>>>,
    /// The devices for which a failure has been logged.
    reported: Vec<usize>,
    /// By host address and device.
    kernels: HashMap<(usize, usize), Arc<Kernel>>,
}

/// What a host address stands for.
#[derive(Clone)]
pub enum Symbol {
    Kernel(ForeignName),
    Variable(ForeignName),
    Managed(Arc<Managed>),
}

/// By host address, then by fat binary: several may register one inline function's stub.
static SYMBOLS: RwLock<BTreeMap<(usize, u64), Symbol>, rank::Index> = RwLock::new(BTreeMap::new());

static REGISTRATIONS: AtomicU64 = AtomicU64::new(0);

impl Object for FatBinary {
    const KIND: Kind = Kind::FatBinary;
    const NAME: &str = "fat binary";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<FatBinary> = Table::new();
        &TABLE
    }
}

impl FatBinary {
    pub fn register(image: ForeignImage) -> Result<u64> {
        let binary = Arc::new(Self {
            image,
            contents: Mutex::default(),
        });
        let handle = Self::table().insert(binary)?;
        REGISTRATIONS.fetch_add(1, Ordering::Relaxed);
        Ok(handle)
    }

    /// Has `host_address` stand for `symbol` of the fat binary `handle`.
    pub fn add(handle: u64, host_address: usize, symbol: Symbol) -> Result<()> {
        let binary = Self::get(handle)?;
        let mut contents = binary.contents.lock();
        contents.symbols.push(host_address);
        if let Symbol::Managed(managed) = &symbol {
            contents.managed.push(Arc::clone(managed));
            contents
                .code
                .values()
                .flatten()
                .try_for_each(|code| managed.bind(code))?;
        }
        SYMBOLS.write().insert((host_address, handle), symbol);
        binary.load_if_eager(&mut contents);
        Ok(())
    }

    /// Forgets a library's fat binary, without waiting: its code leaves each device when that is
    /// next idle. The program's own is unregistered only at exit, when other threads and later
    /// destructors may still launch its kernels, so it stays.
    pub fn unregister(handle: u64) -> Result<()> {
        let binary = Self::get(handle)?;
        if binary.image.is_in_the_program() {
            return Ok(());
        }
        let contents = std::mem::take(&mut *binary.contents.lock());
        contents
            .kernels
            .values()
            .for_each(|kernel| kernel.withdraw());
        let mut symbols = SYMBOLS.write();
        for &address in &contents.symbols {
            symbols.remove(&(address, handle));
        }
        drop(symbols);
        Self::table().remove(handle).map(drop)
    }

    fn load(&self, contents: &mut Contents, device: &'static Device) -> Result<Arc<Code>> {
        if let Some(loaded) = contents.code.get(&device.index()) {
            return loaded.clone();
        }
        let load = || -> Result<_> {
            let code = Code::load_from(device, self.image.bytes()?)?;
            contents
                .managed
                .iter()
                .try_for_each(|managed| managed.bind(&code))?;
            code.construct().map(|()| code)
        };
        let loaded = load();
        if !matches!(&loaded, Err(error) if error.code == hipError_t::hipErrorOutOfMemory) {
            contents.code.insert(device.index(), loaded.clone());
        }
        loaded
    }

    /// The code, for a call that cannot do without it.
    fn code(&self, contents: &mut Contents, device: &'static Device) -> Result<Arc<Code>> {
        self.load(contents, device).inspect_err(|error| {
            // Few programs check a launch, and they would go on to give wrong answers in silence.
            if !contents.reported.contains(&device.index()) {
                contents.reported.push(device.index());
                let (index, cause) = (device.index(), error.cause().unwrap_or_default());
                tracing::error!("cannot load kernels on device {index}: {cause}");
            }
        })
    }

    /// A device that it has no code for is no error until something is launched there.
    fn load_if_eager(&self, contents: &mut Contents) {
        let runtime = Runtime::if_started().filter(|runtime| runtime.settings.loads_eagerly);
        for device in runtime.into_iter().flat_map(Runtime::devices) {
            let _ = self.load(contents, device);
        }
    }
}

fn all_binaries() -> impl Iterator<Item = Arc<FatBinary>> {
    let handles = FatBinary::table().find_all(|_| true);
    handles
        .into_iter()
        .filter_map(|handle| FatBinary::get(handle).ok())
}

/// Applies `HIP_ENABLE_DEFERRED_LOADING=0` to what was registered before the runtime started.
pub(super) fn load_all_if_eager() {
    if Runtime::if_started().is_some_and(|runtime| runtime.settings.loads_eagerly) {
        for binary in all_binaries() {
            let mut contents = binary.contents.lock();
            if !contents.symbols.is_empty() {
                binary.load_if_eager(&mut contents);
            }
        }
    }
}

/// Changes whenever a fat binary comes or goes.
pub(super) fn version() -> u64 {
    REGISTRATIONS.load(Ordering::Relaxed) + FatBinary::table().removals()
}

/// The targets that the files in the process have code for.
#[derive(Default)]
pub(super) struct Carried {
    pub program: Vec<TargetId>,
    pub libraries: Vec<Vec<TargetId>>,
}

/// A large library has hundreds of fat binaries, all built alike, so one stands for its file.
pub(super) fn carried() -> Carried {
    let (mut files, mut carried) = (Vec::new(), Carried::default());
    linkage::for_each(|file| files.push(file.span()));
    for binary in all_binaries() {
        let Some(index) = files.iter().position(|file| binary.image.is_in(file)) else {
            continue;
        };
        // The lock keeps the file from being closed meanwhile, and one that is closing has no symbols.
        let contents = binary.contents.lock();
        if contents.symbols.is_empty() {
            continue;
        }
        files[index] = 0..0;
        let found = binary.image.bytes().and_then(targets).unwrap_or_default();
        match index {
            0 => carried.program = found,
            _ => carried.libraries.push(found),
        }
    }
    carried
}

fn find(host_address: usize) -> Option<(Arc<FatBinary>, Symbol)> {
    let symbols = SYMBOLS.read();
    let (&(_, handle), symbol) = symbols
        .range((host_address, 0)..=(host_address, u64::MAX))
        .next()?;
    Some((FatBinary::get(handle).ok()?, symbol.clone()))
}

fn find_kernel(host_address: usize) -> Result<(Arc<FatBinary>, ForeignName)> {
    match find(host_address) {
        Some((binary, Symbol::Kernel(name))) => Ok((binary, name)),
        _ => Err(error!(
            hipErrorInvalidDeviceFunction,
            "{host_address:#x} is not a kernel"
        )),
    }
}

/// The name in the code object of the kernel whose stub is at `host_address`.
pub fn kernel_name(host_address: usize) -> Result<&'static CStr> {
    Ok(find_kernel(host_address)?.1.get())
}

/// The kernel whose stub is at `host_address`, loaded on `device`.
pub(super) fn kernel(host_address: usize, device: &'static Device) -> Result<Arc<Kernel>> {
    let (binary, name) = find_kernel(host_address)?;
    let mut contents = binary.contents.lock();
    let key = (host_address, device.index());
    if let Some(kernel) = contents.kernels.get(&key) {
        return Ok(Arc::clone(kernel));
    }
    let kernel = binary
        .code(&mut contents, device)?
        .kernel(name.get().to_bytes());
    let kernel = kernel.map_err(|error| match error.code {
        hipError_t::hipErrorOutOfMemory => error,
        _ => error.with_code(hipError_t::hipErrorInvalidDeviceFunction),
    })?;
    contents.kernels.insert(key, Arc::clone(&kernel));
    Ok(kernel)
}

/// `device`'s copy of the variable whose host shadow is at `host_address`.
pub fn variable(host_address: usize, device: &'static Device) -> Result<Variable> {
    match find(host_address) {
        Some((binary, Symbol::Variable(name))) => {
            let code = binary.code(&mut binary.contents.lock(), device)?;
            let variable = code.variable(name.get().to_bytes());
            variable.map_err(|error| error.with_code(hipError_t::hipErrorInvalidSymbol))
        }
        Some((_, Symbol::Managed(managed))) => managed.share().map(|_| managed.variable()),
        _ => Err(error!(
            hipErrorInvalidSymbol,
            "{host_address:#x} is not a device variable"
        )),
    }
}
