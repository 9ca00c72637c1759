//! Selects the split of a leaf whose gain exceeds the required gain by the largest amount.

use std::cmp::Reverse;

use super::columns::{SENTINEL_CODE_COUNT, from_code};
use super::critical_value::CriticalValue;
use super::gain::{Gain, GainCalculator, Moments, estimate_null_gain};
use super::leaf::Leaf;
use super::nodes::{MAX_DEPTH, NodeIndex, Nodes};
use super::slots::EqualityTest;
use super::split::{SplitCase, SplitProposal};
use super::split_statistics::SplitStatistics;
use super::thresholds::{CutPoint, FeatureColumn, ThresholdScanner};
use super::window::Window;
use crate::numbers::{LabelNumbers, is_packed};

/// A leaf with at least twice this many steps is first searched through a sample of this size.
const SAMPLE_SIZE: usize = 1024;
/// The approximate limit on the cells that one search counts, which bounds the latency of a step.
const MAX_COUNTED_CELLS: usize = 1 << 18;
/// The approximate limit on the numbers that one search sorts, and the maximum size of a sample.
const MAX_SORTED_NUMBERS: usize = 1 << 13;
/// The cost of sorting one number, relative to counting one cell.
const SORT_COST: usize = 16;
/// A column's thresholds are highly correlated, so the null gain treats them as this many independent tests.
const TESTS_PER_MEASUREMENT_COLUMN: usize = 8;
/// The multiple of the null gain at which a result from a sample or from a lookahead is accepted.
const DECISIVE_MULTIPLE: f64 = 8.0;
/// The factor by which the primary columns, the features and the previous action, are preferred. The other
/// columns are often informative only through their correlation with a primary column.
const PRIMARY_PREFERENCE: f64 = 1.3;
/// A split is marginal if its gain is less than this multiple of the required gain.
const MARGINAL_MULTIPLE: f64 = 1.5;
/// A lookahead is skipped in a leaf that misclassifies fewer of its steps.
const MIN_LOOKAHEAD_ERRORS: u64 = 32;
/// A leaf with more actions than this is sampled instead of precounted.
const MAX_PRECOUNT_ACTIONS: usize = 32;
/// With no more labels than this in a column, a threshold is equivalent to an equality test.
const MAX_UNORDERED_LABELS: usize = 3;

/// Whether `leaf` is large, but can still be searched without sampling if its contingency table is kept up to
/// date.
pub fn should_precount(leaf: &Leaf, measurement_features: &[usize]) -> bool {
    leaf.steps.len() > 4 * SAMPLE_SIZE
        && leaf.actions.action_count() <= MAX_PRECOUNT_ACTIONS
        && measurement_features.is_empty()
}

/// The gain that a split must exceed, by the type of its column.
#[derive(Clone, Copy)]
struct RequiredGain {
    primary: f64,
    secondary: f64,
}

impl RequiredGain {
    fn get(self, is_primary: bool) -> f64 {
        if is_primary { self.primary } else { self.secondary }
    }

    /// Returns the value by which splits are ranked. It is positive only if `gain` is sufficient.
    fn compute_surplus(self, gain: Gain, is_primary: bool) -> f64 {
        (f64::from(gain) - self.get(is_primary)) * if is_primary { PRIMARY_PREFERENCE } else { 1.0 }
    }
}

#[derive(Clone, Copy)]
struct ScoredEqualityTest {
    test: EqualityTest,
    gain: Gain,
    surplus: f64,
}

/// The parts of a tree that a search needs, borrowed separately from the nodes that the search applies to.
pub struct SplitSearch<'a> {
    pub statistics: &'a mut SplitStatistics,
    pub window: &'a Window,
    pub numbers: &'a LabelNumbers,
    pub measurement_features: &'a [usize],
    pub critical_value: CriticalValue,
}

impl SplitSearch<'_> {
    /// Returns the best significant split of the leaf at `leaf_index`, truncated to stay within `MAX_DEPTH`.
    ///
    /// If no split is significant and `allow_lookahead` is true, the result may come from
    /// `find_lookahead_split`.
    pub fn propose_split(
        &mut self,
        nodes: &mut Nodes,
        leaf_index: NodeIndex,
        allow_lookahead: bool,
    ) -> Option<SplitProposal> {
        let remaining_depth = MAX_DEPTH - nodes.get_depth(leaf_index);
        let leaf = nodes.get_leaf_mut(leaf_index);
        if remaining_depth == 0 || leaf.actions.action_count() < 2 {
            return None;
        }
        let mut proposal =
            self.search_small_sample(leaf).or_else(|| self.search_leaf(leaf, allow_lookahead))?;
        proposal.cases.truncate(remaining_depth);
        Some(proposal)
    }

    /// Splits the leaf at `leaf_index`, and returns the new leaves.
    /// See `Nodes::replace_leaf` for `free_pair`.
    pub fn apply_split(
        &self,
        nodes: &mut Nodes,
        leaf_index: NodeIndex,
        proposal: &SplitProposal,
        free_pair: Option<NodeIndex>,
    ) -> Vec<NodeIndex> {
        let leaf = nodes.get_leaf_mut(leaf_index);
        let mut new_leaves = proposal.partition_leaf(leaf, self.window, self.numbers);
        self.statistics.transfer_table(self.window, leaf, &mut new_leaves);
        nodes.replace_leaf(leaf_index, proposal, new_leaves, free_pair)
    }

    /// Estimates the cost of searching a leaf with `step_count` steps, in units of one counted cell.
    pub fn estimate_cost(&self, step_count: usize) -> usize {
        let cell_count = step_count.min(self.get_max_sample_size()) * self.window.columns.column_count();
        let sorted_count = (step_count * self.count_measurement_columns()).min(2 * MAX_SORTED_NUMBERS);
        cell_count + sorted_count * SORT_COST
    }

    fn get_max_sample_size(&self) -> usize {
        let max_cells =
            if self.measurement_features.is_empty() { MAX_COUNTED_CELLS } else { MAX_COUNTED_CELLS / 2 };
        (max_cells / self.window.columns.column_count()).clamp(SAMPLE_SIZE, MAX_SORTED_NUMBERS)
    }

    fn count_measurement_columns(&self) -> usize {
        self.measurement_features.len() * (1 + self.window.columns.lags.state_count)
    }

    /// Returns the first slot that is not in a primary column.
    fn get_first_secondary_slot(&self) -> usize {
        self.statistics.slots.get_column_slots(self.window.columns.primary_column_count()).start
    }

    /// Returns a split that is decisive in a sample of `SAMPLE_SIZE` steps, which avoids counting a large
    /// `leaf`.
    fn search_small_sample(&mut self, leaf: &Leaf) -> Option<SplitProposal> {
        // With measurements, `list_measurement_columns` draws its own sample.
        if leaf.steps.len() < 2 * SAMPLE_SIZE || !self.measurement_features.is_empty() {
            return None;
        }
        let proposal =
            self.find_best_split(&mut leaf.sample_steps(self.window, SAMPLE_SIZE), DECISIVE_MULTIPLE)?;
        Some(proposal.extrapolate_gains(SAMPLE_SIZE, leaf.steps.len()))
    }

    /// Searches all the steps of `leaf`, or a sample of the maximum size if that would take too long.
    fn search_leaf(&mut self, leaf: &mut Leaf, allow_lookahead: bool) -> Option<SplitProposal> {
        let step_count = leaf.steps.len();
        let max_sample_size = self.get_max_sample_size();
        let searched_leaf =
            if step_count > max_sample_size && !should_precount(leaf, self.measurement_features) {
                &mut leaf.sample_steps(self.window, max_sample_size)
            } else {
                leaf
            };
        let mut proposal = self.find_best_split(searched_leaf, 0.0);
        if proposal.is_none() && allow_lookahead {
            proposal = self.find_lookahead_split(searched_leaf);
        }
        Some(proposal?.extrapolate_gains(searched_leaf.steps.len(), step_count))
    }

    /// Returns a split whose yes branch has a decisive split, as when the action is the XOR of two features.
    ///
    /// Only one split is tried: the test on a primary column that partitions `leaf` most evenly.
    fn find_lookahead_split(&mut self, leaf: &mut Leaf) -> Option<SplitProposal> {
        let step_count = leaf.steps.len() as u64;
        if step_count - leaf.actions.get_max_count() < MIN_LOOKAHEAD_ERRORS {
            return None;
        }
        self.statistics.count_candidates(self.window, leaf);
        let first_secondary_slot = self.get_first_secondary_slot();
        let balanced_candidate = self
            .statistics
            .get_candidates()
            .iter()
            .filter(|candidate| candidate.slot < first_secondary_slot)
            .min_by_key(|candidate| {
                (candidate.yes_moments.step_count.abs_diff(step_count / 2), candidate.slot)
            })?;
        let EqualityTest { column, code } = self.statistics.slots.get_test(balanced_candidate.slot);
        let yes_steps = leaf.steps.iter().copied().filter(|&step| self.window.get_row(step)[column] == code);
        let mut yes_leaf = Leaf::from_steps(self.window, yes_steps);
        let yes_step_count = yes_leaf.steps.len();
        if yes_step_count > self.get_max_sample_size() {
            yes_leaf = yes_leaf.sample_steps(self.window, self.get_max_sample_size());
        }
        let child_proposal = self.find_best_split(&mut yes_leaf, DECISIVE_MULTIPLE)?;
        let gain = child_proposal.extrapolate_gains(yes_leaf.steps.len(), yes_step_count).get_gain();
        Some(SplitProposal {
            column,
            cases: vec![SplitCase { code, gain }],
            threshold_feature: None,
            is_marginal: false,
        })
    }

    /// Returns the significant split of `leaf` with the highest surplus, unless its gain is below
    /// `min_multiple` times the null gain.
    fn find_best_split(&mut self, leaf: &mut Leaf, min_multiple: f64) -> Option<SplitProposal> {
        self.statistics.count_candidates(self.window, leaf);
        let calculator = GainCalculator::new(Moments::from_histogram(&leaf.actions));
        let test_count = self.statistics.get_candidates().len()
            + TESTS_PER_MEASUREMENT_COLUMN * self.count_measurement_columns();
        let null_gain = estimate_null_gain(&leaf.actions, test_count);
        let required_gain = RequiredGain {
            primary: null_gain * self.critical_value.get_primary_multiple(),
            secondary: null_gain * self.critical_value.get_secondary_multiple(),
        };
        let best_equality = self.find_best_equality_test(&calculator, required_gain);
        let best_cut = self.find_better_cut(leaf, best_equality, required_gain);
        let (column, gain) = match (best_cut, best_equality) {
            (Some(cut), _) => (cut.feature_column.column, f64::from(cut.gain)),
            (None, Some(equality)) => (equality.test.column, f64::from(equality.gain)),
            (None, None) => return None,
        };
        if gain < min_multiple * null_gain {
            return None;
        }
        let column_required_gain = required_gain.get(column < self.window.columns.primary_column_count());
        let cases = match best_cut {
            Some(cut) => vec![SplitCase { code: cut.compute_threshold(), gain: cut.gain }],
            None => {
                self.list_equality_cases(column, &calculator, column_required_gain.max(gain / 2.0) as Gain)
            }
        };
        Some(SplitProposal {
            column,
            cases,
            threshold_feature: best_cut.map(|cut| cut.feature_column.feature as u16),
            is_marginal: gain < MARGINAL_MULTIPLE * column_required_gain,
        })
    }

    /// Returns the counted candidate with the highest positive surplus. A tie selects the lower slot.
    fn find_best_equality_test(
        &self,
        calculator: &GainCalculator,
        required_gain: RequiredGain,
    ) -> Option<ScoredEqualityTest> {
        let first_secondary_slot = self.get_first_secondary_slot();
        let (surplus, candidate) = self
            .statistics
            .get_candidates()
            .iter()
            .map(|candidate| {
                let is_primary = candidate.slot < first_secondary_slot;
                (required_gain.compute_surplus(candidate.compute_gain(calculator), is_primary), candidate)
            })
            .filter(|&(surplus, _)| surplus > 0.0)
            .max_by(|(left_surplus, left), (right_surplus, right)| {
                left_surplus.total_cmp(right_surplus).then(right.slot.cmp(&left.slot))
            })?;
        let test = self.statistics.slots.get_test(candidate.slot);
        Some(ScoredEqualityTest { test, gain: candidate.compute_gain(calculator), surplus })
    }

    /// Returns the cut point with the highest surplus, if that is positive and exceeds the surplus of
    /// `best_equality`.
    fn find_better_cut(
        &self,
        leaf: &Leaf,
        best_equality: Option<ScoredEqualityTest>,
        required_gain: RequiredGain,
    ) -> Option<CutPoint> {
        let mut feature_columns = self.list_measurement_columns(leaf);
        if let Some(equality) = best_equality
            && leaf.steps.len() <= 2 * MAX_SORTED_NUMBERS
            && let Some(feature_column) = self.get_ordered_column(equality.test)
            && !feature_columns.contains(&feature_column)
        {
            feature_columns.push(feature_column);
        }
        if feature_columns.is_empty() {
            return None;
        }
        let primary_column_count = self.window.columns.primary_column_count();
        let compute_surplus = |cut: &CutPoint| {
            required_gain.compute_surplus(cut.gain, cut.feature_column.column < primary_column_count)
        };
        let min_surplus = best_equality.map_or(0.0, |equality| equality.surplus);
        let mut scanner = ThresholdScanner::new(self.window, self.numbers, leaf);
        feature_columns
            .into_iter()
            .filter_map(|feature_column| scanner.find_best_cut(feature_column))
            .filter(|cut| compute_surplus(cut) > min_surplus)
            .max_by(|left, right| compute_surplus(left).total_cmp(&compute_surplus(right)))
    }

    /// Lists the columns of the measurement features. If sorting all of those columns would exceed
    /// `MAX_SORTED_NUMBERS`, only the columns with the highest gains in a sample of `leaf` are listed.
    fn list_measurement_columns(&self, leaf: &Leaf) -> Vec<FeatureColumn> {
        let mut feature_columns = Vec::new();
        for &feature in self.measurement_features {
            let columns = self.window.columns.iter_feature_columns(feature);
            feature_columns.extend(columns.map(|column| FeatureColumn { column, feature }));
        }
        let sample_size = (MAX_SORTED_NUMBERS / feature_columns.len().max(1)).max(SAMPLE_SIZE / 16);
        if !feature_columns.is_empty() && leaf.steps.len() > sample_size {
            let sample = leaf.sample_steps(self.window, sample_size);
            let mut scanner = ThresholdScanner::new(self.window, self.numbers, &sample);
            feature_columns.sort_by_cached_key(|&feature_column| {
                let is_primary = feature_column.column == feature_column.feature;
                let preference = if is_primary { PRIMARY_PREFERENCE } else { 1.0 };
                let gain = scanner.find_best_cut(feature_column).map_or(0, |cut| cut.gain);
                Reverse((f64::from(gain) * preference) as u64)
            });
            feature_columns.truncate((MAX_SORTED_NUMBERS / leaf.steps.len()).max(1));
        }
        feature_columns
    }

    /// Returns the column of `test` if its label is a number and a threshold there could have a higher gain.
    fn get_ordered_column(&self, EqualityTest { column, code }: EqualityTest) -> Option<FeatureColumn> {
        let feature = self.window.columns.get_feature(column)?;
        let slot_count = self.statistics.slots.get_column_slots(column).len();
        let is_ordered = is_packed(self.numbers.get_packed_number(feature, from_code(code)))
            && slot_count > SENTINEL_CODE_COUNT as usize + MAX_UNORDERED_LABELS
            && self.statistics.iter_column_candidates(column).count() > MAX_UNORDERED_LABELS;
        is_ordered.then_some(FeatureColumn { column, feature })
    }

    /// Lists the equality tests on `column` with at least `min_gain`, in descending order of gain.
    ///
    /// After the first case, the list ends before the cases would match more than a quarter of the steps.
    /// Returning several cases avoids a separate search for each of a column's many values, which would take
    /// quadratic time.
    fn list_equality_cases(
        &self,
        column: usize,
        calculator: &GainCalculator,
        min_gain: Gain,
    ) -> Vec<SplitCase> {
        let mut ranked_candidates: Vec<_> = self
            .statistics
            .iter_column_candidates(column)
            .map(|candidate| (candidate.compute_gain(calculator), candidate))
            .filter(|&(gain, _)| gain >= min_gain)
            .collect();
        // Of two complementary tests, the test for the rarer value gives the more readable rule: "glitter is
        // 1".
        ranked_candidates.sort_unstable_by_key(|&(gain, candidate)| {
            (Reverse(gain), candidate.yes_moments.step_count, candidate.slot)
        });

        let mut cases = Vec::new();
        let mut matched_step_count = 0;
        for (gain, candidate) in ranked_candidates {
            matched_step_count += candidate.yes_moments.step_count;
            if !cases.is_empty() && matched_step_count > calculator.parent_moments.step_count / 4 {
                break;
            }
            cases.push(SplitCase { code: self.statistics.slots.get_test(candidate.slot).code, gain });
        }
        cases
    }
}
