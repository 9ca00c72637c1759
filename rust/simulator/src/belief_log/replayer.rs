//! Computes the beliefs of a log's rows: in SIMD lanes, and then one at a time for the remaining episodes.

use std::ops::Range;

use fearless_simd::Simd;
use wm_core::error::{Error, Result, quote_text};
use wm_core::job::{CancellationPoller, JobContext};
use wm_core::log::{BatchBoundary, Log};

use super::recorded_steps::{RecordedStep, decode_transitions};
use crate::belief::{Belief, BeliefTracker, LaneTracker};
use crate::lanes::{InstructionSet, Lanes, MAX_LANES, Mask, Vector, join_halves, with_simd};
use crate::rules::Rules;

pub struct LogReplayer<'a> {
    log: &'a Log,
    rules: Rules,
    /// With `None`, every episode is replayed alone.
    instruction_set: Option<InstructionSet>,
    /// Indexed by transition id.
    steps: Vec<RecordedStep>,
}

impl<'a> LogReplayer<'a> {
    pub fn new(
        log: &'a Log,
        rules: Rules,
        instruction_set: Option<InstructionSet>,
        job_context: &JobContext,
    ) -> Result<Self> {
        if matches!(log.get_provenance().start_boundary, BatchBoundary::InsideEpisode(_)) {
            return Err(Error::invalid_log(
                "the log is a batch that starts inside an episode, but belief features need whole games",
                "read the file with read_log",
            ));
        }
        Ok(Self { log, rules, instruction_set, steps: decode_transitions(log, &rules, job_context)? })
    }

    /// Returns the belief at each row of `episodes`.
    pub fn compute_beliefs(
        &self,
        tracker: &mut BeliefTracker,
        episodes: Range<usize>,
        job_context: &JobContext,
    ) -> Result<Vec<Belief>> {
        job_context.check_cancelled()?;
        let poller = &mut CancellationPoller::new(job_context);
        let rows = self.log.get_first_row(episodes.start)..self.log.get_first_row(episodes.end);
        let mut beliefs = Vec::new();
        beliefs.try_reserve_exact(rows.len())?;
        beliefs.resize(rows.len(), Belief::default());
        let remaining_episodes = match self.instruction_set {
            Some(instruction_set) => with_simd!(instruction_set, simd => simd.vectorize(
                #[inline(always)]
                || self.replay_in_lanes(Vector::create_lane_indices(simd), rows.clone(), &mut beliefs, poller)
            ))?,
            None => episodes.collect(),
        };
        for episode in remaining_episodes {
            let first_index = self.log.get_first_row(episode) - rows.start;
            self.replay_episode(tracker, episode, &mut beliefs[first_index..], poller)?;
        }
        Ok(beliefs)
    }

    /// Fills `beliefs` for `rows`, which are whole episodes. Returns the episodes for which that failed, in
    /// ascending order: those that leave the lanes' window, and those that are invalid.
    #[inline(always)]
    fn replay_in_lanes<L: Lanes>(
        &self,
        token: L,
        rows: Range<usize>,
        beliefs: &mut [Belief],
        poller: &mut CancellationPoller,
    ) -> Result<Vec<usize>> {
        // Each lane replays consecutive episodes, with about an equal share of the rows.
        let mut lane_starts = [rows.len(); MAX_LANES + 1];
        let mut turn_count = 0;
        for lane in (0..L::LANE_COUNT).rev() {
            let episode = self.log.find_episode(rows.start + rows.len() * lane / L::LANE_COUNT);
            lane_starts[lane] = self.log.get_first_row(episode) - rows.start;
            turn_count = turn_count.max(lane_starts[lane + 1] - lane_starts[lane]);
        }
        let transition_ids = &self.log.get_transition_ids()[rows.clone()];
        let mut tracker = LaneTracker::new(token, &self.rules);
        let mut failed_episodes = Vec::new();
        // The lanes whose current episode is in `failed_episodes`.
        let mut failed_lanes = 0;
        for turn in 0..turn_count {
            let mut step_words = [RecordedStep::GAME_START.0; MAX_LANES];
            for lane in 0..L::LANE_COUNT {
                if lane_starts[lane] + turn < lane_starts[lane + 1] {
                    step_words[lane] = self.steps[transition_ids[lane_starts[lane] + turn] as usize].0;
                }
            }
            let step = RecordedStep(token.load_words(&step_words));
            let [low_half, high_half] = tracker.record_step(step.get_input());
            let [low_words, high_words] = [low_half.to_array(), high_half.to_array()];
            for lane in 0..L::LANE_COUNT {
                if lane_starts[lane] + turn < lane_starts[lane + 1] {
                    beliefs[lane_starts[lane] + turn] =
                        Belief(join_halves([low_words[lane], high_words[lane]]));
                }
            }

            failed_lanes &= !step.get_input().is_game_start().to_bitmask();
            let is_valid = tracker.is_within_window() & step.matches_pose(tracker.get_pose_bits());
            let new_failures = (!is_valid).to_bitmask() & !failed_lanes;
            if new_failures != 0 {
                failed_lanes |= new_failures;
                for (lane, lane_start) in lane_starts.iter().enumerate() {
                    if new_failures >> lane & 1 != 0 {
                        failed_episodes.push(self.log.find_episode(rows.start + lane_start + turn));
                    }
                }
            }
            poller.record_work(L::LANE_COUNT)?;
        }
        failed_episodes.sort_unstable();
        Ok(failed_episodes)
    }

    /// Writes the beliefs of `episode` to the start of `beliefs`, or returns the error of its first invalid
    /// step.
    fn replay_episode(
        &self,
        tracker: &mut BeliefTracker,
        episode: usize,
        beliefs: &mut [Belief],
        poller: &mut CancellationPoller,
    ) -> Result<()> {
        let transition_ids = &self.log.get_transition_ids()[self.log.get_episode_rows(episode)];
        for (step_index, (&transition_id, belief)) in transition_ids.iter().zip(beliefs).enumerate() {
            let step = self.steps[transition_id as usize];
            *belief = tracker.record_step(step.get_input()).ok_or_else(|| {
                self.create_step_error(episode, step_index, "the move leaves the board, but bump is 0")
            })?;
            if !step.matches_pose(tracker.get_pose_bits()) {
                let cause = format!(
                    "the log has {}, but the actions and bumps since the start lead to {}",
                    step.format_pose(step.0, &self.rules),
                    step.format_pose(tracker.get_pose_bits(), &self.rules)
                );
                return Err(self.create_step_error(episode, step_index, &cause));
            }
            poller.record_work(tracker.estimate_work_units())?;
        }
        Ok(())
    }

    #[cold]
    fn create_step_error(&self, episode: usize, step_index: usize, cause: &str) -> Error {
        let episode_name = quote_text(&self.log.get_episode_name(episode));
        Error::invalid_log(
            format!("at step {step_index} of episode {episode_name}, {cause}"),
            "check that each episode is a whole game from (1, 1), with the percepts that precede each action",
        )
    }
}
