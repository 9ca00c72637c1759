//! Translation of a log's labels to a learner's ids. Labels are matched by text, once per batch.

use hashbrown::HashMap;
use wm_core::error::{Error, Result, format_name_list, quote_text};
use wm_core::ids::{Id, UNSEEN};
use wm_core::interners::LabelInterner;
use wm_core::labels::format_float;
use wm_core::log::Log;
use wm_core::memory::{self, GROWTH_FACTOR};
use wm_core::vocabulary::{Feature, Vocabulary, check_vocabulary_size};

use super::encoded_log::{EncodedFeature, EncodedLog, try_allocate_ids};
use super::learner::Learner;
use crate::numbers::{pack_number, parse_finite_number};

const LIKE_MODEL_HINT: &str = "read the log with like=model";

/// The data that a log has for one feature of a model.
enum FeatureSource<'a> {
    /// The labels of the log's feature at `log_feature_index`, which the model does not bin.
    Labels {
        log_feature_index: usize,
        labels: &'a LabelInterner,
    },
    /// `labels` has the model's bin for each label of the log's feature at `log_feature_index`.
    Bins {
        log_feature_index: usize,
        labels: Vec<&'a str>,
    },
    Measurement {
        feature: &'a Feature,
        numbers: &'a [f64],
    },
}

/// Finds each of a model's `features` in `log`, or returns an error if one is missing or binned differently.
fn match_features<'a>(features: &'a [Feature], log: &'a Log) -> Result<Vec<FeatureSource<'a>>> {
    let vocabulary = log.get_vocabulary();
    let mut sources = Vec::new();
    for feature in features {
        let Some(log_feature_index) = vocabulary.iter_feature_names().position(|name| name == feature.name)
        else {
            let log_features = format_name_list(vocabulary.iter_feature_names());
            let message = format!(
                "the model needs the feature {}, but the log has {log_features}",
                quote_text(&feature.name)
            );
            return Err(Error::invalid_log(message, LIKE_MODEL_HINT));
        };
        if let Some(numbers) = log.get_measurement(log_feature_index) {
            sources.push(FeatureSource::Measurement { feature, numbers });
            continue;
        }
        let log_bins = &vocabulary.features[log_feature_index].bins;
        if log_bins.is_some() && *log_bins != feature.bins {
            let message =
                format!("the log and the model put {} into different bins", quote_text(&feature.name));
            return Err(Error::invalid_log(message, LIKE_MODEL_HINT));
        }
        let labels = &vocabulary.values[log_feature_index];
        sources.push(if feature.bins.is_some() {
            let labels = labels.iter().map(|text| feature.get_label(text)).collect::<Result<_>>()?;
            FeatureSource::Bins { log_feature_index, labels }
        } else {
            FeatureSource::Labels { log_feature_index, labels }
        });
    }
    Ok(sources)
}

/// Returns an upper bound on the memory that encoding the measurements among `sources` takes.
fn estimate_measurement_bytes(sources: &[FeatureSource]) -> usize {
    // A row has a value in its `EncodedFeature` and in its `EncodedLog`, and may add a number to the cache.
    let estimate_bytes = |source: &FeatureSource| match source {
        FeatureSource::Labels { .. } | FeatureSource::Bins { .. } => 0,
        FeatureSource::Measurement { numbers, .. } => {
            2 * size_of::<Id>() * numbers.len()
                + memory::estimate_hash_table_bytes::<(u64, Id)>(numbers.len())
        }
    };
    sources.iter().map(estimate_bytes).sum()
}

/// Converts labels to a learner's values. `&mut Learner` interns new labels, and `&Learner` does not.
trait ValueEncoder {
    fn get_learner(&self) -> &Learner;

    fn encode_label(&mut self, feature_index: usize, label: &str) -> Id;

    /// Encodes a `spelling` that matches none of the feature's labels.
    fn encode_unknown_label(&mut self, feature_index: usize, spelling: &str) -> Id;

    /// Returns whether `encode_label` would pack the new finite `number`, so that formatting it can be
    /// skipped.
    fn would_pack(&self, feature_index: usize, number: f64) -> bool;
}

impl ValueEncoder for &mut Learner {
    fn get_learner(&self) -> &Learner {
        self
    }

    fn encode_label(&mut self, feature_index: usize, label: &str) -> Id {
        self.intern_value(feature_index, label)
    }

    fn encode_unknown_label(&mut self, feature_index: usize, spelling: &str) -> Id {
        self.intern_unknown_value(feature_index, spelling)
    }

    fn would_pack(&self, feature_index: usize, number: f64) -> bool {
        self.reads_numbers() && !self.label_numbers.can_add_label(feature_index, number)
    }
}

impl ValueEncoder for &Learner {
    fn get_learner(&self) -> &Learner {
        self
    }

    fn encode_label(&mut self, feature_index: usize, label: &str) -> Id {
        self.find_value(feature_index, label)
    }

    fn encode_unknown_label(&mut self, _: usize, spelling: &str) -> Id {
        self.encode_unknown_value(spelling)
    }

    fn would_pack(&self, _: usize, _: f64) -> bool {
        self.reads_numbers()
    }
}

fn encode_features(
    log: &Log,
    sources: Vec<FeatureSource>,
    mut encoder: impl ValueEncoder,
) -> Result<Vec<EncodedFeature>> {
    let mut features = Vec::new();
    for (feature_index, source) in sources.into_iter().enumerate() {
        features.push(match source {
            FeatureSource::Labels { log_feature_index, labels } => {
                let encode_label = |id| {
                    let known_labels = &encoder.get_learner().vocabulary.values[feature_index];
                    known_labels.find_saved_match(labels, id).unwrap_or_else(|| {
                        encoder.encode_unknown_label(feature_index, labels.get_spelling(id))
                    })
                };
                let values = (0..labels.len() as Id).map(encode_label).collect();
                EncodedFeature::ByLabel { log_feature_index, values }
            }
            FeatureSource::Bins { log_feature_index, labels } => {
                let values =
                    labels.into_iter().map(|label| encoder.encode_label(feature_index, label)).collect();
                EncodedFeature::ByLabel { log_feature_index, values }
            }
            FeatureSource::Measurement { feature, numbers } => {
                EncodedFeature::ByRow(encode_measurement(log, feature_index, feature, numbers, &mut encoder)?)
            }
        });
    }
    Ok(features)
}

/// Returns the model's value for each of `numbers`. New labels are interned in training order.
fn encode_measurement(
    log: &Log,
    feature_index: usize,
    feature: &Feature,
    numbers: &[f64],
    encoder: &mut impl ValueEncoder,
) -> Result<Vec<Id>> {
    let labels = encoder.get_learner().vocabulary.values[feature_index].iter().zip(0..);
    let mut values_by_bits: HashMap<u64, Id> =
        labels.filter_map(|(label, id)| Some((parse_finite_number(label)?.to_bits(), id))).collect();
    let mut values = try_allocate_ids(numbers.len())?;
    for row in log.iter_training_rows() {
        // Adding 0 turns -0 into 0.
        let number = numbers[row] + 0.0;
        values[row] = if let Some(bins) = feature.bins.as_ref().filter(|_| !number.is_nan()) {
            encoder.encode_label(feature_index, bins.get_label(number))
        } else if let Some(&value) = values_by_bits.get(&number.to_bits()) {
            value
        } else if number.is_finite() && encoder.would_pack(feature_index, number) {
            pack_number(number)
        } else {
            *values_by_bits
                .entry(number.to_bits())
                .or_insert(encoder.encode_label(feature_index, &format_float(number)))
        };
    }
    Ok(values)
}

impl Learner {
    /// Returns the features that the learner has, or would adopt by learning a log with `log_vocabulary`.
    fn resolve_features(&self, log_vocabulary: &Vocabulary) -> Vec<Feature> {
        let log_features = &log_vocabulary.features;
        if self.has_started {
            self.vocabulary.features.clone()
        } else if self.has_explicit_features {
            // The caller selected only names. The bins and lags come from the log.
            let adopt_definition = |selected: &Feature| {
                log_features.iter().find(|feature| feature.name == selected.name).unwrap_or(selected).clone()
            };
            self.vocabulary.features.iter().map(adopt_definition).collect()
        } else {
            log_features
                .iter()
                .filter(|feature| !feature.is_measurement || self.reads_numbers())
                .cloned()
                .collect()
        }
    }

    /// Encodes `log`, and adds its new labels to the vocabulary. An incompatible log adds nothing.
    pub(super) fn encode_log_for_learning<'a>(&mut self, log: &'a Log) -> Result<EncodedLog<'a>> {
        let log_vocabulary = log.get_vocabulary();
        self.check_capacity(log.step_count())?;
        let vocabulary_bytes = GROWTH_FACTOR * (log_vocabulary.count_bytes() + self.vocabulary.count_bytes());
        let has_measurements = log_vocabulary.features.iter().any(|feature| feature.is_measurement);
        if !self.has_features() && !self.reads_numbers() && !has_measurements {
            memory::ensure_available(vocabulary_bytes)?;
            self.has_started = true;
            self.vocabulary = log_vocabulary.clone();
            return Ok(EncodedLog::from_identity(log));
        }
        let features = self.resolve_features(log_vocabulary);
        let sources = match_features(&features, log)?;
        memory::ensure_available(vocabulary_bytes + estimate_measurement_bytes(&sources))?;
        let new_actions =
            log_vocabulary.actions.iter().filter(|action| self.vocabulary.actions.find(action).is_none());
        check_vocabulary_size(0, self.vocabulary.actions.len() + new_actions.count())?;

        if !self.has_features() {
            self.vocabulary = Vocabulary::new(features.clone());
        }
        self.has_started = true;
        self.vocabulary.features.clone_from(&features);
        let encoded_features = encode_features(log, sources, &mut *self)?;
        let intern_all = |target: &mut LabelInterner, source: &LabelInterner| {
            let intern_label =
                |id| target.find_saved_match(source, id).unwrap_or_else(|| target.intern_match(source, id));
            (0..source.len() as Id).map(intern_label).collect()
        };
        let actions = intern_all(&mut self.vocabulary.actions, &log_vocabulary.actions);
        let players = intern_all(&mut self.vocabulary.players, &log_vocabulary.players);
        EncodedLog::new(log, &encoded_features, actions, players, |values| self.intern_state(values))
    }

    /// Encodes `log`, with `UNSEEN` for each label and state that is not in the vocabulary.
    pub(super) fn encode_log<'a>(&self, log: &'a Log) -> Result<EncodedLog<'a>> {
        let log_vocabulary = log.get_vocabulary();
        let features = if self.has_features() { self.resolve_features(log_vocabulary) } else { Vec::new() };
        let sources = match_features(&features, log)?;
        memory::ensure_available(
            GROWTH_FACTOR * log_vocabulary.count_bytes() + estimate_measurement_bytes(&sources),
        )?;
        let encoded_features = encode_features(log, sources, self)?;
        let find_all = |target: &LabelInterner, source: &LabelInterner| {
            (0..source.len() as Id).map(|id| target.find_saved_match(source, id).unwrap_or(UNSEEN)).collect()
        };
        let actions = find_all(&self.vocabulary.actions, &log_vocabulary.actions);
        let players = find_all(&self.vocabulary.players, &log_vocabulary.players);
        let find_state = |values: &[Id]| self.vocabulary.states.find(values).unwrap_or(UNSEEN);
        EncodedLog::new(log, &encoded_features, actions, players, find_state)
    }
}
