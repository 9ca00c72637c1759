//! The [`Learner`]: a model, and the vocabulary that translates between labels and the model's ids.

use wm_core::error::{Error, Result};
use wm_core::ids::{Id, UNSEEN};
use wm_core::job::JobContext;
use wm_core::limits::MAX_MODEL_STEPS;
use wm_core::memory::MemoryGuard;
use wm_core::vocabulary::{Feature, Vocabulary, check_vocabulary_size};

use super::open_episodes::OpenEpisode;
use crate::config::ModelConfig;
use crate::id_cache::IdCaches;
use crate::model::Model;
use crate::numbers::{LabelNumbers, is_packed, pack_number, parse_finite_number};
use crate::prediction::State;
use crate::registry::{AnyCursor, AnyModel, RegisteredModel};
use crate::with_model;

#[derive(Clone)]
pub struct Learner {
    pub(crate) model: AnyModel,
    pub(crate) vocabulary: Vocabulary,
    /// Maintained only if the model reads numbers.
    pub(crate) label_numbers: LabelNumbers,
    /// Whether the caller selected the features. Otherwise they are those of the first log or state learned.
    pub(crate) has_explicit_features: bool,
    /// Whether learning has started. The features cannot change after that.
    pub(crate) has_started: bool,
    pub(crate) step_count: u64,
    /// The number of episodes that have ended.
    pub(crate) episode_count: u64,
    /// The episodes that a reader's batch ended inside, oldest first.
    pub(super) open_episodes: Vec<OpenEpisode>,
    pub(super) memory_guard: MemoryGuard,
    pub(crate) id_caches: IdCaches,
}

/// A state in the ids of one learner.
#[derive(Clone)]
pub enum EncodedState {
    /// An id in `Vocabulary::states`.
    Known(Id),
    /// The feature values of a state that is not in the vocabulary.
    Unknown(Vec<Id>),
}

impl EncodedState {
    #[inline]
    pub(crate) fn to_state<'a>(&'a self, vocabulary: &'a Vocabulary, numbers: &'a LabelNumbers) -> State<'a> {
        match self {
            &Self::Known(id) => State { id, values: vocabulary.states.get(id), numbers },
            Self::Unknown(values) => State { id: UNSEEN, values, numbers },
        }
    }
}

/// The size of a model, and its totals since it was created.
#[derive(Clone, Copy, Default)]
pub struct ModelSizes {
    pub step_count: u64,
    pub episode_count: u64,
    pub state_count: usize,
    /// The maximum of `state_count` since the model was created or loaded.
    pub peak_state_count: usize,
    pub merge_count: u64,
    /// Whether best-first merging has failed to reach `max_states`, because each state needs a node.
    pub is_over_budget: bool,
}

impl Learner {
    /// Creates an untrained model. With no `feature_names`, it uses all the features that it first learns
    /// from.
    pub fn new(config: ModelConfig, feature_names: Option<&[String]>) -> Result<Self> {
        Ok(Self {
            vocabulary: create_vocabulary(feature_names.unwrap_or_default())?,
            model: AnyModel::from_config(config)?,
            label_numbers: LabelNumbers::default(),
            has_explicit_features: feature_names.is_some(),
            has_started: false,
            step_count: 0,
            episode_count: 0,
            open_episodes: Vec::new(),
            memory_guard: MemoryGuard::default(),
            id_caches: IdCaches::default(),
        })
    }

    pub fn get_config(&self) -> ModelConfig {
        self.model.get_config()
    }

    pub fn get_vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    pub fn get_model(&self) -> &AnyModel {
        &self.model
    }

    /// Returns the features, or `None` if they have been neither selected nor learned.
    pub fn get_features(&self) -> Option<&[Feature]> {
        self.has_features().then_some(&self.vocabulary.features)
    }

    pub(crate) fn has_features(&self) -> bool {
        self.has_started || self.has_explicit_features
    }

    pub fn has_explicit_features(&self) -> bool {
        self.has_explicit_features
    }

    pub fn reads_numbers(&self) -> bool {
        with_model!(&self.model, model => model.reads_numbers())
    }

    pub fn step_count(&self) -> u64 {
        self.step_count
    }

    pub fn state_count(&self) -> usize {
        with_model!(&self.model, model => model.state_count())
    }

    pub fn peak_state_count(&self) -> usize {
        with_model!(&self.model, model => model.peak_state_count())
    }

    pub fn get_sizes(&self) -> ModelSizes {
        let counters = self.model.get_counters();
        ModelSizes {
            step_count: self.step_count,
            episode_count: self.episode_count,
            state_count: self.state_count(),
            peak_state_count: self.peak_state_count(),
            merge_count: counters.merge_count,
            is_over_budget: counters.is_over_budget,
        }
    }

    pub fn count_bytes(&self) -> usize {
        with_model!(&self.model, model => model.count_bytes()) + self.vocabulary.count_bytes()
    }

    /// Merges the nodes of a Markov model that have at most `threshold` visits.
    pub fn merge_now(&mut self, threshold: u64) -> Result<()> {
        self.model.merge_now(threshold)
    }

    /// Merges each of `selections` into one node of a Markov model. Nodes are indexed as in `list_nodes`.
    pub fn merge_nodes(&mut self, selections: &[Vec<u64>]) -> Result<()> {
        self.model.merge_nodes(selections)
    }

    /// Returns an error unless `additional_steps` are within `MAX_MODEL_STEPS` and the model has memory to
    /// grow.
    #[inline]
    pub(crate) fn check_capacity(&mut self, additional_steps: usize) -> Result<()> {
        if self.step_count + additional_steps as u64 > MAX_MODEL_STEPS {
            let message = format!("a model learns at most {MAX_MODEL_STEPS} steps");
            return Err(Error::invalid_log(message, "start a new model"));
        }
        let vocabulary = &self.vocabulary;
        with_model!(&self.model, model => self.memory_guard.check_growth(
            self.step_count,
            || model.state_count() + vocabulary.states.len(),
            || model.count_bytes() + vocabulary.count_bytes(),
        ))
    }

    /// Returns the value that the model receives for `label`: its id, its packed number, or `UNSEEN`.
    pub(crate) fn find_value(&self, feature_index: usize, label: &str) -> Id {
        self.vocabulary.values[feature_index].find(label).unwrap_or_else(|| self.encode_unknown_value(label))
    }

    /// Returns the packed number of a `label` that is not in the vocabulary, or `UNSEEN`.
    pub(crate) fn encode_unknown_value(&self, label: &str) -> Id {
        parse_finite_number(label).filter(|_| self.reads_numbers()).map_or(UNSEEN, pack_number)
    }

    /// Like `find_value`, but adds a new label to the vocabulary unless the model receives it as a packed
    /// number.
    pub(crate) fn intern_value(&mut self, feature_index: usize, label: &str) -> Id {
        let known_value = self.vocabulary.values[feature_index].find(label);
        known_value.unwrap_or_else(|| self.intern_unknown_value(feature_index, label))
    }

    /// Like `intern_value`, for a `spelling` that is not in the vocabulary.
    pub(crate) fn intern_unknown_value(&mut self, feature_index: usize, spelling: &str) -> Id {
        if self.reads_numbers() {
            self.label_numbers.intern_new(feature_index, &mut self.vocabulary.values[feature_index], spelling)
        } else {
            self.vocabulary.values[feature_index].intern(spelling)
        }
    }

    /// Returns the id of the state with `values`. A state with a packed number rarely recurs, so it is not
    /// interned, and its id is `UNSEEN`.
    pub(crate) fn intern_state(&mut self, values: &[Id]) -> Id {
        if values.iter().copied().any(is_packed) { UNSEEN } else { self.vocabulary.states.intern(values) }
    }

    #[inline]
    pub fn decode_state<'a>(&'a self, state: &'a EncodedState) -> State<'a> {
        state.to_state(&self.vocabulary, &self.label_numbers)
    }

    /// Ends the learned episode of `cursor`, which may trigger a merge.
    pub(crate) fn close_cursor(
        &mut self,
        mut cursor: AnyCursor,
        final_state: Option<&EncodedState>,
        job_context: &JobContext,
    ) {
        fn end_episode<M: RegisteredModel>(
            model: &mut M,
            cursor: &mut AnyCursor,
            final_state: Option<State>,
            job_context: &JobContext,
        ) {
            model.end_episode(M::unwrap_cursor_mut(cursor), final_state, job_context);
        }
        let final_state = final_state.map(|state| state.to_state(&self.vocabulary, &self.label_numbers));
        with_model!(&mut self.model, model => end_episode(&mut **model, &mut cursor, final_state, job_context));
        self.episode_count += 1;
    }
}

/// Returns an empty vocabulary with the named features, or an error if there are too many or one is repeated.
pub(crate) fn create_vocabulary(feature_names: &[String]) -> Result<Vocabulary> {
    check_vocabulary_size(feature_names.len(), 0)?;
    let vocabulary = Vocabulary::new(feature_names.iter().map(|name| Feature::from_name(name)).collect());
    vocabulary.find_feature_indices(vocabulary.iter_feature_names())?;
    Ok(vocabulary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::IpamConfig;
    use crate::live::Episode;

    #[test]
    fn refuses_to_learn_past_the_step_limit() {
        let mut learner = Learner::new(ModelConfig::Ipam(IpamConfig { decay: 0.8 }), Some(&[])).unwrap();
        let mut episode = Episode::new(None, 0);
        learner.step_count = MAX_MODEL_STEPS - 1;
        assert!(learner.observe_step(&mut episode, &[] as &[&str], "go").is_ok());
        assert!(learner.observe_step(&mut episode, &[] as &[&str], "go").is_err());
    }
}
