//! Conversion of the longest-match model to and from its saved form, with validation of the loaded values.

use wm_core::ids::Id;
use wm_core::job::JobContext;

use super::cursor::{Cursor, StateAction};
use super::model::{LongestMatch, ROOT, TrieNode};
use super::next_actions::NextActions;
use crate::config::LongestMatchConfig;
use crate::format::v2::baselines as v2;
use crate::persist::{IdBounds, Persist, find_common_length, is_label_or_sentinel};

impl Persist for LongestMatch {
    type Saved = v2::LongestMatch;
    type SavedCursor = v2::LongestMatchCursor;

    fn to_saved(&self) -> v2::LongestMatch {
        let mut saved = v2::LongestMatch { max_length: self.max_length, ..Default::default() };
        for node in &self.nodes {
            saved.parents.push(node.parent);
            saved.steps.push((node.earliest_step.state, node.earliest_step.action));
            saved.counts.push(node.next_actions.iter(&self.counts));
        }
        saved
    }

    fn from_saved(saved: v2::LongestMatch, bounds: &IdBounds, job_context: &JobContext) -> Option<Self> {
        let node_count = find_common_length([saved.parents.len(), saved.steps.len()])?;
        if saved.parents.first() != Some(&ROOT) {
            return None;
        }
        let mut model = Self::from_config(LongestMatchConfig { max_length: saved.max_length as u64 }).ok()?;
        model.nodes.reserve(node_count);
        for (index, counts) in saved.counts.iter_rows(node_count)?.enumerate() {
            job_context.check_cancelled_periodically(index).ok()?;
            let parent = saved.parents[index];
            let earliest_step = restore_step(saved.steps[index], bounds)?;
            let next_actions = NextActions::from_saved(counts, bounds.action_count, &mut model.counts)?;
            if index == ROOT {
                model.nodes[ROOT].next_actions = next_actions;
            } else if parent < index
                && !counts.is_empty()
                && model.find_child(parent, earliest_step).is_none()
            {
                model.push_node(TrieNode { parent, earliest_step, next_actions });
            } else {
                return None;
            }
        }
        Some(model)
    }

    fn save_cursor(cursor: &Cursor) -> v2::LongestMatchCursor {
        v2::LongestMatchCursor {
            steps: cursor.recent_steps.iter().map(|step| (step.state, step.action)).collect(),
        }
    }

    fn restore_cursor(&self, saved: v2::LongestMatchCursor, bounds: &IdBounds) -> Option<Cursor> {
        let recent_steps: Vec<_> =
            saved.steps.into_iter().map(|step| restore_step(step, bounds)).collect::<Option<_>>()?;
        (recent_steps.len() <= self.max_length).then_some(Cursor { recent_steps })
    }
}

fn restore_step((state, action): (Id, Id), bounds: &IdBounds) -> Option<StateAction> {
    (is_label_or_sentinel(state, bounds.state_count) && is_label_or_sentinel(action, bounds.action_count))
        .then_some(StateAction { state, action })
}
