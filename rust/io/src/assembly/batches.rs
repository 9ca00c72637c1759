//! Reading of a table in batches, any of which may end inside an episode.
//!
//! The concatenated batches equal the log of a full read. If the table does not allow that, reading fails
//! with `ErrorKind::NotStreamable`.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use wm_core::error::{Diagnostic, Error, ErrorKind, Hint, Result, quote_text};
use wm_core::job::JobContext;
use wm_core::labels::get_label_key;
use wm_core::log::{BatchBoundary, Log, NameSet, StreamPosition};

use crate::assembly::arrangement::arrange_rows;
use crate::assembly::assembler::LogAssembler;
use crate::assembly::earlier_numbers::EarlierNumbers;
use crate::assembly::episodes::EpisodeSpan;
use crate::assembly::groups::EPISODE_FIELD;
use crate::assembly::log_building::{CarryOver, build_log};
use crate::assembly::prepared_chunk::PreparedChunk;
use crate::resolved_schema::ResolvedSchema;
use crate::sources::DecodeTask;
use crate::table::chunk::Chunk;
use crate::table::header::HEAD_ROWS;

/// Builds one log per batch. The reader reads one batch ahead, to detect whether a batch ends inside an
/// episode.
pub struct BatchReader {
    schema: Arc<ResolvedSchema>,
    batch_size: usize,
    /// A chunk that spans a batch boundary, and the number of its rows that earlier batches consumed.
    partial_chunk: Option<(Chunk, usize)>,
    /// The batch that was read ahead, and the boundary at its start.
    next_batch: Option<(LogAssembler, BatchBoundary)>,
    has_started: bool,
    carry_over: CarryOver,
    /// The groups whose last episode has no end flag. A full read would append later rows to that episode.
    unterminated_groups: NameSet,
    position: StreamPosition,
    earlier_numbers: EarlierNumbers,
}

/// Returns `digest` extended with the players, episode ids and actions of `log`. The result is independent of
/// the batch boundaries. Saved models store it, so this function must never change.
fn extend_digest(mut digest: u64, log: &Log) -> u64 {
    let hash_label = |label: &str| u64::from(crc32fast::hash(get_label_key(label).as_bytes()));
    let action_hashes: Vec<_> = log.get_vocabulary().actions.iter_spellings().map(hash_label).collect();
    for episode in 0..log.episode_count() {
        let [player_hash, id_hash] = log.get_episode_key(episode).unwrap_or_default().map(hash_label);
        for row in log.get_episode_rows(episode) {
            let action_hash =
                action_hashes.get(log.get_transition(row).action as usize).copied().unwrap_or(0);
            digest = (digest.rotate_left(29) ^ (id_hash << 32 | action_hash))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .wrapping_add(player_hash + 1);
        }
    }
    digest
}

/// Returns a `NotStreamable` error whose hint is `remedy`, with a full read as the alternative.
fn create_not_streamable_error(message: impl Into<String>, remedy: Hint) -> Error {
    let hint = remedy.add_text(", or read the table without batches");
    Error::new(ErrorKind::NotStreamable, Diagnostic::new(message, hint))
}

impl BatchReader {
    pub fn new(schema: Arc<ResolvedSchema>, batch_size: usize) -> Result<Self> {
        static NEXT_READER_ID: AtomicU64 = AtomicU64::new(0);
        if !schema.order_by.is_empty() {
            let remedy = Hint::from("sort the table first and omit ").add_option("order_by");
            return Err(create_not_streamable_error("sorting the rows requires the full table", remedy));
        }
        if schema.has_opponent_features() {
            let remedy = Hint::from("omit ").add_option("opponent");
            return Err(create_not_streamable_error("opponent features require the full table", remedy));
        }
        if schema.has_shared_ends {
            let remedy = Hint::from("sort the table by episode");
            return Err(create_not_streamable_error(
                "the episodes of each game's players are interleaved",
                remedy,
            ));
        }
        if let Some(feature_index) = schema.iter_deferred_bin_features().next() {
            let name = quote_text(schema.get_source_name(feature_index));
            let remedy = Hint::from("pass explicit edges in ").add_option("bins");
            return Err(create_not_streamable_error(
                format!("the quantiles of {name} require the full table"),
                remedy,
            ));
        }
        Ok(Self {
            schema,
            batch_size,
            partial_chunk: None,
            next_batch: None,
            has_started: false,
            carry_over: CarryOver::default(),
            unterminated_groups: NameSet::default(),
            earlier_numbers: EarlierNumbers::default(),
            position: StreamPosition { digest: 0, reader_id: Some(NEXT_READER_ID.fetch_add(1, Relaxed)) },
        })
    }

    /// Returns the next batch, or `None` at the end of `tasks`.
    pub fn read_next_batch(
        &mut self,
        tasks: &mut impl Iterator<Item = Result<DecodeTask>>,
        job_context: &JobContext,
    ) -> Result<Option<Log>> {
        if !self.has_started {
            self.has_started = true;
            let first_batch = self.fill_batch(LogAssembler::new(self.schema.clone()), tasks, job_context)?;
            self.next_batch = Some((first_batch, BatchBoundary::Unknown));
        }
        let Some((mut batch, start_boundary)) = self.next_batch.take() else { return Ok(None) };
        let successor = self.fill_batch(batch.create_successor(), tasks, job_context)?;
        let ends_inside_episode = successor.groups.continues_previous_batch;
        let arrangement = arrange_rows(&mut batch, job_context)?;
        self.check_episodes_contiguous(&batch, &arrangement.episodes, ends_inside_episode)?;
        let mut log = build_log(batch, arrangement, ends_inside_episode, &mut self.carry_over, job_context)?;
        self.earlier_numbers.mark_text_columns(&mut log);
        self.position.digest = extend_digest(self.position.digest, &log);
        log.get_provenance_mut().start_boundary = start_boundary;
        if !successor.rows.is_empty() {
            let end_boundary = if ends_inside_episode {
                BatchBoundary::InsideEpisode(self.position)
            } else {
                BatchBoundary::BetweenEpisodes
            };
            log.get_provenance_mut().end_boundary = end_boundary;
            self.next_batch = Some((successor, end_boundary));
        }
        Ok(Some(log))
    }

    /// Returns up to `max_rows` of the next rows, or `None` at the end of `tasks`.
    fn read_rows(
        &mut self,
        tasks: &mut impl Iterator<Item = Result<DecodeTask>>,
        max_rows: usize,
    ) -> Result<Option<Chunk>> {
        let (chunk, start) = match self.partial_chunk.take() {
            Some(partial_chunk) => partial_chunk,
            None => match tasks.next() {
                Some(task) => (task?()?, 0),
                None => return Ok(None),
            },
        };
        let end = chunk.row_count().min(start.saturating_add(max_rows));
        if end - start == chunk.row_count() {
            return Ok(Some(chunk));
        }
        let slice = chunk.slice_rows(start..end);
        self.partial_chunk = (end < chunk.row_count()).then_some((chunk, end));
        Ok(Some(slice))
    }

    /// Pushes `batch_size` rows into the empty `batch`, or else all remaining rows, and validates them.
    fn fill_batch(
        &mut self,
        mut batch: LogAssembler,
        tasks: &mut impl Iterator<Item = Result<DecodeTask>>,
        job_context: &JobContext,
    ) -> Result<LogAssembler> {
        while batch.rows.len() < self.batch_size
            && let Some(chunk) = self.read_rows(tasks, self.batch_size - batch.rows.len())?
        {
            let row_count = chunk.row_count();
            batch.push(&PreparedChunk::new(chunk, &self.schema)?)?;
            job_context.report_progress(row_count)?;
        }
        self.check_undecided_features_empty(&batch)?;
        // The rate of backward steps in a few rows is unreliable, so validation waits for `HEAD_ROWS` rows.
        let is_last = batch.rows.len() < self.batch_size;
        if is_last || batch.locator.row_offset + batch.locator.source_row_count >= HEAD_ROWS as u64 {
            batch.check_violations(ErrorKind::NotStreamable)?;
        }
        Ok(batch)
    }

    /// Returns an error if `batch` has a value for a feature that earlier batches excluded as empty.
    fn check_undecided_features_empty(&self, batch: &LogAssembler) -> Result<()> {
        for &feature_index in &self.schema.undecided_features {
            if batch.vocabulary.values[feature_index].iter().any(|label| !label.is_empty()) {
                let name = quote_text(&self.schema.features[feature_index].name);
                return Err(create_not_streamable_error(
                    format!("the column {name} was excluded as empty, but has values in later rows"),
                    Hint::from("list the column in ")
                        .add_option("features")
                        .add_text(" or ")
                        .add_option("ignore"),
                ));
            }
        }
        Ok(())
    }

    /// Returns an error if a full read would append a row of `batch` to an episode that other rows
    /// interrupted.
    fn check_episodes_contiguous(
        &mut self,
        batch: &LogAssembler,
        episodes: &[EpisodeSpan],
        ends_inside_episode: bool,
    ) -> Result<()> {
        let mut resuming_row = batch.find_first_interleaved_row();
        for (episode_index, episode) in episodes.iter().enumerate() {
            let mut other_fields = batch.groups.get_key(episode.group);
            let episode_id = std::mem::take(&mut other_fields[EPISODE_FIELD]);
            let first_marker = batch.groups.markers.get(episode.first_row as usize);
            let may_resume = episode.index_in_group == 0
                && !(episode_index == 0 && batch.groups.continues_previous_batch)
                && !first_marker.is_some_and(|marker| marker.starts_episode);
            // A final state may belong to an episode whose end flag is in an earlier batch.
            let starts_with_final_state =
                batch.locator.row_offset > 0 && first_marker.is_some_and(|marker| !marker.has_action);
            if may_resume
                && (starts_with_final_state || self.unterminated_groups.contains(&other_fields, episode_id))
            {
                resuming_row =
                    resuming_row.or(batch.rows.iter().position(|row| row.episode as usize == episode_index));
                break;
            }
            let continues_in_next_batch = ends_inside_episode && episode_index + 1 == episodes.len();
            if !episode.last_marker.ends_episode && !continues_in_next_batch {
                self.unterminated_groups.insert(&other_fields, episode_id);
            }
        }
        let Some(row) = resuming_row else { return Ok(()) };
        let location = batch.locator.describe_row(row);
        Err(create_not_streamable_error(
            format!("{location} returns to an earlier episode, but batches require contiguous episodes"),
            Hint::from("sort the table by episode"),
        ))
    }
}
