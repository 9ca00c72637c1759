//! Merging of the nodes that the caller selects, for a merge rule that is written outside this crate.

use std::mem;

use wm_core::error::{Error, Result};
use wm_core::ids::Id;

use super::nodes::NodeTable;

/// Merges each of `selections` into its oldest node that has counts, and removes the selected leaves.
///
/// A node is given by its index in order of creation. On an error, `nodes` is unchanged.
pub fn merge_selected_nodes(nodes: &mut NodeTable, selections: &[Vec<u64>]) -> Result<()> {
    let node_ids = nodes.list_nodes();
    validate_selections(nodes, &node_ids, selections)?;
    for selection in selections {
        let mut indices = selection.clone();
        indices.sort_unstable();
        let mut target = None;
        for index in indices {
            let node = node_ids[index as usize];
            match target {
                _ if nodes.is_leaf(node) => nodes.remove_leaf(node),
                Some(target) => nodes.merge_nodes(node, target),
                None => target = Some(node),
            }
        }
    }
    Ok(())
}

fn validate_selections(nodes: &NodeTable, node_ids: &[Id], selections: &[Vec<u64>]) -> Result<()> {
    let mut is_selected = vec![false; node_ids.len()];
    for selection in selections {
        for &index in selection {
            if index >= node_ids.len() as u64 {
                return Err(Error::invalid_argument(
                    format!("node {index} is out of range for a model of {} nodes", node_ids.len()),
                    "pass numbers from the current table(), because each merge renumbers the nodes",
                ));
            }
            if mem::replace(&mut is_selected[index as usize], true) {
                let message = format!("node {index} is listed twice");
                return Err(Error::invalid_argument(message, "list each node in at most one group"));
            }
            let get_group = |index: u64| nodes.get_group(node_ids[index as usize]);
            if get_group(index) != get_group(selection[0]) {
                return Err(Error::invalid_argument(
                    format!("nodes {} and {index} belong to different states or players", selection[0]),
                    "group only nodes whose features and player are equal",
                ));
            }
        }
    }
    Ok(())
}
