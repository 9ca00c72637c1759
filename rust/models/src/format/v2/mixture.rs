//! The saved structs of a mixture in format 2.
//!
//! Keys and locations are one-way hashes of inputs, so the input indices and the hash functions of the live
//! mixture are also part of the format. New inputs are appended to the row, so an older file has narrower
//! rows. The row width of a file is the length of `Network::embedding_indices`.

use serde::{Deserialize, Serialize};
use wm_core::ids::Id;

use crate::format::column::{self, ActionRows};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mixture {
    pub max_bytes: usize,
    #[serde(rename = "steps")]
    pub step_count: u64,
    /// The highest learned action id plus 1.
    #[serde(rename = "n_actions")]
    pub action_count: usize,
    /// The highest learned player id plus 1.
    #[serde(rename = "n_players")]
    pub player_count: Id,
    /// The number of steps learned with each action id, up to a limit on ids that depends on `max_bytes`.
    #[serde(with = "column")]
    pub action_totals: Vec<u32>,
    pub contexts: Vec<Context>,
    pub count_table: CountTable,
    pub network: Network,
    /// The pool's weights. `None` loads as an untrained pool, which does not affect predictions until the
    /// model learns again.
    pub pool: Option<Pool>,
    pub undo_rule: UndoRule,
    #[serde(rename = "map")]
    pub location_map: LocationMap,
    pub replay_buffer: ReplayBuffer,
    #[serde(rename = "context_searches")]
    pub revision_count: u32,
    #[serde(rename = "revision")]
    pub revision_stage: RevisionStage,
    pub numeric_features: Vec<NumericFeature>,
    /// For each feature, the highest learned label id plus 1. If the list is empty, every label has been
    /// learned.
    #[serde(rename = "labels_met")]
    pub label_counts: Vec<Id>,
    /// Bit `i` is set if the feature with index `i` has changed within an episode.
    #[serde(rename = "varying_features")]
    pub varying_feature_mask: u32,
    /// Bit `i` is set if the feature with index `i` is part of the coarse state.
    #[serde(rename = "coarse_features")]
    pub coarse_feature_mask: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum RevisionStage {
    /// The next search starts after `remaining_steps` more learned steps.
    Waiting {
        #[serde(rename = "steps_left")]
        remaining_steps: usize,
    },
    /// A search has run for `slice_count` time slices, which loading repeats.
    Searching {
        #[serde(rename = "turns")]
        slice_count: usize,
    },
    /// The counts of `new_contexts` (lists of input indices) include the replay buffer's steps
    /// `0..next_step`.
    #[serde(rename = "counting")]
    Backfilling {
        #[serde(rename = "proposed")]
        new_contexts: Vec<Vec<usize>>,
        #[serde(rename = "counted")]
        next_step: usize,
    },
}

impl Default for RevisionStage {
    fn default() -> Self {
        Self::Waiting { remaining_steps: 0 }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NumericFeature {
    pub index: usize,
    pub has_many_values: bool,
    pub is_measurement: bool,
    /// The index of the feature's first embedding in `Layers::inputs`.
    pub first_embedding: u32,
    #[serde(rename = "value")]
    pub value_scale: Scale,
    #[serde(rename = "change")]
    pub change_scale: Scale,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scale {
    /// A sample of the observed numbers, which retains one in every `stride`.
    #[serde(with = "column")]
    pub sample: Vec<f32>,
    pub stride: u32,
    /// The count of numbers observed since the last sampled number.
    #[serde(rename = "skipped")]
    pub skipped_count: u32,
    #[serde(with = "column")]
    pub quantiles: Vec<f32>,
    pub mean: f32,
    #[serde(rename = "per_deviation")]
    pub inverse_deviation: f32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    pub inputs: Vec<usize>,
    /// Selects the context's run of embeddings in `Layers::counts`.
    #[serde(rename = "number")]
    pub id: u8,
    /// A decaying sum of the context's squared effects on the loss.
    pub importance: f32,
}

/// Count records in columnar form. Every field except `clock` has one element per record.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CountTable {
    /// The wrapping number of steps counted.
    pub clock: u32,
    /// Little-endian bytes, which are shorter than the varint of a hash.
    #[serde(with = "column")]
    pub keys: Vec<[u8; 8]>,
    /// The value of `clock` at each record's latest visit.
    #[serde(rename = "visited_at", with = "column")]
    pub last_visit_times: Vec<u32>,
    /// The sum of each record's counts, including those of actions whose entries were replaced.
    #[serde(rename = "visits", with = "column")]
    pub visit_counts: Vec<u16>,
    /// The repeat history, with one bit per visit and the latest visit in bit 0. A bit is set if the visit
    /// repeated the preceding action.
    #[serde(rename = "repeats", with = "column")]
    pub repeat_bits: Vec<u8>,
    /// Each record's actions and counts, from the most to the least recent action.
    pub counts: ActionRows<u16>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    pub layers: Layers,
    /// The running average of `layers`, or `None` until averaging starts.
    #[serde(rename = "average")]
    pub averaged_layers: Option<Layers>,
    /// For each input, the indices in `Layers::inputs` of its embeddings: first the embedding of `NONE`, and
    /// then those of the values 0, 1, 2 and so on.
    #[serde(rename = "input_embeddings", with = "column")]
    pub embedding_indices: Vec<Vec<u32>>,
    /// The number of steps trained on, excluding replays.
    #[serde(rename = "steps")]
    pub step_count: u64,
    /// The examples for replay, from oldest to newest.
    #[serde(with = "column")]
    pub examples: Vec<Example>,
    /// The examples of states with measurements, without counts or history, from oldest to newest.
    #[serde(rename = "bare_examples", with = "column")]
    pub state_only_examples: Vec<Example>,
}

/// A weight's value and its squared-gradient sum.
pub type PoolWeight = (f32, f32);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pool {
    /// The pool's weight for each embedding in `Layers::counts`.
    #[serde(with = "column")]
    pub weights: Vec<PoolWeight>,
    #[serde(rename = "escape")]
    pub escape_vote: PoolWeight,
    #[serde(rename = "odds")]
    pub blend_odds: PoolWeight,
}

/// In each table that is indexed by action, index 0 is for `NONE`, and index `id + 1` is for the action `id`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layers {
    /// Embeddings of 16 weights, in a run of equal length for each context id.
    pub counts: EmbeddingTable,
    /// Embeddings of 16 weights, indexed by action. All higher action ids share the last embedding.
    pub biases: EmbeddingTable,
    /// The output weights of the count layer, as a single embedding of 16 weights.
    pub output: EmbeddingTable,
    /// Embeddings of 64 weights: 32 for the hidden layer, 16 for the count layer and 16 for the output
    /// weights.
    pub inputs: EmbeddingTable,
    /// Embeddings of 32 weights, indexed by action.
    pub actions: EmbeddingTable,
}

/// The network's input for one step.
/// A column stores no field names, so the fields' order and types cannot change.
#[derive(Serialize, Deserialize)]
pub struct Example {
    pub candidates: Vec<Id>,
    /// The index in `candidates` of the true action.
    pub target: u8,
    /// Indices into `Layers::counts`.
    pub confidence_embeddings: Vec<u16>,
    pub count_terms: Vec<CountTerm>,
    /// Indices into `Layers::inputs`.
    pub input_embeddings: Vec<u32>,
    /// Indices into `Layers::inputs`, each with a coefficient.
    pub numeric_terms: Vec<(u32, f32)>,
    /// A bit for the id of each context that was removed after the example was buffered.
    pub removed_context_mask: u32,
}

/// One entry of a record in an `Example`. A column stores it, so the fields' order and types cannot change.
#[derive(Serialize, Deserialize)]
pub struct CountTerm {
    pub frequency: f32,
    /// An index into `Layers::counts`.
    pub frequency_embedding: u16,
    /// An index into `Layers::counts`.
    pub recency_embedding: u16,
    /// An index into `Example::candidates`.
    pub candidate: u8,
}

/// Embeddings of equal length, with their AdaGrad state.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingTable {
    /// The concatenated embeddings.
    #[serde(with = "column")]
    pub weights: Vec<f32>,
    /// The sum of the squared gradients of each embedding.
    #[serde(with = "column")]
    pub squared_gradient_sums: Vec<f32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndoRule {
    /// The inverse of each of the first 12 action ids.
    pub inverses: Vec<Option<u8>>,
    /// An input and its value which indicate that the previous action had no effect.
    #[serde(rename = "failure")]
    pub failure_condition: Option<(usize, Id)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LocationMap {
    /// The inputs that identify a location, if the model has found any.
    pub coordinates: Option<[usize; 2]>,
    /// The input on which an action's destination depends.
    pub heading: Option<usize>,
    /// Each exit is a heading's value and an action.
    pub exits: Vec<(Id, Id)>,
    #[serde(rename = "places", with = "column")]
    pub locations: Vec<u32>,
    /// Six elements for each of `locations`: the latest destination of each exit.
    #[serde(rename = "neighbours", with = "column")]
    pub neighbors: Vec<Option<u32>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReplayBuffer {
    /// Each step's row followed by its action, from the oldest step to the newest.
    #[serde(with = "column")]
    pub steps: Vec<u32>,
    /// The indices of the steps since the last revision that have a significant residual.
    #[serde(rename = "residual_steps", with = "column")]
    pub residual_step_indices: Vec<u32>,
    /// The concatenated error vectors of the steps in `residual_step_indices`.
    #[serde(rename = "residuals", with = "column")]
    pub residual_errors: Vec<f32>,
    /// The curvature of the loss at each step in `residual_step_indices`.
    #[serde(with = "column")]
    pub curvatures: Vec<f32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cursor {
    #[serde(rename = "steps")]
    pub step_count: u64,
    /// The previous step's inputs.
    /// Those that do not depend on the state are already updated for the next step.
    #[serde(rename = "inputs", with = "column")]
    pub row: Vec<u32>,
    /// The actions that would retrace the episode's path. The last element is the next of those actions.
    #[serde(with = "column")]
    pub undo_stack: Vec<u8>,
    /// Whether the model had learned no step of this player when the episode started.
    pub is_new_player: bool,
    /// Whether `count_table` includes copies of the model's records.
    pub is_frozen: bool,
    /// The episode's own records.
    pub count_table: CountTable,
}
