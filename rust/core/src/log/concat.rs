//! Concatenation of logs.

use super::builder::LogBuilder;
use super::copiers::StepCopier;
use super::episode_names::UniqueNameGenerator;
use super::provenance::{BatchBoundary, Provenance};
use super::storage::Log;
use crate::error::{Error, Result, format_name_list};
use crate::ids::{Id, NONE};
use crate::interners::LabelCopier;
use crate::job::JobContext;
use crate::memory;

impl Log {
    /// Returns the episodes of each of `logs` in turn. Episodes stay separate, except that an episode which a
    /// reader split across two adjacent batches is joined again.
    pub fn concat(logs: &[&Log], job_context: &JobContext) -> Result<Log> {
        let (Some(first_log), Some(last_log)) = (logs.first(), logs.last()) else {
            return Err(Error::invalid_argument("the list of logs is empty", "pass at least one log"));
        };
        memory::ensure_available(logs.iter().map(|log| log.estimate_copy_bytes()).sum())?;
        let mut concatenation = Concatenation::new(logs)?;
        for (index, log) in logs.iter().enumerate() {
            let feature_indices = match_features(first_log, log, index)?;
            let end_boundary = log.provenance.end_boundary;
            let continues_in_next_log = matches!(end_boundary, BatchBoundary::InsideEpisode(_))
                && logs.get(index + 1).is_some_and(|next| next.provenance.start_boundary == end_boundary);
            concatenation.append_log(log, &feature_indices, continues_in_next_log, job_context)?;
        }
        let Concatenation { mut builder, measurements, training_order, .. } = concatenation;
        for (index, values) in measurements.into_iter().enumerate() {
            if first_log.vocabulary.features[index].is_measurement {
                builder.add_measurement(index, values);
            }
        }
        builder.set_training_order(training_order);
        let Provenance { roles, excluded_columns, schema, start_boundary, .. } = first_log.provenance.clone();
        let end_boundary = last_log.provenance.end_boundary;
        builder.build(Provenance {
            roles,
            excluded_columns,
            schema,
            start_boundary,
            end_boundary,
            unsorted_time_column: logs.iter().find_map(|log| log.provenance.unsorted_time_column.clone()),
            ..Provenance::default()
        })
    }

    /// Returns an upper bound on the memory that rebuilding this log with a `LogBuilder` takes: its tables as
    /// they grow, the builder's hash table of transitions, and a training order with its timesteps.
    pub(super) fn estimate_copy_bytes(&self) -> usize {
        (memory::GROWTH_FACTOR + 1) * self.count_bytes() + 2 * size_of::<u32>() * self.row_count()
    }
}

/// Returns the index in `log` of each feature of `first_log`, or an error if the features differ.
fn match_features(first_log: &Log, log: &Log, log_index: usize) -> Result<Vec<usize>> {
    let expected = &first_log.vocabulary;
    let actual = &log.vocabulary;
    let find_feature = |feature| actual.features.iter().position(|candidate| candidate == feature);
    let indices: Option<Vec<_>> = expected.features.iter().map(find_feature).collect();
    indices.filter(|indices| indices.len() == actual.features.len()).ok_or_else(|| {
        let actual_names = format_name_list(actual.iter_feature_names());
        let expected_names = format_name_list(expected.iter_feature_names());
        Error::invalid_log(
            format!("log {log_index} has the features {actual_names}, but log 0 has {expected_names}"),
            "select the same features in each, with the same bins",
        )
    })
}

/// The output of `Log::concat` so far. It has each optional column that any input has.
struct Concatenation {
    builder: LogBuilder,
    has_names: bool,
    has_players: bool,
    has_outcomes: bool,
    has_scores: bool,
    has_legal_actions: bool,
    is_interleaved: bool,
    name_generator: UniqueNameGenerator,
    training_order: Vec<u32>,
    /// Indexed by feature. Empty for a feature that is not a measurement.
    measurements: Vec<Vec<f64>>,
    /// The outcome and score of the current episode. If it spans two logs, either may supply them.
    pending_outcome: Id,
    pending_score: f64,
}

impl Concatenation {
    fn new(logs: &[&Log]) -> Result<Self> {
        let features = &logs[0].vocabulary.features;
        let mut builder = LogBuilder::new(features.clone());
        builder.reserve(logs.iter().map(|log| log.row_count()).sum())?;
        Ok(Self {
            builder,
            has_names: logs.iter().any(|log| !log.episodes.name_ids.is_empty()),
            has_players: logs.iter().any(|log| !log.episodes.player_ids.is_empty()),
            has_outcomes: logs.iter().any(|log| !log.episodes.outcome_ids.is_empty()),
            has_scores: logs.iter().any(|log| !log.episodes.scores.is_empty()),
            has_legal_actions: logs.iter().any(|log| !log.legal_actions.list_ids.is_empty()),
            is_interleaved: logs.iter().any(|log| log.is_interleaved()),
            name_generator: UniqueNameGenerator::default(),
            training_order: Vec::new(),
            measurements: vec![Vec::new(); features.len()],
            pending_outcome: NONE,
            pending_score: f64::NAN,
        })
    }

    /// Appends the rows of `log`. If `continues_in_next_log` is true, its last episode is left open.
    fn append_log(
        &mut self,
        log: &Log,
        feature_indices: &[usize],
        continues_in_next_log: bool,
        job_context: &JobContext,
    ) -> Result<()> {
        let (mut step_copier, _) = StepCopier::new(&log.vocabulary, feature_indices);
        let mut player_copier = LabelCopier::new(&log.vocabulary.players);
        let mut outcome_copier = LabelCopier::new(&log.episodes.outcome_labels);
        let mut legal_list_copier = LabelCopier::new(&log.legal_actions.lists);
        if log.is_interleaved() {
            for (episode, rows) in log.iter_episode_runs(0..log.row_count()) {
                player_copier
                    .copy_label(log.get_player(episode), &mut self.builder.get_vocabulary_mut().players);
                for row in rows {
                    let transition = log.get_transition(row);
                    step_copier.copy_labels(transition.state, transition.action, &mut self.builder);
                    job_context.check_cancelled_periodically(row)?;
                }
            }
        }
        for (values, &feature_index) in self.measurements.iter_mut().zip(feature_indices) {
            values.extend_from_slice(log.get_measurement(feature_index).unwrap_or_default());
        }
        if self.is_interleaved {
            let row_offset = self.builder.row_count();
            self.training_order.extend(log.iter_training_rows().map(|row| (row_offset + row) as u32));
        }
        for episode in 0..log.episode_count() {
            for row in log.get_episode_rows(episode) {
                let transition = log.get_transition(row);
                step_copier.copy_step(transition.state, transition.action, &mut self.builder);
                if self.has_legal_actions {
                    let list_id = log.legal_actions.list_ids.get(row).copied().unwrap_or(NONE);
                    let target = self.builder.get_legal_actions_mut();
                    target.list_ids.push(legal_list_copier.copy_label(list_id, &mut target.lists));
                }
                job_context.check_cancelled_periodically(row)?;
            }
            if let Some(&outcome) = log.episodes.outcome_ids.get(episode).filter(|&&outcome| outcome != NONE)
            {
                let outcome_labels = &mut self.builder.get_episodes_mut().outcome_labels;
                self.pending_outcome = outcome_copier.copy_label(outcome, outcome_labels);
            }
            if let Some(&score) = log.episodes.scores.get(episode).filter(|score| !score.is_nan()) {
                self.pending_score = score;
            }
            if !(continues_in_next_log && episode + 1 == log.episode_count()) {
                let players = &mut self.builder.get_vocabulary_mut().players;
                let player = player_copier.copy_label(log.get_player(episode), players);
                self.end_episode(log, episode, player);
            }
        }
        Ok(())
    }

    /// Ends the current episode, whose last rows came from `episode` of `log`. `player` is an output id.
    fn end_episode(&mut self, log: &Log, episode: usize, player: Id) {
        self.builder.end_episode();
        let episodes = self.builder.get_episodes_mut();
        if self.has_names {
            let name = self
                .name_generator
                .generate_name(log.get_player_key(episode), &log.get_episode_spelling(episode));
            episodes.name_ids.push(episodes.name_labels.intern(&name));
        }
        episodes.player_ids.extend(self.has_players.then_some(player));
        episodes.outcome_ids.extend(self.has_outcomes.then_some(self.pending_outcome));
        episodes.scores.extend(self.has_scores.then_some(self.pending_score));
        self.pending_outcome = NONE;
        self.pending_score = f64::NAN;
    }
}
