//! The gain from merging a set of one state's contexts into one node.
//!
//! A merged node has all the counts of its members, including those from before the merge. From its last
//! merge on, the node therefore predicts as if its members had always been one node, regardless of the cell
//! that merged them. Each distinct set is replayed only once, with sixteen sets in parallel. The counts at the
//! end of that replay are those of the final node, and give its bytes and its score on a test set.

use std::hash::BuildHasher;
use std::mem;
use std::ops::Range;

use fearless_simd::prelude::*;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use wm_core::error::Result;
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;

use super::lanes::{LANE_COUNT, LaneArray, LaneCountBuffer, LaneCounts, LaneMask, Lanes, add_masked};
use super::node_scorer::NodeScorer;
use super::scores::{CellScores, NodeScore};
use super::visit_filter::VisitFilter;
use super::visits::{ContextAction, StateVisits};

/// The number of sets whose visits are selected together. Each set is one bit of
/// `ContextSets::membership_masks`.
const BATCH_SIZE: usize = u64::BITS as usize;
/// The identity element of `unite_ranges`.
const EMPTY_RANGE: Range<usize> = Range { start: usize::MAX, end: 0 };
const VISITS_PER_CANCELLATION_CHECK: usize = 1 << 20;
/// Clearing a hash table takes time proportional to its capacity, so a larger table is dropped between
/// states.
const MAX_RETAINED_CAPACITY: usize = 1 << 10;

/// The candidates from `first_member` to `last_member`, except the excluded candidates.
struct ContextSet {
    first_member: u32,
    last_member: u32,
    /// The range of `ContextSets::exclusions` that lists the excluded candidates, ascending.
    exclusion_range: Range<u32>,
    /// The head of the linked list of the set's uses, or `NONE`.
    first_use: u32,
}

impl ContextSet {
    fn new(first_member: u32, last_member: u32, exclusion_range: Range<u32>) -> Self {
        Self { first_member, last_member, exclusion_range, first_use: NONE }
    }

    fn get_exclusions<'a>(&self, exclusions: &'a [u32]) -> &'a [u32] {
        &exclusions[self.exclusion_range.start as usize..self.exclusion_range.end as usize]
    }

    fn compute_hash(&self, exclusions: &[u32]) -> u64 {
        let bounds = u64::from(self.first_member) << 32 | u64::from(self.last_member);
        let key = self
            .get_exclusions(exclusions)
            .iter()
            .fold(bounds, |key, &context| key.rotate_left(11) ^ u64::from(context));
        FixedState::default().hash_one(key)
    }
}

/// One occurrence of a set as a node: in `plan_lanes` of `plan`, from the early visit `start_visit` on.
#[derive(Clone, Copy)]
struct SetUse {
    plan: u32,
    /// A nonempty mask of consecutive lanes.
    plan_lanes: u16,
    /// The lane in which the set is replayed.
    replay_lane: u16,
    start_visit: u32,
    /// Until the set is replayed, the next use of the same set. After that, the next use with the same
    /// `start_visit`.
    next_use: u32,
}

impl SetUse {
    #[inline(always)]
    fn get_lane_range(&self) -> Range<usize> {
        self.plan_lanes.trailing_zeros() as usize..LANE_COUNT - self.plan_lanes.leading_zeros() as usize
    }
}

/// The distinct sets of contexts that the plans of one state merge.
#[derive(Default)]
pub struct ContextSets {
    /// Starts with a singleton set for each candidate, so the id of a singleton is its candidate index.
    sets: Vec<ContextSet>,
    exclusions: Vec<u32>,
    /// The ids of the sets with two or more members.
    set_index: HashTable<Id>,
    uses: Vec<SetUse>,
    plan_count: u32,
    replay_order: Vec<Id>,
    /// For each candidate, a bit for each set of the current batch that contains the candidate.
    membership_masks: Vec<u64>,
    /// For each early visit, the head of the linked list of the uses that start at that visit, or `NONE`.
    uses_by_start_visit: Vec<u32>,
    /// For each candidate, the index of its first early visit.
    first_visits: Vec<u32>,
    visit_filter: VisitFilter,
    /// Entry `i` is the sum of the scores of the first `i` singleton sets. It grows as they are replayed.
    singleton_prefix_sums: Vec<NodeScore>,
}

/// The buffers with which `ContextSets::add_gains` replays and scores sets, and the totals of their scores.
pub struct ReplayBuffers<S: Simd> {
    pub count_buffer: LaneCountBuffer<S>,
    pub node_scorer: NodeScorer<S>,
    /// The score of the set in each lane of the current group.
    pub scores: [NodeScore; LANE_COUNT],
    pub cell_scores: CellScores,
}

/// Returns the smallest range that contains `left` and `right`.
fn unite_ranges(left: Range<usize>, right: Range<usize>) -> Range<usize> {
    left.start.min(right.start)..left.end.max(right.end)
}

impl ContextSets {
    /// Removes all sets and uses, and adds the singleton sets of `state`.
    pub fn reset_for_state(&mut self, state: StateVisits) {
        self.sets.clear();
        self.sets.extend(
            (0..state.candidates.len() as u32).map(|context| ContextSet::new(context, context, 0..0)),
        );
        self.exclusions.clear();
        self.uses.clear();
        self.plan_count = 0;
        if self.set_index.capacity() > MAX_RETAINED_CAPACITY {
            self.set_index = HashTable::new();
        }
        self.set_index.clear();
    }

    /// Returns the id of the set of the `member_count` contexts in `first_member..=last_member` that satisfy
    /// `is_member`.
    #[inline]
    pub fn intern_set(
        &mut self,
        first_member: u32,
        last_member: u32,
        member_count: u32,
        is_member: impl Fn(u32) -> bool,
    ) -> Id {
        let Self { sets, exclusions, set_index, .. } = self;
        let exclusion_start = exclusions.len() as u32;
        if member_count <= last_member - first_member {
            exclusions.extend((first_member + 1..last_member).filter(|&context| !is_member(context)));
        }
        let set = ContextSet::new(first_member, last_member, exclusion_start..exclusions.len() as u32);
        let is_equal_set = |&other_id: &Id| {
            let other = &sets[other_id as usize];
            other.first_member == first_member
                && other.last_member == last_member
                && other.exclusion_range.len() == set.exclusion_range.len()
                && (set.exclusion_range.is_empty()
                    || other.get_exclusions(exclusions) == set.get_exclusions(exclusions))
        };
        let hash = set.compute_hash(exclusions);
        if let Some(&existing_id) = set_index.find(hash, is_equal_set) {
            exclusions.truncate(exclusion_start as usize);
            return existing_id;
        }
        let set_id = sets.len() as Id;
        sets.push(set);
        set_index.insert_unique(hash, set_id, |&other_id| sets[other_id as usize].compute_hash(exclusions));
        set_id
    }

    /// Makes a new plan the current plan. The plans of a state are numbered from 0.
    #[inline]
    pub fn start_plan(&mut self) {
        self.plan_count += 1;
    }

    /// Records that the set `set_id` is a node in `plan_lanes` of the current plan, from the early visit
    /// `start_visit` on.
    #[inline]
    pub fn add_use(&mut self, set_id: Id, plan_lanes: u16, start_visit: u32) {
        let next_use = mem::replace(&mut self.sets[set_id as usize].first_use, self.uses.len() as u32);
        self.uses.push(SetUse {
            plan: self.plan_count - 1,
            plan_lanes,
            replay_lane: 0,
            start_visit,
            next_use,
        });
    }

    /// For each use, adds to `plan_gains` the set's correct predictions from the use's start on, minus the
    /// correct predictions of its members as separate nodes over the entire log. Also adds to the
    /// `cell_scores` of `buffers` the set's score, minus the scores of its members.
    #[inline(always)]
    pub fn add_gains<S: Simd>(
        &mut self,
        simd: S,
        state: StateVisits,
        context_actions: &[ContextAction],
        buffers: &mut ReplayBuffers<S>,
        plan_gains: &mut [LaneArray],
        job_context: &JobContext,
    ) -> Result<()> {
        if self.uses.is_empty() {
            return Ok(());
        }
        let ReplayBuffers { count_buffer, node_scorer, scores, cell_scores } = buffers;
        self.prepare_replay(state);
        let replay_order = mem::take(&mut self.replay_order);
        let mut visit_filter = mem::take(&mut self.visit_filter);
        visit_filter.reset_index();
        for (batch_index, batch) in replay_order.chunks(BATCH_SIZE).enumerate() {
            if batch_index > 0 {
                job_context.check_cancelled()?;
            }
            let context_range = self.mark_members(batch);
            let transitions = visit_filter.select_visits(
                state,
                context_actions,
                &self.membership_masks,
                context_range.clone(),
            );
            node_scorer.start_batch(transitions, context_actions);
            let visit_count = state.transition_weights.map_or(transitions.len(), |weights| {
                transitions.iter().map(|&transition| weights[transition as usize] as usize).sum()
            });
            let test_visits = state.get_test_visits(context_range.clone());
            for (mask_shift, group) in (0..).step_by(LANE_COUNT).zip(batch.chunks(LANE_COUNT)) {
                let mut counts = count_buffer.create_counts(visit_count);
                let correct_counts = self.count_visits(
                    state,
                    transitions,
                    context_actions,
                    mask_shift,
                    &mut counts,
                    job_context,
                )?;
                let group_scores = &mut scores[..group.len()];
                for (score, count) in group_scores.iter_mut().zip(correct_counts.to_array()) {
                    *score = NodeScore { correct_count: count.into(), ..NodeScore::default() };
                }
                node_scorer.score_nodes(
                    &counts,
                    test_visits,
                    &self.membership_masks,
                    mask_shift,
                    group_scores,
                );
                drop(counts);
                self.subtract_member_scores(group, group_scores);
                let visit_range = self.sort_uses_by_start(group, group_scores, cell_scores);
                let mut set_gains = LaneArray::default();
                for (gain, score) in set_gains.iter_mut().zip(&*group_scores) {
                    *gain = score.correct_count as i32;
                }
                let set_gains = Lanes::load_array(simd, set_gains);
                self.distribute_gains(state, set_gains, visit_range, mask_shift, count_buffer, plan_gains);
            }
            self.membership_masks[context_range].fill(0);
        }
        self.replay_order = replay_order;
        self.visit_filter = visit_filter;
        Ok(())
    }

    /// Adds the visits of `transitions` to the `counts` of the sets from bit `mask_shift` of the batch on.
    /// Returns each set's correct predictions, or zeros if the visits are not in order.
    #[inline(always)]
    fn count_visits<S: Simd>(
        &self,
        state: StateVisits,
        transitions: &[Id],
        context_actions: &[ContextAction],
        mask_shift: usize,
        counts: &mut LaneCounts<S>,
        job_context: &JobContext,
    ) -> Result<Lanes<S>> {
        let simd = counts.get_argmax_actions().simd;
        let mut correct_counts = Lanes::splat(simd, 0);
        for block in transitions.chunks(VISITS_PER_CANCELLATION_CHECK) {
            for &transition in block {
                let ContextAction { context, action } = context_actions[transition as usize];
                let is_member =
                    LaneMask::from_bitmask(simd, self.membership_masks[context as usize] >> mask_shift);
                match state.transition_weights {
                    Some(weights) => {
                        _ = counts.add_count(is_member, action, weights[transition as usize] as i32)
                    }
                    None => add_masked(&mut correct_counts, counts.count_action(is_member, action), 1),
                }
            }
            if block.len() == VISITS_PER_CANCELLATION_CHECK {
                job_context.check_cancelled()?;
            }
        }
        Ok(correct_counts)
    }

    /// Fills `replay_order` and `first_visits`, and sizes the buffers for `state`.
    fn prepare_replay(&mut self, state: StateVisits) {
        // Sets are sorted by last member, then by descending first member. Adjacent sets then share members,
        // and every set follows the singleton sets of its members.
        self.replay_order.clear();
        self.replay_order.extend(0..self.sets.len() as Id);
        self.replay_order.sort_unstable_by_key(|&set_id| {
            let ContextSet { first_member, last_member, .. } = self.sets[set_id as usize];
            u64::from(last_member) << 32 | u64::from(!first_member)
        });
        self.singleton_prefix_sums.clear();
        self.singleton_prefix_sums.push(NodeScore::default());
        self.membership_masks.resize(state.candidates.len(), 0);
        self.uses_by_start_visit.resize(state.early_visits.len() + 1, NONE);
        let first_visits = (0..).zip(state.early_visits).filter(|(_, visit)| visit.visit_count == 1);
        self.first_visits.clear();
        self.first_visits.extend(first_visits.map(|(visit_index, _)| visit_index));
    }

    /// Fills `membership_masks` for the sets of `batch`. Returns a range of candidates that contains all
    /// their members.
    fn mark_members(&mut self, batch: &[Id]) -> Range<usize> {
        let mut context_range = EMPTY_RANGE;
        for (bit, &set_id) in batch.iter().enumerate() {
            let set = &self.sets[set_id as usize];
            let set_range = set.first_member as usize..set.last_member as usize + 1;
            context_range = unite_ranges(context_range, set_range.clone());
            for mask in &mut self.membership_masks[set_range] {
                *mask |= 1 << bit;
            }
            for &context in set.get_exclusions(&self.exclusions) {
                self.membership_masks[context as usize] &= !(1 << bit);
            }
        }
        context_range
    }

    /// Subtracts from the `scores` of the sets of `group` the scores of their members as separate nodes.
    #[inline(always)]
    fn subtract_member_scores(&mut self, group: &[Id], scores: &mut [NodeScore]) {
        for (&set_id, score) in group.iter().zip(scores) {
            let set = &self.sets[set_id as usize];
            let prefix_sums = &mut self.singleton_prefix_sums;
            if set.first_member == set.last_member {
                let mut prefix_sum = prefix_sums[set.first_member as usize];
                prefix_sum += *score;
                prefix_sums.push(prefix_sum);
            }
            *score -= prefix_sums[set.last_member as usize + 1];
            *score += prefix_sums[set.first_member as usize];
            for &context in set.get_exclusions(&self.exclusions) {
                *score += prefix_sums[context as usize + 1];
                *score -= prefix_sums[context as usize];
            }
        }
    }

    /// Moves the uses of the sets of `group` into the lists of `uses_by_start_visit`, and adds each set's
    /// entry of `scores` to the cells of its uses.
    ///
    /// Returns the range of early visits from the first visit of any member of a used set to the last start
    /// of a use.
    #[inline(always)]
    fn sort_uses_by_start(
        &mut self,
        group: &[Id],
        scores: &[NodeScore],
        cell_scores: &mut CellScores,
    ) -> Range<usize> {
        let mut visit_range = EMPTY_RANGE;
        for (lane, &set_id) in group.iter().enumerate() {
            let set = &self.sets[set_id as usize];
            let mut use_index = set.first_use;
            while let Some(set_use) = self.uses.get_mut(use_index as usize) {
                let first_visit = self.first_visits[set.first_member as usize] as usize;
                visit_range = unite_ranges(visit_range, first_visit..set_use.start_visit as usize + 1);
                cell_scores.add_score(set_use.plan as usize, set_use.get_lane_range(), scores[lane]);
                set_use.replay_lane = lane as u16;
                let previous_head =
                    mem::replace(&mut self.uses_by_start_visit[set_use.start_visit as usize], use_index);
                use_index = mem::replace(&mut set_use.next_use, previous_head);
            }
        }
        visit_range
    }

    /// Adds the gain of each use in `uses_by_start_visit` to `plan_gains`, and empties those lists.
    ///
    /// The early visits of `visit_range` are replayed again, to subtract from `set_gains` the correct
    /// predictions that precede the start of each use.
    #[inline(always)]
    fn distribute_gains<S: Simd>(
        &mut self,
        state: StateVisits,
        mut set_gains: Lanes<S>,
        visit_range: Range<usize>,
        mask_shift: usize,
        count_buffer: &mut LaneCountBuffer<S>,
        plan_gains: &mut [LaneArray],
    ) {
        let simd = set_gains.simd;
        let mut counts = count_buffer.create_counts(visit_range.len());
        for visit_index in visit_range {
            let mut use_index = mem::replace(&mut self.uses_by_start_visit[visit_index], NONE);
            while let Some(set_use) = self.uses.get(use_index as usize) {
                let stored_gains = &mut plan_gains[set_use.plan as usize];
                let mut gains = Lanes::load_array(simd, *stored_gains);
                let plan_lanes = LaneMask::from_bitmask(simd, set_use.plan_lanes.into());
                add_masked(&mut gains, plan_lanes, set_gains[set_use.replay_lane as usize]);
                *stored_gains = gains.to_array();
                use_index = set_use.next_use;
            }
            if let Some(visit) = state.early_visits.get(visit_index) {
                let is_member =
                    LaneMask::from_bitmask(simd, self.membership_masks[visit.context as usize] >> mask_shift);
                add_masked(&mut set_gains, counts.count_action(is_member, visit.action), -1);
            }
        }
    }
}
