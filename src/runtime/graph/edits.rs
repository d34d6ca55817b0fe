//! The kernel nodes that a program changes in an executable graph, while they keep their kernels.
//!
//! Programs give the same nodes new arguments before each launch. A change is only noted here, in a
//! place that takes few steps to find. All changes then reach the plan and its packets together, and
//! share one flush of device memory.

use super::{Body, Plan};
use crate::queue::{Arguments, ChangingArguments, Shape, UncheckedPointers};
use crate::runtime::kernel::Meaning;
use crate::runtime::{Command, Launch};

/// The size of a launch, as programs give it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StatedSize {
    pub blocks: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds: u32,
}

#[derive(Default)]
pub(super) struct Edits {
    /// By the index of each node, as far as any has one.
    of_nodes: Vec<Option<Box<Edit>>>,
    /// The indices of those that the plan has not taken.
    pending: Vec<usize>,
}

struct Edit {
    kernel: Meaning,
    shape: Shape,
    /// The same size.
    stated: StatedSize,
    arguments: ChangingArguments,
    is_pending: bool,
}

impl Edit {
    #[inline(always)]
    fn note_change(&mut self, index: usize, pending: &mut Vec<usize>) {
        if !std::mem::replace(&mut self.is_pending, true) {
            pending.push(index);
        }
    }
}

impl Edits {
    /// Notes a launch of whole blocks for the node at `index`, which has that kernel already.
    pub fn set(&mut self, index: usize, kernel: Meaning, launch: &Launch<'_>) {
        let (layout, shape) = (&launch.kernel.layout, launch.shape);
        let stated = StatedSize {
            blocks: shape.blocks(),
            block: shape.group.map(u32::from),
            dynamic_lds: shape.dynamic_lds,
        };
        if index >= self.of_nodes.len() {
            self.of_nodes.resize_with(index + 1, || None);
        }
        let edit = self.of_nodes[index].get_or_insert_with(|| {
            Box::new(Edit {
                kernel,
                shape,
                stated,
                arguments: ChangingArguments::new(layout.arguments()),
                is_pending: false,
            })
        });
        (edit.kernel, edit.shape, edit.stated) = (kernel, shape, stated);
        (launch.arguments()).write(layout, edit.arguments.packed_mut());
        edit.note_change(index, &mut self.pending);
    }

    /// As [`set`](Self::set), if the last launch that was set differs only in its `arguments`.
    #[inline(always)]
    pub fn repeat(
        &mut self,
        index: usize,
        kernel: impl FnOnce() -> Meaning,
        stated: impl FnOnce() -> StatedSize,
        arguments: UncheckedPointers<'_>,
    ) -> Option<()> {
        let edit = self.of_nodes.get_mut(index)?.as_mut()?;
        if edit.kernel != kernel() || edit.stated != stated() {
            return None;
        }
        edit.arguments.replace(arguments)?;
        edit.note_change(index, &mut self.pending);
        Some(())
    }

    #[inline(always)]
    pub fn are_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Has `plan` take the pending changes, and tells `changed` of each node.
    pub fn apply(&mut self, plan: &mut Plan, mut changed: impl FnMut(&Plan, usize)) {
        for index in self.pending.drain(..) {
            if let Some(edit) = &mut self.of_nodes[index]
                && let Body::Command(Command::Launch(launch)) = &mut plan.specs[index].body
            {
                edit.is_pending = false;
                (launch.function, launch.shape) = (edit.kernel.function, edit.shape);
                launch.set_arguments(Arguments::packed(edit.arguments.packed()));
                changed(plan, index);
            }
        }
    }

    /// For when the node at `index` changes in another way. None may be pending.
    pub fn forget(&mut self, index: usize) {
        if let Some(edit) = self.of_nodes.get_mut(index) {
            *edit = None;
        }
    }
}
