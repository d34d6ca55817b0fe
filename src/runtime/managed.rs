//! `__managed__` variables: coherent host memory that kernels reach through a pointer in their code.
//!
//! The memory is ordinary until a GPU is first in use, so a program that has such a variable gets
//! to `main` on a machine with no GPU.

use std::alloc::Layout;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::code::{Code, Variable};
use super::memory::{self, Origin};
use super::{Command, Result, Runtime, Stream, activity, bail, error};
use crate::foreign::ForeignName;

const PAGE_BYTES: usize = 4096;

/// Its memory is never freed, since late destructors may read the variable.
pub struct Managed {
    name: ForeignName,
    variable: Variable,
    /// Where GPUs see it, once it is pinned.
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

    /// Pins the memory for all GPUs, the first time, and gives its address there.
    pub(super) fn share(&self) -> Result<usize> {
        let runtime = Runtime::get()?;
        let Variable { address, len } = self.variable;
        let pin = || {
            memory::register(
                runtime,
                &runtime.devices[0],
                address,
                len,
                Origin::Managed,
                0,
            )
        };
        self.device_address.get_or_init(pin).clone()
    }

    /// Points newly loaded code at the memory. A variable that no kernel uses may have no pointer.
    pub(super) fn bind(&self, code: &Code) -> Result<()> {
        let Ok(pointer) = code.variable(self.name.get().to_bytes()) else {
            return Ok(());
        };
        let bytes = &self.share()?.to_ne_bytes();
        let to = memory::require(pointer.address)?.region(pointer.address, bytes.len())?;
        let stream = Stream::internal(code.device);
        activity::untraced(|| {
            stream.submit(Command::Write {
                to,
                bytes: bytes.into(),
            })
        })?;
        stream.synchronize()
    }
}

/// Makes every managed variable known to the started runtime. A failure shows when it is used.
pub(super) fn share_all() {
    let unshared = std::mem::take(&mut *UNSHARED.lock());
    for managed in unshared {
        let _ = managed.share();
    }
}
