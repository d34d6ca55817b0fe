//! How many blocks of a kernel run at once.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::Arc;

use super::entry::entry;
use super::function::kernel_of_stub;
use super::{handle, not_null, required};
use crate::abi::{self, *};
use crate::runtime::{Kernel, Object, Result, bail};

fn kernel_of_handle(function: hipFunction_t) -> Result<Arc<Kernel>> {
    not_null(function, "function")?;
    Kernel::get(handle(function))
}

fn check_flags(flags: c_uint) -> Result<()> {
    if abi::rules().checks_flags {
        super::check_flags(flags, hipOccupancyDisableCachingOverride)?;
    }
    Ok(())
}

fn positive(count: c_int) -> Result<u32> {
    if count <= 0 {
        bail!(hipErrorInvalidValue, "a count of {count} is not above 0");
    }
    Ok(count as u32)
}

/// A call that fails gives no blocks.
fn active_blocks(
    blocks: Option<&mut c_int>,
    kernel: Result<Arc<Kernel>>,
    threads: c_int,
    shared_bytes: usize,
) -> Result<()> {
    let blocks = required(blocks)?;
    *blocks = 0;
    *blocks = kernel?
        .occupancy()
        .blocks_per_processor(positive(threads)?, shared_bytes) as c_int;
    Ok(())
}

fn potential_block(
    grid: Option<&mut c_int>,
    block: Option<&mut c_int>,
    kernel: Result<Arc<Kernel>>,
    shared_bytes: usize,
    limit: c_int,
) -> Result<()> {
    let (grid, block, occupancy) = (required(grid)?, required(block)?, kernel?.occupancy());
    let threads = occupancy.best_block(if limit > 0 { limit as u32 } else { u32::MAX });
    (*grid, *block) = (
        occupancy.blocks(threads, shared_bytes) as c_int,
        threads as c_int,
    );
    Ok(())
}

/// How many blocks of `threads` one multiprocessor runs at once.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Option<&mut c_int>,
    function: *const c_void,
    threads: c_int,
    shared_bytes: usize,
) -> hipError_t {
    let arguments = (function, threads, shared_bytes);
    entry(
        "hipOccupancyMaxActiveBlocksPerMultiprocessor",
        arguments,
        |call| {
            active_blocks(
                blocks,
                kernel_of_stub(call, function),
                threads,
                shared_bytes,
            )
        },
    )
}

/// The one flag changes nothing.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: Option<&mut c_int>,
    function: *const c_void,
    threads: c_int,
    shared_bytes: usize,
    flags: c_uint,
) -> hipError_t {
    let arguments = (function, threads, shared_bytes, flags);
    entry(
        "hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        arguments,
        |call| {
            check_flags(flags)?;
            active_blocks(
                blocks,
                kernel_of_stub(call, function),
                threads,
                shared_bytes,
            )
        },
    )
}

/// `hipOccupancyMaxActiveBlocksPerMultiprocessor` for a module's kernel.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Option<&mut c_int>,
    function: hipFunction_t,
    threads: c_int,
    shared_bytes: usize,
) -> hipError_t {
    let arguments = (function, threads, shared_bytes);
    entry(
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor",
        arguments,
        |_| active_blocks(blocks, kernel_of_handle(function), threads, shared_bytes),
    )
}

/// The one flag changes nothing.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: Option<&mut c_int>,
    function: hipFunction_t,
    threads: c_int,
    shared_bytes: usize,
    flags: c_uint,
) -> hipError_t {
    let arguments = (function, threads, shared_bytes, flags);
    entry(
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        arguments,
        |_| {
            check_flags(flags)?;
            active_blocks(blocks, kernel_of_handle(function), threads, shared_bytes)
        },
    )
}

/// The largest block that can run, up to `limit` unless that is 0, and how many fill the device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipOccupancyMaxPotentialBlockSize(
    grid: Option<&mut c_int>,
    block: Option<&mut c_int>,
    function: *const c_void,
    shared_bytes: usize,
    limit: c_int,
) -> hipError_t {
    let arguments = (function, shared_bytes, limit);
    entry("hipOccupancyMaxPotentialBlockSize", arguments, |call| {
        potential_block(
            grid,
            block,
            kernel_of_stub(call, function),
            shared_bytes,
            limit,
        )
    })
}

/// `hipOccupancyMaxPotentialBlockSize` for a module's kernel.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleOccupancyMaxPotentialBlockSize(
    grid: Option<&mut c_int>,
    block: Option<&mut c_int>,
    function: hipFunction_t,
    shared_bytes: usize,
    limit: c_int,
) -> hipError_t {
    let arguments = (function, shared_bytes, limit);
    entry("hipModuleOccupancyMaxPotentialBlockSize", arguments, |_| {
        potential_block(grid, block, kernel_of_handle(function), shared_bytes, limit)
    })
}

/// The one flag changes nothing.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
    grid: Option<&mut c_int>,
    block: Option<&mut c_int>,
    function: hipFunction_t,
    shared_bytes: usize,
    limit: c_int,
    flags: c_uint,
) -> hipError_t {
    let arguments = (function, shared_bytes, limit, flags);
    entry(
        "hipModuleOccupancyMaxPotentialBlockSizeWithFlags",
        arguments,
        |_| {
            check_flags(flags)?;
            potential_block(grid, block, kernel_of_handle(function), shared_bytes, limit)
        },
    )
}

/// The most dynamic shared memory with which a multiprocessor still runs `blocks` blocks at once.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipOccupancyAvailableDynamicSMemPerBlock(
    bytes: Option<&mut usize>,
    function: *const c_void,
    blocks: c_int,
    threads: c_int,
) -> hipError_t {
    let arguments = (function, blocks, threads);
    entry(
        "hipOccupancyAvailableDynamicSMemPerBlock",
        arguments,
        |call| {
            let (bytes, blocks, threads) =
                (required(bytes)?, positive(blocks)?, positive(threads)?);
            *bytes = kernel_of_stub(call, function)?.available_dynamic_lds(blocks, threads)?;
            Ok(())
        },
    )
}
