//! The network's input for one step: the candidate actions, a snapshot of their counts, and embedding
//! indices.

use std::ops::Range;

use wm_core::ids::{Id, NONE};

use super::count_table::CountRecord;
use super::math::approximate_log2;

/// Actions with a lower id are always candidates. Any other action must occur in some context's record.
pub const COMMON_ACTION_COUNT: usize = 12;
const MAX_CANDIDATES: usize = 64;

/// A record is recent if its age in steps is at most this value.
const MAX_RECENT_AGE: u32 = 30;
/// The inclusive upper bounds of the bins of a record's visit count. The last bin is unbounded.
const VISIT_COUNT_BIN_EDGES: [u16; 6] = [1, 2, 4, 9, 29, 99];
/// A record's confidence bucket combines the bin of its visit count with whether it has only one action.
pub const CONFIDENCE_BUCKET_COUNT: u16 = 2 * (VISIT_COUNT_BIN_EDGES.len() as u16 + 1);
/// An entry's recency bucket is 0 to 3 for the latest action, by its number of consecutive repeats; 4 to 6
/// for earlier actions, by rank; and 7 if the record has one visit. 8 is added if the record is not recent.
const RECENCY_BUCKET_COUNT: u16 = 16;
/// Each context has three runs of count embeddings: one per confidence bucket, one more per confidence bucket
/// that is multiplied by an entry's frequency, and one per recency bucket.
pub const EMBEDDINGS_PER_CONTEXT: u16 = 2 * CONFIDENCE_BUCKET_COUNT + RECENCY_BUCKET_COUNT;

/// Returns the id of the context that owns the count embedding at index `embedding`.
#[inline(always)]
pub fn get_context_id(embedding: u16) -> usize {
    usize::from(embedding / EMBEDDINGS_PER_CONTEXT)
}

/// Returns the indices of the count embeddings of the context with `context_id`.
pub fn get_context_embeddings(context_id: u8) -> Range<usize> {
    let start = usize::from(context_id) * usize::from(EMBEDDINGS_PER_CONTEXT);
    start..start + usize::from(EMBEDDINGS_PER_CONTEXT)
}

/// One entry of a record, as the two embeddings that the entry adds to one candidate's count layer.
#[derive(Clone, Copy, Debug)]
pub struct CountTerm {
    /// An increasing function of the action's relative frequency in the record.
    /// It scales `frequency_embedding`.
    pub frequency: f32,
    pub frequency_embedding: u16,
    pub recency_embedding: u16,
    /// An index into `Example::candidates`.
    pub candidate: u8,
    pub context_id: u8,
}

/// The index of an input embedding, and the coefficient that a numeric feature gives that embedding.
#[derive(Clone, Copy, Debug)]
pub struct NumericTerm {
    pub embedding: u32,
    pub coefficient: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Example {
    /// Action ids. The first is `NONE`, which represents all the actions that are not candidates.
    pub candidates: Vec<Id>,
    /// The count embedding of each record's confidence bucket, which is added for every candidate.
    pub confidence_embeddings: Vec<u16>,
    pub count_terms: Vec<CountTerm>,
    /// The input embedding of each input value that has one.
    pub input_embeddings: Vec<u32>,
    /// Three terms for each number: its linear term, and its two adjacent knots.
    pub numeric_terms: Vec<NumericTerm>,
    /// The index in `candidates` of the true action. It is set only for training.
    pub target: u8,
}

impl Example {
    /// Copies `source` into this example, reusing each allocation that is at most twice the required size.
    pub fn copy_compactly_from(&mut self, source: &Self) {
        copy_compactly(&mut self.candidates, &source.candidates);
        copy_compactly(&mut self.confidence_embeddings, &source.confidence_embeddings);
        copy_compactly(&mut self.count_terms, &source.count_terms);
        copy_compactly(&mut self.input_embeddings, &source.input_embeddings);
        copy_compactly(&mut self.numeric_terms, &source.numeric_terms);
        self.target = source.target;
    }

    /// Copies `source` into this example, without the contexts in `dropped_context_mask`, and without each
    /// input embedding for which `should_keep_input` returns false.
    #[inline(always)]
    pub fn copy_with_dropout(
        &mut self,
        source: &Self,
        dropped_context_mask: u32,
        mut should_keep_input: impl FnMut() -> bool,
    ) {
        self.candidates.clone_from(&source.candidates);
        copy_filtered(&mut self.confidence_embeddings, &source.confidence_embeddings, |&embedding| {
            dropped_context_mask >> get_context_id(embedding) & 1 == 0
        });
        copy_filtered(&mut self.count_terms, &source.count_terms, |term| {
            dropped_context_mask >> term.context_id & 1 == 0
        });
        copy_filtered(&mut self.input_embeddings, &source.input_embeddings, |_| should_keep_input());
        self.numeric_terms.clone_from(&source.numeric_terms);
        self.target = source.target;
    }

    /// Returns the index of `action` in `candidates`, or 0, the index of `NONE`, if it is not a candidate.
    pub fn find_candidate(&self, action: Id) -> usize {
        self.candidates.iter().position(|&candidate| candidate == action).unwrap_or(0)
    }

    pub fn count_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.candidates[..])
            + size_of_val(&self.confidence_embeddings[..])
            + size_of_val(&self.count_terms[..])
            + size_of_val(&self.input_embeddings[..])
            + size_of_val(&self.numeric_terms[..])
    }

    /// Whether every index is in range for embedding tables of these lengths, and every coefficient is
    /// bounded.
    pub fn is_valid(&self, count_table_len: usize, input_table_len: usize) -> bool {
        const MAX_COEFFICIENT: f32 = 1e3;
        let is_candidate = |candidate: u8| usize::from(candidate) < self.candidates.len();
        let is_count_embedding = |embedding: u16| usize::from(embedding) < count_table_len;
        let is_input_embedding = |embedding: u32| (embedding as usize) < input_table_len;
        is_candidate(self.target)
            && self.input_embeddings.iter().all(|&embedding| is_input_embedding(embedding))
            && self
                .numeric_terms
                .iter()
                .all(|term| is_input_embedding(term.embedding) && term.coefficient.abs() < MAX_COEFFICIENT)
            && self
                .confidence_embeddings
                .iter()
                .all(|embedding| is_count_embedding(embedding.saturating_add(CONFIDENCE_BUCKET_COUNT)))
            && self.count_terms.iter().all(|term| {
                is_count_embedding(term.frequency_embedding)
                    && is_count_embedding(term.recency_embedding)
                    && is_candidate(term.candidate)
                    && term.frequency.abs() < MAX_COEFFICIENT
            })
    }
}

fn copy_compactly<T: Copy>(destination: &mut Vec<T>, source: &[T]) {
    if !(source.len()..=2 * source.len()).contains(&destination.capacity()) {
        *destination = Vec::with_capacity(source.len() + source.len() / 4);
    }
    source.clone_into(destination);
}

/// Overwrites `destination` with the items of `source` that satisfy `predicate`, without a branch on the
/// result.
#[inline(always)]
fn copy_filtered<T: Copy>(destination: &mut Vec<T>, source: &[T], mut predicate: impl FnMut(&T) -> bool) {
    source.clone_into(destination);
    let output = &mut destination[..];
    let mut output_len = 0;
    for item in source {
        output[output_len] = *item;
        output_len += usize::from(predicate(item));
    }
    destination.truncate(output_len);
}

/// Converts count records to the candidates, confidence embeddings and count terms of an example.
pub struct ExampleBuilder<'a> {
    example: &'a mut Example,
    /// An action with a lower id is the candidate at index `action + 1`.
    common_action_count: Id,
    /// An open-addressed hash table from any other action to its candidate index. An empty slot holds 0.
    candidate_slots: [u8; 256],
}

impl<'a> ExampleBuilder<'a> {
    /// Clears the records' data from `example`.
    /// `action_count` is the number of actions that the model has learned.
    pub fn new(example: &'a mut Example, action_count: usize) -> Self {
        let common_action_count = action_count.min(COMMON_ACTION_COUNT) as Id;
        example.candidates.clear();
        example.candidates.push(NONE);
        example.candidates.extend(0..common_action_count);
        example.confidence_embeddings.clear();
        example.count_terms.clear();
        Self { example, common_action_count, candidate_slots: [0; 256] }
    }

    /// Adds the terms of `record`, which belongs to the context `context_id` and was last visited `age` steps
    /// ago.
    #[inline(always)]
    pub fn add_record(&mut self, context_id: u8, record: &CountRecord, age: u32) {
        let first_embedding = u16::from(context_id) * EMBEDDINGS_PER_CONTEXT;
        let visit_bin: u16 =
            VISIT_COUNT_BIN_EDGES.iter().map(|&edge| u16::from(record.visit_count > edge)).sum();
        let confidence_embedding = first_embedding + 2 * visit_bin + u16::from(record.has_one_action());
        self.example.confidence_embeddings.push(confidence_embedding);

        let age_offset = if age > MAX_RECENT_AGE { RECENCY_BUCKET_COUNT / 2 } else { 0 };
        let first_recency_embedding = first_embedding + 2 * CONFIDENCE_BUCKET_COUNT + age_offset;
        let latest_action_bucket =
            if record.visit_count == 1 { 7 } else { record.repeat_bits.trailing_ones().min(3) as u16 };
        let frequency_per_count = 1.0 / (f32::from(record.visit_count) + 0.5);
        for (rank, entry) in (0..).zip(record.iter_entries()) {
            let Some(candidate) = self.intern_action(entry.get_action()) else { continue };
            let frequency = entry.get_count() as f32 * frequency_per_count;
            let recency_bucket = if rank == 0 { latest_action_bucket } else { 3 + u16::min(rank, 3) };
            self.example.count_terms.push(CountTerm {
                // The logarithmic term increases the resolution of small frequencies.
                frequency: frequency + 0.2 * approximate_log2(1.0 + 16.0 * frequency),
                frequency_embedding: confidence_embedding + CONFIDENCE_BUCKET_COUNT,
                recency_embedding: first_recency_embedding + recency_bucket,
                candidate,
                context_id,
            });
        }
    }

    /// Returns the candidate index of `action`, adding a candidate if needed.
    /// Returns `None` at `MAX_CANDIDATES`.
    #[inline(always)]
    fn intern_action(&mut self, action: Id) -> Option<u8> {
        if action < self.common_action_count {
            return Some(action as u8 + 1);
        }
        let candidates = &mut self.example.candidates;
        let mut slot = action as u8;
        loop {
            match self.candidate_slots[usize::from(slot)] {
                0 if candidates.len() == MAX_CANDIDATES => return None,
                0 => {
                    self.candidate_slots[usize::from(slot)] = candidates.len() as u8;
                    candidates.push(action);
                }
                candidate if candidates[usize::from(candidate)] == action => return Some(candidate),
                _ => slot = slot.wrapping_add(37),
            }
        }
    }
}
