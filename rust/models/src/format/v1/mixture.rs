//! The saved structs of a mixture in format 1, and their conversion to format 2.

use serde::Deserialize;
use wm_core::ids::Id;

use crate::format::v2::mixture as v2;

/// The initial biases of the 8 count-layer units that format 2 added. Equal biases would keep those units
/// identical in training. Their output weights are 0, so they do not change predictions.
const ADDED_UNIT_BIASES: [f32; 8] = [-0.35, -0.25, -0.15, -0.05, 0.05, 0.15, 0.25, 0.35];

#[derive(Deserialize)]
pub struct Mixture {
    max_bytes: usize,
    step_count: u64,
    action_count: usize,
    player_count: Id,
    action_totals: Vec<u32>,
    /// A context's id is its index in this list.
    contexts: Vec<Context>,
    count_table: CountTable,
    network: Network,
    inverses: [Option<u8>; 12],
    failure_condition: Option<(usize, Id)>,
    location_map: LocationMap,
    replay_buffer: ReplayBuffer,
    revision_count: u32,
    steps_until_search: usize,
}

#[derive(Deserialize)]
struct Context {
    inputs: Vec<usize>,
    importance: f32,
}

#[derive(Deserialize)]
struct CountTable {
    clock: u32,
    records: Vec<CountRecord>,
}

#[derive(Deserialize)]
struct CountRecord {
    key: [u8; 8],
    last_visit_time: u32,
    visit_count: u16,
    repeat_bits: u8,
    /// Each entry has an action id in the high 20 bits and its count in the low 12 bits. Empty entries have
    /// count 0 and are stored last.
    entries: [u32; 6],
}

#[derive(Deserialize)]
struct Embedding<Weights> {
    weights: Weights,
    squared_gradient_sum: f32,
}

#[derive(Deserialize)]
struct Network {
    count_embeddings: Vec<Embedding<[f32; 8]>>,
    biases: [Embedding<[f32; 8]>; 14],
    output: Embedding<[f32; 8]>,
    /// The embeddings of the input values, indexed by input and then by value.
    input_embeddings: Vec<Vec<Embedding<[f32; 32]>>>,
    action_embeddings: Vec<Embedding<[f32; 32]>>,
}

#[derive(Deserialize)]
struct LocationMap {
    coordinates_and_heading: Option<([usize; 2], Option<usize>)>,
    exits: Vec<(Id, Id)>,
    /// Each location, with the destination of each of its exits.
    neighbors: Vec<(u32, [Option<u32>; 6])>,
}

#[derive(Deserialize)]
struct ReplayBuffer {
    steps: Vec<u32>,
    residuals: Vec<Residual>,
}

#[derive(Deserialize)]
struct Residual {
    step_index: u32,
    error: [f32; 12],
    curvature: f32,
}

#[derive(Deserialize)]
pub struct Cursor {
    step_count: u64,
    row: Vec<u32>,
    undo_stack: Vec<u8>,
    is_new_player: bool,
    count_table: CountTable,
}

impl Mixture {
    pub fn into_v2(self) -> v2::Mixture {
        let contexts = self.contexts.into_iter().zip(0..=u8::MAX);
        v2::Mixture {
            max_bytes: self.max_bytes,
            step_count: self.step_count,
            action_count: self.action_count,
            player_count: self.player_count,
            action_totals: self.action_totals,
            contexts: contexts
                .map(|(Context { inputs, importance }, id)| v2::Context { inputs, id, importance })
                .collect(),
            count_table: self.count_table.into_v2(),
            network: self.network.into_v2(),
            undo_rule: v2::UndoRule {
                inverses: self.inverses.into(),
                failure_condition: self.failure_condition,
            },
            location_map: self.location_map.into_v2(),
            replay_buffer: self.replay_buffer.into_v2(),
            revision_count: self.revision_count,
            revision_stage: v2::RevisionStage::Waiting { remaining_steps: self.steps_until_search },
            ..v2::Mixture::default()
        }
    }
}

impl CountTable {
    fn into_v2(self) -> v2::CountTable {
        let mut table = v2::CountTable { clock: self.clock, ..v2::CountTable::default() };
        for record in self.records {
            table.keys.push(record.key);
            table.last_visit_times.push(record.last_visit_time);
            table.visit_counts.push(record.visit_count);
            table.repeat_bits.push(record.repeat_bits);
            let counts = record.entries.into_iter().map(|entry| (entry >> 12, (entry & 0xFFF) as u16));
            table.counts.push(counts.filter(|&(_, count)| count > 0));
        }
        table
    }
}

/// Pads each of `embeddings` to the `width` of format 2. The added weights are 0, so predictions do not
/// change.
fn pad_embeddings<'a, const N: usize>(
    embeddings: impl IntoIterator<Item = &'a Embedding<[f32; N]>>,
    width: usize,
) -> v2::EmbeddingTable {
    let mut table = v2::EmbeddingTable::default();
    for embedding in embeddings {
        table.weights.extend(embedding.weights);
        table.weights.extend(std::iter::repeat_n(0.0, width - N));
        table.squared_gradient_sums.push(embedding.squared_gradient_sum);
    }
    table
}

impl Network {
    fn into_v2(self) -> v2::Network {
        let mut biases = pad_embeddings(&self.biases, 16);
        for bias in biases.weights.chunks_mut(16) {
            bias[8..].copy_from_slice(&ADDED_UNIT_BIASES);
        }
        let layers = v2::Layers {
            counts: pad_embeddings(&self.count_embeddings, 16),
            biases,
            output: pad_embeddings([&self.output], 16),
            inputs: pad_embeddings(self.input_embeddings.iter().flatten(), 64),
            actions: pad_embeddings(&self.action_embeddings, 32),
        };
        let mut embedding_indices = Vec::new();
        let mut start = 0;
        for embeddings in &self.input_embeddings {
            let end = start + embeddings.len() as u32;
            embedding_indices.push((start..end).collect());
            start = end;
        }
        v2::Network { layers, embedding_indices, ..v2::Network::default() }
    }
}

impl LocationMap {
    fn into_v2(self) -> v2::LocationMap {
        let (coordinates, heading) = self.coordinates_and_heading.unzip();
        v2::LocationMap {
            coordinates,
            heading: heading.flatten(),
            exits: self.exits,
            locations: self.neighbors.iter().map(|&(location, _)| location).collect(),
            neighbors: self.neighbors.iter().flat_map(|&(_, neighbors)| neighbors).collect(),
        }
    }
}

impl ReplayBuffer {
    fn into_v2(self) -> v2::ReplayBuffer {
        v2::ReplayBuffer {
            steps: self.steps,
            residual_step_indices: self.residuals.iter().map(|residual| residual.step_index).collect(),
            residual_errors: self.residuals.iter().flat_map(|residual| residual.error).collect(),
            curvatures: self.residuals.iter().map(|residual| residual.curvature).collect(),
        }
    }
}

impl Cursor {
    pub fn into_v2(self) -> v2::Cursor {
        v2::Cursor {
            step_count: self.step_count,
            row: self.row,
            undo_stack: self.undo_stack,
            is_new_player: self.is_new_player,
            is_frozen: false,
            count_table: self.count_table.into_v2(),
        }
    }
}
