//! The nodes of the Markov model, and the mapping from contexts to nodes.

use std::mem;

use wm_core::ids::{Id, NONE};
use wm_core::interners::TupleInterner;

use crate::counts::{ActionCounts, SINK_ROW};

/// The node id of a context that has no node. Its row of counts is always empty.
pub const NO_NODE: Id = SINK_ROW;

/// `reserve_capacity` assumes one context per cell below this many cells, and `CELLS_PER_CONTEXT` from there
/// on.
const LARGE_CELL_COUNT: usize = 1 << 12;
const CELLS_PER_CONTEXT: usize = 3;

#[derive(Clone, Copy)]
struct Node {
    group: Id,
    /// The head of the linked list of the node's contexts.
    first_context: Id,
    /// The node's position in the order of creation, from 1. Ids do not give that order, because they are
    /// reused.
    creation_order: u64,
}

impl Node {
    /// The content of a slot whose node has been removed, and of the slot `NO_NODE`.
    const VACANT: Self = Self { group: NONE, first_context: NONE, creation_order: 0 };
}

#[derive(Clone, Copy)]
struct ContextEntry {
    /// The node that holds the context's counts, or `NO_NODE`.
    node: Id,
    /// The next context of the same node, or `NONE`.
    next_context: Id,
}

/// A move of counts from one node to another, or from one cell to another.
#[derive(Clone, Copy)]
pub enum CountMove {
    Node { source: Id, target: Id },
    Cell { source: Id, target: Id },
}

#[derive(Clone)]
pub struct NodeTable {
    /// The action counts of the nodes. A node's id is also its row id.
    pub counts: ActionCounts,
    /// The key of each context: its group, followed by its history.
    context_keys: TupleInterner,
    context_entries: Vec<ContextEntry>,
    nodes: Vec<Node>,
    free_nodes: Vec<Id>,
    /// The number of nodes in each group, and the number of groups that have any.
    group_sizes: Vec<u32>,
    group_count: usize,
    /// The number of nodes ever created, including the removed nodes.
    created_count: u64,
    /// If `Some`, each new node is appended. `RareMerger` drains the list at each merge.
    pub new_nodes: Option<Vec<Id>>,
    /// If `Some`, each removed node is appended. Bulk learning drains the list to invalidate its links.
    pub removed_nodes: Option<Vec<Id>>,
    /// If `Some`, the moves of each merge are appended. Bulk scoring applies them to its copy of the counts.
    pub count_moves: Option<Vec<CountMove>>,
}

impl NodeTable {
    pub fn new(history_length: usize) -> Self {
        Self {
            counts: ActionCounts::default(),
            context_keys: TupleInterner::new(1 + history_length),
            context_entries: Vec::new(),
            nodes: vec![Node::VACANT],
            free_nodes: Vec::new(),
            group_sizes: Vec::new(),
            group_count: 0,
            created_count: 0,
            new_nodes: None,
            removed_nodes: None,
            count_moves: None,
        }
    }

    /// Reserves space for `cell_count` more cells of counts, and for the expected number of their contexts.
    pub fn reserve_capacity(&mut self, cell_count: usize) {
        // A large log has several cells per context, and an oversized hash table would cause cache misses.
        let context_count =
            if cell_count < LARGE_CELL_COUNT { cell_count } else { cell_count / CELLS_PER_CONTEXT };
        self.context_keys.reserve(context_count);
        self.context_entries.reserve(context_count);
        self.nodes.reserve(context_count);
        self.counts.reserve_capacity(context_count, cell_count);
    }

    pub fn len(&self) -> usize {
        self.nodes.len() - 1 - self.free_nodes.len()
    }

    /// Returns the number of groups that have a node.
    pub fn group_count(&self) -> usize {
        self.group_count
    }

    /// Returns the exclusive upper bound of the node ids.
    pub fn get_id_bound(&self) -> usize {
        self.nodes.len()
    }

    pub fn get_group(&self, node: Id) -> Id {
        self.nodes[node as usize].group
    }

    pub fn get_created_count(&self) -> u64 {
        self.created_count
    }

    pub fn get_creation_order(&self, node: Id) -> u64 {
        self.nodes[node as usize].creation_order
    }

    pub fn is_leaf(&self, node: Id) -> bool {
        self.counts.get_argmax(node) == 0
    }

    /// Returns the ids of all nodes, in order of creation.
    pub fn list_nodes(&self) -> Vec<Id> {
        let mut nodes: Vec<_> =
            (0..self.nodes.len() as Id).filter(|&node| self.get_group(node) != NONE).collect();
        nodes.sort_by_key(|&node| self.get_creation_order(node));
        nodes
    }

    /// Returns the node of the context with `context_key`, or `NO_NODE`.
    #[inline(always)]
    pub fn find_node(&self, context_key: &[Id]) -> Id {
        self.context_keys
            .find(context_key)
            .map_or(NO_NODE, |context| self.context_entries[context as usize].node)
    }

    /// Returns the node of the context with `context_key`. Creates a leaf if the context has no node.
    #[inline(always)]
    pub fn find_or_insert_node(&mut self, context_key: &[Id]) -> Id {
        let context = self.context_keys.intern(context_key);
        if context as usize == self.context_entries.len() {
            self.context_entries.push(ContextEntry { node: NO_NODE, next_context: NONE });
        }
        if self.context_entries[context as usize].node == NO_NODE {
            let node = self.free_nodes.pop().unwrap_or_else(|| {
                self.nodes.push(Node::VACANT);
                self.nodes.len() as Id - 1
            });
            self.created_count += 1;
            self.nodes[node as usize] =
                Node { group: context_key[0], first_context: context, creation_order: self.created_count };
            self.counts.ensure_row(node);
            let group = context_key[0] as usize;
            if self.group_sizes.len() <= group {
                self.group_sizes.resize(2 * group + 1, 0);
            }
            self.group_count += usize::from(self.group_sizes[group] == 0);
            self.group_sizes[group] += 1;
            self.context_entries[context as usize].node = node;
            if let Some(new_nodes) = &mut self.new_nodes {
                new_nodes.push(node);
            }
        }
        self.context_entries[context as usize].node
    }

    /// Returns the histories of the contexts of `node`, sorted lexicographically.
    pub fn list_histories(&self, node: Id) -> Vec<&[Id]> {
        let mut histories = Vec::new();
        let mut context = self.nodes[node as usize].first_context;
        while context != NONE {
            histories.push(&self.context_keys.get(context)[1..]);
            context = self.context_entries[context as usize].next_context;
        }
        histories.sort_unstable();
        histories
    }

    /// Frees the id `node`, and returns the first of the node's contexts, which the caller must reassign.
    fn release_node(&mut self, node: Id) -> Id {
        self.free_nodes.push(node);
        let group = self.get_group(node) as usize;
        self.group_sizes[group] -= 1;
        self.group_count -= usize::from(self.group_sizes[group] == 0);
        if let Some(removed_nodes) = &mut self.removed_nodes {
            removed_nodes.push(node);
        }
        mem::replace(&mut self.nodes[node as usize], Node::VACANT).first_context
    }

    pub fn remove_leaf(&mut self, leaf: Id) {
        // Leaves are never merged, so a leaf has exactly one context.
        let context = self.release_node(leaf);
        self.context_entries[context as usize].node = NO_NODE;
    }

    /// Moves the counts and contexts of `source` to `target`, and removes `source`.
    pub fn merge_nodes(&mut self, source: Id, target: Id) {
        let mut record_move = |count_move| {
            if let Some(count_moves) = &mut self.count_moves {
                count_moves.push(count_move);
            }
        };
        record_move(CountMove::Node { source, target });
        self.counts
            .merge_rows(source, target, |source, target| record_move(CountMove::Cell { source, target }));
        let mut context = self.release_node(source);
        while context != NONE {
            let entry = &mut self.context_entries[context as usize];
            let next_source_context = entry.next_context;
            entry.node = target;
            entry.next_context = mem::replace(&mut self.nodes[target as usize].first_context, context);
            context = next_source_context;
        }
    }

    /// Returns the share of `count_bytes` of a node with counts of `action_count` actions.
    #[inline]
    pub fn compute_node_bytes(action_count: u32) -> usize {
        ActionCounts::compute_row_bytes(action_count) + size_of::<Node>()
    }

    pub fn count_bytes(&self) -> usize {
        self.counts.count_bytes(self.len())
            + self.len() * size_of::<Node>()
            + self.context_keys.count_bytes()
            + size_of_val(&self.context_entries[..])
    }
}
