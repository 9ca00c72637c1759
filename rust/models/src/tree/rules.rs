//! Describes the tree's paths as conditions on features, actions and the player.

use super::columns::from_code;
use super::model::Tree;
use super::nodes::{Ancestor, NodeIndex, ROOT};
use crate::evidence::{Condition, Evidence};
use crate::prediction::LegalActions;

impl Tree {
    /// Returns one rule for each leaf: the conditions on its path, and the action counts of its steps in the
    /// window.
    ///
    /// The order is depth-first, with the yes branch first. An untrained tree has no rules.
    pub fn list_rules(&self) -> Vec<Evidence> {
        if self.window.is_empty() {
            return Vec::new();
        }
        let create_rule = |leaf_index| Evidence {
            conditions: self.describe_path(leaf_index),
            counts: self.nodes.get_leaf(leaf_index).actions.to_weights(LegalActions::Any),
        };
        self.nodes.iter_leaves(ROOT).map(create_rule).collect()
    }

    /// Returns the conditions on the path from the root to `node`.
    pub(super) fn describe_path(&self, node: NodeIndex) -> Vec<Condition> {
        let mut conditions = Vec::new();
        for Ancestor { split, is_test_true, .. } in self.nodes.iter_ancestors(node) {
            let input = self.window.columns.get_input(split.column as usize);
            conditions.push(match split.threshold_feature {
                Some(_) => Condition::IsBelow(input, split.code, is_test_true),
                None if is_test_true => Condition::Is(input, from_code(split.code)),
                None => Condition::IsNot(input, from_code(split.code)),
            });
        }
        conditions.reverse();
        conditions
    }
}
