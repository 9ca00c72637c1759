//! Addition of features to a log.

use super::provenance::{Fingerprint, Provenance};
use super::storage::{Log, Transition};
use crate::error::Result;
use crate::ids::Id;
use crate::job::JobContext;
use crate::vocabulary::{Vocabulary, check_vocabulary_size};

impl Log {
    /// Returns a log of the same episodes, whose rows have additional features.
    ///
    /// `vocabulary` must extend this log's by appending features. `transition_ids` has an index into
    /// `transitions` for each row. New ids must be assigned in order of first occurrence in storage order.
    pub fn replace_rows(
        &self,
        vocabulary: Vocabulary,
        transitions: Vec<Transition>,
        transition_ids: Vec<Id>,
        job_context: &JobContext,
    ) -> Result<Log> {
        assert_eq!(transition_ids.len(), self.row_count());
        check_vocabulary_size(vocabulary.features.len(), vocabulary.actions.len())?;
        let log = Log {
            vocabulary,
            transitions,
            transition_ids,
            measurements: self.measurements.clone(),
            episodes: self.episodes.clone(),
            training_order: self.training_order.clone(),
            legal_actions: self.legal_actions.clone(),
            step_count: self.step_count,
            // The fingerprint identifies a file's columns, which do not include the new features.
            provenance: Provenance { fingerprint: Fingerprint::default(), ..self.provenance.clone() },
            episode_prefixes: None,
        };
        if !log.is_interleaved() {
            return Ok(log);
        }
        // Copying assigns the ids in training order.
        let episodes = Vec::from_iter(0..log.episode_count());
        let feature_names: Vec<_> = log.vocabulary.iter_feature_names().map(String::from).collect();
        log.select_subset(&episodes, &feature_names, job_context)
    }
}
