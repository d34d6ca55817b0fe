//! The one table of functions through which the runtime tells the checker what it knows.
//!
//! The two are in different libraries, and neither needs the other. The runtime looks [`SYMBOL`] up
//! once, and does without if that is missing or gives no table.

#![no_std]

use core::ffi::CStr;
use core::marker::PhantomData;

/// The name of a [`LookUp`].
pub const SYMBOL: &CStr = c"rosehip_check_table";
/// It changes with any layout or meaning in this crate.
pub const VERSION: u32 = 3;

/// Gives the table, if the process is being checked and the checker has this version.
pub type LookUp = extern "C" fn(version: u32) -> Option<&'static Table>;

/// Any thread may call these. None waits for a GPU, and none calls back.
#[repr(C)]
pub struct Table {
    /// The memory may be used by what is behind this place in the timeline.
    pub allocated: extern "C" fn(Timeline, &Memory<'_>),
    /// The allocation at this address may not be used behind this place in the timeline.
    pub freed: extern "C" fn(Timeline, start: u64),
    /// These addresses may now become any other memory.
    pub released: extern "C" fn(start: u64, len: u64),
    /// Other processes may now use the allocation at this address.
    pub shared: extern "C" fn(start: u64),
    /// The bytes that launches have given as their `code` are about to go.
    pub code_unloaded: extern "C" fn(Slice<'_, u8>),
    /// The program frees, unmaps or unregisters host memory, and has not yet waited for that.
    pub host_memory_freed: extern "C" fn(start: u64, len: u64),
    /// Adds work to the timeline, before any GPU gets it. The result is the label of a launch,
    /// which its AQL packet carries in the reserved word behind the address of the arguments.
    pub submitted: extern "C" fn(Timeline, &Work<'_>) -> u64,
    /// Puts all that is added to `later` behind all that `earlier` has or is behind now.
    pub follow: extern "C" fn(later: Timeline, earlier: Timeline),
    /// Makes the timeline as if new. Its work so far goes on.
    pub forget: extern "C" fn(Timeline),
    /// Whether it matters which launches are ordered behind each other.
    pub judges_races: extern "C" fn() -> bool,
    /// The host function for which `submitted` gave `label` has returned.
    pub returned: extern "C" fn(label: u64),
    /// A call of this thread is about to return an error.
    pub failed: extern "C" fn(code: u32, description: Slice<'_, u8>),
    /// This thread has asked for its last error, and got this one.
    pub error_read: extern "C" fn(code: u32),
}

/// Work that is in order, or just a place behind the work of other timelines: a stream, a branch of
/// a graph, an event. The runtime chooses the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Timeline(pub u64);

impl Timeline {
    /// All threads of the host. What it follows has finished, and all later work is behind that.
    pub const HOST: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MemoryKind {
    Device,
    Pooled,
    Graph,
    /// Of `hipMemMap`. Mappings may follow each other without a gap.
    Mapped,
    /// Another process's, or another API's.
    Imported,
    /// A `__device__` or `__constant__` variable, which lies among code and constants.
    Variable,
    Pinned,
    Registered,
    Managed,
    ManagedVariable,
}

#[repr(C)]
pub struct Memory<'a> {
    pub kind: MemoryKind,
    /// Where GPUs see it.
    pub start: u64,
    /// As the program asked for it.
    pub len: u64,
    /// Of a variable, and else empty.
    pub name: Slice<'a, u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum WorkKind {
    Launch,
    Copy,
    Fill,
    /// A wait for something that no timeline stands for: a value in memory, or another process.
    OutsideWait,
    /// A function or a callback of the program.
    HostFunction,
}

#[repr(C)]
pub struct Work<'a> {
    pub kind: WorkKind,
    /// A kernel's demangled name, or the direction of a copy.
    pub name: Slice<'a, u8>,
    /// What a person would call its stream.
    pub stream: Slice<'a, u8>,
    /// What a copy or a fill uses after its call has returned.
    pub rows: Slice<'a, Rows>,
    /// The ELF file of a launch's kernel, which stays at this address while it is loaded.
    pub code: Slice<'a, u8>,
    /// The label of a launch that the same call has added, and whose stack will do, or 0.
    pub sibling: u64,
}

/// `depth` slices of `height` rows of `width` bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rows {
    /// Where GPUs see the first byte.
    pub start: u64,
    /// Where the host sees it, or 0 for device memory.
    pub host_start: u64,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub is_written: bool,
}

/// A borrowed slice with C's layout.
#[repr(C)]
pub struct Slice<'a, T> {
    first: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Slice<'a, T> {
    pub fn get(&self) -> &'a [T] {
        // SAFETY: the parts are those of a slice that is borrowed for as long.
        unsafe { core::slice::from_raw_parts(self.first, self.len) }
    }
}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(slice: &'a [T]) -> Self {
        Self {
            first: slice.as_ptr(),
            len: slice.len(),
            borrow: PhantomData,
        }
    }
}

impl<'a> From<&'a str> for Slice<'a, u8> {
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}
