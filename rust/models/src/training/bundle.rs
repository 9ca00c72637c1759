//! The content of a model file, and its conversion to and from the saved format.

use wm_core::bins::Bins;
use wm_core::error::Result;
use wm_core::interners::{LabelInterner, TupleInterner};
use wm_core::job::JobContext;
use wm_core::limits::MAX_MODEL_STEPS;
use wm_core::literals::LiteralType;
use wm_core::log::StreamPosition;
use wm_core::memory::{self, MemoryGuard};
use wm_core::resume::{LearnedRows, LegacyRecord, Manifest};
use wm_core::schema::{MissingAction, Schema};
use wm_core::source_metadata::SourceMetadata;
use wm_core::vocabulary::{Feature, Vocabulary};

use super::learner::Learner;
use super::open_episodes::OpenEpisode;
use crate::format::{decode_payload, encode_payload, v2};
use crate::numbers::LabelNumbers;
use crate::persist::IdBounds;
use crate::registry::AnyModel;

/// An upper bound on the ratio of a model's memory while loading to the size of its file. A number takes one
/// or two bytes in the file, and up to eight in each of the decoded struct, a table, and that table's index.
const LOADED_BYTES_PER_SAVED_BYTE: usize = 3 * size_of::<u64>();

/// A learner, and the metadata that is stored beside it. The learner never reads the metadata.
#[derive(Clone)]
pub struct ModelBundle {
    pub learner: Learner,
    pub source: SourceMetadata,
}

impl From<Learner> for ModelBundle {
    fn from(learner: Learner) -> Self {
        Self { learner, source: SourceMetadata::default() }
    }
}

impl ModelBundle {
    /// Returns the content of a model file, in the current format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let learner = &self.learner;
        // The saved structs and the encoded bytes are each no larger than the model.
        memory::ensure_available(2 * learner.count_bytes())?;
        let save_open_episode = |episode: &OpenEpisode| v2::OpenEpisode {
            position_digest: episode.position.map(|position| position.digest),
            cursor: episode.cursor.to_saved(),
        };
        Ok(encode_payload(&v2::Learner {
            model: learner.model.to_saved(),
            vocabulary: save_vocabulary(&learner.vocabulary),
            has_explicit_features: learner.has_explicit_features,
            has_started: learner.has_started,
            step_count: learner.step_count,
            episode_count: learner.episode_count,
            open_episodes: learner.open_episodes.iter().map(save_open_episode).collect(),
            source: save_source(self.source.clone()),
        }))
    }

    /// Loads the content of a model file of any released format. `bytes` need not be trusted.
    pub fn from_bytes(bytes: &[u8], job_context: &JobContext) -> Result<Self> {
        memory::ensure_available(bytes.len().saturating_mul(LOADED_BYTES_PER_SAVED_BYTE))?;
        let result = decode_payload(bytes, |saved| Self::from_saved(saved, job_context));
        // A cancelled `from_saved` returns `None`, which must not be reported as corruption.
        job_context.check_cancelled().and(result)
    }

    fn from_saved(saved: v2::Learner, job_context: &JobContext) -> Option<Self> {
        job_context.check_cancelled().ok()?;
        let vocabulary = restore_vocabulary(saved.vocabulary)?;
        let is_untrained =
            vocabulary.states.is_empty() && saved.open_episodes.is_empty() && saved.step_count == 0;
        if !(saved.has_started || is_untrained) || saved.step_count.max(saved.episode_count) > MAX_MODEL_STEPS
        {
            return None;
        }
        let bounds = IdBounds::new(&vocabulary, LabelNumbers::from_labels(&vocabulary.values));
        let model = AnyModel::from_saved(saved.model, &bounds, job_context)?;
        let restore_open_episode = |episode: v2::OpenEpisode| {
            let position = episode.position_digest.map(|digest| StreamPosition { digest, reader_id: None });
            Some(OpenEpisode { position, cursor: model.restore_cursor(episode.cursor, &bounds)? })
        };
        let open_episodes =
            saved.open_episodes.into_iter().map(restore_open_episode).collect::<Option<_>>()?;
        let learner = Learner {
            model,
            vocabulary,
            label_numbers: bounds.numbers,
            has_explicit_features: saved.has_explicit_features,
            has_started: saved.has_started,
            step_count: saved.step_count,
            episode_count: saved.episode_count,
            open_episodes,
            memory_guard: MemoryGuard::default(),
            id_caches: Default::default(),
        };
        Some(Self { learner, source: restore_source(saved.source) })
    }
}

fn save_source(SourceMetadata { schema, manifest, legacy_record }: SourceMetadata) -> v2::SourceMetadata {
    let (row_count, digest) = legacy_record.map_or((0, 0), |record| (record.row_count, record.digest));
    let save_file = |(name, LearnedRows { row_count, digest })| v2::LearnedFile { name, row_count, digest };
    let files = manifest.0.into_iter().map(save_file).collect();
    v2::SourceMetadata { row_count, digest, files, ..save_schema(schema) }
}

fn restore_source(mut saved: v2::SourceMetadata) -> SourceMetadata {
    let restore_file =
        |v2::LearnedFile { name, row_count, digest }| (name, LearnedRows { row_count, digest });
    let legacy_record = LegacyRecord { row_count: saved.row_count, digest: saved.digest };
    SourceMetadata {
        manifest: Manifest(saved.files.drain(..).map(restore_file).collect()),
        legacy_record: (saved.row_count > 0).then_some(legacy_record),
        schema: restore_schema(saved),
    }
}

fn save_schema(schema: Schema) -> v2::SourceMetadata {
    v2::SourceMetadata {
        action: schema.action,
        episode: schema.episode,
        scope: schema.scope,
        player: schema.player,
        start: schema.start,
        counter: schema.counter,
        end: schema.end,
        order_by: schema.order_by,
        legal: schema.legal,
        inferred_roles: schema.inferred_roles.into_iter().map(|role| <&str>::from(role).into()).collect(),
        ignore: schema.ignore,
        opponent: schema.opponent,
        skips_missing_actions: schema.missing_action.map(|treatment| treatment == MissingAction::Skip),
        time_format: schema.time_format,
        encoding: schema.encoding,
        ..v2::SourceMetadata::default()
    }
}

fn restore_schema(saved: v2::SourceMetadata) -> Schema {
    let restore_treatment = |skips| if skips { MissingAction::Skip } else { MissingAction::Error };
    Schema {
        action: saved.action,
        episode: saved.episode,
        scope: saved.scope,
        player: saved.player,
        start: saved.start,
        counter: saved.counter,
        end: saved.end,
        order_by: saved.order_by,
        legal: saved.legal,
        inferred_roles: saved.inferred_roles.iter().filter_map(|name| name.parse().ok()).collect(),
        ignore: saved.ignore,
        opponent: saved.opponent,
        missing_action: saved.skips_missing_actions.map(restore_treatment),
        time_format: saved.time_format,
        encoding: saved.encoding,
    }
}

fn save_vocabulary(vocabulary: &Vocabulary) -> v2::Vocabulary {
    let copy_labels = |labels: &LabelInterner| labels.iter_spellings().map(String::from).collect();
    let save_feature = |(feature, labels): (&Feature, _)| v2::Feature {
        name: feature.name.clone(),
        after: feature.after.clone(),
        bin_edges: feature.bins.clone().map(Vec::from),
        labels: copy_labels(labels),
        is_measurement: feature.is_measurement,
    };
    v2::Vocabulary {
        features: vocabulary.features.iter().zip(&vocabulary.values).map(save_feature).collect(),
        state_count: vocabulary.states.len(),
        states: vocabulary.states.as_flat_slice().into(),
        actions: copy_labels(&vocabulary.actions),
        has_typed_actions: vocabulary.actions.get_literal_type() == LiteralType::Value,
        players: copy_labels(&vocabulary.players),
    }
}

fn restore_vocabulary(saved: v2::Vocabulary) -> Option<Vocabulary> {
    let mut vocabulary = Vocabulary {
        features: Vec::new(),
        values: Vec::new(),
        states: TupleInterner::from_flat_slice(saved.features.len(), saved.state_count, &saved.states)?,
        actions: saved.actions.try_into().ok()?,
        players: saved.players.try_into().ok()?,
    };
    if saved.has_typed_actions {
        vocabulary.actions.mark_literals_as_values();
    }
    for v2::Feature { name, after, bin_edges, labels, is_measurement } in saved.features {
        let bins = bin_edges.map(Bins::try_from).transpose().ok()?;
        vocabulary.features.push(Feature { name, after, bins, is_measurement });
        vocabulary.values.push(labels.try_into().ok()?);
    }
    vocabulary.is_valid().then_some(vocabulary)
}
