//! Code objects loaded onto a GPU.

use std::borrow::Cow;
use std::ffi::{CString, c_void};
use std::ptr;

use crate::sys::{self, Handle, call};
use crate::{Agent, Result, Status};

/// One code object, loaded for one agent and frozen. Drop it only when none of its kernels runs.
#[derive(Debug)]
pub struct Executable {
    handle: Handle,
    reader: Handle,
    agent: Agent,
    /// Debuggers and profilers read the code object at this address for as long as it is loaded.
    bytes: Cow<'static, [u8]>,
}

/// A kernel descriptor or a variable in an [`Executable`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symbol {
    /// A variable in device memory.
    Variable {
        /// Its device address.
        address: usize,
        /// Its size in bytes.
        len: usize,
    },
    /// A kernel.
    Kernel {
        /// What a dispatch packet calls the kernel object.
        descriptor: u64,
    },
}

impl Executable {
    /// Loads the ELF file `bytes` for `agent`.
    pub fn load(agent: Agent, bytes: Cow<'static, [u8]>) -> Result<Self> {
        const FULL_PROFILE: u32 = 1;
        const DEFAULT_ROUNDING: u32 = 0;
        let mut this = Self {
            handle: 0,
            reader: 0,
            agent,
            bytes,
        };
        let (start, len, no_options) = (this.bytes.as_ptr(), this.bytes.len(), ptr::null());
        // SAFETY: `this` keeps the bytes in place until both handles are destroyed.
        unsafe {
            call!(hsa_code_object_reader_create_from_memory(
                start,
                len,
                &raw mut this.reader
            ))?;
            call!(hsa_executable_create_alt(
                FULL_PROFILE,
                DEFAULT_ROUNDING,
                no_options,
                &raw mut this.handle
            ))?;
            call!(hsa_executable_load_agent_code_object(
                this.handle,
                agent.0,
                this.reader,
                no_options,
                ptr::null_mut()
            ))?;
            call!(hsa_executable_freeze(this.handle, no_options))?;
        }
        Ok(this)
    }

    /// The ELF file, which stays at this address.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The names of all variables.
    pub fn variable_names(&self) -> Result<Vec<Vec<u8>>> {
        unsafe extern "C" fn visit(_: Handle, symbol: Handle, names: *mut c_void) -> Status {
            // SAFETY: `names` is the vector below, and a name has as many bytes as ROCr says.
            unsafe {
                if let (Some(0u32), Some(len)) =
                    (symbol_info(symbol, 0), symbol_info::<u32>(symbol, 1))
                {
                    let mut name = vec![0u8; len as usize];
                    let text = name.as_mut_ptr().cast();
                    if call!(hsa_executable_symbol_get_info(symbol, 2, text)).is_ok() {
                        (*names.cast::<Vec<Vec<u8>>>()).push(name);
                    }
                }
            }
            Status::SUCCESS
        }
        let mut names = Vec::<Vec<u8>>::new();
        let list = (&raw mut names).cast();
        // SAFETY: the executable is alive, and `visit` gets the data that it expects.
        unsafe { call!(hsa_executable_iterate_symbols(self.handle, visit, list)) }?;
        Ok(names)
    }

    /// Looks up a symbol. A kernel's is its name with `.kd` appended.
    pub fn symbol(&self, name: &[u8]) -> Option<Symbol> {
        let name = CString::new(name).ok()?;
        let mut symbol = 0;
        // SAFETY: the executable is alive, and each attribute is read at its documented width.
        unsafe {
            call!(hsa_executable_get_symbol_by_name(
                self.handle,
                name.as_ptr(),
                &raw const self.agent.0,
                &raw mut symbol
            ))
            .ok()?;
            match symbol_info::<u32>(symbol, 0)? {
                0 => Some(Symbol::Variable {
                    address: symbol_info(symbol, 21)?,
                    len: symbol_info::<u32>(symbol, 9)? as usize,
                }),
                1 => Some(Symbol::Kernel {
                    descriptor: symbol_info(symbol, 22)?,
                }),
                _ => None,
            }
        }
    }
}

/// # Safety
/// `symbol` must be alive, and `T` must be the attribute's type.
unsafe fn symbol_info<T>(symbol: Handle, attribute: u32) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe { sys::query(|value| call!(hsa_executable_symbol_get_info(symbol, attribute, value))) }
        .ok()
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: we own both handles, where they are not zero.
        unsafe {
            if self.handle != 0 {
                let _ = call!(hsa_executable_destroy(self.handle));
            }
            if self.reader != 0 {
                let _ = call!(hsa_code_object_reader_destroy(self.reader));
            }
        }
    }
}
