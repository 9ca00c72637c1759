//! Inference of the columns that separate episodes: ids, players, scopes, flags and counters.

use hashbrown::HashMap;
use wm_core::error::quote_text;
use wm_core::schema::Role;

use crate::cells::flags::parse_flag;
use crate::inference::names::{
    AMBIGUOUS_END_FLAG_NAMES, AMBIGUOUS_EPISODE_NAMES, AMBIGUOUS_SCOPE_NAMES, COUNTER_NAMES, END_FLAG_NAMES,
    EPISODE_NAMES, PLAYER_NAMES, SCOPE_NAMES, SINGLE_USER_EPISODE_WORDS, START_FLAG_NAMES, STEP_NUMBER_NAMES,
    TIMEOUT_FLAG_NAMES, USER_NAMES, has_word, is_counter_name, is_id_name, is_time_name, matches_name,
};
use crate::inference::proposal::Proposal;
use crate::inference::sample::InferenceSample;

/// Assigns the episode, player, scope, start, end and counter roles that are not given.
pub fn infer_boundaries(proposal: &mut Proposal, sample: &InferenceSample) {
    // `episode=""` requests one long episode.
    let is_single_episode = proposal.is_given(Role::Episode) && proposal.columns[Role::Episode].is_empty();
    let infers_markers = !is_single_episode && !proposal.is_given(Role::End);
    let episode_column = Detector { proposal, sample }.find_episode_column();
    proposal.assign(sample, Role::Episode, episode_column);
    let player_column = Detector { proposal, sample }.find_player_column(is_single_episode);
    proposal.assign(sample, Role::Player, player_column);
    let scope_columns = Detector { proposal, sample }.find_scope_columns();
    proposal.assign(sample, Role::Scope, scope_columns);
    for role in [Role::Start, Role::End, Role::Counter] {
        let detector = Detector { proposal, sample };
        let columns = match role {
            _ if !infers_markers => Vec::new(),
            Role::Start => detector.retain_boundary_flags(detector.find_flag_columns(START_FLAG_NAMES)),
            Role::End => detector.find_end_columns(),
            _ => Vec::from_iter(detector.find_counter_column()),
        };
        proposal.assign(sample, role, columns);
    }
}

/// Asks for the episode column, if it is not given and `is_foreign`, or if the table has no boundaries but
/// seems to have several episodes.
pub fn propose_episode(proposal: &mut Proposal, sample: &InferenceSample, is_foreign: bool) {
    let columns = &proposal.columns;
    let id_columns = columns.list(&[Role::Scope, Role::Episode]);
    let is_named_episode =
        columns[Role::Episode].iter().any(|&column| has_word(&sample.names[column], &["episode"]));
    if proposal.is_given(Role::Episode) || is_named_episode {
        return;
    }
    let detector = Detector { proposal, sample };
    let has_restart = |&column: &usize| !detector.list_restarts(column).is_empty();
    let has_boundaries = columns.file.is_some()
        || !columns.list(&[Role::Episode, Role::Start, Role::End]).is_empty()
        || columns[Role::Counter].iter().any(has_restart);
    let model_schema = proposal.options.model_schema.get_given();
    let (proposed_columns, reason) = if let Some(name) = model_schema.episode.iter().flatten().next()
        && !has_boundaries
    {
        (None, format!("the model was trained with the episode column {}, which is absent", quote_text(name)))
    } else if !has_boundaries && let Some(column) = detector.find_probable_id_column() {
        // The rows of one round can be contiguous too, but a round is not an episode.
        let name = &sample.names[column];
        let proposed_columns = (!is_counter_name(name)).then(|| [id_columns, vec![column]].concat());
        (proposed_columns, format!("{} may be an episode id", quote_text(name)))
    } else if is_foreign {
        let has_proposal = has_boundaries || !id_columns.is_empty();
        (has_proposal.then_some(id_columns), "the table does not state which rows form one episode".into())
    } else {
        return;
    };
    proposal.assign(sample, Role::Scope, []);
    proposal.ask(sample, Role::Episode, proposed_columns, reason);
}

struct Detector<'a> {
    proposal: &'a Proposal,
    sample: &'a InferenceSample,
}

impl Detector<'_> {
    /// Returns the columns that have one of `names`, and neither have a role nor are features.
    fn find_available_columns(&self, names: &[&str]) -> Vec<usize> {
        self.sample.find_conventional_columns(names, &self.proposal.columns.list_unavailable())
    }

    /// Returns the columns that have one of `names`, for a role that an inferred feature can also have. A
    /// model's feature qualifies if it had a role in the model's table, or if the model does not record that.
    fn find_shared_columns(&self, names: &[&str]) -> Vec<usize> {
        let Proposal { options, columns, .. } = self.proposal;
        let had_role = |column: usize| {
            options.model_schema.iter_role_names().any(|name| *name == self.sample.names[column])
        };
        let mut candidates = self.sample.find_conventional_columns(names, &columns.list_assigned());
        candidates.retain(|&column| {
            !columns.features.contains(&column)
                || options.has_model_without_roles()
                || options.model_features.is_some() && had_role(column)
        });
        candidates
    }

    /// Returns the columns that have one of `names`. An ignored column qualifies, unlike a feature.
    fn find_marker_columns(&self, names: &[&str]) -> Vec<usize> {
        let mut excluded_columns = self.proposal.columns.list_unavailable();
        excluded_columns.retain(|column| !self.proposal.columns.ignored.contains(column));
        self.sample.find_conventional_columns(names, &excluded_columns)
    }

    fn find_flag_columns(&self, names: &[&str]) -> Vec<usize> {
        let mut columns = self.find_marker_columns(names);
        columns.retain(|&column| self.sample.columns[column].is_flag_column());
        columns
    }

    fn find_episode_column(&self) -> Option<usize> {
        let names = [EPISODE_NAMES, AMBIGUOUS_EPISODE_NAMES].concat();
        let has_end_column = !self.proposal.columns[Role::End].is_empty()
            || !self.find_marker_columns(END_FLAG_NAMES).is_empty();
        let column =
            *self.find_available_columns(if has_end_column { EPISODE_NAMES } else { &names }).first()?;
        if !matches_name(&self.sample.names[column], SCOPE_NAMES) {
            return Some(column);
        }
        // A scope column such as `run_id` is the episode id only if no other id column subdivides it.
        let pair_count = self.sample.list_row_pairs(&[column]).len();
        let subdivides =
            |&nested_column: &usize| self.sample.list_row_pairs(&[column, nested_column]).len() < pair_count;
        self.find_available_columns(&names).into_iter().find(subdivides).or(Some(column))
    }

    fn find_player_column(&self, is_single_episode: bool) -> Option<usize> {
        let belongs_to_user =
            |&column: &usize| has_word(&self.sample.names[column], SINGLE_USER_EPISODE_WORDS);
        let user_column = self.find_available_columns(USER_NAMES).first().copied().filter(|&column| {
            !is_single_episode
                && self.proposal.columns[Role::Episode].iter().all(belongs_to_user)
                && self.sample.columns[column].count_nonempty_cells() == self.sample.row_count
        });
        self.find_available_columns(PLAYER_NAMES).first().copied().or(user_column)
    }

    fn find_scope_columns(&self) -> Vec<usize> {
        if self.proposal.is_given(Role::Episode) {
            return Vec::new();
        }
        let is_constant = |&column: &usize| self.sample.columns[column].labels.len() == 1;
        let mut scope_columns = self.find_shared_columns(SCOPE_NAMES);
        // A constant id, such as a `game_id` that identifies the game's title, separates no episodes. The
        // other id columns that do vary are therefore added to the scope.
        if self.proposal.columns[Role::Episode].iter().any(is_constant) {
            let mut id_columns = self.find_available_columns(EPISODE_NAMES);
            id_columns.retain(|column| !is_constant(column) && !scope_columns.contains(column));
            scope_columns.extend(id_columns);
        }
        scope_columns
    }

    fn find_end_columns(&self) -> Vec<usize> {
        let ambiguous_columns = self.find_flag_columns(AMBIGUOUS_END_FLAG_NAMES);
        let timeout_columns = self.find_flag_columns(TIMEOUT_FLAG_NAMES);
        if self.proposal.columns[Role::Episode].is_empty() {
            return [self.find_marker_columns(END_FLAG_NAMES), ambiguous_columns, timeout_columns].concat();
        }
        let mut end_columns = [self.find_flag_columns(END_FLAG_NAMES), ambiguous_columns].concat();
        if !end_columns.is_empty() {
            end_columns.extend(timeout_columns);
        }
        self.retain_boundary_flags(end_columns)
    }

    /// Returns the `flag_columns` that mark individual rows. A flag that remains set in consecutive rows of a
    /// group is an attribute of the episode, not a boundary.
    fn retain_boundary_flags(&self, mut flag_columns: Vec<usize>) -> Vec<usize> {
        flag_columns.retain(|&column| {
            let flags: Vec<_> =
                self.sample.columns[column].iter_cells().map(|cell| parse_flag(cell) == Some(true)).collect();
            let mut row_pairs = self.sample.list_row_pairs(&self.proposal.columns.list_group_keys());
            row_pairs.retain(|pair| flags[pair.previous]);
            row_pairs.iter().filter(|pair| flags[pair.current]).count() * 3 <= row_pairs.len() * 2
        });
        flag_columns
    }

    /// Returns the rows in which the number in `column` is lower than in the previous row of the group.
    fn list_restarts(&self, column: usize) -> Vec<usize> {
        let Some(values) = self.sample.columns[column].parse_numbers() else { return Vec::new() };
        let row_pairs = self.sample.list_row_pairs(&self.proposal.columns.list_group_keys());
        row_pairs
            .iter()
            .filter(|pair| values[pair.current] < values[pair.previous])
            .map(|pair| pair.current)
            .collect()
    }

    /// Returns the first step counter that restarts within the sample or, if none does, the first one.
    fn find_counter_column(&self) -> Option<usize> {
        let Self { proposal, sample } = self;
        let id_columns = &proposal.columns[Role::Episode];
        if proposal.is_given(Role::Episode) || proposal.columns.has_boundary_markers() {
            return None;
        }
        let names = if id_columns.is_empty() { COUNTER_NAMES } else { STEP_NUMBER_NAMES };
        let counters = self.find_shared_columns(names).into_iter().filter_map(|column| {
            let values = sample.columns[column].parse_numbers()?;
            let restarts = self.list_restarts(column);
            let restarts_at_initial_value = restarts.iter().all(|&row| values[row] == values[0]);
            let is_counter = if let Some(&id_column) = id_columns.first() {
                // Beside ids, a counter separates only the episodes that reuse an id after other episodes.
                let ids = &sample.columns[id_column].codes;
                let reuses_ids = !restarts.is_empty() && restarts.iter().all(|&row| ids[row] != ids[row - 1]);
                restarts_at_initial_value && reuses_ids && !proposal.is_lenient
            } else if is_time_name(&sample.names[column]) {
                // A time that decreases to any other value indicates unsorted rows.
                restarts_at_initial_value && !restarts.is_empty()
            } else {
                restarts_at_initial_value || restarts.len() * 4 < sample.row_count
            };
            is_counter.then_some((restarts.is_empty(), column))
        });
        counters.min_by_key(|&(has_no_restart, _)| has_no_restart).map(|(_, column)| column)
    }

    /// Returns the first unused column whose values are clustered like episode ids. In an event log without
    /// players, the rows of one case may be scattered, so there the only column of repeated ids qualifies too.
    fn find_probable_id_column(&self) -> Option<usize> {
        let Self { proposal: Proposal { columns, .. }, sample } = self;
        let mut candidates: Vec<_> = sample.iter_columns_except(&columns.list_used()).collect();
        candidates
            .retain(|&column| (2..=sample.row_count * 2 / 3).contains(&sample.columns[column].labels.len()));
        let clustered_column = candidates.iter().copied().find(|&column| self.is_clustered_id(column));
        let is_event_log = columns[Role::Action]
            .iter()
            .all(|&column| has_word(&sample.names[column], &["activity", "event"]));
        candidates.retain(|&column| {
            is_event_log && columns.list_group_keys().is_empty() && is_id_name(&sample.names[column])
        });
        clustered_column.or((candidates.len() == 1).then(|| candidates[0]))
    }

    /// Returns whether the rows of each value of `column` are contiguous. If the column has an id name, it
    /// suffices that each value's rows span at most a tenth of the sample on average.
    fn is_clustered_id(&self, column: usize) -> bool {
        let sample = self.sample;
        let mut row_spans = HashMap::new();
        for (row, &code) in sample.columns[column].codes.iter().enumerate() {
            row_spans.entry(code).or_insert(row..row).end = row + 1;
        }
        let id_count = row_spans.len();
        let total_span: usize = row_spans.values().map(|span| span.len()).sum();
        let name = &sample.names[column];
        let has_id_name =
            is_id_name(name) || matches_name(name, AMBIGUOUS_SCOPE_NAMES) && !self.proposal.is_lenient;
        let is_contiguous = total_span == sample.row_count && (has_id_name || id_count >= 8);
        let is_clustered = has_id_name && id_count >= 20 && total_span * 10 <= id_count * sample.row_count;
        (is_contiguous || is_clustered) && sample.find_time_parser(column).is_none()
    }
}
