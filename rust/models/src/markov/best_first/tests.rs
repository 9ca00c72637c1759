//! Tests that indexed, pairwise and resumed best-first merges produce the same nodes.

use std::assert_matches;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use wm_core::error::ErrorKind;
use wm_core::ids::Id;
use wm_core::job::JobContext;
use wm_core::testing::create_proptest_config;

use super::indexed::merge_with_index;
use super::merger::BestFirstMerger;
use crate::markov::nodes::NodeTable;

#[derive(Clone, Debug)]
struct Step {
    /// A group and a history of one action.
    context_key: [Id; 2],
    action: Id,
}

/// Generates `step_count` steps in uniformly distributed contexts. Lower action ids are more frequent.
fn generate_steps(
    step_count: usize,
    group_count: Id,
    history_count: Id,
    action_count: usize,
) -> impl Strategy<Value = Vec<Step>> {
    let steps = ([0..group_count, 0..history_count], 1..=action_count, any::<Index>()).prop_map(
        |(context_key, action_bound, index)| Step { context_key, action: index.index(action_bound) as Id },
    );
    proptest::collection::vec(steps, step_count)
}

fn generate_steps_with_varied_sizes() -> impl Strategy<Value = Vec<Step>> {
    (select(&[1, 3]), select(&[20, 60, 1000]), select(&[2, 8, 60, 5000])).prop_flat_map(
        |(group_count, history_count, action_count)| {
            generate_steps(150, group_count, history_count, action_count)
        },
    )
}

fn build_nodes(steps: &[Step]) -> NodeTable {
    let mut nodes = NodeTable::new(1);
    for step in steps {
        let node = nodes.find_or_insert_node(&step.context_key);
        nodes.counts.add_count(node, step.action, 1);
    }
    nodes
}

/// Returns the group and the histories of each node.
fn list_partition(nodes: &NodeTable) -> Vec<(Id, Vec<&[Id]>)> {
    nodes.list_nodes().into_iter().map(|node| (nodes.get_group(node), nodes.list_histories(node))).collect()
}

proptest! {
    #![proptest_config(create_proptest_config(200))]

    #[test]
    fn indexed_merge_matches_pairwise_merge(
        steps in generate_steps_with_varied_sizes(),
        budget_index in any::<Index>(),
    ) {
        let job_context = JobContext::default();
        let mut indexed_nodes = build_nodes(&steps);
        let mut pairwise_nodes = indexed_nodes.clone();
        let max_nodes = 1 + budget_index.index(indexed_nodes.len());
        merge_with_index(&mut indexed_nodes, max_nodes, &job_context)?;
        BestFirstMerger::new(&pairwise_nodes).merge_pairwise(&mut pairwise_nodes, max_nodes, &job_context)?;
        prop_assert_eq!(list_partition(&indexed_nodes), list_partition(&pairwise_nodes));
    }
}

proptest! {
    #![proptest_config(create_proptest_config(1))]

    #[test]
    fn resumes_cancelled_merge(steps in generate_steps(4000, 1, 700, 12)) {
        let cancelled_context = JobContext::default();
        cancelled_context.cancel();
        // The first budget selects the indexed merge, and the second selects the pairwise merge.
        for max_nodes in [10, 600] {
            let mut expected_nodes = build_nodes(&steps);
            let mut resumed_nodes = expected_nodes.clone();
            let mut merger = BestFirstMerger::new(&expected_nodes);
            merger.clone().merge_to_budget(&mut expected_nodes, max_nodes, &JobContext::default())?;

            let result = merger.merge_to_budget(&mut resumed_nodes, max_nodes, &cancelled_context);
            let error = result.unwrap_err();
            assert_matches!(error.get_kind(), ErrorKind::Cancelled);
            prop_assert!(resumed_nodes.len() > max_nodes);

            merger.merge_to_budget(&mut resumed_nodes, max_nodes, &JobContext::default())?;
            prop_assert_eq!(list_partition(&resumed_nodes), list_partition(&expected_nodes));
        }
    }
}
