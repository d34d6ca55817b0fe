//! The order in which a graph's nodes are listed, paired and scheduled.

/// The roots, then each node as soon as the last of its dependencies has had its turn; `None` if
/// there is a cycle. `missing` has each node's count of dependencies.
pub(super) fn breadth_first<Dependents: Iterator<Item = usize>>(
    mut missing: Vec<usize>,
    dependents: impl Fn(usize) -> Dependents,
) -> Option<Vec<usize>> {
    let mut order = Vec::with_capacity(missing.len());
    order.extend((0..missing.len()).filter(|&index| missing[index] == 0));
    for next in 0..missing.len() {
        for to in dependents(*order.get(next)?) {
            missing[to] -= 1;
            if missing[to] == 0 {
                order.push(to);
            }
        }
    }
    Some(order)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn order_of(count: usize, edges: &[(usize, usize)]) -> Option<Vec<usize>> {
        let missing = (0..count).map(|node| edges.iter().filter(|edge| edge.1 == node).count());
        super::breadth_first(missing.collect(), |node| {
            edges
                .iter()
                .filter(move |edge| edge.0 == node)
                .map(|edge| edge.1)
        })
    }

    #[test]
    fn a_cycle_has_no_order() {
        assert_eq!(order_of(3, &[(0, 1), (2, 1), (1, 2)]), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_node_comes_behind_its_dependencies(
            rank in Just((0..12).collect::<Vec<usize>>()).prop_shuffle(),
            pairs in prop::collection::btree_set((0..12usize, 0..12usize), 0..40),
        ) {
            let edges: Vec<_> = pairs.into_iter().filter(|&(from, to)| rank[from] < rank[to]).collect();
            let order = order_of(12, &edges).unwrap();
            let place = |node| order.iter().position(|&other| other == node).unwrap();
            prop_assert!(edges.iter().all(|&(from, to)| place(from) < place(to)));
        }
    }
}
