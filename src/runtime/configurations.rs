//! The sizes that a thread has given ahead of its launches, as `<<<...>>>` does.

use std::cell::{Cell, RefCell};

use crate::abi::dim3;

/// A `dim3` in the two registers in which it is passed. Its x and y are loaded as one, and a
/// processor stalls on that if they were just stored as two.
#[derive(Debug, Clone, Copy)]
pub struct PassedSize(u64, u32);

impl From<dim3> for PassedSize {
    #[inline(always)]
    fn from(dim3 { x, y, z }: dim3) -> Self {
        Self(u64::from(x) | u64::from(y) << 32, z)
    }
}

impl From<PassedSize> for dim3 {
    #[inline(always)]
    fn from(PassedSize(both, z): PassedSize) -> Self {
        let [x, y] = zerocopy::transmute!(both);
        Self { x, y, z }
    }
}

/// What `<<<...>>>` holds between the call site and the kernel's stub.
#[derive(Debug, Clone, Copy)]
pub struct LaunchConfiguration {
    pub grid: PassedSize,
    pub block: PassedSize,
    pub shared_bytes: usize,
    pub stream: u64,
}

impl LaunchConfiguration {
    pub const EMPTY: Self = Self {
        grid: PassedSize(0, 0),
        block: PassedSize(0, 0),
        shared_bytes: 0,
        stream: 0,
    };
}

/// A stack, since a kernel's arguments may launch kernels themselves.
pub struct Configurations {
    len: Cell<usize>,
    /// The bottom one, and nearly always the only one. It has a fixed address.
    first: Cell<LaunchConfiguration>,
    nested: RefCell<Vec<LaunchConfiguration>>,
}

impl Configurations {
    pub(super) const fn new() -> Self {
        Self {
            len: Cell::new(0),
            first: Cell::new(LaunchConfiguration::EMPTY),
            nested: RefCell::new(Vec::new()),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len.get()
    }

    /// As [`push`](Self::push), but only if there is none.
    #[inline(always)]
    pub fn push_first(&self, configuration: LaunchConfiguration) -> Option<()> {
        (self.len.get() == 0).then(|| {
            self.first.set(configuration);
            self.len.set(1);
        })
    }

    pub fn push(&self, configuration: LaunchConfiguration) {
        if self.push_first(configuration).is_none() {
            super::thread::clean_up_at_exit();
            self.nested.borrow_mut().push(configuration);
            self.len.update(|len| len + 1);
        }
    }

    /// As [`pop`](Self::pop), but only if there is just one.
    #[inline(always)]
    pub fn pop_only(&self) -> Option<LaunchConfiguration> {
        (self.len.get() == 1).then(|| {
            self.len.set(0);
            self.first.get()
        })
    }

    pub fn pop(&self) -> Option<LaunchConfiguration> {
        self.pop_only().or_else(|| {
            let last = self.nested.borrow_mut().pop()?;
            self.len.update(|len| len - 1);
            Some(last)
        })
    }

    pub(super) fn clear(&self) {
        self.len.set(0);
        self.nested.take();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn they_come_back_last_first(steps: Vec<Option<u64>>) {
            let (stack, mut model) = (Configurations::new(), Vec::new());
            for step in steps {
                if let Some(stream) = step {
                    stack.push(LaunchConfiguration { stream, ..LaunchConfiguration::EMPTY });
                    model.push(stream);
                } else {
                    prop_assert_eq!(stack.pop().map(|last| last.stream), model.pop());
                }
                prop_assert_eq!(stack.len(), model.len());
            }
        }
    }
}
