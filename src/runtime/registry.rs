//! The code that programs and libraries carry, as their constructors register it.
//!
//! Registration runs before `main`, for thousands of kernels, so it only records pointers. A fat
//! binary is first read when one of its kernels or variables is used, and loaded for that device
//! alone.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CStr;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::code::{Code, Variable};
use super::handle::{Kind, Object, Table};
use super::managed::Managed;
use super::{Device, Error, Kernel, Result, error};
use crate::abi::hipError_t;
use crate::foreign::{ForeignImage, ForeignName};

pub struct FatBinary {
    image: ForeignImage,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// The host addresses that it has in [`SYMBOLS`].
    symbols: Vec<usize>,
    managed: Vec<Arc<Managed>>,
    /// Whether loading it has ever failed.
    has_failed: bool,
    /// By device.
    code: HashMap<usize, Arc<Code>>,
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
static SYMBOLS: RwLock<BTreeMap<(usize, u64), Symbol>> = RwLock::new(BTreeMap::new());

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
        Self::table().insert(Arc::new(Self {
            image,
            contents: Mutex::default(),
        }))
    }

    /// Has `host_address` stand for `symbol` of the fat binary `handle`.
    pub fn add(handle: u64, host_address: usize, symbol: Symbol) -> Result<()> {
        let binary = Self::get(handle)?;
        let mut contents = binary.contents.lock();
        contents.symbols.push(host_address);
        if let Symbol::Managed(managed) = &symbol {
            contents.managed.push(Arc::clone(managed));
        }
        SYMBOLS.write().insert((host_address, handle), symbol);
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
        let mut symbols = SYMBOLS.write();
        for &address in &contents.symbols {
            symbols.remove(&(address, handle));
        }
        drop(symbols);
        Self::table().remove(handle).map(drop)
    }

    fn code(&self, contents: &mut Contents, device: &'static Device) -> Result<Arc<Code>> {
        if let Some(code) = contents.code.get(&device.index()) {
            return Ok(Arc::clone(code));
        }
        let image = self.image.bytes().map_err(Error::from);
        let code = image
            .and_then(|image| Code::load_from(device, image))
            .inspect_err(|error| {
                // Few programs check a launch, and they would go on to give wrong answers in silence.
                if !std::mem::replace(&mut contents.has_failed, true) {
                    tracing::error!("cannot load kernels: {}", error.cause().unwrap_or_default());
                }
            })?;
        contents
            .managed
            .iter()
            .try_for_each(|managed| managed.bind(&code))?;
        contents.code.insert(device.index(), Arc::clone(&code));
        Ok(code)
    }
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
    let kernel =
        kernel.map_err(|error| error.with_code(hipError_t::hipErrorInvalidDeviceFunction))?;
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
