//! The outcome and score of a game.

use strum::EnumCount;

use crate::lanes::Mask;
use crate::rules::Rules;

/// How a game ended. The discriminant is the outcome's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount, strum::FromRepr, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Outcome {
    /// The player climbed out with gold.
    Gold,
    /// The player climbed out without gold.
    Left,
    Died,
    Timeout,
    /// The agent returned no action.
    Forfeit,
}

/// The outcome code of a game that has not ended.
pub const IN_PROGRESS_CODE: u32 = Outcome::COUNT as u32;

/// The values that determine the score of a game.
#[derive(Clone, Copy, Default)]
pub struct GameSummary {
    /// The number of turns, including skipped ones.
    pub step_count: u32,
    /// The discriminant of an `Outcome`, or `IN_PROGRESS_CODE`.
    pub outcome_code: u32,
    /// The number of arrows that remain.
    pub arrow_count: u32,
    pub gold_count: u32,
}

impl GameSummary {
    /// Returns the number of log rows of a finished game without skipped turns: one for each step, and one
    /// for the final state.
    #[inline(always)]
    pub fn row_count(&self) -> u32 {
        self.step_count + 1
    }

    #[inline(always)]
    pub fn compute_score(&self, rules: &Rules) -> f64 {
        // A forfeit pays the death cost, so that forfeiting is never a way to avoid that cost.
        const DEATH_COST_OUTCOMES: u32 = 1 << Outcome::Died as u32 | 1 << Outcome::Forfeit as u32;
        let shot_count = rules.arrows as u32 - self.arrow_count;
        let rewarded_gold_count = (self.outcome_code == Outcome::Gold as u32).select_or_zero(self.gold_count);
        f64::from(rewarded_gold_count) * rules.gold_reward
            - f64::from(DEATH_COST_OUTCOMES >> self.outcome_code & 1) * rules.death_cost
            - f64::from(self.step_count - shot_count) * rules.action_cost
            - f64::from(shot_count) * rules.shot_cost
    }
}
