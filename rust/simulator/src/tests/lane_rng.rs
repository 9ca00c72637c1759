//! Tests that `LaneRng` produces the same numbers as the scalar `Rng`.

use proptest::prelude::*;
use wm_core::random::{Rng, RngStream};
use wm_core::testing::create_proptest_config;

use crate::lane_rng::{LaneRng, RandomBits, compute_max_draw_below};
use crate::lanes::split_halves;
use crate::{Rules, Variant};

/// Offsets above 50 make the game number carry into its high half.
const FIRST_GAME: u64 = u32::MAX as u64 - 50;

proptest! {
    #![proptest_config(create_proptest_config(200))]

    #[test]
    fn matches_the_scalar_generator(seed: u64, game_offset in 0..100_u32) {
        let mut scalar_rng = Rng::new(seed, RngStream::Agent, FIRST_GAME + u64::from(game_offset));
        let mut lane_rng = LaneRng::new(seed, RngStream::Agent, FIRST_GAME, game_offset);
        let scaled_draw = lane_rng.draw_bits(true).scale_to_bound(60_000);
        prop_assert_eq!(scaled_draw as usize, scalar_rng.next_below(60_000));

        let bits = lane_rng.draw_bits(true);
        let uniform = scalar_rng.next_f64();
        prop_assert!(!bits.is_within_limit(compute_max_draw_below(uniform)));
        prop_assert!(bits.is_within_limit(compute_max_draw_below(uniform.next_up())));

        let rules = Rules::from_variant(Variant::Uci);
        let expected_action = rules.get_actions()[scalar_rng.next_below(6)];
        prop_assert_eq!(rules.draw_action(&mut lane_rng, true), expected_action);
    }
}

#[test]
fn scaling_depends_on_the_lowest_bit() {
    let last_draw_for_zero = u64::MAX / 3;
    assert_eq!(RandomBits(split_halves(last_draw_for_zero)).scale_to_bound(3), 0);
    assert_eq!(RandomBits(split_halves(last_draw_for_zero + 1)).scale_to_bound(3), 1);
}
