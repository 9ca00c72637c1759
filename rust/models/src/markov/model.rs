//! The Markov model's tables, and the lookups and updates that live and bulk learning share.

use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::interners::TupleInterner;
use wm_core::limits;

use super::arcs::ArcCounts;
use super::backoff::{BackoffCounts, StateCell};
use super::best_first::BestFirstMerger;
use super::nodes::{NO_NODE, NodeTable};
use super::rare_merge::RareMerger;
use super::step::{Link, StepCounter, select_prediction};
use crate::config::{MarkovConfig, MergePolicy};
use crate::counts::{PACKED_ONE, PackedCount};
use crate::prediction::Prediction;

/// An upper bound on the bytes that learning allocates per distinct transition, excluding the history.
///
/// A transition adds at most three items of about 50 bytes each: a node with its context and row, a cell and
/// a back-off cell with their index entries, and a link with its countdown entries. Growth can double each
/// collection.
const BYTES_PER_TRANSITION: usize = 320;
/// The bytes per transition of each action in a context's key, doubled for the growth of the interner.
const BYTES_PER_HISTORY_ACTION: usize = 2 * size_of::<Id>();

/// The cumulative totals of a model's training, which determine its merge schedule.
#[derive(Clone, Copy, Default)]
pub struct TrainingCounters {
    pub(super) step_count: u64,
    pub(super) episode_count: u64,
    pub merge_count: u64,
    /// Whether a best-first merge has ever left more than `max_states` nodes, because each group keeps one
    /// node.
    pub is_over_budget: bool,
}

/// A Markov model that predicts the most frequent action of the current state and the previous actions.
#[derive(Clone)]
pub struct Markov {
    pub(super) config: MarkovConfig,
    pub(super) counters: TrainingCounters,
    /// The maximum number of nodes immediately before a merge.
    pub(super) peak_node_count: usize,
    pub(super) nodes: NodeTable,
    pub(super) backoff: BackoffCounts,
    /// With `per_player`, the player and state of each group. Otherwise empty: a group's id is its state's
    /// id.
    pub(super) player_groups: TupleInterner,
    /// The arc counts, which are empty unless `config.arcs` is set.
    pub(super) arcs: ArcCounts,
    pub(super) rare_merger: RareMerger,
    /// The state of best-first merging, or `None` until the first best-first merge.
    pub(super) best_first_merger: Option<BestFirstMerger>,
}

/// Evaluates `$body` with `$key` bound to the context key of `$group` and `$history`.
///
/// Histories of length 0 and 1 get their own copies of `$body`, in which the key's length is a constant, so
/// that the key is hashed and compared without loops.
macro_rules! with_context_key {
    ($group:expr, $history:expr, $key:ident => $body:expr) => {
        match *$history {
            [] => {
                let $key = &[$group];
                $body
            }
            [previous_action] => {
                let $key = &[$group, previous_action];
                $body
            }
            _ => {
                let mut buffer = [$group; 1 + limits::MAX_HISTORY as usize];
                buffer[1..=$history.len()].copy_from_slice($history);
                let $key = &buffer[..=$history.len()];
                $body
            }
        }
    };
}

impl Markov {
    /// Creates an untrained model, or returns an error if `config` is invalid.
    pub fn from_config(config: MarkovConfig) -> Result<Self> {
        config.validate()?;
        let history_length = config.history as usize;
        Ok(Self {
            config,
            counters: TrainingCounters::default(),
            peak_node_count: 0,
            nodes: NodeTable::new(history_length),
            backoff: BackoffCounts::default(),
            player_groups: TupleInterner::new(2),
            arcs: ArcCounts::new(history_length),
            rare_merger: RareMerger::default(),
            best_first_merger: None,
        })
    }

    /// Returns an upper bound on the bytes that learning `transition_count` distinct transitions allocates.
    pub fn estimate_node_bytes(transition_count: usize, history_length: u64) -> usize {
        transition_count * (BYTES_PER_TRANSITION + BYTES_PER_HISTORY_ACTION * history_length as usize)
    }

    /// Returns the bytes of a node with counts of `action_count` actions. They exclude the node's contexts,
    /// which a merge does not free.
    #[inline]
    pub fn compute_node_bytes(action_count: u32) -> usize {
        NodeTable::compute_node_bytes(action_count)
    }

    pub fn get_config(&self) -> MarkovConfig {
        self.config.clone()
    }

    pub fn get_counters(&self) -> TrainingCounters {
        self.counters
    }

    /// Returns the total count of the most frequent action.
    ///
    /// The model must not be `per_player`, and its action ids must be below `action_count`.
    pub fn count_majority_action(&self, action_count: usize) -> u64 {
        let mut action_totals = vec![0; action_count];
        for node in 0..self.nodes.get_id_bound() as Id {
            for (action, count) in self.nodes.counts.iter_row(node) {
                action_totals[action as usize] += count;
            }
        }
        action_totals.into_iter().max().unwrap_or(0)
    }

    pub(super) fn uses_best_first_merge(&self) -> bool {
        matches!(self.config.merge, Some(MergePolicy::BestFirst { .. }))
    }

    /// Returns the node of `player` for a context, or `NO_NODE`. The player `NONE` selects the shared nodes.
    #[inline(always)]
    pub(super) fn find_node(&self, player: Id, state: Id, history: &[Id]) -> Id {
        let group =
            if self.config.per_player { self.player_groups.find(&[player, state]) } else { Some(state) };
        let Some(group) = group else { return NO_NODE };
        with_context_key!(group, history, key => self.nodes.find_node(key))
    }

    /// Returns the node of `player` for a context. Creates a leaf if the context has no node.
    #[inline(always)]
    pub(super) fn find_or_insert_node(&mut self, player: Id, state: Id, history: &[Id]) -> Id {
        let group = if self.config.per_player { self.player_groups.intern(&[player, state]) } else { state };
        with_context_key!(group, history, key => self.nodes.find_or_insert_node(key))
    }

    /// Returns the player and the state of the group of `node`.
    pub(super) fn get_player_and_state(&self, node: Id) -> (Id, Id) {
        let group = self.nodes.get_group(node);
        if !self.config.per_player {
            return (NONE, group);
        }
        let key = self.player_groups.get(group);
        (key[0], key[1])
    }

    /// Notifies the best-first merger, if there is one, that `node` was created or gained `added_visits`.
    #[inline(always)]
    pub(super) fn mark_node_changed(&mut self, node: Id, added_visits: u64) {
        if let Some(merger) = &mut self.best_first_merger {
            merger.mark_changed(node, added_visits);
        }
    }

    /// Returns the link of a step at the shared `node`, and inserts any missing cells.
    ///
    /// If `is_new_action` is set, the caller guarantees that `node` has no cell for `action`, which saves a
    /// search.
    #[inline(always)]
    pub(super) fn create_link(&mut self, node: Id, state: Id, action: Id, is_new_action: bool) -> Link {
        let counts = &mut self.nodes.counts;
        let cell = if is_new_action {
            counts.insert_cell(node, action)
        } else {
            counts.find_or_insert_cell(node, action)
        };
        let state_cell = if self.config.backoff {
            self.backoff.find_or_insert_cell(state, action)
        } else {
            StateCell::SINK
        };
        Link { node, cell, state_cell, action, increment: PACKED_ONE as u32 }
    }

    #[inline(always)]
    pub(super) fn as_step_counter(&mut self) -> StepCounter<'_> {
        StepCounter {
            node_counts: self.nodes.counts.as_counts_mut(),
            backoff_counts: self.backoff.as_counts_mut(),
        }
    }

    /// Counts `step_count` steps with `link`, and returns the shared prediction from before the update.
    #[inline(always)]
    pub(super) fn count_steps(&mut self, link: &Link, step_count: u32) -> Prediction {
        if self.config.backoff {
            self.as_step_counter().count_steps::<true>(link, step_count)
        } else {
            self.as_step_counter().count_steps::<false>(link, step_count)
        }
    }

    /// Returns the prediction of a context's shared node, or of the back-off counts if that node has no
    /// counts.
    #[inline(always)]
    pub(super) fn predict_from_shared_node(&self, state: Id, history: &[Id]) -> Prediction {
        let argmax = self.nodes.counts.get_argmax(self.find_node(NONE, state, history));
        select_prediction(argmax, self.backoff.predict_action(state))
    }

    /// Returns the prediction of a player's node with `player_argmax`, backing off to `shared_prediction`.
    #[inline(always)]
    pub(super) fn select_player_prediction(
        &self,
        player_argmax: PackedCount,
        shared_prediction: Prediction,
    ) -> Prediction {
        let fallback = if self.config.backoff { shared_prediction.to_backed_off() } else { Prediction::NONE };
        select_prediction(player_argmax, fallback)
    }
}
