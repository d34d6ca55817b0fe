//! `__managed__` variables: managed memory that kernels reach through a pointer in their code.
//!
//! The memory is ordinary until a GPU is first in use, so a program that has such a variable gets
//! to `main` on a machine with no GPU.

use std::alloc::Layout;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::code::{Code, Variable};
use super::memory::{self, Block, Origin, unified};
use super::{Command, Device, Result, Runtime, Stream, activity, bail, copy, error, host};
use crate::foreign::{ForeignName, PAGE_BYTES};
use crate::lock::Mutex;

/// Its memory is never freed, since late destructors may read the variable.
pub struct Managed {
    name: ForeignName,
    variable: Variable,
    /// Where GPUs see it, once it is shared.
    device_address: OnceLock<Result<usize>>,
}

/// Those made before the runtime started.
static UNSHARED: Mutex<Vec<Arc<Managed>>> = Mutex::new(Vec::new());

impl Managed {
    pub fn new(name: ForeignName, initial: &[u8], align: usize) -> Result<Arc<Self>> {
        let len = initial.len().max(1);
        let layout = Layout::from_size_align(len, align.max(PAGE_BYTES)).map_err(|_| {
            error!(
                hipErrorInvalidValue,
                "a managed variable is aligned to {align}"
            )
        })?;
        // SAFETY: the layout is not empty.
        let memory = unsafe { std::alloc::alloc(layout.pad_to_align()) };
        if memory.is_null() {
            bail!(
                hipErrorOutOfMemory,
                "no memory for a managed variable of {len} bytes"
            );
        }
        // SAFETY: the memory is new, and at least as long as `initial`.
        unsafe { memory.copy_from_nonoverlapping(initial.as_ptr(), initial.len()) };
        let variable = Variable {
            address: memory.addr(),
            len,
        };
        let managed = Arc::new(Self {
            name,
            variable,
            device_address: OnceLock::new(),
        });
        UNSHARED.lock().push(Arc::clone(&managed));
        if Runtime::if_started().is_some() {
            share_all();
        }
        Ok(managed)
    }

    pub fn variable(&self) -> Variable {
        self.variable
    }

    /// Shares the memory with all GPUs, the first time, and gives its address there.
    pub(super) fn share(&self) -> Result<usize> {
        let runtime = Runtime::get()?;
        let Variable { address, len } = self.variable;
        let adopt = || unified::adopt(runtime, address, len);
        self.device_address.get_or_init(adopt).clone()
    }

    /// Points newly loaded code at the memory. A variable that no kernel uses may have no pointer.
    pub(super) fn bind(&self, code: &Code) -> Result<()> {
        let Ok(pointer) = code.variable(self.name.get().to_bytes()) else {
            return Ok(());
        };
        point(code.device, pointer, self.share()?)
    }
}

/// Stores `address` in the variable `pointer`, and waits for that.
fn point(device: &'static Device, pointer: Variable, address: usize) -> Result<()> {
    let bytes = &address.to_ne_bytes();
    let to = memory::require(pointer.address)?.region(pointer.address, bytes.len())?;
    let bytes = bytes.into();
    host::run_own(device, Command::Write { to, bytes })
}

/// The managed variables of a module, by name. Dropping this frees them.
#[derive(Default)]
pub(super) struct ModuleVariables(HashMap<Vec<u8>, Block>);

impl ModuleVariables {
    /// For each `name`, the code has a pointer of that name, and the first value in `name.managed`.
    pub(super) fn allocate(code: &Code) -> Result<Self> {
        let (runtime, mut variables) = (Runtime::get()?, Self::default());
        for full_name in code.variable_names()? {
            let Some(name) = full_name.strip_suffix(b".managed") else {
                continue;
            };
            let (
                Ok(pointer),
                Ok(Variable {
                    address,
                    len: len @ 1..,
                }),
            ) = (code.variable(name), code.variable(&full_name))
            else {
                continue;
            };
            let block = unified::allocate(runtime, code.device, Origin::ManagedVariable, len)?;
            variables.0.insert(name.to_vec(), block);
            let from = memory::require(address)?.region(address, len)?;
            // SAFETY: the block is new host memory, which nothing else uses yet.
            let value = unsafe { std::slice::from_raw_parts_mut(block.base as *mut u8, len) };
            let stream = Stream::internal(code.device);
            activity::untraced(|| copy::download(runtime, &stream, value, from))?;
            point(code.device, pointer, block.device_base)?;
        }
        Ok(variables)
    }

    pub(super) fn get(&self, name: &[u8]) -> Option<Variable> {
        self.0.get(name).map(|block| Variable {
            address: block.base,
            len: block.len,
        })
    }

    /// Waits for all devices, since any may be using the variables, then frees them.
    pub(super) fn release(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        Runtime::get()?.synchronize()
    }
}

impl Drop for ModuleVariables {
    fn drop(&mut self) {
        for block in self.0.values() {
            memory::map::take(block);
        }
    }
}

/// Makes every managed variable known to the started runtime. A failure shows when it is used.
pub(super) fn share_all() {
    let unshared = std::mem::take(&mut *UNSHARED.lock());
    for managed in unshared {
        let _ = managed.share();
    }
}
