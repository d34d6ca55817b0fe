//! Code that a program loads by itself.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use rosehip_code_object::KernelKind;

use super::code::{Code, Variable};
use super::handle::{Kind, Object, Table};
use super::managed::ModuleVariables;
use super::{Device, Error, Kernel, Result, Thread, bail, error};
use crate::abi::{self, hipError_t};
use crate::lock::{Mutex, rank};

pub struct Module {
    code: Arc<Code>,
    /// The function handles given out, by name; `None` once the module is unloaded.
    functions: Mutex<Option<HashMap<Vec<u8>, u64>>, rank::Code>,
    managed: Mutex<ModuleVariables>,
}

impl Object for Module {
    const KIND: Kind = Kind::Module;
    const NAME: &str = "module";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Module> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorNotFound
    }
}

impl Module {
    /// Loads a bundle or a bare code object, and gives the module's handle.
    pub fn load(device: &'static Device, image: rosehip_code_object::Result<&[u8]>) -> Result<u64> {
        let code = image
            .map_err(Error::from)
            .and_then(|image| device.select_code(image))
            .and_then(|bytes| Code::load(device, Cow::Owned(bytes.into_owned())));
        let code = code.map_err(|error| {
            error.replacing(
                hipError_t::hipErrorInvalidImage,
                abi::rules().bad_module_image,
            )
        })?;
        let managed = Mutex::new(ModuleVariables::allocate(&code)?);
        code.construct()?;
        Self::table().insert(Arc::new(Self {
            managed,
            code,
            functions: Mutex::new(Some(HashMap::new())),
        }))
    }

    pub fn read_file(path: &Path) -> Result<Vec<u8>> {
        if path.as_os_str().is_empty() {
            bail!(hipErrorInvalidValue, "the path is empty");
        }
        let unreadable = |cause| error!(hipErrorFileNotFound, "cannot read {path:?}: {cause}");
        // A device or a pipe might never end.
        if !path.metadata().map_err(unreadable)?.is_file() {
            bail!({ abi::rules().module_is_no_file }, "{path:?} is not a file");
        }
        let image = std::fs::read(path).map_err(unreadable)?;
        if image.is_empty() {
            bail!({ abi::rules().empty_module_file }, "{path:?} is empty");
        }
        Ok(image)
    }

    /// Waits for the device, so that the memory of the code is free on return, unless another
    /// thread's cache still holds one of its kernels.
    pub fn unload(thread: &Thread, handle: u64) -> Result<()> {
        let module = Self::table().remove(handle)?;
        let functions = module.functions.lock().take();
        for function in functions.into_iter().flat_map(HashMap::into_values) {
            Kernel::table().remove(function)?.withdraw();
        }
        let device = module.code.device;
        thread.kernels.clear();
        let managed = std::mem::take(&mut *module.managed.lock());
        drop(module);
        device.synchronize()?;
        managed.release()
    }

    /// The handle of the kernel called `name`; the same each time.
    pub fn function(&self, name: &[u8]) -> Result<u64> {
        let mut functions = self.functions.lock();
        let Some(functions) = functions.as_mut() else {
            bail!({ Self::stale_code() }, "the module has been unloaded");
        };
        if let Some(&handle) = functions.get(name) {
            return Ok(handle);
        }
        let handle = Kernel::table().insert(self.code.kernel(name)?)?;
        functions.insert(name.to_vec(), handle);
        Ok(handle)
    }

    pub fn has_function(&self, handle: u64) -> bool {
        let functions = self.functions.lock();
        functions
            .iter()
            .flat_map(HashMap::values)
            .any(|&own| own == handle)
    }

    /// In order.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.code.kernel_names(KernelKind::Normal)
    }

    pub fn variable(&self, name: &[u8]) -> Result<Variable> {
        let managed = self.managed.lock().get(name);
        managed.map_or_else(|| self.code.variable(name), Ok)
    }
}
