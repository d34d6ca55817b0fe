//! What can go wrong in ROCr, or on the way to it.

use std::fmt;

/// A result whose error names the HSA call that failed.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure to load ROCr, or of a call into it.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// No usable `libhsa-runtime64` was found.
    #[error("ROCr (libhsa-runtime64) could not be loaded: {0}")]
    NotLoaded(String),
    /// This ROCr predates a function.
    #[error("this ROCr is too old to have {0}")]
    Missing(&'static str),
    /// A call returned an error status.
    #[error("{call} failed with {status}")]
    Call {
        /// The HSA function.
        call: &'static str,
        /// What it returned.
        status: Status,
    },
}

impl Error {
    /// Whether ROCr ran out of memory or of another resource.
    pub fn is_exhaustion(&self) -> bool {
        matches!(
            self,
            Self::Call {
                status: Status::OUT_OF_RESOURCES | Status::INVALID_ALLOCATION,
                ..
            }
        )
    }
}

/// An `hsa_status_t`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

macro_rules! statuses {
    ($($name:ident = $value:literal,)*) => {
        impl Status {
            $(#[doc = concat!("`HSA_STATUS_ERROR_", stringify!($name), "`")]
            pub const $name: Self = Self($value);)*
        }

        impl fmt::Display for Status {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match *self {
                    $(Self::$name => f.write_str(concat!("HSA_STATUS_ERROR_", stringify!($name))),)*
                    Self(0x1000) => f.write_str("HSA_STATUS_ERROR"),
                    Self(other) => write!(f, "HSA status {other:#x}"),
                }
            }
        }
    };
}

statuses! {
    INVALID_MEMORY_POOL = 40,
    MEMORY_APERTURE_VIOLATION = 41,
    ILLEGAL_INSTRUCTION = 42,
    MEMORY_FAULT = 43,
    OUT_OF_REGISTERS = 45,
    INVALID_ARGUMENT = 0x1001,
    INVALID_QUEUE_CREATION = 0x1002,
    INVALID_ALLOCATION = 0x1003,
    INVALID_AGENT = 0x1004,
    INVALID_SIGNAL = 0x1006,
    INVALID_QUEUE = 0x1007,
    OUT_OF_RESOURCES = 0x1008,
    INVALID_PACKET_FORMAT = 0x1009,
    NOT_INITIALIZED = 0x100b,
    INCOMPATIBLE_ARGUMENTS = 0x100d,
    INVALID_ISA = 0x100f,
    INVALID_CODE_OBJECT = 0x1010,
    INVALID_SYMBOL_NAME = 0x1013,
    VARIABLE_UNDEFINED = 0x1015,
    EXCEPTION = 0x1016,
    INVALID_ISA_NAME = 0x1017,
    FATAL = 0x1026,
}

impl Status {
    pub(crate) const SUCCESS: Self = Self(0);

    pub(crate) fn check(self, call: &'static str) -> Result<()> {
        match self {
            Self::SUCCESS => Ok(()),
            status => Err(Error::Call { call, status }),
        }
    }
}
