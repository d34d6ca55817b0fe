//! Why an image could not be used.

use crate::TargetId;

/// The result of reading an image.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an image could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes begin like no kind of image.
    #[error("not an offload bundle or an ELF code object")]
    UnknownFormat,
    /// The image is sound, but none of its code runs on the device.
    #[error(
        "no code for {device}: the image carries {}; rebuild with --offload-arch={}",
        list(carried),
        device.processor()
    )]
    NoCodeForDevice {
        /// The device that code was wanted for.
        device: TargetId,
        /// The names of the targets that the image has code for.
        carried: Vec<String>,
    },
    /// The data ends before something that its headers describe.
    #[error("the {0} is cut short")]
    Truncated(&'static str),
    /// The data contradicts its format.
    #[error("corrupt {what}: {why}")]
    Corrupt {
        /// The structure at fault.
        what: &'static str,
        /// What is wrong with it.
        why: String,
    },
    /// The data is of a version or kind that is not read.
    #[error("unsupported {0}")]
    Unsupported(String),
    /// A compressed bundle unpacks to more than [`crate::MAX_UNPACKED_LEN`], or than memory holds.
    #[error(
        "a compressed offload bundle of {0} bytes is too large to unpack \
         (the limit is {limit} GiB, or the memory available)",
        limit = crate::MAX_UNPACKED_LEN >> 30
    )]
    TooLarge(u64),
    /// The text is not a target id.
    #[error("{0:?} is not a target id such as gfx90a or gfx90a:sramecc+:xnack-")]
    BadTargetId(String),
}

impl Error {
    pub(crate) fn corrupt(what: &'static str, why: impl ToString) -> Self {
        Self::Corrupt {
            what,
            why: why.to_string(),
        }
    }
}

fn list(names: &[String]) -> String {
    if names.is_empty() {
        "no GPU code".to_owned()
    } else {
        names.join(", ")
    }
}
