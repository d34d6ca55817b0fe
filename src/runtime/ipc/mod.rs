//! What passes between processes: sealed handles, and the shared side of events.

mod event;
mod page;

use std::io;
use std::sync::OnceLock;

use zerocopy::{FromBytes, Immutable, IntoBytes};

pub(super) use event::{ForeignRecord, SharedEvent};

use super::{Result, bail, error};

/// The bytes of a handle: its contents, the token of the process that made it, and a checksum.
pub type Sealed = [u8; 64];

const CONTENTS: usize = 52;
const CHECKED: usize = 60;

/// What a kind of handle holds.
pub trait Contents: FromBytes + IntoBytes + Immutable {
    /// It enters the checksum, so that one kind is not taken for another.
    const NAME: &str;
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    // SAFETY: `bytes` has room. Requests of up to 256 bytes are never cut short.
    if unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), N, 0) } != N as isize {
        let cause = io::Error::last_os_error();
        bail!(hipErrorOperatingSystem, "no random numbers: {cause}");
    }
    Ok(bytes)
}

/// Tells this process from others. Its id does not, since each container has its own ids.
fn process_token() -> Result<[u8; 8]> {
    static TOKEN: OnceLock<Result<[u8; 8]>> = OnceLock::new();
    TOKEN.get_or_init(random).clone()
}

fn checksum<T: Contents>(handle: &Sealed) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(T::NAME.as_bytes());
    sum.update(&handle[..CHECKED]);
    sum.finalize().to_le_bytes()
}

pub fn seal<T: Contents>(contents: &T) -> Result<Sealed> {
    const { assert!(size_of::<T>() <= CONTENTS) };
    let mut handle = [0; _];
    handle[..size_of::<T>()].copy_from_slice(contents.as_bytes());
    handle[CONTENTS..CHECKED].copy_from_slice(&process_token()?);
    let sum = checksum::<T>(&handle);
    handle[CHECKED..].copy_from_slice(&sum);
    Ok(handle)
}

/// The contents of a handle that is undamaged.
pub fn unseal<T: Contents>(handle: &Sealed) -> Result<T> {
    let name = T::NAME;
    let is_sound = handle[CHECKED..] == checksum::<T>(handle);
    let contents = T::read_from_prefix(handle).ok().filter(|_| is_sound);
    let (contents, _) = contents.ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "this is no {name} handle that rosehip made"
        )
    })?;
    Ok(contents)
}

/// Refuses a handle that this very process made.
pub fn require_foreign(handle: &Sealed) -> Result<()> {
    if handle[CONTENTS..CHECKED] == process_token()? {
        bail!(hipErrorInvalidContext, "the handle is this process's own");
    }
    Ok(())
}
