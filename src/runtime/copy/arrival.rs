//! Brings a staged download into the CPU's caches while it is still arriving.
//!
//! A GPU writes to memory and not to a cache, so the CPU would first wait for the bus and then for
//! memory. Instead each page gets a mark, and the thread that waits fetches a page once the mark of
//! the next is gone. That is only a hint: nothing is copied before the GPU has signalled the end,
//! whatever the order of its writes, and even if the data look like the mark.

use crate::foreign::PAGE_BYTES;
use crate::queue::{WaitMode, wait};
use crate::runtime::staging::Buffer;
use crate::runtime::{Device, Result};

const MARK: u64 = u64::from_le_bytes(*b"\xa5not yet");

/// The start of each whole page of the first `len` bytes, but for the first page.
fn marked_pages(buffer: &Buffer, len: usize) -> impl Iterator<Item = *mut u64> + use<> {
    let start = buffer.region(len).address;
    (1..len / PAGE_BYTES).map(move |page| (start + page * PAGE_BYTES) as *mut u64)
}

/// Before the GPU is told to write `len` bytes to `buffer`.
///
/// # Safety
/// No GPU may be using the buffer.
pub(super) unsafe fn expect(buffer: &mut Buffer, len: usize) {
    // SAFETY: the words are aligned and in the buffer, which is ours and idle.
    marked_pages(buffer, len).for_each(|mark| unsafe { mark.write_volatile(MARK) });
}

/// Waits until the GPU has written the `len` bytes that were [expected](expect).
pub(super) fn wait(buffer: &mut Buffer, len: usize, device: &Device) -> Result<()> {
    let mode = device.wait_mode();
    buffer.busy_until.wait_until_sent(mode)?;
    let mut marks = marked_pages(buffer, len).peekable();
    wait::poll(mode, || {
        // SAFETY: the mark and the page before it are in the buffer, which no other thread writes.
        unsafe {
            if let Some(mark) = marks.next_if(|mark| mark.read_volatile() != MARK) {
                fetch_page(mark.byte_sub(PAGE_BYTES));
            }
        }
        buffer.busy_until.is_passed()
    })?;
    buffer.wait(WaitMode::Sleep)
}

/// With loads, since a processor drops prefetches that come this close together.
///
/// # Safety
/// The page must be readable.
unsafe fn fetch_page(start: *const u64) {
    const LINE_BYTES: usize = 64;
    for offset in (0..PAGE_BYTES).step_by(LINE_BYTES) {
        // SAFETY: the caller's promise.
        unsafe { start.byte_add(offset).read_volatile() };
    }
}
