//! A best-first search for the contexts that best explain the latest residuals.

use std::collections::BTreeSet;

use super::context::Context;
use super::incremental_task::WorkMeter;
use super::inputs::{self, EPISODE, InputId, MAX_TRACKED_FEATURES};
use super::math::hash_pair;
use super::replay_buffer::ResidualSample;
use super::score_test::ScoreTest;

const MIN_SAMPLES: usize = 30;
const MAX_SAMPLES: usize = 2048;
/// The maximum of the sample count times the row width, so a search of a wide log uses fewer samples.
const MAX_SAMPLE_VALUES: usize = 1 << 20;
/// The number of current contexts that one search expands.
const SEED_CONTEXT_COUNT: usize = 3;
/// The number of feature pairs that one search scores.
const FEATURE_PAIR_COUNT: usize = 256;
/// The number of best-first expansions after the roots and the seed contexts.
const EXPANSION_COUNT: usize = 8;
/// The number of highest-scoring contexts that enter forward selection.
const SHORTLIST_LEN: usize = 60;
const MAX_PROPOSALS: usize = 4;
/// The minimum score of a proposal. It is low, because a later revision removes an uninformative context.
const MIN_SCORE: f32 = 1.3;
/// A context's score is its z-score, minus this penalty for each input.
const PENALTY_PER_INPUT: f32 = 0.035;

struct ScoredContext {
    score: f32,
    context: Context,
}

/// The hash of one input's value in each sample.
struct HashColumn {
    input: InputId,
    hashes: Vec<u32>,
}

struct ContextSearch<'a> {
    meter: &'a mut WorkMeter,
    row_width: usize,
    score_test: ScoreTest,
    /// The columns of `EPISODE` and of each input that varies among the samples, in ascending order of input.
    columns: Vec<HashColumn>,
    /// The group key of each sample, for the context that was last passed to `write_group_keys`.
    group_keys: Vec<u32>,
    /// The contexts that are in use or have been scored.
    visited: BTreeSet<Context>,
    /// The contexts that have been scored but not expanded.
    frontier: Vec<ScoredContext>,
}

/// Returns up to `MAX_PROPOSALS` contexts that are not in `current_contexts`, starting with the best.
///
/// `revision_index` selects the seed contexts and the feature pairs, so that successive searches differ.
pub async fn propose_contexts(
    samples: &[ResidualSample<'_>],
    current_contexts: &[Context],
    revision_index: usize,
    meter: &mut WorkMeter,
) -> Vec<Context> {
    if samples.len() < MIN_SAMPLES {
        return Vec::new();
    }
    let max_samples = MAX_SAMPLES.min(MAX_SAMPLE_VALUES / samples[0].row.len());
    let latest_samples = &samples[samples.len().saturating_sub(max_samples)..];
    let mut search = ContextSearch::new(latest_samples, current_contexts, meter).await;

    // Two features can be informative only jointly, which adding one input at a time would not detect.
    for pair in select_round_robin(&search.list_feature_pairs(), FEATURE_PAIR_COUNT, revision_index) {
        search.add_to_frontier(Context::new(pair)).await;
    }
    let roots = [&[][..], &[EPISODE], &[inputs::get_coarse_state_input(search.row_width)]].map(Context::new);
    for seed in roots.iter().chain(select_round_robin(current_contexts, SEED_CONTEXT_COUNT, revision_index)) {
        search.expand_context(seed).await;
    }
    let mut shortlist = Vec::new();
    for _ in 0..EXPANSION_COUNT {
        let Some(best) = pop_highest_score(&mut search.frontier) else { break };
        search.expand_context(&best.context).await;
        shortlist.push(best);
    }
    shortlist.append(&mut search.frontier);
    shortlist.sort_by(|left, right| right.score.total_cmp(&left.score));
    shortlist.truncate(SHORTLIST_LEN);
    search.run_forward_selection(shortlist).await
}

/// Yields up to `count` consecutive `items`, wrapping around.
/// Each `round` starts where the previous round ended.
fn select_round_robin<T>(items: &[T], count: usize, round: usize) -> impl Iterator<Item = &T> {
    let start = round.wrapping_mul(count) % items.len().max(1);
    items.iter().cycle().skip(start).take(count.min(items.len()))
}

fn pop_highest_score(contexts: &mut Vec<ScoredContext>) -> Option<ScoredContext> {
    let index =
        (0..contexts.len()).max_by(|&left, &right| contexts[left].score.total_cmp(&contexts[right].score))?;
    Some(contexts.swap_remove(index))
}

impl<'a> ContextSearch<'a> {
    async fn new(
        samples: &[ResidualSample<'_>],
        current_contexts: &[Context],
        meter: &'a mut WorkMeter,
    ) -> Self {
        let first_row = samples[0].row;
        let mut columns = Vec::new();
        for (input, &first_value) in first_row.iter().enumerate() {
            if input == EPISODE || samples.iter().any(|sample| sample.row[input] != first_value) {
                let hashes =
                    samples.iter().map(|sample| hash_pair(input, sample.row[input]) as u32).collect();
                columns.push(HashColumn { input, hashes });
            }
            meter.record_work(2 * samples.len()).await;
        }
        meter.record_work(16 * samples.len()).await;
        Self {
            meter,
            row_width: first_row.len(),
            score_test: ScoreTest::new(samples.iter().map(|sample| sample.residual)),
            columns,
            group_keys: vec![0; samples.len()],
            visited: current_contexts.iter().cloned().collect(),
            frontier: Vec::new(),
        }
    }

    /// Adds to the frontier each context that differs from `base` by one input.
    async fn expand_context(&mut self, base: &Context) {
        for column_index in 0..self.columns.len() {
            if let Some(context) = base.toggle_input(self.columns[column_index].input, self.row_width) {
                self.add_to_frontier(context).await;
            }
        }
    }

    /// Scores `context` and adds it to the frontier, unless it has been visited.
    async fn add_to_frontier(&mut self, context: Context) {
        if self.visited.insert(context.clone()) {
            let score = self.score_context(&context).await;
            self.frontier.push(ScoredContext { score, context });
        }
    }

    fn find_column(&self, input: InputId) -> Option<usize> {
        self.columns.binary_search_by_key(&input, |column| column.input).ok()
    }

    /// Lists every pair of varying features. A feature is represented by its coarse bin if that varies, and
    /// otherwise by its value.
    fn list_feature_pairs(&self) -> Vec<[InputId; 2]> {
        let feature_count = inputs::count_features(self.row_width);
        let mut feature_inputs = Vec::new();
        for feature in 0..feature_count {
            let bin_input = inputs::get_first_bin_input(feature, feature_count);
            let value_input = inputs::get_value_input(feature);
            if feature < MAX_TRACKED_FEATURES && self.find_column(bin_input).is_some() {
                feature_inputs.push(bin_input);
            } else if self.find_column(value_input).is_some() {
                feature_inputs.push(value_input);
            }
        }
        let mut pairs = Vec::new();
        for (index, &second) in feature_inputs.iter().enumerate() {
            pairs.extend(feature_inputs[..index].iter().map(|&first| [first, second]));
        }
        pairs
    }

    /// Repeatedly selects the best context of `shortlist`, and rescores the others on the remaining
    /// residuals.
    async fn run_forward_selection(&mut self, mut shortlist: Vec<ScoredContext>) -> Vec<Context> {
        let mut selected = Vec::new();
        while let Some(best) = pop_highest_score(&mut shortlist)
            && best.score >= MIN_SCORE
        {
            self.write_group_keys(&best.context);
            selected.push(best.context);
            if selected.len() == MAX_PROPOSALS {
                break;
            }
            self.score_test.subtract_fit(&self.group_keys);
            for scored in &mut shortlist {
                scored.score = self.score_context(&scored.context).await;
            }
        }
        selected
    }

    async fn score_context(&mut self, context: &Context) -> f32 {
        self.meter.record_work(self.group_keys.len() + 64).await;
        self.write_group_keys(context);
        self.score_test.compute_z_score(&self.group_keys)
            - PENALTY_PER_INPUT * context.get_inputs().len() as f32
    }

    fn write_group_keys(&mut self, context: &Context) {
        self.group_keys.fill(0);
        for &input in context.get_inputs() {
            let Some(column_index) = self.find_column(input) else { continue };
            for (key, &hash) in self.group_keys.iter_mut().zip(&self.columns[column_index].hashes) {
                *key = key.wrapping_add(hash);
            }
        }
    }
}
