//! The memory that a tracer shares with us for the length of one call: `hip_api_data_t`, whose size
//! depends on the ABI, and then a [`Tail`].

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use crate::abi::calls;

/// How `hip_api_data_t` starts. The call's arguments follow.
#[repr(C)]
pub struct Head {
    pub correlation_id: u64,
    pub phase: u32,
}

pub type PhaseCallback = unsafe extern "C" fn(id: u32, frame: Frame);

/// All of it is the tracer's to fill in.
#[repr(C)]
pub struct Tail {
    enter_timestamp: u64,
    pub state: *mut c_void,
    pub enter: Option<PhaseCallback>,
    pub exit: Option<PhaseCallback>,
}

/// Room for a frame, on the stack of its call.
pub type Storage =
    MaybeUninit<[u64; (calls::LARGEST_DATA_SIZE + size_of::<Tail>()) / size_of::<u64>()]>;

/// A raw pointer, since the tracer may keep a copy and write through it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(NonNull<Storage>);

impl Frame {
    /// A frame whose head and tail are zero. The rest is long, and most calls use little of it.
    #[inline]
    pub fn within(storage: &mut Storage) -> Self {
        let frame = Self(NonNull::from(storage));
        // SAFETY: both lie within the storage.
        unsafe {
            frame.head().write_bytes(0, 1);
            frame.tail().write_bytes(0, 1);
        }
        frame
    }

    /// The frame that a hook got as its data.
    pub fn from_data(data: *mut c_void) -> Option<Self> {
        NonNull::new(data.cast()).map(Self)
    }

    pub fn head(self) -> *mut Head {
        self.0.as_ptr().cast()
    }

    pub fn tail(self) -> *mut Tail {
        self.head().wrapping_byte_add(calls::data_size()).cast()
    }
}
