//! The sizes above which an image is refused. `docs/usage.md` lists them.

/// The most that a compressed bundle may unpack to, in bytes. RCCL's is 1.2 GB.
pub const MAX_UNPACKED_LEN: u64 = 16 << 30;

/// The largest code object, in bytes. Code reaches its data by 32-bit offsets.
pub const MAX_CODE_OBJECT_LEN: u64 = 2 << 30;

/// No offset in an image may pass this. It keeps a wild one from reaching the caller's accessor.
pub(crate) const MAX_IMAGE_LEN: u64 = 64 << 30;

/// The most memory that a loaded code object may span, with its zero-filled variables.
pub(crate) const MAX_LOADED_LEN: u64 = 1 << 40;

/// The most history that a zstd stream may ask to have kept; LLVM's never asks for more.
pub(crate) const MAX_WINDOW_LEN: u64 = 128 << 20;

// Far above what a compiler writes; they stop a corrupt table from being followed through memory.
pub(crate) const MAX_ENTRIES: u64 = 4096;
pub(crate) const MAX_ID_LEN: u64 = 1024;
