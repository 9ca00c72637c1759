//! The trie of the longest-match model, and the model's implementation of [`Model`].

use hashbrown::HashMap;
use wm_core::error::Result;
use wm_core::ids::Id;

use super::cursor::{Cursor, EPISODE_START, StateAction};
use super::next_actions::NextActions;
use crate::config::LongestMatchConfig;
use crate::counts::ActionCounts;
use crate::evidence::{Condition, Evidence, ModelInput};
use crate::model::Model;
use crate::prediction::{ActionWeights, LegalActions, Prediction, PredictionSource, State};
use crate::score::{ActionScore, Scorer};

/// The index of the root node, which is its own parent.
pub const ROOT: usize = 0;

#[derive(Clone, Debug)]
pub struct TrieNode {
    /// The index of the node whose history is one step shorter.
    pub parent: usize,
    /// The step that this node adds to the history of `parent`. The root has `EPISODE_START`.
    pub earliest_step: StateAction,
    pub next_actions: NextActions,
}

/// The index of a node that matches the current history, and the node's depth below the root.
#[derive(Clone, Copy)]
struct TrieMatch {
    node: usize,
    depth: usize,
}

/// A model that predicts the most frequent action after the longest previously seen suffix of the episode.
#[derive(Clone, Debug)]
pub struct LongestMatch {
    pub(super) max_length: usize,
    pub(super) nodes: Vec<TrieNode>,
    pub(super) counts: ActionCounts,
    /// Maps a parent and a step to the child. Most children directly follow their parent in `nodes`, and have
    /// no entry.
    nonadjacent_children: HashMap<(usize, StateAction), usize>,
}

impl LongestMatch {
    /// Creates an untrained model, or returns an error if `config` is invalid.
    pub fn from_config(config: LongestMatchConfig) -> Result<Self> {
        config.validate()?;
        Ok(Self {
            max_length: config.max_length as usize,
            nodes: vec![TrieNode {
                parent: ROOT,
                earliest_step: EPISODE_START,
                next_actions: NextActions::Empty,
            }],
            counts: ActionCounts::default(),
            nonadjacent_children: HashMap::new(),
        })
    }

    pub fn get_config(&self) -> LongestMatchConfig {
        LongestMatchConfig { max_length: self.max_length as u64 }
    }

    pub(super) fn find_child(&self, parent: usize, earliest_step: StateAction) -> Option<usize> {
        match self.nodes.get(parent + 1) {
            Some(node) if node.parent == parent && node.earliest_step == earliest_step => Some(parent + 1),
            _ => self.nonadjacent_children.get(&(parent, earliest_step)).copied(),
        }
    }

    /// Appends `node` to the trie, and returns its index.
    pub(super) fn push_node(&mut self, node: TrieNode) -> usize {
        let index = self.nodes.len();
        if node.parent + 1 != index {
            self.nonadjacent_children.insert((node.parent, node.earliest_step), index);
        }
        self.nodes.push(node);
        index
    }

    fn find_longest_match(&self, cursor: &Cursor, state: State) -> TrieMatch {
        let mut longest_match = TrieMatch { node: ROOT, depth: 0 };
        for step in cursor.iter_key(state, self.max_length) {
            let Some(child) = self.find_child(longest_match.node, step) else { break };
            longest_match = TrieMatch { node: child, depth: longest_match.depth + 1 };
        }
        longest_match
    }

    /// Returns the legal weights and the depth of the longest match that has a count of a legal action.
    fn find_legal_weights(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
    ) -> Option<(ActionWeights, usize)> {
        let longest_match = self.find_longest_match(cursor, state);
        let mut node = longest_match.node;
        for depth in (0..=longest_match.depth).rev() {
            let weights = self.nodes[node].next_actions.to_weights(legal, &self.counts);
            if !weights.is_empty() {
                return Some((weights, depth));
            }
            node = self.nodes[node].parent;
        }
        None
    }

    fn get_source(&self, cursor: &Cursor, depth: usize) -> PredictionSource {
        if depth == cursor.compute_max_depth(self.max_length) {
            PredictionSource::Exact
        } else {
            PredictionSource::BackedOff
        }
    }

    fn predict_from_match(&self, cursor: &Cursor, trie_match: TrieMatch) -> Prediction {
        let source = self.get_source(cursor, trie_match.depth);
        self.nodes[trie_match.node].next_actions.predict_action(source, &self.counts)
    }

    /// Returns the conditions that describe a match of `depth` steps.
    fn build_conditions(&self, cursor: &Cursor, state: State, depth: usize) -> Vec<Condition> {
        let mut conditions = Vec::new();
        for (lag, step) in cursor.iter_key(state, self.max_length).take(depth).enumerate() {
            if lag == 0 {
                for (index, &value) in state.values.iter().enumerate() {
                    conditions.push(Condition::Is(ModelInput::Feature { index, lag }, value));
                }
            } else {
                conditions.push(Condition::Is(ModelInput::Action { lag }, step.action));
            }
        }
        let previous_state_count = depth.saturating_sub(1).min(cursor.recent_steps.len());
        if previous_state_count > 0 && !state.values.is_empty() {
            conditions.push(Condition::Note(match previous_state_count {
                1 => "the same previous state".to_owned(),
                _ => format!("the same {previous_state_count} previous states"),
            }));
        }
        conditions
    }
}

impl Model for LongestMatch {
    type Cursor = Cursor;

    fn start_episode(&self, _player: Id) -> Cursor {
        Cursor { recent_steps: Vec::new() }
    }

    fn compute_weights(
        &self,
        cursor: &Cursor,
        state: State,
        legal: LegalActions,
        weights: &mut ActionWeights,
    ) -> PredictionSource {
        let Some((legal_weights, depth)) = self.find_legal_weights(cursor, state, legal) else {
            return PredictionSource::Unpredicted;
        };
        weights.extend(legal_weights);
        self.get_source(cursor, depth)
    }

    fn predict_action(&self, cursor: &Cursor, state: State) -> Prediction {
        self.predict_from_match(cursor, self.find_longest_match(cursor, state))
    }

    fn score_action(&self, cursor: &Cursor, state: State, action: Id, scorer: &mut Scorer) -> ActionScore {
        let TrieMatch { mut node, depth } = self.find_longest_match(cursor, state);
        let score = match self.nodes[node].next_actions {
            NextActions::Multiple { row } => scorer.score_row((&self.counts, row), action),
            inline_counts => scorer.score_weights(action, |weights| {
                *weights = inline_counts.to_weights(LegalActions::Any, &self.counts)
            }),
        };
        for _ in 0..=depth {
            scorer.record_count((&self.counts, self.nodes[node].next_actions.get_row()), action);
            node = self.nodes[node].parent;
        }
        score
    }

    fn learn_step(&mut self, cursor: &Cursor, state: State, action: Id) -> Prediction {
        let longest_match = self.find_longest_match(cursor, state);
        let prediction = self.predict_from_match(cursor, longest_match);
        let mut node = longest_match.node;
        for earliest_step in cursor.iter_key(state, self.max_length).skip(longest_match.depth) {
            node = self.push_node(TrieNode { parent: node, earliest_step, next_actions: NextActions::Empty });
        }
        while node != ROOT {
            self.nodes[node].next_actions.increment_count(action, &mut self.counts);
            node = self.nodes[node].parent;
        }
        self.nodes[ROOT].next_actions.increment_count(action, &mut self.counts);
        prediction
    }

    fn advance_cursor(&self, cursor: &mut Cursor, state: State, action: Id) {
        cursor.recent_steps.truncate(self.max_length - 1);
        cursor.recent_steps.insert(0, StateAction { state: state.id, action });
    }

    fn explain_prediction(&self, cursor: &Cursor, state: State, legal: LegalActions) -> Vec<Evidence> {
        let Some((counts, depth)) = self.find_legal_weights(cursor, state, legal) else { return Vec::new() };
        vec![Evidence { conditions: self.build_conditions(cursor, state, depth), counts }]
    }

    fn state_count(&self) -> usize {
        self.nodes.len() - 1
    }

    fn count_bytes(&self) -> usize {
        self.counts.count_bytes(self.counts.row_count())
            + self.state_count() * size_of::<TrieNode>()
            + self.nonadjacent_children.len() * size_of::<((usize, StateAction), usize)>()
    }
}
