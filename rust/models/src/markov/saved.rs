//! Conversion of the Markov model to and from its saved form, with validation of the loaded values.

use wm_core::ids::{Id, NONE};
use wm_core::job::{CancellationPoller, JobContext};
use wm_core::limits;

use super::arcs::{ArcCount, ArcCounts, ArcKey};
use super::cursor::Cursor;
use super::model::{Markov, TrainingCounters};
use super::nodes::NO_NODE;
use crate::config::{MarkovConfig, MergePolicy, MergeUnit};
use crate::format::v2::{markov as v2, split_runs};
use crate::persist::{IdBounds, Persist, find_common_length, is_label_or_sentinel};

impl Persist for Markov {
    type Saved = v2::Markov;
    type SavedCursor = v2::Cursor;

    fn to_saved(&self) -> v2::Markov {
        let mut nodes = v2::Nodes::default();
        for record in self.iter_node_records() {
            nodes.players.push((record.player != NONE).then_some(record.player));
            nodes.states.push(record.state);
            nodes.history_counts.push(record.histories.len() as u32);
            nodes.histories.extend(record.histories.into_iter().flatten());
            nodes.counts.push(record.counts);
        }
        v2::Markov {
            history: self.config.history,
            backoff: self.config.backoff,
            per_player: self.config.per_player,
            merge: self.config.merge.clone().map(save_merge_policy),
            step_count: self.counters.step_count,
            episode_count: self.counters.episode_count,
            merge_count: self.counters.merge_count,
            is_over_budget: self.counters.is_over_budget,
            nodes,
            arcs: self.config.arcs.then(|| save_arcs(&self.arcs)),
        }
    }

    fn from_saved(saved: v2::Markov, bounds: &IdBounds, job_context: &JobContext) -> Option<Self> {
        let v2::Markov { step_count, episode_count, merge_count, is_over_budget, .. } = saved;
        if step_count.max(episode_count).max(merge_count) > limits::MAX_MODEL_STEPS {
            return None;
        }
        let config = MarkovConfig {
            history: saved.history,
            backoff: saved.backoff,
            arcs: saved.arcs.is_some(),
            per_player: saved.per_player,
            merge: saved.merge.map(restore_merge_policy),
        };
        let mut model = Self::from_config(config).ok()?;
        model.counters = TrainingCounters { step_count, episode_count, merge_count, is_over_budget };
        let mut poller = CancellationPoller::new(job_context);
        model.restore_nodes(&saved.nodes, bounds, &mut poller)?;
        if let Some(arcs) = saved.arcs {
            model.restore_arcs(arcs, bounds, &mut poller)?;
        }
        Some(model)
    }

    fn save_cursor(cursor: &Cursor) -> v2::Cursor {
        v2::Cursor {
            player: cursor.player,
            previous_state: cursor.previous_state,
            actions: cursor.recent_actions.clone(),
        }
    }

    fn restore_cursor(&self, saved: v2::Cursor, bounds: &IdBounds) -> Option<Cursor> {
        let v2::Cursor { player, previous_state, actions } = saved;
        let is_valid = actions.len() as u64 == self.config.history + 1
            && is_label_or_sentinel(player, bounds.player_count)
            && is_label_or_sentinel(previous_state, bounds.state_count)
            && actions.iter().all(|&action| is_label_or_sentinel(action, bounds.action_count));
        is_valid.then_some(Cursor { player, previous_state, recent_actions: actions })
    }
}

/// One node's entries in the columns of `v2::Nodes`.
struct SavedNode<'a> {
    player: Option<Id>,
    state: Id,
    history_count: usize,
    /// The concatenation of the node's `history_count` histories.
    histories: &'a [Id],
    counts: &'a [(Id, u64)],
}

impl SavedNode<'_> {
    fn is_valid(&self, per_player: bool, bounds: &IdBounds) -> bool {
        let is_leaf = self.counts.is_empty();
        self.player.is_none_or(|player| per_player && (player as usize) < bounds.player_count)
            && (self.state as usize) < bounds.state_count
            && (self.history_count == 1 || (self.history_count > 1 && !is_leaf))
            && is_valid_history(self.histories, bounds)
            && self.counts.is_sorted_by(|(action, _), (next_action, _)| action < next_action)
            && self.counts.iter().all(|&(action, count)| (action as usize) < bounds.action_count && count > 0)
    }
}

impl Markov {
    /// Inserts the saved `nodes` into an empty model. Returns `None` if they are invalid or the job is
    /// cancelled.
    fn restore_nodes(
        &mut self,
        nodes: &v2::Nodes,
        bounds: &IdBounds,
        poller: &mut CancellationPoller,
    ) -> Option<()> {
        let node_count =
            find_common_length([nodes.players.len(), nodes.states.len(), nodes.history_counts.len()])?;
        let history_length = self.config.history as usize;
        let run_lengths =
            nodes.history_counts.iter().map(|&count| history_length.saturating_mul(count as usize));
        let history_runs = split_runs(&nodes.histories, run_lengths)?;
        // Each step is counted exactly once in the shared nodes, and at most once in the players' nodes.
        let mut remaining_shared_steps = self.counters.step_count;
        let mut remaining_player_steps = self.counters.step_count;
        for (index, (counts, histories)) in nodes.counts.iter_rows(node_count)?.zip(history_runs).enumerate()
        {
            let node = SavedNode {
                player: nodes.players[index],
                state: nodes.states[index],
                history_count: nodes.history_counts[index] as usize,
                histories,
                counts,
            };
            if !node.is_valid(self.config.per_player, bounds) {
                return None;
            }
            let remaining_steps =
                if node.player.is_some() { &mut remaining_player_steps } else { &mut remaining_shared_steps };
            *remaining_steps =
                remaining_steps.checked_sub(sum_counts(counts.iter().map(|&(_, count)| count)))?;
            self.restore_node(&node, poller)?;
        }
        (remaining_shared_steps == 0).then_some(())
    }

    /// Inserts a valid node. Returns `None` if one of its contexts already has a node, or the job is
    /// cancelled.
    fn restore_node(&mut self, saved: &SavedNode, poller: &mut CancellationPoller) -> Option<()> {
        let player = saved.player.unwrap_or(NONE);
        let history_length = self.config.history as usize;
        let insert_leaf = |model: &mut Self, history_index: usize| {
            let history = &saved.histories[history_index * history_length..][..history_length];
            let is_new_context = model.find_node(player, saved.state, history) == NO_NODE;
            is_new_context.then(|| model.find_or_insert_node(player, saved.state, history))
        };
        let node = insert_leaf(self, 0)?;
        for &(action, count) in saved.counts {
            self.nodes.counts.add_count(node, action, count);
            if self.config.backoff && player == NONE {
                self.backoff.add_count(saved.state, action, count);
            }
        }
        poller.record_work(1 + saved.counts.len()).ok()?;
        for history_index in 1..saved.history_count {
            let leaf = insert_leaf(self, history_index)?;
            self.nodes.merge_nodes(leaf, node);
            poller.record_work(1).ok()?;
        }
        Some(())
    }

    /// Inserts the saved `arcs`. Returns `None` if they are invalid or contain duplicates, or the job is
    /// cancelled.
    fn restore_arcs(
        &mut self,
        arcs: v2::Arcs,
        bounds: &IdBounds,
        poller: &mut CancellationPoller,
    ) -> Option<()> {
        let key_width = self.arcs.keys.get_width();
        if arcs.counts.len().checked_mul(key_width)? != arcs.keys.len()
            || (arcs.counts_endings && arcs.ending_counts.len() != arcs.counts.len())
            || sum_counts(arcs.counts.iter().copied()) > limits::MAX_MODEL_STEPS
        {
            return None;
        }
        for (index, key) in arcs.keys.chunks_exact(key_width).enumerate() {
            let ending = if arcs.counts_endings { arcs.ending_counts[index] } else { 0 };
            let count = ArcCount { total: arcs.counts[index], ending };
            if !is_valid_arc(&ArcKey::from_ids(key), bounds)
                || count.ending > count.total
                || self.arcs.keys.intern(key) as usize != index
            {
                return None;
            }
            self.arcs.counts.push(count);
            poller.record_work(1).ok()?;
        }
        self.arcs.counts_endings = arcs.counts_endings;
        Some(())
    }
}

/// Lists the arcs in order of key, because their ids depend on whether they were learned live or in bulk.
fn save_arcs(arcs: &ArcCounts) -> v2::Arcs {
    let mut sorted_arcs: Vec<_> = arcs.keys.iter().zip(&arcs.counts).collect();
    sorted_arcs.sort_unstable_by_key(|&(key, _)| key);
    let mut saved = v2::Arcs { counts_endings: arcs.counts_endings, ..v2::Arcs::default() };
    for (key, count) in sorted_arcs {
        saved.keys.extend(key);
        saved.counts.push(count.total);
        saved.ending_counts.extend(arcs.counts_endings.then_some(count.ending));
    }
    saved
}

/// Sums untrusted counts, saturating at `u64::MAX`.
fn sum_counts(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

fn is_valid_history(actions: &[Id], bounds: &IdBounds) -> bool {
    actions.iter().all(|&action| action == NONE || (action as usize) < bounds.action_count)
}

fn is_valid_arc(key: &ArcKey, bounds: &IdBounds) -> bool {
    (key.source_state.max(key.target_state) as usize) < bounds.state_count
        && (key.action as usize) < bounds.action_count
        && is_valid_history(key.source_history, bounds)
}

fn save_merge_policy(policy: MergePolicy) -> v2::MergePolicy {
    let save_unit = |unit| match unit {
        MergeUnit::Episodes => v2::MergeUnit::Episodes,
        MergeUnit::Steps => v2::MergeUnit::Steps,
    };
    match policy {
        MergePolicy::Rare { alpha, threshold, unit } => {
            v2::MergePolicy::Rare { alpha, threshold, unit: save_unit(unit) }
        }
        MergePolicy::Schedule { merges, unit } => v2::MergePolicy::Schedule { merges, unit: save_unit(unit) },
        MergePolicy::BestFirst { max_states } => v2::MergePolicy::BestFirst { max_states },
    }
}

fn restore_merge_policy(saved: v2::MergePolicy) -> MergePolicy {
    let restore_unit = |unit| match unit {
        v2::MergeUnit::Episodes => MergeUnit::Episodes,
        v2::MergeUnit::Steps => MergeUnit::Steps,
    };
    match saved {
        v2::MergePolicy::Rare { alpha, threshold, unit } => {
            MergePolicy::Rare { alpha, threshold, unit: restore_unit(unit) }
        }
        v2::MergePolicy::Schedule { merges, unit } => {
            MergePolicy::Schedule { merges, unit: restore_unit(unit) }
        }
        v2::MergePolicy::BestFirst { max_states } => MergePolicy::BestFirst { max_states },
    }
}
