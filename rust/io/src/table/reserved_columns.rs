//! The columns that this crate adds to tables. Their names start with `_`, so they are never features.

use serde::{Deserialize, Serialize};
use wm_core::vocabulary::Feature;

/// The label of each row's file, in a table of several files. The NUL prevents a collision with a real name.
pub const FILE_COLUMN: &str = "_file\0";

/// The column that export adds if inference would not reproduce the log. It holds a [`FormatDescriptor`].
pub const FORMAT_COLUMN: &str = "_format";

/// Each step's legal actions, as a JSON list.
pub const LEGAL_COLUMN: &str = "_legal";

/// The outcome of each row's episode.
pub const OUTCOME_COLUMN: &str = "_outcome";

/// The score of each row's episode.
pub const SCORE_COLUMN: &str = "_score";

/// The roles of the columns of an exported table, stored as JSON in the first cell of `FORMAT_COLUMN`.
#[derive(Serialize, Deserialize)]
pub struct FormatDescriptor {
    pub action: String,
    pub episode: String,
    pub player: Option<String>,
    pub features: Vec<Feature>,
    /// Whether `escape_formula` was applied to the cells and the column names.
    #[serde(rename = "guarded")]
    pub escapes_formulas: bool,
}
