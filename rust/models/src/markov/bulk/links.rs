//! The cache that maps each transition of a log to its link, for the duration of one training pass.

use wm_core::ids::{Id, NONE};
use wm_core::limits;
use wm_core::log::TransitionSequence;

use super::transition_lists::TransitionLists;
use crate::bulk::BulkInput;
use crate::markov::model::Markov;
use crate::markov::step::Link;
use crate::prediction_counts::PredictionCounts;

/// The mutable state that all the counting strategies of a training pass share.
pub struct TrainingState<'a, 'log> {
    pub model: &'a mut Markov,
    pub link_cache: &'a mut LinkCache<'log>,
    pub prediction_counts: PredictionCounts,
}

pub struct LinkCache<'a> {
    pub input: &'a BulkInput<'a>,
    pub sequence: &'a TransitionSequence<'a>,
    /// The link of each transition. An entry is valid only if `is_linked` is set for that transition.
    pub links: Vec<Link>,
    is_linked: Vec<bool>,
    /// The linked transitions of each node. Only merges and the countdown need these lists.
    pub node_transitions: Option<TransitionLists>,
    /// Whether no two transitions have the same context and action in the model's ids.
    are_transitions_distinct: bool,
    /// An unmerged node with a higher creation order has only the cells that this pass has inserted.
    initial_created_count: u64,
    history_buffer: [Id; limits::MAX_HISTORY as usize],
}

impl<'a> LinkCache<'a> {
    pub fn new(
        model: &Markov,
        input: &'a BulkInput,
        sequence: &'a TransitionSequence,
        uses_countdown: bool,
    ) -> Self {
        let transition_count = sequence.transition_count();
        // Without history, transitions still differ by their previous action. A model that uses only some of
        // the log's features maps several of the log's states to one id.
        let are_transitions_distinct =
            model.config.history > 0 && input.states.is_sorted_by(|state, next_state| state < next_state);
        Self {
            input,
            sequence,
            links: vec![Link::FINAL_STATE; transition_count],
            is_linked: vec![false; transition_count],
            node_transitions: (model.config.merge.is_some() || uses_countdown).then(|| {
                TransitionLists::new(model.nodes.get_id_bound() + transition_count, transition_count)
            }),
            are_transitions_distinct,
            // Best-first merging looks up every cell, so no insertion may skip the lookup that indexes the
            // cell.
            initial_created_count: if model.uses_best_first_merge() {
                u64::MAX
            } else {
                model.nodes.get_created_count()
            },
            history_buffer: [NONE; _],
        }
    }

    #[inline(always)]
    pub fn is_linked(&self, transition: Id) -> bool {
        self.is_linked[transition as usize]
    }

    /// Returns the state, history and action of `transition`, in the model's ids.
    #[inline(always)]
    pub fn decode_transition(&mut self, model: &Markov, transition: Id) -> (Id, &[Id], Id) {
        let history = &mut self.history_buffer[..model.config.history as usize];
        let (state, action) = self.input.decode_transition(self.sequence, transition, history);
        (state, history, action)
    }

    /// Returns whether two transitions can be linked to the same cell of `node`.
    #[inline(always)]
    pub fn can_share_cells(&self, model: &Markov, node: Id) -> bool {
        !self.are_transitions_distinct || model.nodes.counts.is_merged(node)
    }

    /// Returns whether `node` is guaranteed to have no cell for the action of the transition that is being
    /// linked.
    ///
    /// That transition must not have been linked to `node` since the model had created `created_count` nodes.
    #[inline(always)]
    pub fn is_new_action(&self, model: &Markov, node: Id, created_count: u64) -> bool {
        model.nodes.get_creation_order(node) > self.initial_created_count.max(created_count)
            && !self.can_share_cells(model, node)
    }

    /// Links `transition` to its shared node, which is created if missing. Returns the transition's state.
    ///
    /// The transition must be learned before the next merge, because linking modifies the model.
    #[inline(always)]
    pub fn link_transition(&mut self, model: &mut Markov, transition: Id) -> Id {
        let (state, history, action) = self.decode_transition(model, transition);
        let node = model.find_or_insert_node(NONE, state, history);
        self.links[transition as usize] = if action == NONE {
            model.mark_node_changed(node, 0);
            Link::FINAL_STATE
        } else {
            let is_new_action = self.is_new_action(model, node, 0);
            model.create_link(node, state, action, is_new_action)
        };
        self.is_linked[transition as usize] = true;
        if let Some(node_transitions) = &mut self.node_transitions {
            node_transitions.push(node, transition);
        }
        state
    }

    /// Invalidates the links to the removed `node`, and calls `on_unlink` with each of their transitions.
    pub fn unlink_node(&mut self, node: Id, mut on_unlink: impl FnMut(usize)) {
        let Some(node_transitions) = &mut self.node_transitions else { return };
        for transition in node_transitions.iter(node) {
            self.is_linked[transition] = false;
            on_unlink(transition);
        }
        node_transitions.clear_list(node);
    }
}
