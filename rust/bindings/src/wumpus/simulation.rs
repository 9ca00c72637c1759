//! Plays many games into a log, with a built-in agent, a model or a Python agent.

use pyo3::prelude::*;
use pyo3_stub_gen::derive::gen_stub_pyfunction;
use wm_core::error::Result;
use wm_core::job::JobContext;
use wm_core::parallel::resolve_thread_count;
use wm_simulator::{Board, Player, Rules, Simulation, World};
use wm_sweep::model_agent::{ModelPlayer, Policy};

use super::python_agent::PythonAgent;
use crate::convert::extract_choice;
use crate::errors::to_py_error;
use crate::job::run_job;
use crate::log::Log;
use crate::model::Model;

const PROGRESS_LABEL: &str = "playing";

/// The attributes of the package's `Simulation` class.
#[derive(FromPyObject)]
struct SimulationArguments<'py> {
    rules: Rules,
    world: World,
    /// `to_simulation` converts the boards, so that it can handle signals between them.
    boards: Vec<Bound<'py, PyAny>>,
    tries: u64,
    seed: u64,
    slip: f64,
    extra_features: Vec<String>,
    policy: Bound<'py, PyAny>,
    threads: Option<u64>,
}

impl SimulationArguments<'_> {
    fn to_simulation(&self) -> PyResult<Simulation> {
        let mut boards = Vec::new();
        for board in &self.boards {
            board.py().check_signals()?;
            boards.push(board.extract::<Board>()?);
        }
        let &Self { rules, world, tries, seed, slip, .. } = self;
        let extra_features = self.extra_features.clone();
        Ok(Simulation { rules, world, boards, tries, seed, slip, extra_features })
    }
}

/// Converts its arguments, and runs `job` without the GIL on the simulation, the player and the thread count.
///
/// `settings` is an instance of the package's `Simulation` class. `agent` is a `Model`, which is read-locked
/// during the job, or the name of a built-in agent. `game_count` is the total of the progress bar, or 0.
pub fn run_simulation_job<T: Send>(
    settings: &Bound<PyAny>,
    agent: &Bound<PyAny>,
    game_count: u64,
    job: impl FnOnce(&Simulation, &Player, usize, &JobContext) -> Result<T> + Send,
) -> PyResult<T> {
    let py = settings.py();
    let arguments: SimulationArguments = settings.extract()?;
    let simulation = arguments.to_simulation()?;
    let policy: Policy = extract_choice(&arguments.policy)?;
    let thread_count = resolve_thread_count(arguments.threads).map_err(to_py_error)?;
    if let Ok(model) = agent.cast::<Model>().map(Bound::get) {
        return run_job(py, PROGRESS_LABEL, game_count as usize, |job_context| {
            model.shared.with_blocking_read_lock(|bundle| {
                let model_player = ModelPlayer { learner: &bundle.learner, policy };
                job(&simulation, &Player::Custom(&model_player), thread_count, job_context)
            })?
        });
    }
    let player = Player::Builtin(extract_choice(agent)?);
    run_job(py, PROGRESS_LABEL, game_count as usize, |job_context| {
        job(&simulation, &player, thread_count, job_context)
    })
}

/// Plays `game_count` games from the number `first_game`, with a model or the name of a built-in agent.
/// `settings` is an instance of the package's `Simulation` class.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn simulate_games(
    #[gen_stub(override_type(type_repr = "object"))] settings: &Bound<PyAny>,
    #[gen_stub(override_type(type_repr = "Model | str"))] agent: &Bound<PyAny>,
    first_game: u64,
    game_count: u64,
) -> PyResult<Log> {
    let game_numbers = first_game..first_game.saturating_add(game_count);
    run_simulation_job(settings, agent, game_count, |simulation, player, thread_count, job_context| {
        simulation.play_games(player, game_numbers, thread_count, job_context).map(Log)
    })
}

/// Plays `game_count` games from the number `first_game`, with the `driver` of a Python agent. It holds the
/// GIL, and the driver's own code handles signals and reports progress.
#[gen_stub_pyfunction]
#[pyfunction]
pub fn simulate_with_driver(
    #[gen_stub(override_type(type_repr = "object"))] settings: &Bound<PyAny>,
    #[gen_stub(override_type(type_repr = "object"))] driver: Bound<PyAny>,
    first_game: u64,
    game_count: u64,
) -> PyResult<Log> {
    let simulation = settings.extract::<SimulationArguments>()?.to_simulation()?;
    let mut agent = PythonAgent::new(driver, &simulation).map_err(to_py_error)?;
    let game_numbers = first_game..first_game.saturating_add(game_count);
    simulation.play_with_agent(&mut agent, game_numbers, &JobContext::default()).map(Log).map_err(to_py_error)
}
