//! Computes the beliefs of chunks of episodes in parallel, and interns them in order.

use std::ops::Range;

use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::parallel::parallel_map_ordered;

use super::replayer::LogReplayer;
use super::row_builder::ExtendedRowBuilder;
use crate::belief::BeliefTracker;
use crate::fields::{ObservationField, iter_belief_features};
use crate::lanes::InstructionSet;
use crate::rules::Rules;

/// A chunk of episodes has about this many rows. Its beliefs stay in the CPU cache until they are interned.
const ROWS_PER_CHUNK: usize = 1 << 14;

/// Returns `log` with each belief feature that it lacks. `rules` are the rules of its games.
///
/// Returns an error if `log` lacks a percept, or if its episodes are not games under `rules`.
pub fn add_belief_features(
    log: &Log,
    rules: Rules,
    thread_count: usize,
    job_context: &JobContext,
) -> Result<Log> {
    rules.validate_settings()?;
    let is_missing =
        |field: &ObservationField| log.get_vocabulary().iter_feature_names().all(|name| name != field.name);
    let fields: Vec<_> = iter_belief_features(&rules).filter(is_missing).collect();
    append_belief_fields(log, rules, &fields, thread_count, job_context)
}

/// Returns `log` with the belief features `fields` after its own features.
pub fn append_belief_fields(
    log: &Log,
    rules: Rules,
    fields: &[ObservationField],
    thread_count: usize,
    job_context: &JobContext,
) -> Result<Log> {
    let replayer = LogReplayer::new(log, rules, InstructionSet::detect_available().next(), job_context)?;
    let mut builder = ExtendedRowBuilder::new(log, fields)?;
    let chunks = divide_episodes(log);
    parallel_map_ordered(
        job_context,
        thread_count,
        chunks.into_iter(),
        || BeliefTracker::new(rules),
        |tracker, episodes| replayer.compute_beliefs(tracker, episodes, job_context),
        |beliefs| builder.append_rows(&beliefs),
    )?;
    builder.build_log(job_context)
}

/// Returns consecutive ranges of episodes, each with about `ROWS_PER_CHUNK` rows or with one longer episode.
fn divide_episodes(log: &Log) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    let mut first_episode = 0;
    while first_episode < log.episode_count() {
        let last_row = (log.get_first_row(first_episode) + ROWS_PER_CHUNK).min(log.row_count()) - 1;
        let end_episode = log.find_episode(last_row) + 1;
        chunks.push(first_episode..end_episode);
        first_episode = end_episode;
    }
    chunks
}
