//! The tree's nodes in one array, with the operations that route a step, replace a leaf and prune a split.

use std::collections::BTreeSet;
use std::ops::Range;

use super::columns::Code;
use super::gain::{Gain, compute_split_gain};
use super::leaf::Leaf;
use super::split::{Split, SplitProposal};
use super::window::{StepIndex, Window};
use crate::numbers::LabelNumbers;

pub type NodeIndex = usize;

pub const ROOT: NodeIndex = 0;
/// The maximum number of splits on a path. It bounds the time of a step and the length of a rule.
pub const MAX_DEPTH: usize = 1024;

#[derive(Clone, Debug)]
pub enum Node {
    /// A leaf is boxed to keep `Node` small, which improves the cache locality of routing.
    Leaf(Box<Leaf>),
    Split(Split),
}

/// A split on the path from the root to some node.
pub struct Ancestor {
    pub index: NodeIndex,
    pub split: Split,
    /// Whether the path follows the split's yes branch.
    pub is_test_true: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct ParentLink {
    /// The root is its own parent.
    parent: NodeIndex,
    depth: usize,
}

#[derive(Clone, Debug)]
pub struct Nodes {
    nodes: Vec<Node>,
    /// The link from each of `nodes` to its parent.
    parent_links: Vec<ParentLink>,
    /// The gain and index of each split whose branches are both leaves.
    prunable_splits: BTreeSet<(Gain, NodeIndex)>,
}

impl Nodes {
    pub fn from_root(root: Leaf) -> Self {
        Self {
            nodes: vec![Node::Leaf(Box::new(root))],
            parent_links: vec![ParentLink::default()],
            prunable_splits: BTreeSet::new(),
        }
    }

    /// Returns `None` unless `nodes` form one tree whose depth is at most `MAX_DEPTH`.
    pub fn from_nodes(nodes: Vec<Node>) -> Option<Self> {
        let mut parent_links = vec![None; nodes.len()];
        let mut stack = vec![(ROOT, ParentLink::default())];
        while let Some((index, link)) = stack.pop() {
            let was_visited = parent_links.get_mut(index)?.replace(link).is_some();
            if was_visited || link.depth > MAX_DEPTH {
                return None;
            }
            if let Node::Split(split) = nodes[index] {
                if split.yes_branch as usize >= nodes.len() {
                    return None;
                }
                let child_link = ParentLink { parent: index, depth: link.depth + 1 };
                stack.extend(split.get_branches().map(|branch| (branch, child_link)));
            }
        }
        let parent_links = parent_links.into_iter().collect::<Option<_>>()?;
        let mut tree = Self { nodes, parent_links, prunable_splits: BTreeSet::new() };
        tree.prunable_splits =
            (0..tree.nodes.len()).filter_map(|index| tree.get_prunable_entry(index)).collect();
        Some(tree)
    }

    /// Adds each of `steps` to the leaf that its row reaches.
    pub fn route_steps(&mut self, window: &Window, numbers: &LabelNumbers, steps: Range<StepIndex>) {
        for step in steps {
            let leaf_index = self.find_leaf(numbers, |column| window.get_row(step)[column]);
            self.get_leaf_mut(leaf_index).add_step(window, step);
        }
    }

    /// Updates the step indices after the window discards `discarded_count` steps, none of which is in a
    /// leaf.
    pub fn renumber_steps(&mut self, discarded_count: StepIndex) {
        for node in &mut self.nodes {
            if let Node::Leaf(leaf) = node {
                for step in &mut leaf.steps {
                    *step -= discarded_count;
                }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter()
    }

    pub fn leaf_count(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    pub fn get_depth(&self, index: NodeIndex) -> usize {
        self.parent_links[index].depth
    }

    /// Returns the leaf that a row reaches. `get_code` returns the row's code in a column.
    pub fn find_leaf(&self, numbers: &LabelNumbers, get_code: impl Fn(usize) -> Code) -> NodeIndex {
        let mut index = ROOT;
        while let Node::Split(split) = self.nodes[index] {
            let is_test_true = split.matches_code(numbers, get_code(split.column as usize));
            index = split.yes_branch as usize + usize::from(!is_test_true);
        }
        index
    }

    pub fn get_leaf(&self, index: NodeIndex) -> &Leaf {
        let Node::Leaf(leaf) = &self.nodes[index] else { unreachable!("node {index} is a split") };
        leaf
    }

    pub fn get_leaf_mut(&mut self, index: NodeIndex) -> &mut Leaf {
        let Node::Leaf(leaf) = &mut self.nodes[index] else { unreachable!("node {index} is a split") };
        leaf
    }

    fn get_split(&self, index: NodeIndex) -> Split {
        let Node::Split(split) = self.nodes[index] else { unreachable!("node {index} is a leaf") };
        split
    }

    /// Yields the ancestors of the node at `index`, from its parent to the root.
    pub fn iter_ancestors(&self, mut index: NodeIndex) -> impl Iterator<Item = Ancestor> {
        std::iter::from_fn(move || {
            if index == ROOT {
                return None;
            }
            let child = index;
            index = self.parent_links[child].parent;
            let split = self.get_split(index);
            Some(Ancestor { index, split, is_test_true: child == split.yes_branch as usize })
        })
    }

    /// Yields the leaves of the subtree at `subtree_root`, depth-first with the yes branch first.
    pub fn iter_leaves(&self, subtree_root: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let mut stack = vec![subtree_root];
        std::iter::from_fn(move || {
            loop {
                let index = stack.pop()?;
                let Node::Split(split) = self.nodes[index] else { return Some(index) };
                stack.extend(split.get_branches().into_iter().rev());
            }
        })
    }

    /// Returns the entry of `prunable_splits` for the node at `index`, if that node is a split with two
    /// leaves.
    fn get_prunable_entry(&self, index: NodeIndex) -> Option<(Gain, NodeIndex)> {
        let Node::Split(split) = self.nodes[index] else { return None };
        let is_leaf = |branch: NodeIndex| matches!(self.nodes[branch], Node::Leaf(_));
        split.get_branches().into_iter().all(is_leaf).then_some((split.gain, index))
    }

    /// Replaces the leaf at `index` by the splits of `proposal` and by `new_leaves`.
    /// Returns the new leaves' indices.
    ///
    /// The first split's branches reuse `free_pair`, if `prune_weakest_split` has returned one.
    pub fn replace_leaf(
        &mut self,
        mut index: NodeIndex,
        proposal: &SplitProposal,
        new_leaves: Vec<Leaf>,
        mut free_pair: Option<NodeIndex>,
    ) -> Vec<NodeIndex> {
        if let Some(entry) = self.get_prunable_entry(self.parent_links[index].parent) {
            self.prunable_splits.remove(&entry);
        }
        let mut leaf_indices = Vec::with_capacity(new_leaves.len());
        for case in &proposal.cases {
            let yes_branch = free_pair.take().unwrap_or_else(|| self.allocate_leaf_pair());
            self.nodes[index] = Node::Split(Split {
                column: proposal.column as u32,
                code: case.code,
                threshold_feature: proposal.threshold_feature,
                yes_branch: yes_branch as u32,
                gain: case.gain,
            });
            let child_link = ParentLink { parent: index, depth: self.get_depth(index) + 1 };
            self.parent_links[yes_branch..yes_branch + 2].fill(child_link);
            leaf_indices.push(yes_branch);
            index = yes_branch + 1;
        }
        leaf_indices.push(index);
        for (&leaf_index, leaf) in leaf_indices.iter().zip(new_leaves) {
            *self.get_leaf_mut(leaf_index) = leaf;
        }
        self.prunable_splits.extend(self.get_prunable_entry(self.parent_links[index].parent));
        leaf_indices
    }

    /// Appends two empty leaves, and returns the index of the first.
    fn allocate_leaf_pair(&mut self) -> NodeIndex {
        self.nodes.extend([Node::Leaf(Box::default()), Node::Leaf(Box::default())]);
        self.parent_links.resize(self.nodes.len(), ParentLink::default());
        self.nodes.len() - 2
    }

    /// Merges the two leaves of the prunable split with the lowest gain, if that gain is below `gain_limit`.
    ///
    /// The parent of `protected_leaf` is never pruned. Returns the first index of the freed pair of nodes,
    /// which the caller must immediately pass to `replace_leaf`.
    pub fn prune_weakest_split(
        &mut self,
        gain_limit: Gain,
        protected_leaf: NodeIndex,
        window: &Window,
    ) -> Option<NodeIndex> {
        let protected_split = self.parent_links[protected_leaf].parent;
        loop {
            let &(cached_gain, index) =
                self.prunable_splits.iter().find(|&&(_, index)| index != protected_split)?;
            if cached_gain >= gain_limit {
                return None;
            }
            self.prunable_splits.remove(&(cached_gain, index));
            let split = self.get_split(index);
            let [yes_leaf, no_leaf] = split.get_branches().map(|branch| self.get_leaf(branch));
            let gain = compute_split_gain(&yes_leaf.actions, &no_leaf.actions);
            if gain > cached_gain {
                // Later steps have increased this split's gain, so another split may now have the lowest
                // gain.
                self.nodes[index] = Node::Split(Split { gain, ..split });
                self.prunable_splits.insert((gain, index));
                continue;
            }
            let mut steps = [yes_leaf.steps.as_slice(), &no_leaf.steps].concat();
            steps.sort();
            self.nodes[index] = Node::Leaf(Box::new(Leaf::from_steps(window, steps)));
            self.prunable_splits.extend(self.get_prunable_entry(self.parent_links[index].parent));
            return Some(split.yes_branch as usize);
        }
    }

    pub fn count_bytes(&self) -> usize {
        let leaf_bytes: usize = self.iter_leaves(ROOT).map(|index| self.get_leaf(index).count_bytes()).sum();
        leaf_bytes + self.nodes.len() * (size_of::<Node>() + size_of::<ParentLink>())
    }
}
