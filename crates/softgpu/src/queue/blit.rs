//! ROCr's own copy and fill kernels, which upload every code object.
//!
//! They are recognised and done as transfers. So they work when kernels are not run, on any
//! architecture, and loading code does not cost hundreds of workgroups.

use rosehip_isa::Launch;

use super::transfer::Transfer;
use crate::memory::View;
use crate::model::Model;

/// Whether this is the `amd_kernel_code_t` that ROCr builds by hand: no version, code straight
/// after the header, and no input but the arguments. A compiler's descriptor would hold their size.
fn has_blit_header(view: &View<'_>, kernel: u64) -> Option<bool> {
    const ONLY_KERNARG_POINTER: u32 = 8;
    let long = |offset| view.load64(kernel.checked_add(offset)?).ok();
    Some([long(0)?, long(8)?, long(16)?] == [0, 0, 256] && long(56)? as u32 == ONLY_KERNARG_POINTER)
}

/// The work of a dispatch, if it is one of those kernels.
///
/// Their arguments cut the range into phases, then give its end and the number of work-items.
pub fn recognise(view: &View<'_>, model: &Model, launch: &Launch) -> Option<Transfer> {
    let items = launch.grid_size[0];
    // ROCr 5.2 gives RDNA half as many work-items.
    let has_for_each_unit = |count: u32| {
        [count, count / 2]
            .map(|count| count * model.compute_units)
            .contains(&items)
    };
    let (is_fill, is_copy) = (has_for_each_unit(64), has_for_each_unit(256));
    if !(is_fill || is_copy)
        || launch.workgroup_size != [64, 1, 1]
        || !has_blit_header(view, launch.kernel_object)?
    {
        return None;
    }
    let argument = |index: u64| {
        view.load64(launch.kernarg_address.checked_add(index * 8)?)
            .ok()
    };
    if is_fill {
        let (start, end, last) = (argument(0)?, argument(2)?, argument(3)?);
        let fill = Transfer::fill(start, last as u32, end.checked_sub(start)?);
        return (last >> 32 == u64::from(items)).then_some(fill);
    }
    let (from, to) = (argument(0)?, argument(1)?);
    let ends = if from % 4 == to % 4 { 8 } else { 4 };
    let length = argument(ends)?.checked_sub(from)?;
    let consistent =
        argument(ends + 1)?.checked_sub(to)? == length && argument(ends + 2)? as u32 == items;
    consistent.then(|| Transfer::copy(to, from, length))
}
