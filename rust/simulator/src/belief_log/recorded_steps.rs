//! Decodes the transitions of a log to the simulator's actions, percepts and poses.

use wm_core::error::{Error, Hint, Result, format_name_list, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::vocabulary::Vocabulary;

use crate::action::Action;
use crate::belief::StepInput;
use crate::fields::ObservationField;
use crate::lanes::{Lanes, Mask};
use crate::observation::Observation;
use crate::rules::Rules;

const PERCEPT_NAMES: [&str; 5] = ["stench", "breeze", "glitter", "bump", "scream"];

/// A feature that must agree with dead reckoning, if a log has it.
struct PoseFeature {
    name: &'static str,
    /// The bits of its value in an `Observation`.
    mask: u32,
    /// The flag of a `RecordedStep` that has its value.
    flag: u32,
}

const POSE_FEATURES: [PoseFeature; 3] = [
    PoseFeature { name: "x", mask: 0xff << Observation::CELL_SHIFT, flag: 1 << StepInput::BIT_COUNT },
    PoseFeature { name: "y", mask: 0xff00 << Observation::CELL_SHIFT, flag: 2 << StepInput::BIT_COUNT },
    PoseFeature { name: "facing", mask: 3 << Observation::FACING_SHIFT, flag: 4 << StepInput::BIT_COUNT },
];

/// A `StepInput` in each lane, with the flags and the values of `POSE_FEATURES` in its unused bits.
#[derive(Clone, Copy)]
pub struct RecordedStep<L = u32>(pub L);

impl<L: Lanes> RecordedStep<L> {
    #[inline(always)]
    pub fn get_input(self) -> StepInput<L> {
        StepInput(self.0)
    }

    /// Returns the lanes in which the recorded pose agrees with the observation bits `pose_bits`.
    #[inline(always)]
    pub fn matches_pose(self, pose_bits: L) -> L::Mask {
        let mut recorded_mask = pose_bits.splat_word(0);
        for feature in &POSE_FEATURES {
            recorded_mask = recorded_mask | self.0.has_any_bit(feature.flag).select_or_zero(feature.mask);
        }
        ((self.0 ^ pose_bits) & recorded_mask).equals_word(0)
    }
}

impl RecordedStep {
    /// The first step of a game, without percepts or a pose.
    pub const GAME_START: Self = Self(StepInput::new(Action::NONE, Observation(0)).0);

    /// Formats the values in `pose_bits` of the pose features that this step has.
    pub fn format_pose(self, pose_bits: u32, rules: &Rules) -> String {
        let values: Vec<_> = POSE_FEATURES
            .iter()
            .filter(|feature| self.0 & feature.flag != 0)
            .filter_map(|feature| ObservationField::from_name(rules, feature.name).ok())
            .map(|field| {
                format!("{}={}", field.name, field.format_label(Observation::new(pose_bits, 0).into()))
            })
            .collect();
        values.join(", ")
    }
}

/// Returns the step of each of the transitions of `log`.
pub fn decode_transitions(log: &Log, rules: &Rules, job_context: &JobContext) -> Result<Vec<RecordedStep>> {
    let state_bits = decode_states(log.get_vocabulary(), rules, job_context)?;
    let actions = log.get_vocabulary().actions.iter().map(|name| rules.parse_action(name));
    let actions = actions.collect::<Result<Vec<_>>>().map_err(|error| {
        let (_, diagnostic) = error.into_parts();
        let hint = Hint::from("pass the ").add_option("rules").add_text(" of the log's games");
        Error::invalid_log(diagnostic.message, hint)
    })?;
    let mut steps = Vec::new();
    steps.try_reserve_exact(log.get_transitions().len())?;
    steps.extend(log.get_transitions().iter().map(|transition| {
        let previous_action = match transition.previous_action {
            NONE => Action::NONE,
            action_id => actions[action_id as usize],
        };
        RecordedStep(
            StepInput::new(previous_action, Observation(0)).0 | state_bits[transition.state as usize],
        )
    }));
    Ok(steps)
}

/// Returns the percepts and the pose of each state of `vocabulary`, as the bits of a `RecordedStep`.
fn decode_states(vocabulary: &Vocabulary, rules: &Rules, job_context: &JobContext) -> Result<Vec<u32>> {
    let find_feature = |name: &str| vocabulary.iter_feature_names().position(|candidate| candidate == name);
    let missing_names: Vec<_> =
        PERCEPT_NAMES.into_iter().filter(|name| find_feature(name).is_none()).collect();
    if !missing_names.is_empty() {
        return Err(Error::invalid_log(
            format!(
                "belief features need the five percepts, but the log lacks {}",
                format_name_list(missing_names)
            ),
            format!("pass a Wumpus World log with the features {}", format_name_list(PERCEPT_NAMES)),
        ));
    }
    let mut state_bits = Vec::new();
    state_bits.try_reserve_exact(vocabulary.states.len())?;
    state_bits.resize(vocabulary.states.len(), 0);
    let pose_flags = POSE_FEATURES.iter().map(|feature| (feature.name, feature.flag));
    for (name, flag) in PERCEPT_NAMES.map(|name| (name, 0)).into_iter().chain(pose_flags) {
        let Some(feature_index) = find_feature(name) else { continue };
        let Ok(field) = ObservationField::from_name(rules, name) else { continue };
        job_context.check_cancelled()?;
        let labels = &vocabulary.values[feature_index];
        let label_bits: Vec<_> = labels.iter().map(|label| field.parse_label(label)).collect();
        let is_percept = PERCEPT_NAMES.contains(&name);
        if is_percept && let Some(label_id) = label_bits.iter().position(Option::is_none) {
            return Err(Error::invalid_log(
                format!(
                    "the percept {} has the value {}",
                    quote_text(name),
                    quote_text(labels.get(label_id as Id))
                ),
                "record each percept as 0 or 1, or as false or true",
            ));
        }
        // A pose in another notation, such as bins or compass points, is not checked.
        for (recorded, value_ids) in state_bits.iter_mut().zip(vocabulary.states.iter()) {
            if let Some(bits) = label_bits[value_ids[feature_index] as usize] {
                *recorded |= bits as u32 | flag;
            }
        }
    }
    Ok(state_bits)
}
