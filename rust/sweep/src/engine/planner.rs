//! The merge planner, which determines the merged nodes of one state under one alpha and sixteen thresholds.
//!
//! After a merge, a state has at most one rare node, so each lane tracks one *open* node. At the next merge,
//! that node is *closed* if its visits exceed the lane's threshold. The rare contexts among those that were
//! first visited since the previous merge then join the open node, or start a new open node. The result for
//! one alpha is a *plan*.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use wm_core::log::Timestep;

use super::clock::{Clock, NEVER, Tick};
use super::context_sets::ContextSets;
use super::lanes::{LANE_COUNT, LaneArray, LaneCountBuffer, LaneMask, Lanes, add_masked};
use super::visits::{EarlyVisit, StateVisits};

/// The threshold of a lane that only pads a group. No context is rare under this threshold.
pub const UNUSED_THRESHOLD: i32 = -1;

/// The `first_member` of an open node without members.
const NO_MEMBER: i32 = i32::MAX;

/// The open node of each lane.
struct OpenNodes<S: Simd> {
    /// The candidate indices of the first and last members. A context in between is a member if it was rare.
    first_member: Lanes<S>,
    last_member: Lanes<S>,
    member_count: Lanes<S>,
    visit_count: Lanes<S>,
    /// The index in `StateVisits::early_visits` of the first visit after the last member joined.
    start_visit: Lanes<S>,
    /// The correct predictions before `start_visit`: those of the node, and those of its members before they
    /// joined.
    earlier_correct_count: Lanes<S>,
    /// The correct predictions of the node from `start_visit` on.
    recent_correct_count: Lanes<S>,
}

impl<S: Simd> OpenNodes<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Lanes::splat(simd, 0);
        Self {
            first_member: Lanes::splat(simd, NO_MEMBER),
            last_member: zero,
            member_count: zero,
            visit_count: zero,
            start_visit: zero,
            earlier_correct_count: zero,
            recent_correct_count: zero,
        }
    }

    /// Replaces the nodes in the lanes of `mask` with nodes without members.
    #[inline(always)]
    fn clear_lanes(&mut self, mask: LaneMask<S>) {
        let zero = Lanes::splat(self.first_member.simd, 0);
        self.first_member = mask.select(Lanes::splat(zero.simd, NO_MEMBER), self.first_member);
        self.member_count = mask.select(zero, self.member_count);
        self.visit_count = mask.select(zero, self.visit_count);
        self.earlier_correct_count = mask.select(zero, self.earlier_correct_count);
        self.recent_correct_count = mask.select(zero, self.recent_correct_count);
    }

    /// Adds `context` to the nodes in the lanes of `mask`, at a merge that precedes the early visit
    /// `start_visit`.
    #[inline(always)]
    fn add_member(&mut self, mask: LaneMask<S>, context: usize, counts: CountsAtMerge, start_visit: u32) {
        let simd = self.first_member.simd;
        let context = Lanes::splat(simd, context as i32);
        self.first_member = mask.select(self.first_member.min(context), self.first_member);
        self.last_member = mask.select(context, self.last_member);
        self.start_visit = mask.select(Lanes::splat(simd, start_visit as i32), self.start_visit);
        add_masked(&mut self.member_count, mask, 1);
        add_masked(&mut self.visit_count, mask, counts.visit_count);
        add_masked(&mut self.earlier_correct_count, mask, self.recent_correct_count + counts.correct_count);
        self.recent_correct_count = mask.select(Lanes::splat(simd, 0), self.recent_correct_count);
    }
}

/// The counts of a context at the first merge after its first visit.
#[derive(Clone, Copy, Default)]
struct CountsAtMerge {
    visit_count: i32,
    correct_count: i32,
}

/// A condition for reusing the last plan: the first merge after `first_tick` must be within `timesteps`.
struct MergeWindow {
    first_tick: Tick,
    timesteps: RangeInclusive<Timestep>,
}

#[derive(Default)]
pub struct MergePlanner {
    /// Ascending.
    thresholds: LaneArray,
    /// The early visits that can matter under `thresholds`, followed by a sentinel whose timestep is `NEVER`.
    visits: Vec<EarlyVisit>,
    /// The index of each of `visits` in `StateVisits::early_visits`.
    visit_indices: Vec<u32>,
    /// Indexed by candidate.
    counts_at_merge: Vec<CountsAtMerge>,
    /// For each candidate, the lanes in which the last plan merges that candidate into an older node.
    pub absorbed_lanes: Vec<u16>,
    /// One window for each merge of the last plan.
    merge_windows: Vec<MergeWindow>,
}

impl MergePlanner {
    /// Prepares to plan `state` under the ascending `thresholds`.
    pub fn reset_for_state(&mut self, state: StateVisits, thresholds: &LaneArray) {
        self.thresholds = *thresholds;
        self.merge_windows.clear();
        let max_visit_count = thresholds[LANE_COUNT - 1] as u32 + 1;
        let relevant_visits =
            (0..).zip(state.early_visits).filter(|(_, visit)| visit.visit_count <= max_visit_count);
        self.visit_indices.clear();
        self.visit_indices.extend(relevant_visits.map(|(visit_index, _)| visit_index));
        self.visits.clear();
        self.visits
            .extend(self.visit_indices.iter().map(|&visit_index| state.early_visits[visit_index as usize]));
        self.visit_indices.push(state.early_visits.len() as u32);
        self.visits.push(EarlyVisit { timestep: NEVER, ..EarlyVisit::default() });
        self.counts_at_merge.resize(state.candidates.len(), CountsAtMerge::default());
        self.absorbed_lanes.resize(state.candidates.len(), 0);
    }

    /// Returns whether `alpha` merges between the same visits as the alpha of the last plan.
    #[inline(always)]
    pub fn can_reuse_plan(&self, clock: Clock, alpha: u32) -> bool {
        let contains_merge = |window: &MergeWindow| {
            window.timesteps.contains(&clock.find_next_merge(window.first_tick, alpha))
        };
        !self.merge_windows.is_empty() && self.merge_windows.iter().all(contains_merge)
    }

    /// Plans the merges under `alpha`, and registers the merged nodes in `sets`. Returns, for each lane, the
    /// correct predictions that precede the last merge of each of those nodes.
    #[inline(always)]
    pub fn plan_merges<S: Simd>(
        &mut self,
        simd: S,
        state: StateVisits,
        clock: Clock,
        alpha: u32,
        count_buffer: &mut LaneCountBuffer<S>,
        sets: &mut ContextSets,
    ) -> LaneArray {
        self.merge_windows.clear();
        let find_first_merge = |context: usize| {
            state
                .candidates
                .get(context)
                .map_or(NEVER, |candidate| clock.find_next_merge(candidate.first_tick, alpha))
        };
        let thresholds = Lanes::load_array(simd, self.thresholds);
        let mut counts = count_buffer.create_counts(self.visits.len());
        let mut nodes = OpenNodes::new(simd);
        let mut gains = Lanes::splat(simd, 0);
        // The number of candidates that have been visited, and the index of the next of `self.visits`.
        let mut context_count = 0;
        let mut next_visit = 0;
        let mut merge_timestep = find_first_merge(0);
        // Each iteration processes the visits up to the next merge that has a new context, and then that
        // merge.
        while merge_timestep != NEVER {
            let first_new_context = context_count;
            let first_visit = next_visit;
            while self.visits[next_visit].timestep < merge_timestep {
                let visit = self.visits[next_visit];
                let context = visit.context as usize;
                if context >= first_new_context {
                    self.counts_at_merge[context] = CountsAtMerge {
                        visit_count: visit.visit_count as i32,
                        correct_count: visit.correct_count as i32,
                    };
                    context_count = context_count.max(context + 1);
                } else {
                    let is_member = nodes.first_member.simd_le(context as i32)
                        & thresholds.simd_ge(self.counts_at_merge[context].visit_count);
                    add_masked(&mut nodes.visit_count, is_member, 1);
                    add_masked(
                        &mut nodes.recent_correct_count,
                        counts.count_action(is_member, visit.action),
                        1,
                    );
                }
                next_visit += 1;
            }
            self.merge_windows.push(MergeWindow {
                first_tick: state.candidates[first_new_context].first_tick,
                timesteps: self.visits[next_visit - 1].timestep + 1
                    ..=self.visits[next_visit].timestep.min(NEVER - 1),
            });

            let exceeds_threshold = nodes.visit_count.simd_gt(thresholds);
            self.close_nodes(&nodes, exceeds_threshold, &mut gains, sets);
            nodes.clear_lanes(exceeds_threshold);
            counts.clear_lanes(exceeds_threshold);
            for context in first_new_context..context_count {
                let counts_at_merge = self.counts_at_merge[context];
                let is_rare = thresholds.simd_ge(counts_at_merge.visit_count);
                self.absorbed_lanes[context] = (is_rare & nodes.member_count.simd_gt(0)).to_bitmask() as u16;
                nodes.add_member(is_rare, context, counts_at_merge, self.visit_indices[next_visit]);
            }

            merge_timestep = find_first_merge(context_count);
            // The action counts of the new members are needed only if a node can gain another member.
            if merge_timestep != NEVER && nodes.visit_count.simd_le(thresholds).any_true() {
                let period_visits = self.visits[first_visit..next_visit].iter();
                for visit in period_visits.filter(|visit| visit.context as usize >= first_new_context) {
                    let is_member =
                        thresholds.simd_ge(self.counts_at_merge[visit.context as usize].visit_count);
                    counts.count_action(is_member, visit.action);
                }
            }
        }
        if let Some(unmerged_candidate) = state.candidates.get(context_count) {
            self.merge_windows
                .push(MergeWindow { first_tick: unmerged_candidate.first_tick, timesteps: NEVER..=NEVER });
        }
        self.absorbed_lanes[context_count..].fill(0);
        self.close_nodes(&nodes, LaneMask::splat(simd, true), &mut gains, sets);
        gains.to_array()
    }

    /// Registers the nodes in the lanes of `mask` in `sets`, and adds their earlier correct predictions to
    /// `gains`.
    ///
    /// A node with one member is the same as in the unmerged model, and is skipped.
    #[inline(always)]
    fn close_nodes<S: Simd>(
        &self,
        nodes: &OpenNodes<S>,
        mask: LaneMask<S>,
        gains: &mut Lanes<S>,
        sets: &mut ContextSets,
    ) {
        let is_closing = mask & nodes.member_count.simd_gt(1);
        let mut remaining_lanes = is_closing.to_bitmask() as u32;
        if remaining_lanes == 0 {
            return;
        }
        add_masked(gains, is_closing, nodes.earlier_correct_count);
        // A context that is rare under one threshold is rare under all higher thresholds. Two nodes with the
        // same first member, last member and member count therefore have the same members.
        let equals_previous_lane =
            nodes.first_member.simd_eq(nodes.first_member.rotate_elements_right::<1>())
                & nodes.last_member.simd_eq(nodes.last_member.rotate_elements_right::<1>())
                & nodes.member_count.simd_eq(nodes.member_count.rotate_elements_right::<1>());
        let duplicate_lanes =
            equals_previous_lane.to_bitmask() as u32 & remaining_lanes & remaining_lanes << 1;
        let first_members = nodes.first_member.to_array();
        let last_members = nodes.last_member.to_array();
        let member_counts = nodes.member_count.to_array();
        let start_visits = nodes.start_visit.to_array();
        while remaining_lanes != 0 {
            let lane = remaining_lanes.trailing_zeros() as usize % LANE_COUNT;
            let duplicate_count = (duplicate_lanes >> (lane + 1)).trailing_ones();
            let equal_lanes = ((2 << duplicate_count) - 1) << lane;
            remaining_lanes &= !equal_lanes;
            let is_member =
                |context: u32| self.counts_at_merge[context as usize].visit_count <= self.thresholds[lane];
            let set = sets.intern_set(
                first_members[lane] as u32,
                last_members[lane] as u32,
                member_counts[lane] as u32,
                is_member,
            );
            sets.add_use(set, equal_lanes as u16, start_visits[lane] as u32);
        }
    }
}
