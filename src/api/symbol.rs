//! Device variables, which programs name by the address of their host shadow.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::copy::submit_as;
use super::entry::{Call, entry};
use super::{NULL_STREAM, PER_THREAD_STREAM, per_thread, pointer, required};
use crate::abi::hipMemcpyKind::{self, *};
use crate::abi::{self, hipError_t, hipStream_t};
use crate::runtime::copy::Return;
use crate::runtime::graph::CopyForm;
use crate::runtime::{Result, Variable, bail, capture, registry};

fn variable(call: Call<'_>, symbol: *const c_void) -> Result<Variable> {
    registry::variable(symbol.addr(), call.device())
}

/// The current device's address of a variable.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetSymbolAddress(
    address: Option<&mut *mut c_void>,
    symbol: *const c_void,
) -> hipError_t {
    entry("hipGetSymbolAddress", symbol, |call| {
        let address = required(address)?;
        *address = pointer(variable(call, symbol)?.address);
        Ok(())
    })
}

/// The size of a variable.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetSymbolSize(size: Option<&mut usize>, symbol: *const c_void) -> hipError_t {
    entry("hipGetSymbolSize", symbol, |call| {
        let size = required(size)?;
        *size = variable(call, symbol)?.len;
        Ok(())
    })
}

/// The end of a copy that is not the variable.
#[derive(Debug, Clone, Copy)]
pub(super) enum Other {
    From(*const c_void),
    To(*mut c_void),
}

impl Other {
    pub(super) fn form(self) -> CopyForm {
        match self {
            Self::From(_) => CopyForm::ToSymbol,
            Self::To(_) => CopyForm::FromSymbol,
        }
    }
}

/// The destination and the source of a copy to or from a variable.
pub(super) fn copy_addresses(
    call: Call<'_>,
    (symbol, other, size, offset): (*const c_void, Other, usize, usize),
    kind: usize,
) -> Result<(*mut c_void, *const c_void)> {
    let is_wrong = matches!(
        (hipMemcpyKind::from_repr(kind), other),
        (None | Some(hipMemcpyHostToHost), _)
            | (Some(hipMemcpyDeviceToHost), Other::From(_))
            | (Some(hipMemcpyHostToDevice), Other::To(_))
    );
    if is_wrong && abi::rules().checks_flags {
        bail!(
            hipErrorInvalidMemcpyDirection,
            "{kind} is not a direction that has the variable on the device"
        );
    }
    let Variable { address, len } = variable(call, symbol)?;
    if offset > len || size > len - offset {
        bail!(
            hipErrorInvalidValue,
            "{size} bytes from {offset} run past a variable of {len}"
        );
    }
    let inside: *mut c_void = pointer(address + offset);
    Ok(match other {
        Other::From(from) => (inside, from),
        Other::To(to) => (to, inside.cast_const()),
    })
}

/// # Safety
/// As for [`submit_as`].
unsafe fn copy(
    name: &'static str,
    (symbol, other, size, offset): (*const c_void, Other, usize, usize),
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
    when: Return,
) -> hipError_t {
    let kind = abi::raw(kind);
    entry(name, (symbol, other, size, offset, kind, stream), |call| {
        let stream = call.stream_for(stream, when)?;
        let is_unchecked =
            capture::is_capturing(&stream) && !abi::rules().captures.checks_directions;
        let checked = if is_unchecked {
            hipMemcpyDefault as usize
        } else {
            kind
        };
        let (to, from) = copy_addresses(call, (symbol, other, size, offset), checked)?;
        let node = (other.form(), kind);
        // SAFETY: the caller's promise.
        unsafe { submit_as(call, &stream, (to, from, size), checked, when, node) }
    })
}

/// `hipMemcpy` to a variable, `offset` bytes into it.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyToSymbol(
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyToSymbol",
            (symbol, Other::From(from), size, offset),
            kind,
            NULL_STREAM,
            Return::WhenVisible,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyToSymbol_spt(
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyToSymbol_spt",
            (symbol, Other::From(from), size, offset),
            kind,
            PER_THREAD_STREAM,
            Return::WhenVisible,
        )
    }
}

/// `hipMemcpyAsync` to a variable, `offset` bytes into it.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyToSymbolAsync(
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyToSymbolAsync",
            (symbol, Other::From(from), size, offset),
            kind,
            stream,
            Return::Early,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyToSymbolAsync_spt(
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { hipMemcpyToSymbolAsync(symbol, from, size, offset, kind, per_thread(stream)) }
}

/// `hipMemcpy` from a variable, `offset` bytes into it.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyFromSymbol(
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyFromSymbol",
            (symbol, Other::To(to), size, offset),
            kind,
            NULL_STREAM,
            Return::WhenVisible,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyFromSymbol_spt(
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyFromSymbol_spt",
            (symbol, Other::To(to), size, offset),
            kind,
            PER_THREAD_STREAM,
            Return::WhenVisible,
        )
    }
}

/// `hipMemcpyAsync` from a variable, `offset` bytes into it.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyFromSymbolAsync(
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyFromSymbolAsync",
            (symbol, Other::To(to), size, offset),
            kind,
            stream,
            Return::Early,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyFromSymbolAsync_spt(
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { hipMemcpyFromSymbolAsync(to, symbol, size, offset, kind, per_thread(stream)) }
}
