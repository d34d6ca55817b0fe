//! What a stream has besides its flags: an id, a way to wait, and a mask of compute units.

use std::ffi::c_ulonglong;
use std::mem::MaybeUninit;

use super::entry::{Call, entry};
use super::stream::priority_number;
use super::{list, list_mut, pointer, required};
use crate::abi::hipLaunchAttributeID::{self, *};
use crate::abi::hipSynchronizationPolicy::{self, *};
use crate::abi::{self, hipError_t, hipLaunchAttributeValue, hipStream_t};
use crate::queue::WaitMode;
use crate::runtime::{Result, Stream, StreamOptions, StreamRef, bail, error};

const POLICIES: [(hipSynchronizationPolicy, Option<WaitMode>); 4] = [
    (hipSyncPolicyAuto, None),
    (hipSyncPolicySpin, Some(WaitMode::Spin)),
    (hipSyncPolicyYield, Some(WaitMode::Yield)),
    (hipSyncPolicyBlockingSync, Some(WaitMode::Sleep)),
];

/// For the calls that take a stream that is gone as a bad handle.
fn by_handle(call: Call<'_>, stream: hipStream_t) -> Result<StreamRef<'_>> {
    call.stream_or(stream, || hipError_t::hipErrorInvalidHandle)
}

/// A number that no other stream of the process has had.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetId(stream: hipStream_t, id: Option<&mut c_ulonglong>) -> hipError_t {
    entry("hipStreamGetId", stream, |call| {
        let id = required(id)?;
        *id = by_handle(call, stream)?.id();
        Ok(())
    })
}

/// A stream's synchronization policy or its priority.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetAttribute(
    stream: hipStream_t,
    attribute: MaybeUninit<hipLaunchAttributeID>,
    value: Option<&mut hipLaunchAttributeValue>,
) -> hipError_t {
    let number = abi::raw(attribute);
    entry("hipStreamGetAttribute", (stream, number), |call| {
        let (value, stream) = (required(value)?, by_handle(call, stream)?);
        match hipLaunchAttributeID::from_repr(number) {
            Some(hipLaunchAttributePriority) => value.priority = priority_number(&stream),
            Some(hipLaunchAttributeSynchronizationPolicy) => {
                let known = POLICIES
                    .iter()
                    .find(|(_, mode)| *mode == stream.wait_mode.load());
                value.syncPolicy =
                    MaybeUninit::new(known.map_or(hipSyncPolicyAuto, |&(policy, _)| policy));
            }
            _ => bail!(hipErrorInvalidValue, "streams have no attribute {number}"),
        }
        Ok(())
    })
}

/// Sets a stream's synchronization policy, which overrides its device's flags.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSetAttribute(
    stream: hipStream_t,
    attribute: MaybeUninit<hipLaunchAttributeID>,
    value: Option<&hipLaunchAttributeValue>,
) -> hipError_t {
    let number = abi::raw(attribute);
    entry("hipStreamSetAttribute", (stream, number), |call| {
        let (value, stream) = (super::given(value)?, by_handle(call, stream)?);
        if number != hipLaunchAttributeSynchronizationPolicy as usize {
            bail!(
                hipErrorInvalidValue,
                "attribute {number} of a stream cannot be set"
            );
        }
        // SAFETY: the attribute says which member the program has set.
        let policy = abi::raw(unsafe { value.syncPolicy });
        let known = POLICIES.iter().find(|(known, _)| *known as usize == policy);
        stream.wait_mode.store(
            known
                .ok_or_else(|| error!(hipErrorInvalidValue, "{policy} is not a policy"))?
                .1,
        );
        Ok(())
    })
}

/// Gives `to` the attributes of `from` that can be set.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCopyAttributes(to: hipStream_t, from: hipStream_t) -> hipError_t {
    entry("hipStreamCopyAttributes", (to, from), |call| {
        by_handle(call, to)?
            .wait_mode
            .store(by_handle(call, from)?.wait_mode.load());
        Ok(())
    })
}

/// Makes a stream whose kernels run only on the processors that have a bit in `mask`. It has a
/// hardware queue of its own. A mask that names no processor stands for all.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipExtStreamCreateWithCUMask(
    stream: Option<&mut hipStream_t>,
    words: u32,
    mask: *const u32,
) -> hipError_t {
    entry("hipExtStreamCreateWithCUMask", (words, mask), |call| {
        let stream =
            required(stream).map_err(|error| error.with_code(hipError_t::hipErrorInvalidHandle))?;
        if words == 0 {
            bail!(hipErrorInvalidValue, "the mask is empty");
        }
        let all = call.device().properties.all_processors();
        // SAFETY: the call's contract.
        let mask = unsafe { list(mask, words as usize) }?;
        let mask: Vec<u32> = mask
            .iter()
            .zip(&all)
            .map(|(wanted, there)| wanted & there)
            .collect();
        let processors = Some(if mask.iter().any(|&word| word != 0) {
            mask
        } else {
            all
        });
        *stream = pointer(Stream::create(
            call.device(),
            StreamOptions {
                processors,
                ..StreamOptions::default()
            },
        )?);
        Ok(())
    })
}

/// The processors that a stream's kernels may use. `words` must have room for all that there are.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipExtStreamGetCUMask(
    stream: hipStream_t,
    words: u32,
    mask: *mut u32,
) -> hipError_t {
    entry("hipExtStreamGetCUMask", (stream, words, mask), |call| {
        let stream = call.stream(stream)?;
        let all = stream.device().properties.all_processors();
        if (words as usize) < all.len() {
            bail!(hipErrorInvalidValue, "the mask needs {} words", all.len());
        }
        let own = stream.options().processors.as_ref().unwrap_or(&all);
        // SAFETY: the call's contract, and there are no more words than it has room for.
        unsafe { list_mut(mask, own.len()) }?.copy_from_slice(own);
        Ok(())
    })
}
