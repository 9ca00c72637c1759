//! Bulk learning with `per_player`: links from transitions to the nodes of the current player.
//!
//! A *run* is a maximal sequence of consecutive rows with the same player and no removal of a node. Each
//! transition has one cached link, which is tagged with its player and is replaced when another player's run
//! needs it.

use std::hint::select_unpredictable;
use std::ops::Range;

use wm_core::ids::{Id, NONE};
use wm_core::slices::filter_branchless;

use super::links::TrainingState;
use crate::counts::{PACKED_ONE, PackedCount, SINK_CELL, unpack_action};
use crate::markov::model::Markov;
use crate::markov::nodes::NO_NODE;
use crate::prediction::Prediction;
use crate::prediction_counts::PredictionCounts;

/// A link is valid if its tag equals the tag of the current run.
#[derive(Clone, Copy, PartialEq)]
struct LinkTag {
    player: Id,
    generation: u32,
}

impl LinkTag {
    /// Matches no run, because generations start at 1.
    const INVALID: Self = Self { player: NONE, generation: 0 };
}

/// The location of a transition's count in a player's node, or the sink for a final state or an unnamed
/// player.
#[derive(Clone, Copy)]
struct PlayerLink {
    tag: LinkTag,
    node: Id,
    cell: Id,
}

/// One row of the current block.
#[derive(Clone, Copy)]
struct PlayerRow {
    /// The argmax of the player's node before the row was counted, or `None` if the row has no player.
    argmax: Option<PackedCount>,
    action: Id,
}

pub struct PlayerLinkCache {
    /// The cached link of each transition.
    links: Vec<PlayerLink>,
    /// A counter that is incremented whenever a node is removed, which invalidates all links.
    generation: u32,
    run_tag: LinkTag,
    /// The value of `NodeTable::get_created_count` at the start of the current run.
    run_start_created_count: u64,
    block_rows: Vec<PlayerRow>,
}

impl PlayerLinkCache {
    pub fn new(transition_count: usize) -> Self {
        Self {
            links: vec![
                PlayerLink { tag: LinkTag::INVALID, node: NO_NODE, cell: SINK_CELL };
                transition_count
            ],
            generation: 1,
            run_tag: LinkTag::INVALID,
            run_start_created_count: 0,
            block_rows: Vec::new(),
        }
    }

    pub fn invalidate_links(&mut self) {
        self.generation += 1;
    }

    /// Counts the rows at `timesteps` in their players' nodes, and links their transitions to the shared
    /// nodes too.
    ///
    /// `filter_buffer` must have at least one element for each row.
    pub fn count_block<const N: usize>(
        &mut self,
        training: &mut TrainingState,
        timesteps: Range<usize>,
        filter_buffer: &mut [Id; N],
    ) {
        let input = training.link_cache.input;
        let mut remaining_transitions = &training.link_cache.sequence.transition_ids[timesteps.clone()];
        let get_player =
            |episode| input.players.get(input.log.get_player(episode) as usize).copied().unwrap_or(NONE);
        let mut episode_runs = input
            .log
            .iter_episode_runs(timesteps)
            .map(|(episode, rows)| (get_player(episode), rows.len()))
            .peekable();
        self.block_rows.clear();
        while let Some((player, mut row_count)) = episode_runs.next() {
            while let Some((_, next_row_count)) =
                episode_runs.next_if(|&(next_player, _)| next_player == player)
            {
                row_count += next_row_count;
            }
            let transitions =
                remaining_transitions.split_off(..row_count).expect("the runs partition the block");
            let tag = LinkTag { player, generation: self.generation };
            if self.run_tag != tag {
                self.run_tag = tag;
                self.run_start_created_count = training.model.nodes.get_created_count();
            }
            let unlinked_transitions = filter_branchless(transitions, filter_buffer, |transition| {
                self.links[transition as usize].tag != tag
            });
            for &transition in unlinked_transitions {
                // A transition can occur more than once in `unlinked_transitions`.
                if self.links[transition as usize].tag != tag {
                    self.link_transition(training, transition);
                }
            }
            self.count_run(training, transitions);
        }
    }

    /// Links `transition` to the node of the current run's player, and then to its shared node.
    #[inline(always)]
    fn link_transition(&mut self, training: &mut TrainingState, transition: Id) {
        let TrainingState { model, link_cache, .. } = training;
        let mut link = PlayerLink { tag: self.run_tag, node: NO_NODE, cell: SINK_CELL };
        if self.run_tag.player != NONE {
            let (state, history, action) = link_cache.decode_transition(model, transition);
            let node = model.find_or_insert_node(self.run_tag.player, state, history);
            model.mark_node_changed(node, 0);
            if action != NONE {
                // A transition is linked only once per run, so a node that was created in this run lacks its
                // action.
                let is_new_action = link_cache.is_new_action(model, node, self.run_start_created_count);
                let counts = &mut model.nodes.counts;
                link.node = node;
                link.cell = if is_new_action {
                    counts.insert_cell(node, action)
                } else {
                    counts.find_or_insert_cell(node, action)
                };
            }
        }
        self.links[transition as usize] = link;
        if !link_cache.is_linked(transition) {
            link_cache.link_transition(model, transition);
        }
    }

    /// Counts the linked `transitions` in the nodes of the current run's player, and appends them to
    /// `block_rows`.
    fn count_run(&mut self, training: &mut TrainingState, transitions: &[Id]) {
        let TrainingState { model, link_cache, .. } = training;
        if self.run_tag.player == NONE {
            let actions = transitions.iter().map(|&transition| link_cache.links[transition as usize].action);
            self.block_rows.extend(actions.map(|action| PlayerRow { argmax: None, action }));
            return;
        }
        let mut counts = model.nodes.counts.as_counts_mut();
        let links = transitions.iter().map(|&transition| self.links[transition as usize]);
        // `extend` checks the capacity once, whereas `push` would check it for every row.
        self.block_rows.extend(links.clone().map(|PlayerLink { node, cell, .. }| PlayerRow {
            action: select_unpredictable(
                cell == SINK_CELL,
                NONE,
                unpack_action(counts.get_packed_count(cell)),
            ),
            argmax: Some(counts.increment_cell(
                node,
                cell,
                PackedCount::from(cell != SINK_CELL) * PACKED_ONE,
            )),
        }));
        if let Some(merger) = &mut model.best_first_merger {
            for link in links.filter(|link| link.cell != SINK_CELL) {
                merger.mark_changed(link.node, 1);
            }
        }
    }

    /// Replaces the shared `predictions` of the last block with the players' predictions, and scores the
    /// result.
    pub fn apply_player_predictions(
        &self,
        model: &Markov,
        predictions: &mut [Prediction],
    ) -> PredictionCounts {
        let mut prediction_counts = PredictionCounts::default();
        for (prediction, row) in predictions.iter_mut().zip(&self.block_rows) {
            if let Some(argmax) = row.argmax {
                *prediction = model.select_player_prediction(argmax, *prediction);
            }
            prediction_counts.add_prediction(*prediction, row.action, u64::from(row.action != NONE));
        }
        prediction_counts
    }
}
