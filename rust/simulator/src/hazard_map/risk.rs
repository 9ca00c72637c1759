//! The gambler's risk estimate, in boolean operations that apply to one cell or to a set of cells.
//!
//! The candidates of a breeze or a stench are the neighbouring cells that could cause it. The percept's
//! probability is divided evenly among them, and a cell's probability of a hazard is its largest share. For
//! example, each of the two candidates of a breeze has a pit with probability 1/2. The player came from one
//! neighbour, so a percept has at most three candidates, and a probability is 0, 1/3, 1/2 or 1.

use crate::lanes::BooleanOps;

pub const RISK_LEVEL_COUNT: usize = 4;

/// The player's items, which determine the risk that the gambler accepts.
#[derive(Clone, Copy)]
pub struct Inventory<B> {
    pub has_arrow: B,
    pub has_gold: B,
}

/// Whether the probability of a hazard is at least 1/3, is at least 1/2, and is 1.
pub type HazardProbability<B> = [B; 3];

/// Returns the probability that a cell's percept assigns to each of its candidates. `up`, `down`, `right` and
/// `left` indicate whether the cell's neighbour in that direction is a candidate.
#[inline(always)]
pub fn divide_probability<B: BooleanOps>(
    has_percept: B,
    [up, down, right, left]: [B; 4],
) -> HazardProbability<B> {
    let has_two_or_more = (up & down) | (right & left) | ((up | down) & (right | left));
    let has_three = (up & down & (right | left)) | (right & left & (up | down));
    [has_percept, has_percept & !has_three, has_percept & !has_two_or_more]
}

/// Returns, for the risk levels 0, 1/3, 1/2 and 5/9, whether the probability of death is at most that level
/// and the gambler accepts the level.
///
/// The gambler accepts a risk below 60% without gold, and below 30% with gold. With an arrow, a wumpus is no
/// risk, because the gambler shoots before it enters the cell.
#[inline(always)]
pub fn classify_risk<B: BooleanOps>(
    [pit_third, pit_half, pit_certain]: HazardProbability<B>,
    wumpus_probability: HazardProbability<B>,
    inventory: Inventory<B>,
) -> [B; RISK_LEVEL_COUNT] {
    let wumpus_third = wumpus_probability[0] & !inventory.has_arrow;
    let wumpus_half = wumpus_probability[1] & !inventory.has_arrow;
    let wumpus_certain = wumpus_probability[2] & !inventory.has_arrow;
    let accepts_risk = !inventory.has_gold;
    let is_single_hazard = !(pit_third & wumpus_third);
    let is_each_within_third = !(pit_half | wumpus_half);
    let is_each_within_half = !(pit_certain | wumpus_certain);
    [
        !(pit_third | wumpus_third),
        accepts_risk & is_single_hazard & is_each_within_third,
        accepts_risk & is_single_hazard & is_each_within_half,
        accepts_risk & is_each_within_third,
    ]
}
