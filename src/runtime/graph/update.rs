//! Whether one plan can take another's parameters, and taking them.

use smallvec::SmallVec;

use super::shared_list::LOOK_AHEAD;
use super::{Body, NodeSpec, Plan};
use crate::abi;
use crate::prefetch::prefetch;
use crate::runtime::{Command, LaunchArguments};

/// Which node of a new plan each node of an old one takes its parameters from.
#[derive(Default)]
pub(super) struct Partners {
    /// `None` if each takes them from the one with its own index.
    indices: Option<Vec<usize>>,
    /// Those of each child graph, by the index of its old node.
    children: Vec<(usize, Partners)>,
    /// The indices of the other old nodes that their partners change.
    changing: Vec<usize>,
}

/// Why a graph cannot update an executable one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mismatch {
    pub kind: MismatchKind,
    /// The node of the new graph, or 0.
    pub node: u64,
}

impl Mismatch {
    const OF_WHOLE: Self = Self {
        kind: MismatchKind::Topology,
        node: 0,
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MismatchKind {
    Topology,
    NodeType,
    Parameters,
}

/// Is told of a node that is about to change: its plan, its index, its body and the new one.
pub(super) trait Observer: FnMut(&Plan, usize, &Body, &Body) {}

impl<F: FnMut(&Plan, usize, &Body, &Body)> Observer for F {}

impl Plan {
    /// Pairs the nodes of both as they were added or, if that does not fit, in their
    /// [order](Self::order).
    pub(super) fn check_update(&self, new: &Self) -> Result<Partners, Mismatch> {
        if self.len() != new.len() {
            return Err(Mismatch::OF_WHOLE);
        }
        let mismatch = match self.check_pairs(new, 0..self.len(), |index| index) {
            Ok(partners) => return Ok(partners),
            Err(mismatch) => mismatch,
        };
        let (ours, theirs) = self.order().zip(new.order()).ok_or(Mismatch::OF_WHOLE)?;
        if ours.is_sorted() && theirs.is_sorted() {
            return Err(mismatch);
        }
        let mut indices = vec![0; self.len()];
        for (&old, index) in ours.iter().zip(theirs) {
            indices[old] = index;
        }
        let mut partners = self.check_pairs(new, ours.into_iter(), |old| indices[old])?;
        partners.indices = Some(indices);
        Ok(partners)
    }

    /// Goes through its nodes in `order`. Which nodes an edge joins counts last, so that a graph
    /// with several faults is refused for the one that AMD's library names.
    fn check_pairs(
        &self,
        new: &Self,
        order: impl Iterator<Item = usize>,
        partner: impl Fn(usize) -> usize,
    ) -> Result<Partners, Mismatch> {
        let at = |index: usize, kind| Mismatch {
            kind,
            node: new.handles.at(index),
        };
        let sorted = |mut list: SmallVec<[usize; 8]>| {
            list.sort_unstable();
            list
        };
        let (mut partners, mut wrong_edge) = (Partners::default(), None);
        // Two chains have only one order, in which their edges are the same.
        let are_chains = !self.may_branch && !new.may_branch;
        for old in order {
            let index = partner(old);
            self.prefetch_behind(old);
            new.prefetch_behind(index);
            let spec = &new.specs[index];
            match self.check_node_update(old, spec) {
                Ok(Some(child)) => partners.children.push((old, *child)),
                Ok(None) if is_same_launch(&self.specs[old].body, &spec.body) => {}
                Ok(None) => partners.changing.push(old),
                Err(kind) => return Err(at(index, kind)),
            }
            let (ours, theirs): (&[u64], &[u64]) = match are_chains {
                true => (&[], &[]),
                false => (
                    &self.edges[old].dependencies,
                    &new.edges[index].dependencies,
                ),
            };
            if ours.len() != theirs.len() {
                return Err(at(index, MismatchKind::Topology));
            } else if self.is_cooperative(old) != new.is_cooperative(index) {
                return Err(at(index, MismatchKind::Parameters));
            }
            let expected = || ours.iter().map(|&from| partner(self.index(from)));
            let actual = || theirs.iter().map(|&from| new.index(from));
            if expected().zip(actual()).any(|(one, other)| one != other)
                && sorted(expected().collect()) != sorted(actual().collect())
            {
                wrong_edge.get_or_insert(index);
            }
        }
        wrong_edge.map_or(Ok(partners), |index| Err(at(index, MismatchKind::Topology)))
    }

    /// Fetches the nodes that were added soon after the one at `index`, and then their arguments.
    #[inline(always)]
    fn prefetch_behind(&self, index: usize) {
        if index + 2 * LOOK_AHEAD < self.len() {
            prefetch(&self.specs[index + 2 * LOOK_AHEAD]);
            if let Body::Command(Command::Launch(launch)) = &self.specs[index + LOOK_AHEAD].body
                && let LaunchArguments::Owned(packed) = &launch.arguments
            {
                prefetch(packed.as_ptr().cast::<[u8; 128]>());
            }
        }
    }

    /// Gives the partners inside a child graph.
    #[inline(always)]
    pub(super) fn check_node_update(
        &self,
        index: usize,
        new: &NodeSpec,
    ) -> Result<Option<Box<Partners>>, MismatchKind> {
        let old = &self.specs[index];
        match (&old.body, &new.body) {
            (Body::Command(Command::Launch(_)), Body::Command(Command::Launch(launch))) => {
                match self.is_cooperative(index) && launch.check_cooperative().is_err() {
                    true => Err(MismatchKind::Parameters),
                    false => Ok(None),
                }
            }
            (Body::Child(old), Body::Child(new)) => match old.check_update(new) {
                Ok(partners) => Ok(Some(Box::new(partners))),
                Err(mismatch) => Err(mismatch.kind),
            },
            (old, new) if old.kind() != new.kind() => Err(MismatchKind::NodeType),
            _ if abi::rules().graphs.checks_updates && !keeps_direction(old, new) => {
                Err(MismatchKind::Parameters)
            }
            _ => Ok(None),
        }
    }

    /// Takes the parameters of a plan that has passed the check. The nodes keep their handles, and
    /// whether they are enabled.
    pub(super) fn update(&mut self, new: &Self, partners: &Partners, observe: &mut impl Observer) {
        let partner = |old: usize| partners.indices.as_ref().map_or(old, |all| all[old]);
        // Sharing the whole list costs about as much as copying a few nodes in a hundred.
        let takes_all = partners.indices.is_none()
            && partners.children.is_empty()
            && partners.changing.len() > self.len() / 64;
        for &old in &partners.changing {
            let (body, spec) = (&self.specs[old].body, &new.specs[partner(old)]);
            observe(self, old, body, &spec.body);
            if !takes_all {
                self.specs[old] = spec.clone();
            }
        }
        if takes_all {
            self.specs = new.specs.clone();
        }
        for (old, inner) in &partners.children {
            if let Body::Child(child) = &new.specs[partner(*old)].body {
                self.child_mut(*old).update(child, inner, observe);
            }
        }
    }
}

/// A program that captures its work again mostly gets the launches that it had.
#[inline]
fn is_same_launch(old: &Body, new: &Body) -> bool {
    match (old, new) {
        (Body::Command(Command::Launch(old)), Body::Command(Command::Launch(new))) => {
            old.does_the_same_as(new)
        }
        _ => false,
    }
}

/// The ends of a captured copy may have to stand for its direction. A driver-style one has none.
fn keeps_direction(old: &NodeSpec, new: &NodeSpec) -> bool {
    let places = |body: &Body| match body {
        Body::Command(Command::Copy(job)) => Some([job.to, job.from].map(|end| end.is_on_device())),
        _ => None,
    };
    match (old.copy, new.copy) {
        _ if new.may_change_direction => true,
        (Some((_, old)), Some((_, new))) => old == new,
        _ if new.stated.is_some() && new.copy.is_none() => true,
        _ => places(&old.body) == places(&new.body),
    }
}
