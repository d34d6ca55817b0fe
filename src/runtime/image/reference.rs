//! Texture references: the texture that each is bound to on each device, and those of modules.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::Texture;
use super::slot::Slot;
use crate::lock::{Mutex, rank};
use crate::runtime::error::despite_errors;
use crate::runtime::{Device, Module, Object, Result, Runtime, Variable, bail, error};

/// Textures, by the host address of a reference and the index of a device.
static BOUND: Mutex<BTreeMap<(usize, usize), Bound>> = Mutex::new(BTreeMap::new());

/// The program may destroy the texture through the reference's field, and its handle then passes to
/// another.
struct Bound {
    handle: usize,
    texture: Weak<Texture>,
}

impl Bound {
    fn new(handle: usize) -> Option<Self> {
        let texture = Arc::downgrade(&Texture::get(handle).ok()?);
        Some(Self { handle, texture })
    }

    fn is_alive(&self) -> bool {
        Texture::get(self.handle).is_ok_and(|now| Arc::as_ptr(&now) == self.texture.as_ptr())
    }
}

/// The host's copies of the references in modules.
static OF_MODULES: Mutex<Vec<OfModule>, rank::Library> = Mutex::new(Vec::new());

struct OfModule {
    module: u64,
    variable: Variable,
    copy: Slot,
}

/// Notes that `reference` now has `texture` on `device`, and destroys the one that it had.
pub fn rebind(
    runtime: &'static Runtime,
    device: &Device,
    reference: usize,
    texture: Option<usize>,
) -> Result<()> {
    let key = (reference, device.index());
    let earlier = match texture.and_then(Bound::new) {
        Some(bound) => BOUND.lock().insert(key, bound),
        None => BOUND.lock().remove(&key),
    };
    let earlier = earlier.filter(Bound::is_alive);
    earlier.map_or(Ok(()), |earlier| Texture::destroy(runtime, earlier.handle))
}

/// The address of the host's copy of the reference `name` in `module`, which starts as `first`.
pub fn of_module<T: Copy>(
    runtime: &'static Runtime,
    device: &Device,
    (module, name): (u64, &[u8]),
    first: T,
) -> Result<usize> {
    let variable = Module::get(module)?.variable(name)?;
    if variable.len != size_of::<T>() {
        bail!(hipErrorNotFound, "the variable is not a texture reference");
    }
    forget_unloaded(runtime)?;
    let mut all = OF_MODULES.lock();
    let is_it = |one: &&OfModule| one.module == module && one.variable.address == variable.address;
    if let Some(known) = all.iter().find(is_it) {
        return Ok(known.copy.address());
    }
    let mut copy = Slot::new(runtime, device)?;
    copy.write(first);
    let address = copy.address();
    all.push(OfModule {
        module,
        variable,
        copy,
    });
    Ok(address)
}

fn forget_unloaded(runtime: &'static Runtime) -> Result<()> {
    let is_unloaded = |one: &mut OfModule| Module::get(one.module).is_err();
    let unloaded: Vec<_> = OF_MODULES.lock().extract_if(.., is_unloaded).collect();
    // Each copy's address passes to another, so a failure must not keep the other bindings.
    let unbound = unloaded.iter().flat_map(|one| {
        let devices = runtime.devices().iter();
        devices.map(|device| rebind(runtime, device, one.copy.address(), None))
    });
    despite_errors(unbound)
}

/// The device's copy of a reference that [`of_module`] gave.
pub fn module_variable(reference: usize) -> Result<Variable> {
    let all = OF_MODULES.lock();
    let found = all.iter().find(|one| one.copy.address() == reference);
    let found = found.filter(|one| Module::get(one.module).is_ok());
    found.map(|one| one.variable).ok_or_else(|| {
        error!(
            hipErrorNotFound,
            "{reference:#x} is no texture reference of a loaded module"
        )
    })
}

pub(super) fn reset(device: &Device) {
    BOUND
        .lock()
        .retain(|&(_, index), _| index != device.index());
}
