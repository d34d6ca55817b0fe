//! Code that a program loads by itself for no particular device.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::error::despite_errors;
use super::handle::{Kind, Object, Table};
use super::{Device, Module, Result, Thread, bail, error};
use crate::lock::{Mutex, rank};

/// It becomes a module on each device that asks for one of its kernels.
pub struct Library {
    image: Vec<u8>,
    /// The modules' handles, by device; `None` once the library is unloaded.
    modules: Mutex<Option<FxHashMap<usize, u64>>, rank::Library>,
}

impl Object for Library {
    const KIND: Kind = Kind::Library;
    const NAME: &str = "library";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Library> = Table::new();
        &TABLE
    }
}

impl Library {
    /// Fails unless `image` is a code object or a bundle, whichever GPUs that is for.
    pub fn create(image: Vec<u8>) -> Result<u64> {
        rosehip_code_object::targets(&image)?;
        Self::table().insert(Arc::new(Self {
            image,
            modules: Mutex::new(Some(FxHashMap::default())),
        }))
    }

    pub fn unload(thread: &Thread, handle: u64) -> Result<()> {
        let modules = Self::table().remove(handle)?.modules.lock().take();
        let modules = modules.into_iter().flat_map(FxHashMap::into_values);
        // The handle is gone, so a failure must not keep the other modules.
        let unloaded = modules.map(|module| Module::unload(thread, module));
        despite_errors(unloaded)
    }

    pub fn on(&self, device: &'static Device) -> Result<Arc<Module>> {
        let mut modules = self.modules.lock();
        let Some(modules) = modules.as_mut() else {
            bail!({ Self::stale_code() }, "the library has been unloaded");
        };
        if let Some(&module) = modules.get(&device.index()) {
            return Module::get(module);
        }
        let module = Module::load(device, Ok(&self.image))?;
        modules.insert(device.index(), module);
        Module::get(module)
    }

    /// The handle of the library that gave out `function`.
    pub fn owner_of(function: u64) -> Result<u64> {
        let has_it = |&library: &u64| {
            let modules = Self::get(library)
                .ok()
                .and_then(|one| one.modules.lock().clone());
            let mut modules = modules.into_iter().flat_map(FxHashMap::into_values);
            modules.any(|module| Module::get(module).is_ok_and(|one| one.has_function(function)))
        };
        let owner = Self::table().find_all(|_| true).into_iter().find(has_it);
        owner.ok_or_else(|| {
            error!(
                hipErrorInvalidHandle,
                "{function:#x} is no library's kernel"
            )
        })
    }
}
