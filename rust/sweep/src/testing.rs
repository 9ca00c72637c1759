//! Generators that the tests of this crate share.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use wm_models::config::{MergePolicy, MergeUnit};

use crate::engine::Grid;

/// Exceeds every count in a log, and the range of `u32`.
const HUGE_PARAMETER: u64 = 1 << 40;
const UNITS: &[MergeUnit] = &[MergeUnit::Episodes, MergeUnit::Steps];

/// Generates schedules whose thresholds both rise and fall, and fixed intervals.
fn generate_schedules() -> impl Strategy<Value = MergePolicy> {
    let counts = prop_oneof![5 => 1..40_u64, 5 => 1..400_u64, 2 => 1..3000_u64, 1 => Just(HUGE_PARAMETER)];
    let thresholds = prop_oneof![10 => 0..8_u64, 3 => 0..90_u64, 1 => Just(HUGE_PARAMETER)];
    let schedules = (btree_map(counts, thresholds, 1..25), select(UNITS))
        .prop_map(|(merges, unit)| MergePolicy::Schedule { merges: Vec::from_iter(merges), unit });
    let intervals = (1..30_u64, 0..9_u64, select(UNITS))
        .prop_map(|(alpha, threshold, unit)| MergePolicy::Rare { alpha, threshold, unit });
    prop_oneof![5 => schedules, 1 => intervals]
}

/// Generates grids of schedules, and grids with unsorted and duplicate parameters whose thresholds fill one or
/// two groups of lanes.
pub fn generate_grids() -> impl Strategy<Value = Grid> {
    let alphas = [2_u64, 4, 8, 16, 64, 900].map(|max_alpha| 1..=max_alpha);
    let schedules = prop_oneof![Just(Vec::new()), vec(generate_schedules(), 1..50)];
    (alphas, select(&[3, 18]), select(&[0, 1, 1, 2, 3]), any::<bool>(), select(UNITS), schedules).prop_map(
        |(alphas, threshold_bound, history, backoff, unit, schedules)| Grid {
            alphas: alphas.into_iter().chain([HUGE_PARAMETER]).collect(),
            thresholds: (0..threshold_bound).rev().chain([2, 90, HUGE_PARAMETER]).collect(),
            history,
            backoff,
            unit,
            schedules,
        },
    )
}
