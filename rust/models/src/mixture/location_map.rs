//! Learns which features identify the player's location, and the graph that connects those locations.
//!
//! An exploring player prefers unvisited locations, which counts by state cannot represent.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use wm_core::ids::{Id, NONE, UNSEEN};

use super::incremental_task::WorkMeter;
use super::inputs::{self, InputId, PREVIOUS_ACTION, PREVIOUS_VALUE_OFFSET, STATE, STEP};
use super::math::hash_pair;
use super::replay_buffer::{ReplayedStep, Residual};
use super::score_test::ScoreTest;
use crate::numbers::FIRST_PACKED_ID;

const MAX_EXITS: usize = 6;
/// The maximum number of features that a search considers as coordinates.
const MAX_COORDINATE_CANDIDATES: usize = 4;
/// A feature with more labels than this is not considered as a heading.
const MAX_HEADING_LABELS: Id = 8;
/// The z-score that a map must exceed to be adopted.
const MIN_Z_SCORE: f32 = 3.0;
/// The factor by which a new map's z-score must exceed the current map's z-score.
const REPLACEMENT_FACTOR: f32 = 1.2;

/// A heading's value and an action. The pair identifies the same direction at every location.
type Exit = (Id, Id);

/// A step that changed the location. Locations are hashes of coordinates.
struct Move {
    origin: u32,
    exit: Exit,
    destination: u32,
}

/// The value inputs of the features that describe movement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MovementInputs {
    /// Two coordinates, such as x and y, or the same input twice if one feature identifies the location.
    pub coordinates: [InputId; 2],
    /// A feature on which an action's destination depends, such as the player's orientation.
    pub heading: Option<InputId>,
}

impl MovementInputs {
    /// `offset` is 0 for the current location, and `PREVIOUS_VALUE_OFFSET` for the previous location.
    fn hash_location(&self, row: &[u32], offset: usize) -> u32 {
        let [x, y] = self.coordinates.map(|input| row[input + offset]);
        hash_pair(x as usize, y) as u32
    }

    /// `offset` is 0 for the current heading, and `PREVIOUS_VALUE_OFFSET` for the previous heading.
    fn get_heading(&self, row: &[u32], offset: usize) -> Id {
        self.heading.map_or(NONE, |input| row[input + offset])
    }

    /// Returns the move that the previous action made, or `None` if the location did not change.
    fn find_move(&self, row: &[u32]) -> Option<Move> {
        let origin = self.hash_location(row, PREVIOUS_VALUE_OFFSET);
        let destination = self.hash_location(row, 0);
        (row[STEP] > 0 && origin != destination).then(|| {
            let exit = (self.get_heading(row, PREVIOUS_VALUE_OFFSET), row[PREVIOUS_ACTION]);
            Move { origin, exit, destination }
        })
    }

    /// Whether over 5% of `steps` repeat an earlier move, and a repeated exit rarely has a different
    /// destination.
    fn has_consistent_moves(&self, steps: &[ReplayedStep]) -> bool {
        let mut destinations = HashMap::new();
        let mut match_count = 0;
        let mut mismatch_count = 0;
        for Move { origin, exit, destination } in steps.iter().filter_map(|step| self.find_move(step.row)) {
            let Some(previous_destination) = destinations.insert((origin, exit), destination) else {
                continue;
            };
            if previous_destination == destination {
                match_count += 1;
            } else {
                mismatch_count += 1;
            }
            if mismatch_count * 20 > match_count + 100 {
                return false;
            }
        }
        match_count * 20 > steps.len()
    }
}

/// The values of the `EXPLORED_EXITS` and `OLDEST_EXIT` inputs. Both are `UNSEEN` at an unmapped location.
pub struct ExploredExits {
    pub mask: u32,
    pub oldest_exit: u32,
}

#[derive(Clone, Debug, Default)]
pub struct LocationMap {
    /// The inputs that describe movement, or `None` until a search has found such features.
    pub movement_inputs: Option<MovementInputs>,
    /// In order of first use.
    pub exits: Vec<Exit>,
    /// For each location, the latest destination of each of `exits`.
    pub neighbors: BTreeMap<u32, [Option<u32>; MAX_EXITS]>,
}

impl LocationMap {
    /// The size of an entry of `neighbors` when the B-tree's nodes are half full.
    pub const BYTES_PER_LOCATION: usize = 128;

    pub fn location_count(&self) -> usize {
        self.neighbors.len()
    }

    /// Returns the hash of the coordinates in `row`, or the state's hash if there are no `movement_inputs`.
    pub fn get_location(&self, row: &[u32]) -> u32 {
        self.movement_inputs.map_or(row[STATE], |movement_inputs| movement_inputs.hash_location(row, 0))
    }

    /// Finds the exits of `location` that lead to visited locations.
    ///
    /// `get_visit_age` returns the number of steps since the episode visited a location, or `None` if it has
    /// not.
    pub fn find_explored_exits(
        &self,
        location: u32,
        get_visit_age: impl Fn(u32) -> Option<u32>,
    ) -> ExploredExits {
        let Some(neighbors) = self.neighbors.get(&location) else {
            return ExploredExits { mask: UNSEEN, oldest_exit: UNSEEN };
        };
        let mut explored = ExploredExits { mask: 0, oldest_exit: NONE };
        let mut max_age = 0;
        for (exit_index, neighbor) in (0..).zip(neighbors) {
            if let Some(age) = neighbor.and_then(&get_visit_age) {
                explored.mask |= 1 << exit_index;
                if age > max_age {
                    max_age = age;
                    explored.oldest_exit = exit_index;
                }
            }
        }
        explored
    }

    /// Records the destination of the previous action in `row`, within `MAX_EXITS` and `max_locations`.
    pub fn record_move(&mut self, row: &[u32], max_locations: usize) {
        let Some(movement_inputs) = self.movement_inputs else { return };
        let Some(Move { origin, exit, destination }) = movement_inputs.find_move(row) else { return };
        if self.exits.len() < MAX_EXITS && !self.exits.contains(&exit) {
            self.exits.push(exit);
        }
        let Some(exit_index) = self.exits.iter().position(|&known_exit| known_exit == exit) else { return };
        if self.location_count() < max_locations || self.neighbors.contains_key(&origin) {
            self.neighbors.entry(origin).or_default()[exit_index] = Some(destination);
        }
    }

    /// Returns the map whose explored exits best explain `residuals`, which has one residual for each of
    /// `steps`.
    ///
    /// Returns `None` unless that map exceeds `MIN_Z_SCORE`, and exceeds `current_inputs` by
    /// `REPLACEMENT_FACTOR`.
    pub async fn find_better_map(
        current_inputs: Option<MovementInputs>,
        steps: &[ReplayedStep<'_>],
        residuals: &[Residual],
        max_locations: usize,
        meter: &mut WorkMeter,
    ) -> Option<Self> {
        let mut alternatives = list_movement_candidates(steps, meter).await;
        alternatives.retain(|&candidate| Some(candidate) != current_inputs);
        let mut score_test = None;
        let mut best_map = None;
        let mut required_score = MIN_Z_SCORE;
        for candidate in current_inputs.into_iter().chain(alternatives) {
            meter.record_work(32 * steps.len()).await;
            let mut map = Self { movement_inputs: Some(candidate), ..Self::default() };
            for step in steps {
                map.record_move(step.row, max_locations);
            }
            let score_test = score_test.get_or_insert_with(|| ScoreTest::new(residuals.iter()));
            let score = score_test.compute_z_score(&map.compute_group_keys(candidate, steps));
            if Some(candidate) == current_inputs {
                required_score = required_score.max(REPLACEMENT_FACTOR * score);
            } else if score > required_score {
                best_map = Some(map);
                required_score = score;
            }
        }
        best_map
    }

    /// Returns a hash of the explored exits and the heading at each of `steps`.
    fn compute_group_keys(&self, movement_inputs: MovementInputs, steps: &[ReplayedStep]) -> Vec<u32> {
        let mut visited_locations = HashSet::new();
        let mut keys = Vec::with_capacity(steps.len());
        for step in steps {
            if step.row[STEP] == 0 {
                visited_locations.clear();
            }
            let location = self.get_location(step.row);
            let explored = self
                .find_explored_exits(location, |neighbor| visited_locations.contains(&neighbor).then_some(0));
            visited_locations.insert(location);
            keys.push(hash_pair(explored.mask as usize, movement_inputs.get_heading(step.row, 0)) as u32);
        }
        keys
    }

    pub fn is_valid(&self, row_width: usize, max_locations: usize) -> bool {
        let has_valid_inputs = self.movement_inputs.is_none_or(|MovementInputs { coordinates, heading }| {
            coordinates.into_iter().chain(heading).all(|input| input < row_width - PREVIOUS_VALUE_OFFSET)
        });
        has_valid_inputs && self.exits.len() <= MAX_EXITS && self.location_count() <= max_locations
    }
}

/// Lists the features with at least three labels and consistent moves, then their pairs with equal headings.
async fn list_movement_candidates(steps: &[ReplayedStep<'_>], meter: &mut WorkMeter) -> Vec<MovementInputs> {
    let row_width = steps.first().map_or(0, |step| step.row.len());
    let mut coordinate_inputs = Vec::new();
    let mut headings = vec![None];
    for input in inputs::iter_tracked_value_inputs(row_width) {
        let max_value = steps.iter().map(|step| step.row[input]).max().unwrap_or(0);
        if (2..FIRST_PACKED_ID).contains(&max_value) {
            coordinate_inputs.push(input);
            if max_value < MAX_HEADING_LABELS {
                headings.push(Some(input));
            }
        }
    }

    let mut single_coordinates = Vec::new();
    for input in coordinate_inputs {
        for &heading in &headings {
            if heading == Some(input) || single_coordinates.len() == MAX_COORDINATE_CANDIDATES {
                continue;
            }
            meter.record_work(4 * steps.len()).await;
            let candidate = MovementInputs { coordinates: [input; 2], heading };
            if candidate.has_consistent_moves(steps) {
                single_coordinates.push(candidate);
                break;
            }
        }
    }

    let mut candidates = single_coordinates.clone();
    for (index, second) in single_coordinates.iter().enumerate() {
        for first in single_coordinates[..index].iter().filter(|first| first.heading == second.heading) {
            let coordinates = [first.coordinates[0], second.coordinates[0]];
            candidates.push(MovementInputs { coordinates, heading: second.heading });
        }
    }
    candidates
}
