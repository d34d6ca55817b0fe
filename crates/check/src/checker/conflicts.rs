//! Which conflicts between operations are findings, and of what kind.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Checker, Work};
use crate::operation::OperationKind;
use crate::races::Conflict;
use crate::{Allocation, Finding, Kind, Place};

impl Checker {
    /// Reports the races among the operations that can be judged by now, one for each pair of them
    /// and allocation.
    pub(super) fn judge(&self, Work { order, races, .. }: &mut Work) {
        let mut seen = HashSet::new();
        races.judge(order, |conflict| {
            if conflict
                .sides
                .iter()
                .any(|(side, _)| side.operation().is_use())
                && let Some(allocation) = self.shared_allocation(&conflict)
                && seen.insert((conflict.serials(), allocation.serial))
            {
                self.report(describe(&conflict, &allocation), 1);
            }
        });
    }

    /// Both must mean the same allocation: a pool orders its reuse of memory itself, and kernels
    /// share the runtime's own memory by protocols of their own.
    fn shared_allocation(&self, conflict: &Conflict<'_>) -> Option<Arc<Allocation>> {
        let places = (conflict.sides)
            .map(|(side, _)| self.place_of(conflict.range.start, side.operation().serial));
        match places {
            [Place::Inside(one), Place::Inside(other)] if one.serial == other.serial => Some(one),
            _ => None,
        }
    }
}

fn describe(conflict: &Conflict<'_>, allocation: &Allocation) -> Finding {
    let Conflict { range, sides } = conflict;
    let offset = range.start - allocation.range.start;
    let takes_part = |kind| sides.iter().any(|(side, _)| side.operation().kind == kind);
    let (kind, what) = if takes_part(OperationKind::Free) {
        (Kind::UseAfterFree, "the free is not ordered behind a use")
    } else if takes_part(OperationKind::Allocation) {
        (
            Kind::UseBeforeAllocation,
            "the allocation is not ordered before a use",
        )
    } else {
        (Kind::StreamRace, "nothing orders two accesses")
    };
    let finding = Finding::new(kind, format!("{what} at offset {offset}")).about(allocation);
    let uses = sides.iter().filter(|(side, _)| side.operation().is_use());
    uses.fold(finding, |finding, &(side, access)| {
        finding.by(
            access.verb(),
            side.operation(),
            side.site(range.start, access),
        )
    })
}
