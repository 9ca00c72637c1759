//! The `Episode` class. Game loops call its methods directly, so no Python wrapper adds overhead.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pymethods};
use wm_models::live::{self, SampledAction};

use super::descriptions::Explanation;
use super::frontend::PythonFrontend;
use super::handle::Model;
use super::legal::{LegalArgument, extract_legal};
use super::values::normalize_state;
use crate::actions::convert_action;
use crate::bridge::get_bridge;
use crate::convert::extract_label;
use crate::errors::to_py_error;

/// The history of one game, for live prediction. Open it with `model.episode()`.
///
/// An action is returned in the type in which the model learned it.
///
/// >>> with wm.MarkovModel(history=0).episode() as episode:
/// ...     for action in (2, 2, 0):
/// ...         episode.observe({"room": "hall"}, action)
/// ...     episode.predict({"room": "hall"}), episode.predict({"room": "hall"}, legal_mask=[1, 1, 0])
/// (2, 0)
#[gen_stub_pyclass]
#[pyclass(module = "wumpus_markov._core")]
pub struct Episode {
    episode: live::Episode,
    frontend: PythonFrontend,
}

impl Episode {
    #[inline]
    fn extract_legal<'py>(
        &self,
        legal: Option<Bound<'py, PyAny>>,
        legal_mask: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<LegalArgument<'py>>> {
        extract_legal(legal, legal_mask, &self.frontend.model.get().label_cache)
    }
}

#[gen_stub_pymethods]
#[pymethods]
impl Episode {
    #[new]
    fn new(model: Py<Model>, player: Option<Bound<PyAny>>, learn: bool, seed: u64) -> PyResult<Self> {
        let player = player.as_ref().map(extract_label).transpose()?;
        let episode =
            if learn { live::Episode::new(player, seed) } else { live::Episode::new_frozen(player, seed) };
        Ok(Self { episode, frontend: PythonFrontend::new(model) })
    }

    /// Returns the most probable action, or None if the model has no prediction.
    ///
    /// state: a dict by feature name, or a sequence in the order of `model.features`.
    /// legal: the actions that may be predicted. The model backs off until one of them has counts.
    /// legal_mask: instead of `legal`, a sequence whose entry `i` is 1 if the action `i` is legal, or else 0.
    #[pyo3(signature = (state=None, legal=None, *, legal_mask=None))]
    fn predict<'py>(
        &mut self,
        py: Python<'py>,
        state: Option<&Bound<'py, PyAny>>,
        legal: Option<Bound<'py, PyAny>>,
        legal_mask: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let legal = self.extract_legal(legal, legal_mask)?;
        let action = self.episode.predict_action(
            &mut self.frontend,
            &*normalize_state(py, state)?,
            legal.as_ref().map(|legal| &legal.moves),
        );
        action.map_err(to_py_error)?.map(|action| self.frontend.get_action(py, action)).transpose()
    }

    /// Returns the probability of each candidate action, in descending order. Empty if there is no
    /// prediction.
    ///
    /// state, legal, legal_mask: as for `predict`.
    #[pyo3(signature = (state=None, legal=None, *, legal_mask=None))]
    #[gen_stub(override_return_type(type_repr = "dict[typing.Any, float]", imports = ("typing")))]
    fn predict_proba<'py>(
        &mut self,
        py: Python<'py>,
        state: Option<&Bound<'py, PyAny>>,
        legal: Option<Bound<'py, PyAny>>,
        legal_mask: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let legal = self.extract_legal(legal, legal_mask)?;
        let probabilities = self.episode.predict_probabilities(
            &mut self.frontend,
            &*normalize_state(py, state)?,
            legal.as_ref().map(|legal| &legal.moves),
        );
        let probabilities_by_action = PyDict::new(py);
        for (action, probability) in probabilities.map_err(to_py_error)? {
            probabilities_by_action.set_item(self.frontend.get_action(py, action)?, probability)?;
        }
        Ok(probabilities_by_action)
    }

    /// Samples an action from `predict_proba`, using the episode's seed. If the model has no prediction, it
    /// samples uniformly from the legal actions, and returns None only if none are given.
    ///
    /// state, legal, legal_mask: as for `predict`.
    #[pyo3(signature = (state=None, legal=None, *, legal_mask=None))]
    fn sample<'py>(
        &mut self,
        py: Python<'py>,
        state: Option<&Bound<'py, PyAny>>,
        legal: Option<Bound<'py, PyAny>>,
        legal_mask: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let legal = self.extract_legal(legal, legal_mask)?;
        let moves = legal.as_ref().map(|legal| &legal.moves);
        let action = self.episode.sample_action(&mut self.frontend, &*normalize_state(py, state)?, moves);
        let convert_sample = |action| match action {
            SampledAction::Learned(id) => self.frontend.get_action(py, id),
            SampledAction::Unlearned { label, legal_index } => {
                let listed_action = legal.and_then(|legal| legal.items.into_iter().nth(legal_index));
                // The action of a mask is an integer, unless the model has learned integers as text.
                let is_typed = self.frontend.model.get().get_has_typed_actions()?.or(Some(true));
                listed_action.map_or_else(|| convert_action(py, &label, is_typed), Ok)
            }
        };
        action.map_err(to_py_error)?.map(convert_sample).transpose()
    }

    /// Returns the prediction, its source, and the counts that it is based on.
    ///
    /// state, legal, legal_mask: as for `predict`.
    #[pyo3(signature = (state=None, legal=None, *, legal_mask=None))]
    #[gen_stub(override_return_type(type_repr = "explanation.Explanation", imports = ("wumpus_markov.models.explanation")))]
    fn explain<'py>(
        &mut self,
        py: Python<'py>,
        state: Option<&Bound<'py, PyAny>>,
        legal: Option<Bound<'py, PyAny>>,
        legal_mask: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let legal = self.extract_legal(legal, legal_mask)?;
        let explanation = self.episode.explain_prediction(
            &mut self.frontend,
            &*normalize_state(py, state)?,
            legal.as_ref().map(|legal| &legal.moves),
        );
        let explanation = Explanation::from(explanation.map_err(to_py_error)?);
        let has_typed_actions = self.frontend.model.get().get_has_typed_actions()?;
        get_bridge(py).call_method1(py, "convert_explanation", (explanation, has_typed_actions))
    }

    /// Records that the player chose `action` in `state`, and advances the episode by one step.
    ///
    /// state: as for `predict`.
    /// action: a string, a number, a boolean or a tuple.
    /// after: a dict of the values that followed the action, for a model whose log was read with `after=`.
    /// played: the action that was executed, if `action` is only a teacher's recommendation.
    #[pyo3(signature = (state, action, *, after=None, played=None))]
    fn observe<'py>(
        &mut self,
        state: Option<&Bound<'py, PyAny>>,
        action: &Bound<'py, PyAny>,
        after: Option<Bound<'py, PyAny>>,
        played: Option<Bound<'py, PyAny>>,
    ) -> PyResult<()> {
        let state = normalize_state(action.py(), state)?;
        self.episode
            .observe_step(&mut self.frontend, &*state, action, after.as_ref(), played.as_ref())
            .map_err(to_py_error)
    }

    /// Ends the episode. Only an episode that has ended counts toward the merge interval `alpha`.
    ///
    /// final_state: the state after the last action, if there is one.
    #[pyo3(signature = (final_state=None))]
    fn end(&mut self, final_state: Option<&Bound<PyAny>>) -> PyResult<()> {
        let final_state = final_state.map(|state| normalize_state(state.py(), Some(state))).transpose()?;
        self.episode.end_episode(&mut self.frontend, final_state.as_deref()).map_err(to_py_error)
    }

    fn __enter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    #[pyo3(signature = (_exception_type, _exception, _traceback, /))]
    fn __exit__(
        &mut self,
        _exception_type: &Bound<PyAny>,
        _exception: &Bound<PyAny>,
        _traceback: &Bound<PyAny>,
    ) -> PyResult<()> {
        self.end(None)
    }

    #[gen_stub(skip)]
    fn __reduce__<'py>(&self, py: Python<'py>) -> impl IntoPyObject<'py> + use<'py> {
        let arguments = (self.frontend.model.clone_ref(py), py.None(), true, 0);
        (py.get_type::<Self>(), arguments, PyBytes::new(py, &self.episode.to_bytes()))
    }

    fn __setstate__(&mut self, saved_bytes: &Bound<PyBytes>) -> PyResult<()> {
        let saved_bytes = saved_bytes.as_bytes();
        let episode = self
            .frontend
            .model
            .get()
            .query_learner(|learner| live::Episode::from_bytes(saved_bytes, learner))?;
        self.episode = episode.map_err(to_py_error)?;
        Ok(())
    }
}
