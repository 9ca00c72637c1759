//! proptest strategies and configuration for the tests of all the crates.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::ids::NONE;
use crate::log::{Log, LogBuilder, Provenance, Transition};
use crate::vocabulary::Feature;

/// Returns a configuration that generates the same `case_count` cases in every run, and writes no files.
pub fn create_proptest_config(case_count: u32) -> ProptestConfig {
    ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    }
}

/// One row of a generated log.
#[derive(Clone, Debug)]
struct GeneratedRow {
    /// Which of the concurrently open episodes the row belongs to.
    slot: usize,
    state: usize,
    /// `None` in a final state.
    action: Option<usize>,
    ends_episode: bool,
}

/// The rows of a generated log, in training order. proptest prints this value when a test fails.
#[derive(Clone, Debug)]
pub struct LogSpec(Vec<GeneratedRow>);

/// Generates logs of `min_rows..=max_rows` rows, with one feature and three players, one of them unnamed.
///
/// The action is mostly a function of the state, some states and actions are rare, and about a third of the
/// logs are interleaved. Every log has at least one step.
pub fn generate_logs(min_rows: usize, max_rows: usize) -> impl Strategy<Value = LogSpec> {
    let state_counts = select(&[1, 3, 12]);
    let action_counts = select(&[2, 5, 40, 150]);
    let noise_rates = select(&[0.02, 0.3, 1.0]);
    let end_rates = select(&[0.02, 0.2]);
    let slot_counts = select(&[1_usize, 1, 3]);
    (state_counts, action_counts, noise_rates, end_rates, slot_counts).prop_flat_map(
        move |(state_count, action_count, noise_rate, end_rate, slot_count)| {
            let noise = proptest::option::weighted(noise_rate * 0.999, generate_skewed_index(action_count));
            let ends = (proptest::bool::weighted(end_rate), proptest::bool::weighted(2.0 / 3.0));
            let rows = (0..slot_count, generate_skewed_index(state_count), noise, ends).prop_map(
                |(slot, state, noisy_action, (ends_episode, has_final_state))| {
                    let action =
                        (!(ends_episode && has_final_state)).then(|| noisy_action.unwrap_or(state % 2));
                    GeneratedRow { slot, state, action, ends_episode }
                },
            );
            proptest::collection::vec(rows, min_rows.max(1)..=max_rows).prop_map(|mut rows| {
                rows[0].action.get_or_insert(0);
                LogSpec(rows)
            })
        },
    )
}

/// Generates indices below `bound`, with a cubic skew toward 0.
fn generate_skewed_index(bound: usize) -> impl Strategy<Value = usize> {
    (0.0..1.0).prop_map(move |uniform: f64| (uniform.powi(3) * bound as f64) as usize)
}

impl LogSpec {
    pub fn build_log(&self) -> Log {
        let mut builder = LogBuilder::new(vec![Feature::from_name("state")]);
        // The timestep, state id and action id of each row of each episode.
        let mut episodes: Vec<Vec<_>> = Vec::new();
        let mut open_episodes = [None; 3];
        for (timestep, row) in self.0.iter().enumerate() {
            let episode = *open_episodes[row.slot].get_or_insert(episodes.len());
            if episode == episodes.len() {
                episodes.push(Vec::new());
                let player_name = ["ann", "bob"].get(episode % 3);
                let player =
                    player_name.map_or(NONE, |name| builder.get_vocabulary_mut().players.intern(name));
                builder.get_episodes_mut().player_ids.push(player);
            }
            let vocabulary = builder.get_vocabulary_mut();
            let value = vocabulary.values[0].intern(&row.state.to_string());
            let action = row.action.map_or(NONE, |action| vocabulary.actions.intern(&action.to_string()));
            episodes[episode].push((timestep, vocabulary.states.intern(&[value]), action));
            if row.ends_episode {
                open_episodes[row.slot] = None;
            }
        }
        let mut training_order = vec![0; self.0.len()];
        for episode_rows in episodes {
            for (timestep, state, action) in episode_rows {
                training_order[timestep] = builder.row_count() as u32;
                builder.push(state, action);
            }
            builder.end_episode();
        }
        builder.set_training_order(training_order);
        builder.build(Provenance::default()).expect("a generated log is within the size limits")
    }
}

/// Yields each row in training order: its episode, its transition, and whether it is the episode's last row.
///
/// Reference implementations use this, because it shares no code with bulk learning.
pub fn iter_rows_with_episodes(log: &Log) -> impl Iterator<Item = (usize, Transition, bool)> {
    log.iter_training_rows().map(|row| {
        let episode = log.find_episode(row);
        (episode, log.get_transition(row), row + 1 == log.get_episode_rows(episode).end)
    })
}
