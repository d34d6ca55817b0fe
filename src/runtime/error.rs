//! An error is the code that the program gets and the cause that a person can read.

use std::fmt;
use std::sync::Arc;

use crate::abi::hipError_t;
use crate::queue::{self, health::FailureKind};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone)]
pub struct Error {
    pub code: hipError_t,
    cause: Option<Arc<Cause>>,
}

#[derive(Debug)]
struct Cause(String);

impl Error {
    /// The answer to a poll. It is no failure, so it has no cause and allocates nothing.
    pub const NOT_READY: Self = Self {
        code: hipError_t::hipErrorNotReady,
        cause: None,
    };

    #[cold]
    #[inline(never)]
    pub fn new(code: hipError_t, cause: fmt::Arguments<'_>) -> Self {
        Self {
            code,
            cause: Some(Arc::new(Cause(cause.to_string()))),
        }
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref().map(|cause| cause.0.as_str())
    }

    /// The same cause under the code that a particular call gives for it.
    pub fn with_code(self, code: hipError_t) -> Self {
        Self { code, ..self }
    }

    /// As [`with_code`](Self::with_code), but only for an error whose code is `old`.
    pub fn replacing(self, old: hipError_t, new: hipError_t) -> Self {
        match self.code == old {
            true => self.with_code(new),
            false => self,
        }
    }
}

/// For work whose call has returned: makes `attempt` again for a while if memory or queues run out.
pub fn patiently<T, E: Into<Error>>(
    mut attempt: impl FnMut() -> std::result::Result<T, E>,
) -> Result<T> {
    let is_shortage = |error: &Error| error.code == hipError_t::hipErrorOutOfMemory;
    crate::nap::outlast_shortage(is_shortage, || attempt().map_err(Into::into))
}

/// Takes every step, also after one has failed, and gives the first error.
pub fn despite_errors(steps: impl Iterator<Item = Result<()>>) -> Result<()> {
    steps.fold(Ok(()), Result::and)
}

/// Makes an [`Error`] from the name of a code, or an expression in braces, and a formatted cause.
macro_rules! error {
    ($code:ident, $($cause:tt)+) => {
        $crate::runtime::error!({ $crate::abi::hipError_t::$code }, $($cause)+)
    };
    ({ $code:expr }, $($cause:tt)+) => {
        $crate::runtime::Error::new($code, format_args!($($cause)+))
    };
}

/// Returns such an error.
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::runtime::error!($($arguments)+))
    };
}

pub(crate) use {bail, error};

impl From<hsa_rs::Error> for Error {
    #[cold]
    fn from(error: hsa_rs::Error) -> Self {
        if error.is_exhaustion() {
            error!(hipErrorOutOfMemory, "{error}")
        } else if let hsa_rs::Error::Missing(_) = error {
            error!(hipErrorNotSupported, "{error}")
        } else {
            error!(hipErrorUnknown, "{error}")
        }
    }
}

impl From<queue::Error> for Error {
    #[cold]
    fn from(error: queue::Error) -> Self {
        let failure = match error {
            queue::Error::Hsa(error) => return error.into(),
            queue::Error::TooManyQueues | queue::Error::CooperativeQueueTaken => {
                return error!(hipErrorOutOfMemory, "{error}");
            }
            queue::Error::Failed(failure) => failure,
        };
        let code = match failure.kind {
            FailureKind::BadAddress => hipError_t::hipErrorIllegalAddress,
            FailureKind::Stopped => hipError_t::hipErrorLaunchFailure,
            FailureKind::OutOfResources => hipError_t::hipErrorLaunchOutOfResources,
            FailureKind::Forked => hipError_t::hipErrorNotInitialized,
            FailureKind::WrongAbi => hipError_t::hipErrorInsufficientDriver,
        };
        error!({ code }, "{}", failure.message)
    }
}

impl From<rosehip_code_object::Error> for Error {
    #[cold]
    fn from(error: rosehip_code_object::Error) -> Self {
        match error {
            rosehip_code_object::Error::NoCodeForDevice { .. } => {
                error!(hipErrorNoBinaryForGpu, "{error}")
            }
            _ => error!(hipErrorInvalidImage, "{error}"),
        }
    }
}
