//! Construction of a [`Log`], one row at a time.

use hashbrown::HashMap;

use super::episode_table::EpisodeTable;
use super::legal_actions::LegalActionTable;
use super::provenance::Provenance;
use super::storage::{Log, Transition};
use crate::error::{Error, Result};
use crate::ids::{Id, NONE};
use crate::job::JobContext;
use crate::limits::MAX_LOG_ROWS;
use crate::memory;
use crate::vocabulary::{Feature, Vocabulary, check_vocabulary_size};

/// Receives rows in storage order. Callers must intern a label or state only when a row first uses it.
pub struct LogBuilder {
    log: Log,
    transition_ids: HashMap<Transition, Id>,
    previous_action: Id,
}

impl LogBuilder {
    pub fn new(features: Vec<Feature>) -> Self {
        let log = Log { vocabulary: Vocabulary::new(features), ..Log::default() };
        Self { log, transition_ids: HashMap::new(), previous_action: NONE }
    }

    pub fn get_vocabulary_mut(&mut self) -> &mut Vocabulary {
        &mut self.log.vocabulary
    }

    pub fn get_episodes_mut(&mut self) -> &mut EpisodeTable {
        &mut self.log.episodes
    }

    pub fn get_legal_actions_mut(&mut self) -> &mut LegalActionTable {
        &mut self.log.legal_actions
    }

    pub fn row_count(&self) -> usize {
        self.log.row_count()
    }

    /// Reserves capacity for `additional_rows`. Returns an error past `MAX_LOG_ROWS`, or if allocation fails.
    pub fn reserve(&mut self, additional_rows: usize) -> Result<()> {
        check_row_count(self.row_count() + additional_rows)?;
        Ok(self.log.transition_ids.try_reserve(additional_rows)?)
    }

    /// Returns an error unless the transition tables could grow. Call it once per few thousand rows.
    pub fn check_memory(&self) -> Result<()> {
        let table_bytes = memory::estimate_hash_table_bytes::<(Transition, Id)>(self.log.transitions.len());
        memory::ensure_available(
            memory::GROWTH_FACTOR * (table_bytes + size_of_val(&self.log.transitions[..])),
        )
    }

    #[inline(always)]
    fn intern_transition(&mut self, transition: Transition) -> Id {
        *self.transition_ids.entry(transition).or_insert_with(|| {
            self.log.transitions.push(transition);
            self.log.transitions.len() as Id - 1
        })
    }

    /// Appends a step to the current episode, or its final state if `action` is `NONE`.
    pub fn push(&mut self, state: Id, action: Id) {
        let id = self.intern_transition(Transition { state, previous_action: self.previous_action, action });
        self.log.transition_ids.push(id);
        self.log.step_count += usize::from(action != NONE);
        self.previous_action = action;
    }

    /// Fills an empty builder with `episodes` of `source`.
    ///
    /// `translate` is called with each distinct transition, in order of first occurrence. It interns the labels
    /// of the transition, and returns it in the ids of this log.
    pub(super) fn copy_episodes(
        &mut self,
        source: &Log,
        episodes: &[usize],
        mut translate: impl FnMut(Transition, &mut Self) -> Transition,
        job_context: &JobContext,
    ) -> Result<()> {
        const ROWS_PER_CANCELLATION_CHECK: usize = 1 << 16;
        let mut transition_ids = std::mem::take(&mut self.log.transition_ids);
        for run in episodes.chunk_by(|&episode, &next_episode| next_episode == episode + 1) {
            let rows = source.get_first_row(run[0])..source.get_first_row(run[0] + run.len());
            transition_ids.extend_from_slice(&source.transition_ids[rows]);
        }
        let mut end_row = 0;
        let mut step_count = 0;
        self.log.episodes.end_rows.extend(episodes.iter().map(|&episode| {
            step_count += source.count_episode_steps(episode);
            end_row += source.get_episode_rows(episode).len() as u32;
            end_row
        }));
        let mut id_map = vec![NONE; source.transitions.len()];
        for block in transition_ids.chunks_mut(ROWS_PER_CANCELLATION_CHECK) {
            job_context.check_cancelled()?;
            for id in block {
                let target_id = &mut id_map[*id as usize];
                if *target_id == NONE {
                    std::hint::cold_path();
                    let transition = translate(source.transitions[*id as usize], self);
                    *target_id = self.intern_transition(transition);
                }
                *id = *target_id;
            }
        }
        self.log.transition_ids = transition_ids;
        self.log.step_count = step_count;
        Ok(())
    }

    pub fn end_episode(&mut self) {
        self.log.episodes.end_rows.push(self.row_count() as u32);
        self.previous_action = NONE;
    }

    /// Stores the value of a measurement in each row.
    pub fn add_measurement(&mut self, feature_index: usize, values: Vec<f64>) {
        self.log.measurements.push((feature_index, values));
    }

    /// Sets the row index at each timestep. Call it after the last episode has ended.
    pub fn set_training_order(&mut self, rows: Vec<u32>) {
        self.log.set_training_order(rows);
    }

    pub fn build(mut self, mut provenance: Provenance) -> Result<Log> {
        check_vocabulary_size(self.log.vocabulary.features.len(), self.log.vocabulary.actions.len())?;
        if provenance.source_rows.array_windows().all(|&[row, next_row]| next_row == row + 1) {
            let source_rows = std::mem::take(&mut provenance.source_rows);
            provenance.first_source_row = source_rows.first().copied().unwrap_or(provenance.first_source_row);
        }
        // Releasing under 25% of excess capacity would only make the allocator map new pages for the next
        // log.
        if self.log.transition_ids.capacity() > self.row_count() / 4 * 5 {
            self.log.transition_ids.shrink_to_fit();
        }
        Ok(Log { provenance, ..self.log })
    }
}

/// Returns an error if `row_count` exceeds `MAX_LOG_ROWS`.
pub fn check_row_count(row_count: usize) -> Result<()> {
    if row_count > MAX_LOG_ROWS {
        return Err(Error::invalid_log(
            format!("a log holds at most {MAX_LOG_ROWS} rows"),
            "work in batches",
        ));
    }
    Ok(())
}
