//! Validation of and queries on the Python dataclasses `World`, `Board` and `Rules`, and board file parsing.

use pyo3::prelude::*;
use pyo3_stub_gen::derive::{gen_stub_pyclass, gen_stub_pyfunction, gen_stub_pymethods};
use wm_simulator::{BuiltinAgent, ParsedBoard, Rules, World, select_fields};
use wm_sweep::model_agent::Policy;

use crate::convert::extract_choice;
use crate::errors::to_py_error;

/// A board layout that the simulator produced. Each item is an `(x, y)` pair.
#[gen_stub_pyclass]
#[pyclass(frozen, module = "wumpus_markov._core")]
pub struct Board(pub wm_simulator::Board);

fn to_coordinate_pairs(coordinates: &[[i64; 2]]) -> Vec<(i64, i64)> {
    coordinates.iter().map(|&[x, y]| (x, y)).collect()
}

#[gen_stub_pymethods]
#[pymethods]
impl Board {
    #[getter]
    fn get_width(&self) -> u64 {
        self.0.width
    }

    #[getter]
    fn get_height(&self) -> u64 {
        self.0.height
    }

    #[getter]
    fn get_pits(&self) -> Vec<(i64, i64)> {
        to_coordinate_pairs(&self.0.pits)
    }

    #[getter]
    fn get_wumpuses(&self) -> Vec<(i64, i64)> {
        to_coordinate_pairs(&self.0.wumpuses)
    }

    #[getter]
    fn get_gold(&self) -> Vec<(i64, i64)> {
        to_coordinate_pairs(&self.0.gold)
    }

    #[getter]
    fn get_obstacles(&self) -> Vec<(i64, i64)> {
        to_coordinate_pairs(&self.0.obstacles)
    }
}

/// Parses the text of a board file. Returns the board, and the number of pits that were outside it and
/// ignored.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn parse_board(text: &str) -> PyResult<(Board, usize)> {
    let ParsedBoard { board, ignored_pit_count } = wm_simulator::parse_board(text).map_err(to_py_error)?;
    Ok((Board(board), ignored_pit_count))
}

/// Raises `ArgumentError` if a field of the dataclass `world` is out of range.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn validate_world(#[gen_stub(override_type(type_repr = "object"))] world: World) -> PyResult<()> {
    world.validate_parameters().map_err(to_py_error)
}

/// Raises `ArgumentError` if the dataclass `board` has an invalid size or an item in an invalid cell.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn validate_board(
    #[gen_stub(override_type(type_repr = "object"))] board: wm_simulator::Board,
) -> PyResult<()> {
    board.validate_layout().map_err(to_py_error)
}

/// Raises `ArgumentError` if a field of the dataclass `rules` is out of range.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn validate_rules(#[gen_stub(override_type(type_repr = "object"))] rules: Rules) -> PyResult<()> {
    rules.validate_settings().map_err(to_py_error)
}

/// Raises `ArgumentError` unless `name` is the name of a built-in agent.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn validate_agent_name(
    #[gen_stub(override_type(type_repr = "str"))] name: &Bound<PyAny>,
) -> PyResult<()> {
    extract_choice::<BuiltinAgent>(name).map(drop)
}

/// Raises `ArgumentError` unless `name` is the name of a policy.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn validate_policy(#[gen_stub(override_type(type_repr = "str"))] name: &Bound<PyAny>) -> PyResult<()> {
    extract_choice::<Policy>(name).map(drop)
}

/// Returns the default `shot_cost` of the rules called `variant_name`, or raises `ArgumentError` if it is
/// unknown.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn get_default_shot_cost(
    #[gen_stub(override_type(type_repr = "str"))] variant_name: &Bound<PyAny>,
) -> PyResult<f64> {
    Ok(Rules::from_variant(extract_choice(variant_name)?).shot_cost)
}

/// Returns the names of the legal actions under the dataclass `rules`.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn get_action_names(#[gen_stub(override_type(type_repr = "object"))] rules: Rules) -> Vec<&'static str> {
    rules.get_actions().iter().map(|action| action.get_name()).collect()
}

/// Returns the name of each recorded feature, with the label of each of its codes. A numeric feature has no
/// labels.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn get_feature_labels(
    #[gen_stub(override_type(type_repr = "object"))] rules: Rules,
    extra_features: Vec<String>,
) -> PyResult<Vec<(&'static str, Vec<&'static str>)>> {
    let fields = select_fields(&rules, &extra_features).map_err(to_py_error)?;
    Ok(fields.iter().map(|field| (field.name, field.labels.to_vec())).collect())
}
