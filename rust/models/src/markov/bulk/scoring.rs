//! The probability of each step's action during bulk learning, for log loss.
//!
//! A probability is a count divided by the total of its row. The model stores no totals, and its countdown
//! leaves counts pending. So the scorer keeps its own copy of the counts, under the model's cell and row ids,
//! and scores each block after the model has linked and learned it.

use std::hint::{cold_path, select_unpredictable};
use std::mem;

use wm_core::ids::Id;

use crate::counts::{ActionCounts, PACKED_ONE};
use crate::markov::backoff::{GLOBAL_ROW, get_global_cell};
use crate::markov::model::Markov;
use crate::markov::nodes::{CountMove, NO_NODE};
use crate::markov::step::Link;
use crate::score::{ActionScore, compute_uniform_probability};

/// A copy of the counts of one `ActionCounts`.
struct CountCopy {
    cell_counts: Vec<u64>,
    row_totals: Vec<u64>,
}

impl CountCopy {
    fn new(counts: &ActionCounts) -> Self {
        let (cell_counts, row_totals) = counts.copy_counts();
        Self { cell_counts, row_totals }
    }

    /// Adds zeros for the cells and rows that `counts` has gained.
    fn extend_to(&mut self, counts: &ActionCounts) {
        self.cell_counts.resize(counts.cell_count(), 0);
        self.row_totals.resize(counts.row_count(), 0);
    }
}

pub struct BulkScorer<'a> {
    /// The copies of the three tables of `list_tables`.
    copies: [CountCopy; 3],
    known_action_count: &'a mut usize,
    probabilities: &'a mut Vec<f64>,
}

/// Returns the counts of the nodes, of the states and of all steps.
fn list_tables(model: &Markov) -> [&ActionCounts; 3] {
    let [(state_counts, _), (global_counts, _)] = model.backoff.get_rows(0);
    [&model.nodes.counts, state_counts, global_counts]
}

/// Adds `increment` to `count`, and returns its previous value.
#[inline(always)]
fn fetch_add(count: &mut u64, increment: u64) -> u64 {
    mem::replace(count, *count + increment)
}

impl<'a> BulkScorer<'a> {
    /// Creates a scorer that appends to `probabilities`, and keeps `known_action_count` current.
    pub fn new(model: &Markov, known_action_count: &'a mut usize, probabilities: &'a mut Vec<f64>) -> Self {
        let mut copies = list_tables(model).map(CountCopy::new);
        // A positive total keeps final states off the path of leaves.
        copies[0].row_totals[NO_NODE as usize] = 1;
        Self { copies, known_action_count, probabilities }
    }

    /// Applies the `NodeTable::count_moves` of the merges since the last call, and empties that list.
    pub fn apply_merges(&mut self, model: &mut Markov) {
        let node_copy = &mut self.copies[0];
        node_copy.extend_to(&model.nodes.counts);
        for count_move in model.nodes.count_moves.get_or_insert_default().drain(..) {
            let (counts, source, target) = match count_move {
                CountMove::Node { source, target } => (&mut node_copy.row_totals, source, target),
                CountMove::Cell { source, target } => (&mut node_copy.cell_counts, source, target),
            };
            counts[target as usize] += mem::take(&mut counts[source as usize]);
        }
    }

    /// Scores and counts the rows of `transitions`, whose `links` the model has just used.
    pub fn score_rows(&mut self, model: &Markov, links: &[Link], transitions: &[Id]) {
        for (copy, counts) in self.copies.iter_mut().zip(list_tables(model)) {
            copy.extend_to(counts);
        }
        if model.config.backoff {
            self.score_transitions::<true>(links, transitions);
        } else {
            self.score_transitions::<false>(links, transitions);
        }
    }

    #[inline(never)]
    fn score_transitions<const BACKOFF: bool>(&mut self, links: &[Link], transitions: &[Id]) {
        // Local slices stay in registers during the loop.
        let [(node_cells, node_totals), (state_cells, state_totals), (global_cells, global_totals)] =
            self.copies.each_mut().map(|copy| (&mut copy.cell_counts[..], &mut copy.row_totals[..]));
        let global_total = &mut global_totals[GLOBAL_ROW as usize];
        let mut step_count = *global_total;
        let mut known_action_count = *self.known_action_count;
        let mut uniform_probability = compute_uniform_probability(known_action_count);
        let block_start = self.probabilities.len();
        self.probabilities.resize(block_start + transitions.len(), 0.0);
        for (&transition, probability) in transitions.iter().zip(&mut self.probabilities[block_start..]) {
            let link = &links[transition as usize];
            let increment = u64::from(link.increment) / PACKED_ONE;
            let mut count = fetch_add(&mut node_cells[link.cell as usize], increment);
            let mut total = fetch_add(&mut node_totals[link.node as usize], increment);
            if BACKOFF {
                let state_count = fetch_add(&mut state_cells[link.state_cell.cell as usize], increment);
                let state_total = fetch_add(&mut state_totals[link.state_cell.row as usize], increment);
                let global_count =
                    fetch_add(&mut global_cells[get_global_cell(link.action) as usize], increment);
                if total == 0 {
                    cold_path();
                    (count, total) =
                        if state_total > 0 { (state_count, state_total) } else { (global_count, step_count) };
                }
                step_count += increment;
            }
            // A signed integer converts to a float in one instruction.
            let score = ActionScore {
                weight: count.cast_signed() as f64,
                total_weight: total.cast_signed() as f64,
                is_in_top_k: false,
            };
            // Selecting between integers compiles to no branch.
            let probability_bits = score.smooth_probability(uniform_probability).to_bits();
            *probability =
                f64::from_bits(select_unpredictable(increment == 0, 1.0_f64.to_bits(), probability_bits));
            // Action ids are assigned in training order. The action `NONE` of a final state wraps to 0.
            if link.action.wrapping_add(1) as usize > known_action_count {
                cold_path();
                known_action_count = link.action as usize + 1;
                uniform_probability = compute_uniform_probability(known_action_count);
            }
        }
        *global_total = step_count;
        *self.known_action_count = known_action_count;
    }
}
