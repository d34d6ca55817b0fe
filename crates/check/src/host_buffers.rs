//! The host memory that copies use, until the program knows that they have ended.

use std::ops::Range;
use std::sync::Arc;

use rosehip_check_interface::Rows;

use crate::order::Order;
use crate::{Access, Operation};

pub struct Use {
    pub copy: Arc<Operation>,
    pub access: Access,
    /// Where GPUs see its first byte.
    pub gpu_start: u64,
    range: Range<u64>,
}

#[derive(Default)]
pub struct HostBuffers(Vec<Use>);

impl HostBuffers {
    pub fn add(&mut self, copy: &Arc<Operation>, ends: &[Rows]) {
        for end in ends.iter().filter(|end| end.host_start != 0) {
            let last_row = (end.depth - 1) * end.slice_pitch + (end.height - 1) * end.row_pitch;
            self.0.push(Use {
                copy: Arc::clone(copy),
                access: Access::of(end),
                gpu_start: end.start,
                range: end.host_start..end.host_start + last_row + end.width,
            });
        }
    }

    pub fn forget_ended(&mut self, order: &Order) {
        self.0.retain(|it| !order.may_have_ended(&it.copy));
    }

    /// Takes out all uses that overlap `range`, and gives the last.
    pub fn take(&mut self, range: &Range<u64>) -> Option<Use> {
        let overlaps = |it: &mut Use| it.range.start < range.end && range.start < it.range.end;
        self.0.extract_if(.., overlaps).last()
    }
}
