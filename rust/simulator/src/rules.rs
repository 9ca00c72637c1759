//! The rule variants and their settings: the legal actions, the costs and the step limit.

use wm_core::error::{Error, Result, format_name_list, quote_text};
use wm_core::limits;
use wm_core::validation::{Choice, check_range};

use crate::action::Action;
use crate::lane_rng::LaneRng;
use crate::lanes::{Lanes, Mask};

/// The simulator of the UCI course ends a game when its score is below this value.
const UCI_MIN_SCORE: i32 = -1000;
/// The cost of a shot in that simulator. Any other turn costs 1.
const UCI_SHOT_COST: u32 = 11;

/// The source of a rule set: the paper, or one of two university courses that follow the textbook.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Variant {
    Paper,
    Holder,
    Uci,
}

impl Choice for Variant {
    const OPTION_NAME: &str = "rules";
}

#[cfg(feature = "python")]
impl pyo3::FromPyObject<'_, '_> for Variant {
    type Error = pyo3::PyErr;

    fn extract(name: pyo3::Borrowed<pyo3::PyAny>) -> pyo3::PyResult<Self> {
        let name: &str = name.extract()?;
        name.parse().map_err(|_| {
            let error = Self::create_unknown_value_error(&quote_text(name));
            pyo3::exceptions::PyValueError::new_err(error.to_string())
        })
    }
}

/// A variant and its settings. The fields are those of the Python class `Rules`.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Rules {
    #[cfg_attr(feature = "python", pyo3(attribute("name")))]
    pub variant: Variant,
    /// The number of arrows at the start of a game.
    pub arrows: u64,
    /// The number of turns after which a game times out. `None` selects the score floor of the UCI course;
    /// see `is_timed_out`.
    pub max_steps: Option<u64>,
    pub action_cost: f64,
    /// The total cost of an action that spends an arrow. It replaces `action_cost`.
    pub shot_cost: f64,
    pub death_cost: f64,
    /// The reward for each pot of gold that the player climbs out with.
    pub gold_reward: f64,
}

impl Rules {
    /// Returns the default settings of `variant`.
    pub fn from_variant(variant: Variant) -> Self {
        Self {
            variant,
            arrows: 1,
            max_steps: (variant != Variant::Uci).then_some(1000),
            action_cost: 1.0,
            shot_cost: if variant == Variant::Uci { UCI_SHOT_COST.into() } else { 10.0 },
            death_cost: 1000.0,
            gold_reward: 1000.0,
        }
    }

    /// Returns an error if a setting is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        check_range("arrows", self.arrows, 0, u16::MAX.into())?;
        if let Some(max_steps) = self.max_steps {
            check_range("max_steps", max_steps, 1, limits::MAX_GAME_STEPS)?;
        }
        for (name, amount) in [
            ("action_cost", self.action_cost),
            ("shot_cost", self.shot_cost),
            ("death_cost", self.death_cost),
            ("gold_reward", self.gold_reward),
        ] {
            if !amount.is_finite() {
                return Err(Error::invalid_argument(format!("{name} is {amount}"), "pass a finite number"));
            }
        }
        Ok(())
    }

    /// Returns whether these are textbook rules: the player faces a direction and turns, and the stench of a
    /// wumpus also fills its own cell and remains after its death.
    pub fn is_textbook(&self) -> bool {
        self.variant != Variant::Paper
    }

    /// Returns the lanes whose games time out after `step_count` turns, with `arrow_count` arrows left.
    ///
    /// Without `max_steps`, those are the games whose score in the UCI course is below `UCI_MIN_SCORE`: after
    /// 1,001 turns, or 991 if one was a shot. The course's costs and its single arrow apply whatever the
    /// settings are, so that a cost never changes a game's length.
    #[inline(always)]
    pub(crate) fn is_timed_out<L: Lanes>(&self, step_count: L, arrow_count: L) -> L::Mask {
        if let Some(max_steps) = self.max_steps {
            return step_count.equals_word(max_steps as u32);
        }
        let has_shot = !arrow_count.equals_word(self.arrows as u32);
        let total_cost = step_count.wrapping_add(has_shot.select_or_zero(UCI_SHOT_COST - 1));
        total_cost.splat_word(UCI_MIN_SCORE.unsigned_abs()).is_less_than(total_cost)
    }

    pub fn get_actions(&self) -> &'static [Action] {
        if self.is_textbook() { &Action::TEXTBOOK_ACTIONS } else { &Action::PAPER_ACTIONS }
    }

    /// Returns the action called `name`, or an error if these rules do not have it.
    pub fn parse_action(&self, name: &str) -> Result<Action> {
        let actions = self.get_actions();
        actions.iter().copied().find(|action| action.get_name() == name).ok_or_else(|| {
            let variant_name: &str = self.variant.into();
            let action_names = format_name_list(actions.iter().map(|action| action.get_name()));
            Error::invalid_argument(
                format!("{} is not an action under the {variant_name} rules", quote_text(name)),
                format!("choose from {action_names}"),
            )
        })
    }

    /// Draws an action uniformly at random. `rng` advances only in the lanes of `lane_mask`.
    #[inline(always)]
    pub(crate) fn draw_action<L: Lanes>(&self, rng: &mut LaneRng<L>, lane_mask: L::Mask) -> Action<L> {
        let index = rng.draw_bits(lane_mask).scale_to_bound(self.get_actions().len() as u32);
        if self.is_textbook() {
            // Lanes cannot index an array, but they can shift a word that holds one code per four bits.
            let code_table = index.splat_word(PACKED_TEXTBOOK_CODES);
            Action(code_table.shift_right(index << 2) & Action::CODE_MASK)
        } else {
            Action(index)
        }
    }
}

/// The codes of `Action::TEXTBOOK_ACTIONS`, with the first in the lowest four bits.
const PACKED_TEXTBOOK_CODES: u32 = {
    let mut packed_codes = 0;
    let mut index = 0;
    while index < Action::TEXTBOOK_ACTIONS.len() {
        packed_codes |= Action::TEXTBOOK_ACTIONS[index].0 << (Action::CODE_BITS * index as u32);
        index += 1;
    }
    packed_codes
};
