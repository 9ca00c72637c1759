//! Conventional column names, and predicates that classify a column by its name.
//!
//! A `*_NAMES` list is matched against the complete name, ignoring letter case and punctuation, so `case_id`,
//! `CaseID` and `case.id` are equivalent. If a table has several names of one list, the earliest in the list
//! takes precedence. A `*_WORDS` list is matched against each word of the name.

use wm_core::labels::normalize_label;

use crate::options::ReadOptions;
use crate::table::header::find_column;
use crate::table::reserved_columns::FORMAT_COLUMN;

pub const ACTION_NAMES: &[&str] = &[
    "action",
    "actions",
    "conceptname",
    "activity",
    "activityname",
    "activityid",
    "event",
    "eventname",
    "eventtype",
    "actionname",
    "actionid",
];
/// The subset of `ACTION_NAMES` that marks a table in the documented layout.
pub const LITERAL_ACTION_NAMES: &[&str] = &["action", "actions"];
pub const EPISODE_NAMES: &[&str] = &[
    "episode",
    "episodeid",
    "episodeindex",
    "episodenumber",
    "episodeno",
    "epsid",
    "gameid",
    "caseid",
    "caseconceptname",
    "sessionid",
    "usersession",
    "matchid",
    "traceid",
    "trajectoryid",
    "runid",
    "gamenumber",
    "gameno",
];
/// Names of either an episode id or a feature. They denote an id only if the table has no end column.
pub const AMBIGUOUS_EPISODE_NAMES: &[&str] = &["game", "case", "session", "match", "trace", "trajectory"];
/// Names of scope columns: episode ids often restart for each value of such a column.
pub const SCOPE_NAMES: &[&str] = &["runid", "envid", "subjectid", "participantid"];
/// Names of columns that are sometimes scope columns. Any name that satisfies `is_id_name` may be one too.
pub const AMBIGUOUS_SCOPE_NAMES: &[&str] =
    &["run", "seed", "env", "worker", "trial", "subject", "participant", "user"];
pub const PLAYER_NAMES: &[&str] = &["player", "playerid", "playername"];
/// Names of a user column, which is the player only if each episode belongs to one user.
pub const USER_NAMES: &[&str] = &["userid", "user", "username", "userpseudoid", "visitorid"];
/// Words for an episode that belongs to one user. A case, in contrast, is processed by several users.
pub const SINGLE_USER_EPISODE_WORDS: &[&str] = &["session", "visit", "game", "match"];
pub const END_FLAG_NAMES: &[&str] = &[
    "done",
    "dones",
    "terminated",
    "truncated",
    "terminal",
    "terminals",
    "terminations",
    "truncations",
    "isterminal",
    "islast",
];
/// Names of either an end flag or a count. Such a column ends episodes only if all its cells are flags.
pub const AMBIGUOUS_END_FLAG_NAMES: &[&str] =
    &["isdone", "isterminated", "istruncated", "episodedone", "gameover"];
/// Names of a truncation flag. In a table with episode ids, such a column ends episodes only if there is
/// another end flag, because the column could also record the timeouts of a ball game.
pub const TIMEOUT_FLAG_NAMES: &[&str] = &["timeout", "timeouts"];
pub const START_FLAG_NAMES: &[&str] = &["isfirst", "episodestart", "episodestarts"];
/// Names of a counter that may restart in each episode.
pub const COUNTER_NAMES: &[&str] = &["step", "timestep", "tick", "frame", "time"];
/// The subset of `COUNTER_NAMES` that never restarts within an episode.
pub const STEP_NUMBER_NAMES: &[&str] = &["step", "timestep"];
/// The last words of the names of counters, against which the row order is checked.
const ORDINAL_WORDS: &[&str] = &["step", "timestep", "tick", "frame", "trial", "round", "ply", "seq", "no"];
/// Names of columns in which plain numbers and times of day are interpreted as times.
const TIME_NAMES: &[&str] = &[
    "time",
    "timestamp",
    "timetimestamp",
    "datetime",
    "ts",
    "eventtime",
    "starttime",
    "endtime",
    "unixtime",
    "timeofday",
];
/// Words that mark a numeric column as a time if its values are as large as a recent Unix time.
pub const TIME_WORDS: &[&str] = &["time", "timestamp", "date", "ts", "epoch", "created"];
/// Words that mark a column as a time even if its cells cannot be parsed.
pub const TIMESTAMP_WORDS: &[&str] = &["timestamp", "datetime"];
/// Words that, like `TIME_WORDS`, mark a column of increasing fractional numbers as a clock.
pub const ELAPSED_TIME_WORDS: &[&str] = &["t", "elapsed"];
/// Words that mark a column as a duration or a countdown, even if its name also has one of `TIME_WORDS`.
pub const DURATION_WORDS: &[&str] =
    &["left", "remaining", "elapsed", "spent", "taken", "since", "until", "duration", "delta", "limit"];
const START_TIME_WORDS: &[&str] = &["start", "started", "begin", "began", "when", "starttime"];
/// Words that mark a column of nearly unique integers as an identifier rather than a measurement.
pub const IDENTIFIER_WORDS: &[&str] =
    &["id", "row", "index", "idx", "seq", "sequence", "serial", "seed", "hash", "uid"];
/// Words that suggest an action column with an unconventional name.
const ACTION_WORDS: &[&str] =
    &["action", "act", "activity", "event", "move", "command", "cmd", "choice", "response", "decision"];
/// Words that, with one of `ACTION_WORDS`, denote something other than the current action.
const NON_ACTION_WORDS: &[&str] = &["next", "number", "no", "count", "id", "time"];
/// Labels of a spreadsheet's row of totals.
const TOTALS_LABELS: &[&str] = &["total", "totals", "grandtotal", "sum"];
/// Names of columns whose values are known only after the action.
pub const LEAKAGE_NAMES: &[&str] = &[
    "reward",
    "rewards",
    "return",
    "returns",
    "outcome",
    "score",
    "result",
    "won",
    "win",
    "winner",
    "finalscore",
    "finalreward",
    "totalreward",
    "cumulativereward",
    "episodereturn",
    "episodereward",
    "payoff",
    "newstate",
    "newobs",
    "newobservation",
    "nextstate",
    "nextobs",
    "nextobservation",
    "nextobservations",
    "nextaction",
];
/// Words that suggest a value that is known only after the action.
const LEAKAGE_WORDS: &[&str] = &["action", "actions", "reward", "rewards", "next"];
/// Words like `LEAKAGE_WORDS`, which a written log may have in a feature's name without a `FORMAT_COLUMN`.
const OUTCOME_WORDS: &[&str] = &["result", "outcome", "winner"];
const STATE_WORDS: &[&str] = &["state", "obs", "observation"];
/// Words for values that are known before the action: earlier steps, legal actions and other players'
/// actions.
const PRE_ACTION_WORDS: &[&str] = &[
    "prev",
    "previous",
    "prior",
    "past",
    "last",
    "lag",
    "lagged",
    "before",
    "legal",
    "valid",
    "available",
    "allowed",
    "possible",
    "mask",
    "opponent",
    "opp",
    "enemy",
    "partner",
];

/// Returns `name` in lowercase, without spaces or punctuation.
fn canonicalize_name(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Returns the index of `name` in `conventional_names`, ignoring letter case and punctuation.
pub fn find_name_index(name: &str, conventional_names: &[&str]) -> Option<usize> {
    let canonical_name = canonicalize_name(name);
    conventional_names.iter().position(|&conventional_name| conventional_name == canonical_name)
}

/// Returns whether `name` is in `conventional_names`, ignoring letter case and punctuation.
pub fn matches_name(name: &str, conventional_names: &[&str]) -> bool {
    find_name_index(name, conventional_names).is_some()
}

/// Splits `name` into lowercase words. For example, `newState.x2` yields `new`, `state` and `x`.
fn split_words(name: &str) -> Vec<String> {
    let mut spaced_name = String::new();
    let mut follows_lowercase = false;
    for character in name.chars() {
        if character.is_uppercase() && follows_lowercase {
            spaced_name.push(' ');
        }
        spaced_name.push(if character.is_alphabetic() { character } else { ' ' });
        follows_lowercase = character.is_lowercase();
    }
    spaced_name.split_whitespace().map(str::to_lowercase).collect()
}

/// Returns whether any word of `name` is in `words`.
pub fn has_word(name: &str, words: &[&str]) -> bool {
    split_words(name).iter().any(|word| matches_name(word, words))
}

/// Returns whether `name` has at least two words, the last of which is `suffix`.
fn has_suffix_word(name: &str, suffix: &str) -> bool {
    matches!(&split_words(name)[..], [_, .., last_word] if last_word == suffix)
}

/// Returns whether `name` is empty, or is the name that pandas gives such a column.
pub fn is_unnamed(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ")
}

pub fn is_id_name(name: &str) -> bool {
    has_suffix_word(name, "id")
}

/// Returns whether plain numbers and times of day in the column `name` are interpreted as times.
pub fn is_time_name(name: &str) -> bool {
    matches_name(name, TIME_NAMES) || has_suffix_word(name, "at") || has_suffix_word(name, "timestamp")
}

/// Returns whether `name` is that of a counter, such as `step`, `trial_index`, `turn*` or `*_number`.
pub fn is_counter_name(name: &str) -> bool {
    let mut words = split_words(name);
    words.pop_if(|word| word == "index" || word == "idx");
    let is_ordinal = |word: &String| {
        matches_name(word, ORDINAL_WORDS) || word.ends_with("num") || word.ends_with("number")
    };
    (words.last().is_some_and(is_ordinal) || canonicalize_name(name).starts_with("turn"))
        && !has_word(name, DURATION_WORDS)
}

pub fn is_flag_name(name: &str) -> bool {
    let name_lists = [END_FLAG_NAMES, AMBIGUOUS_END_FLAG_NAMES, TIMEOUT_FLAG_NAMES, START_FLAG_NAMES];
    name_lists.iter().any(|names| matches_name(name, names))
}

/// Returns whether `name` suggests a role other than feature.
pub fn may_have_conventional_role(name: &str) -> bool {
    let name_lists = [
        ACTION_NAMES,
        EPISODE_NAMES,
        AMBIGUOUS_EPISODE_NAMES,
        AMBIGUOUS_SCOPE_NAMES,
        PLAYER_NAMES,
        USER_NAMES,
    ];
    let predicates = [is_id_name, is_time_name, has_time_prefix, is_counter_name];
    name_lists.iter().any(|names| matches_name(name, names))
        || predicates.iter().any(|matches| matches(name))
        || has_word(name, TIME_WORDS)
        || is_start_time_name(name)
}

/// Returns whether `name` starts with `time`, and denotes no duration or countdown.
pub fn has_time_prefix(name: &str) -> bool {
    canonicalize_name(name).starts_with("time") && !has_word(name, DURATION_WORDS)
}

/// Returns whether a word of `name` suggests a value that follows the action in the column `action_name`.
pub fn has_leakage_word(name: &str, action_name: &str) -> bool {
    let words = split_words(name);
    let has_action_name =
        matches!(&split_words(action_name)[..], [word] if word.len() > 2 && words.contains(word));
    let denotes_new_state =
        words.array_windows().any(|[first, second]| first == "new" && matches_name(second, STATE_WORDS));
    (has_word(name, LEAKAGE_WORDS) || has_suffix_word(name, "after") || has_action_name || denotes_new_state)
        && !has_word(name, PRE_ACTION_WORDS)
}

pub fn has_outcome_word(name: &str) -> bool {
    has_word(name, OUTCOME_WORDS) && !has_word(name, PRE_ACTION_WORDS)
}

/// Returns whether `name` suggests the player's action at the current step, as opposed to the action of
/// another step or another player.
pub fn is_action_like_name(name: &str) -> bool {
    has_word(name, ACTION_WORDS) && !has_word(name, PRE_ACTION_WORDS) && !has_word(name, NON_ACTION_WORDS)
}

pub fn is_start_time_name(name: &str) -> bool {
    has_word(name, START_TIME_WORDS)
}

/// Returns whether `label` is a conventional label of a spreadsheet's row of totals.
pub fn is_totals_label(label: &str) -> bool {
    matches_name(label, TOTALS_LABELS)
}

/// The confidence that a header cell names the action column, in increasing order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ActionNameMatch {
    #[default]
    None,
    Conventional,
    Certain,
}

pub fn match_action_name(cell: &str, options: &ReadOptions) -> ActionNameMatch {
    let given_names = options.schema.action.as_ref();
    let model_names = options.model_schema.action.as_deref().unwrap_or_default();
    let is_certain = match given_names {
        Some(names) => find_column(names, cell).is_some(),
        None => {
            let lowercase_name = normalize_label(cell).to_lowercase();
            LITERAL_ACTION_NAMES.contains(&lowercase_name.as_str())
                || lowercase_name == FORMAT_COLUMN
                || find_column(model_names, cell).is_some()
        }
    };
    if is_certain {
        ActionNameMatch::Certain
    } else if given_names.is_none() && matches_name(cell, ACTION_NAMES) {
        ActionNameMatch::Conventional
    } else {
        ActionNameMatch::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_leakage_by_complete_words() {
        for name in ["action_id", "stepReward", "next.obs", "new_state_3", "moveName", "hp_after"] {
            assert!(has_leakage_word(name, "move"), "{name}");
        }
        for name in ["faction", "movement", "prev_action", "rewardLag1", "legal_actions", "new_player"] {
            assert!(!has_leakage_word(name, "move"), "{name}");
        }
    }
}
