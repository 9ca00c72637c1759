//! Converts the network, the pool and the numeric features to and from the structs of `format::v2`.

use super::adagrad::EmbeddingTable;
use super::example::{CountTerm, Example, NumericTerm, get_context_id};
use super::example_buffer::BufferedExample;
use super::layers::Layers;
use super::network::Network;
use super::numeric_features::NumericFeature;
use super::pool::{Pool, PoolWeight};
use super::scale::Scale;
use super::simd_vector::Block;
use crate::format::v2::mixture as v2;

/// A saved weight of this magnitude or more indicates a corrupt file.
const MAX_WEIGHT_MAGNITUDE: f32 = 1e6;

pub fn save_network(network: &Network) -> v2::Network {
    v2::Network {
        layers: save_layers(&network.layers),
        averaged_layers: network.averaged_layers.as_ref().map(save_layers),
        embedding_indices: network.embedding_indices.clone(),
        step_count: network.step_count,
        examples: network.examples.iter().map(save_example).collect(),
        state_only_examples: network.state_only_examples.iter().map(save_example).collect(),
    }
}

pub fn restore_network(saved: v2::Network) -> Option<Network> {
    let averaged_layers = match saved.averaged_layers {
        Some(layers) => Some(restore_layers(layers)?),
        None => None,
    };
    Some(Network {
        layers: restore_layers(saved.layers)?,
        averaged_layers,
        embedding_indices: saved.embedding_indices,
        step_count: saved.step_count,
        examples: saved.examples.into_iter().map(restore_example).collect(),
        state_only_examples: saved.state_only_examples.into_iter().map(restore_example).collect(),
    })
}

fn save_example(BufferedExample { example, removed_context_mask }: &BufferedExample) -> v2::Example {
    let count_terms = example.count_terms.iter().map(|term| v2::CountTerm {
        frequency: term.frequency,
        frequency_embedding: term.frequency_embedding,
        recency_embedding: term.recency_embedding,
        candidate: term.candidate,
    });
    v2::Example {
        candidates: example.candidates.clone(),
        target: example.target,
        confidence_embeddings: example.confidence_embeddings.clone(),
        count_terms: count_terms.collect(),
        input_embeddings: example.input_embeddings.clone(),
        numeric_terms: example.numeric_terms.iter().map(|term| (term.embedding, term.coefficient)).collect(),
        removed_context_mask: *removed_context_mask,
    }
}

fn restore_example(saved: v2::Example) -> BufferedExample {
    let count_terms = saved.count_terms.into_iter().map(|term| CountTerm {
        frequency: term.frequency,
        frequency_embedding: term.frequency_embedding,
        recency_embedding: term.recency_embedding,
        candidate: term.candidate,
        context_id: get_context_id(term.frequency_embedding) as u8,
    });
    let numeric_terms = saved
        .numeric_terms
        .into_iter()
        .map(|(embedding, coefficient)| NumericTerm { embedding, coefficient });
    let example = Example {
        candidates: saved.candidates,
        confidence_embeddings: saved.confidence_embeddings,
        count_terms: count_terms.collect(),
        input_embeddings: saved.input_embeddings,
        numeric_terms: numeric_terms.collect(),
        target: saved.target,
    };
    BufferedExample { example, removed_context_mask: saved.removed_context_mask }
}

fn save_layers(layers: &Layers) -> v2::Layers {
    v2::Layers {
        counts: save_embeddings(&layers.counts),
        biases: save_embeddings(&layers.biases),
        output: save_embeddings(&layers.output),
        inputs: save_embeddings(&layers.inputs),
        actions: save_embeddings(&layers.actions),
    }
}

fn restore_layers(saved: v2::Layers) -> Option<Layers> {
    Some(Layers {
        counts: restore_embeddings(saved.counts)?,
        biases: restore_embeddings(saved.biases)?,
        output: restore_embeddings(saved.output)?,
        inputs: restore_embeddings(saved.inputs)?,
        actions: restore_embeddings(saved.actions)?,
    })
}

fn save_embeddings<const N: usize>(table: &EmbeddingTable<N>) -> v2::EmbeddingTable {
    v2::EmbeddingTable {
        weights: table.weights.iter().flatten().flat_map(|block| block.0).collect(),
        squared_gradient_sums: table.squared_gradient_sums.clone(),
    }
}

fn restore_embeddings<const N: usize>(saved: v2::EmbeddingTable) -> Option<EmbeddingTable<N>> {
    let v2::EmbeddingTable { weights, squared_gradient_sums } = saved;
    let is_valid = weights.iter().all(|weight| weight.abs() < MAX_WEIGHT_MAGNITUDE)
        && squared_gradient_sums.iter().all(|&sum| sum >= 0.0);
    if !is_valid {
        return None;
    }
    let embedding_count = squared_gradient_sums.len();
    let blocks: Vec<_> =
        split_into_arrays(&weights, embedding_count * N)?.iter().copied().map(Block).collect();
    Some(EmbeddingTable {
        weights: split_into_arrays(&blocks, embedding_count)?.to_vec(),
        squared_gradient_sums,
    })
}

pub fn save_pool(pool: &Pool) -> v2::Pool {
    let save_weight = |weight: &PoolWeight| (weight.value, weight.squared_gradient_sum);
    v2::Pool {
        weights: pool.weights.iter().map(save_weight).collect(),
        escape_vote: save_weight(&pool.escape_vote),
        blend_odds: save_weight(&pool.blend_odds),
    }
}

pub fn restore_pool(saved: v2::Pool) -> Pool {
    let restore_weight = |(value, squared_gradient_sum)| PoolWeight { value, squared_gradient_sum };
    Pool {
        weights: saved.weights.into_iter().map(restore_weight).collect(),
        escape_vote: restore_weight(saved.escape_vote),
        blend_odds: restore_weight(saved.blend_odds),
    }
}

pub fn save_numeric_feature(feature: &NumericFeature) -> v2::NumericFeature {
    v2::NumericFeature {
        index: feature.index,
        has_many_values: feature.has_many_values,
        is_measurement: feature.is_measurement,
        first_embedding: feature.first_embedding,
        value_scale: save_scale(&feature.value_scale),
        change_scale: save_scale(&feature.change_scale),
    }
}

pub fn restore_numeric_feature(saved: v2::NumericFeature) -> Option<NumericFeature> {
    Some(NumericFeature {
        index: saved.index,
        has_many_values: saved.has_many_values,
        is_measurement: saved.is_measurement,
        first_embedding: saved.first_embedding,
        value_scale: restore_scale(saved.value_scale)?,
        change_scale: restore_scale(saved.change_scale)?,
    })
}

fn save_scale(scale: &Scale) -> v2::Scale {
    v2::Scale {
        sample: scale.sample.clone(),
        stride: scale.stride,
        skipped_count: scale.skipped_count,
        quantiles: scale.quantiles.into(),
        mean: scale.mean,
        inverse_deviation: scale.inverse_deviation,
    }
}

fn restore_scale(saved: v2::Scale) -> Option<Scale> {
    Some(Scale {
        sample: saved.sample,
        stride: saved.stride,
        skipped_count: saved.skipped_count,
        quantiles: saved.quantiles.try_into().ok()?,
        mean: saved.mean,
        inverse_deviation: saved.inverse_deviation,
    })
}

/// Views `items` as `array_count` arrays.
/// Returns `None` unless `items` has exactly `array_count * N` elements.
pub fn split_into_arrays<T, const N: usize>(items: &[T], array_count: usize) -> Option<&[[T; N]]> {
    let (arrays, remainder) = items.as_chunks();
    (arrays.len() == array_count && remainder.is_empty()).then_some(arrays)
}
