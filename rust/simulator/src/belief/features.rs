//! The belief features: their names, their labels, and their values at a step.
//!
//! Besides facts about the map, there are five *plans*. Each is the next move of one common strategy. A tree
//! tests one input at a time, so it needs many games to assemble a strategy from the facts, and few to find
//! the plan that its teacher follows.

use strum::VariantNames;

use super::player_state::PlayerState;
use super::summary::{CellStatus, DirectionSet, FrontierRisk, MapSummary};
use crate::cell::Direction;
use crate::lanes::{Lanes, Mask};
use crate::observation::Observation;

/// The code of each belief feature at one step, in the bits of its `BeliefField`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Belief(pub(crate) u64);

/// The name, the bits and the labels of one feature of a `Belief`.
pub struct BeliefField {
    pub name: &'static str,
    pub mask: u64,
    /// The label of each code. It is empty for a flag.
    pub labels: &'static [&'static str],
}

/// The number of bits of each feature that has labels.
const CODE_BITS: usize = 4;
const LABELLED_FEATURE_COUNT: usize = 15;
/// The features that follow those with labels, in one bit each.
const FLAG_NAMES: [&str; 2] = ["has_arrow", "has_killed"];
/// The code of a route or a plan that has no move. The codes 0 to 3 are directions.
const NO_MOVE_CODE: u32 = 4;
const GRAB_CODE: u32 = 5;

/// The names and labels that differ between the paper's rules and the textbook's.
struct DirectionLabels {
    cell_names: [&'static str; 4],
    route_labels: [&'static str; 5],
    exit_labels: [&'static str; 5],
    plan_labels: [&'static str; 6],
}

static ABSOLUTE_LABELS: DirectionLabels = DirectionLabels {
    cell_names: ["cell_up", "cell_down", "cell_right", "cell_left"],
    route_labels: ["up", "down", "right", "left", "nowhere"],
    exit_labels: ["up", "down", "right", "left", "here"],
    plan_labels: ["up", "down", "right", "left", "climb", "grab"],
};
static RELATIVE_LABELS: DirectionLabels = DirectionLabels {
    cell_names: ["cell_ahead", "cell_left", "cell_right", "cell_behind"],
    route_labels: ["ahead", "left", "right", "behind", "nowhere"],
    exit_labels: ["ahead", "left", "right", "behind", "here"],
    plan_labels: ["ahead", "left", "right", "behind", "climb", "grab"],
};

/// Yields the belief features in the order of `encode_belief`. Under the textbook rules, their directions are
/// relative to the player's heading.
pub fn iter_belief_fields(is_textbook: bool) -> impl Iterator<Item = BeliefField> {
    let DirectionLabels { cell_names, route_labels, exit_labels, plan_labels } =
        if is_textbook { &RELATIVE_LABELS } else { &ABSOLUTE_LABELS };
    let labelled_features: [(&str, &[&str]); LABELLED_FEATURE_COUNT] = [
        (cell_names[0], CellStatus::VARIANTS),
        (cell_names[1], CellStatus::VARIANTS),
        (cell_names[2], CellStatus::VARIANTS),
        (cell_names[3], CellStatus::VARIANTS),
        ("to_safe", route_labels),
        ("to_frontier", route_labels),
        ("frontier_risk", FrontierRisk::VARIANTS),
        ("to_wumpus", route_labels),
        ("to_previous", route_labels),
        ("to_exit", exit_labels),
        ("plan_shortest", plan_labels),
        ("plan_depth_first", plan_labels),
        ("plan_retreat", plan_labels),
        ("plan_cautious", plan_labels),
        ("plan_gambler", plan_labels),
    ];
    let labelled_fields = labelled_features.into_iter().enumerate().map(|(index, (name, labels))| {
        BeliefField { name, mask: ((1 << CODE_BITS) - 1) << (CODE_BITS * index), labels }
    });
    let flag_fields = FLAG_NAMES.into_iter().enumerate().map(|(index, name)| BeliefField {
        name,
        mask: 1 << (CODE_BITS * LABELLED_FEATURE_COUNT + index),
        labels: &[],
    });
    labelled_fields.chain(flag_fields)
}

/// The four directions in an order of preference, which breaks the ties between equally good moves.
struct DirectionOrder<L> {
    /// Each direction, as a set of one.
    sets: [DirectionSet<L>; 4],
    /// The code of each direction in a feature.
    codes: [L; 4],
}

impl<L: Lanes> DirectionOrder<L> {
    /// The code of a direction is its index in `labelled_directions`.
    #[inline(always)]
    fn new(directions: [Direction<L>; 4], labelled_directions: &[Direction<L>; 4]) -> Self {
        let zero = directions[0].0.splat_word(0);
        let mut order = Self { sets: [DirectionSet(zero); 4], codes: [zero; 4] };
        for (rank, direction) in directions.iter().enumerate() {
            order.sets[rank] = DirectionSet::from_direction(*direction);
            for (code, labelled_direction) in labelled_directions.iter().enumerate() {
                let is_match = direction.0.is_equal_to(labelled_direction.0);
                order.codes[rank] = order.codes[rank] | is_match.select_or_zero(code as u32);
            }
        }
        order
    }

    /// Returns the code of the most preferred of `moves`, or `NO_MOVE_CODE`.
    #[inline(always)]
    fn choose_code(&self, moves: DirectionSet<L>) -> L {
        let mut code = moves.0.splat_word(NO_MOVE_CODE);
        for rank in (0..4).rev() {
            code = (moves.0 & self.sets[rank].0).equals_word(0).select_lanes(code, self.codes[rank]);
        }
        code
    }
}

/// Returns `directions` in every lane. The value of `token` is ignored, as in `Lanes::splat_word`.
#[inline(always)]
fn splat_directions<L: Lanes>(token: L, directions: [Direction; 4]) -> [Direction<L>; 4] {
    let mut lane_directions = [Direction(token); 4];
    for (lane_direction, direction) in lane_directions.iter_mut().zip(directions) {
        lane_direction.0 = token.splat_word(direction.0);
    }
    lane_directions
}

/// Returns the moves of `plan_shortest`, `plan_depth_first`, `plan_retreat`, `plan_cautious` and
/// `plan_gambler`. A plan has no move only if it ends the game at the start.
#[inline(always)]
fn plan_moves<L: Lanes>(summary: &MapSummary<L>, player: &PlayerState<L>) -> [DirectionSet<L>; 5] {
    let risk = summary.frontier_risk;
    let is_riskless = risk.equals_word(FrontierRisk::Zero as u32);
    let rejected_risk = player.has_gold.select_lanes(
        risk.splat_word(FrontierRisk::OneThird as u32),
        risk.splat_word(FrontierRisk::Higher as u32),
    );
    let may_advance = !player.has_gold & !summary.has_warning;
    [
        summary.to_goal,
        summary.safe_neighbours.keep_lanes(!player.has_gold).replace_if_empty(summary.to_previous),
        summary.unvisited_neighbours.keep_lanes(may_advance).replace_if_empty(summary.to_previous),
        summary.to_frontier.keep_lanes(is_riskless).replace_if_empty(summary.to_exit),
        summary.to_frontier.keep_lanes(risk.is_less_than(rejected_risk)).replace_if_empty(summary.to_exit),
    ]
}

/// Returns the low and high halves of each lane's `Belief`.
#[inline(always)]
pub fn encode_belief<L: Lanes>(
    summary: &MapSummary<L>,
    player: &PlayerState<L>,
    is_textbook: bool,
) -> [L; 2] {
    let heading = player.heading;
    let zero = heading.0.splat_word(0);
    let relative_directions =
        [heading, heading.rotate_left(), heading.rotate_right(), heading.get_opposite()];
    let absolute_directions = splat_directions(zero, Direction::ALL);
    let outward_directions =
        splat_directions(zero, [Direction::RIGHT, Direction::UP, Direction::LEFT, Direction::DOWN]);
    let labelled_directions = if is_textbook { relative_directions } else { absolute_directions };
    let heading_first = DirectionOrder::new(relative_directions, &labelled_directions);
    let outward_first = DirectionOrder::new(outward_directions, &labelled_directions);
    // This is the order of `cautious` and `gambler`.
    let up_first = DirectionOrder::new(absolute_directions, &labelled_directions);

    let [up, down, right, left] = summary.neighbour_statuses;
    let statuses = up | down << 8 | right << 16 | left << 24;
    let [shortest, depth_first, retreat, cautious, gambler] = plan_moves(summary, player);
    let has_glitter = player.has_percept(Observation::GLITTER);
    let grab_code = zero.splat_word(GRAB_CODE);
    let codes: [L; LABELLED_FEATURE_COUNT] = [
        statuses.shift_right(labelled_directions[0].0 << 3) & 0xff,
        statuses.shift_right(labelled_directions[1].0 << 3) & 0xff,
        statuses.shift_right(labelled_directions[2].0 << 3) & 0xff,
        statuses.shift_right(labelled_directions[3].0 << 3) & 0xff,
        heading_first.choose_code(summary.to_safe),
        up_first.choose_code(summary.to_frontier),
        summary.frontier_risk,
        heading_first.choose_code(summary.to_wumpus),
        heading_first.choose_code(summary.to_previous),
        heading_first.choose_code(summary.to_exit),
        has_glitter.select_lanes(grab_code, heading_first.choose_code(shortest)),
        has_glitter.select_lanes(grab_code, outward_first.choose_code(depth_first)),
        has_glitter.select_lanes(grab_code, heading_first.choose_code(retreat)),
        has_glitter.select_lanes(grab_code, up_first.choose_code(cautious)),
        has_glitter.select_lanes(grab_code, up_first.choose_code(gambler)),
    ];
    let flags = player.has_arrow().select_or_zero(1) | player.has_killed().select_or_zero(2);
    let mut halves = [zero, flags << (CODE_BITS * LABELLED_FEATURE_COUNT - 32) as u32];
    for (index, &code) in codes.iter().enumerate() {
        let shift = CODE_BITS * index;
        halves[shift / 32] = halves[shift / 32] | code << (shift % 32) as u32;
    }
    halves
}
