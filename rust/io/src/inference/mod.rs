//! Inference of each column's role: a pure function of the options and of a sample of the table.
//!
//! Its result is a `Proposal`: complete read options, and a `Question` for each option that is not certain.
//! `sampling` reads the `InferenceSample` (`sample`). `roles` then finds the action, the columns that
//! separate episodes (`boundaries`) and the features (`features`), and `foreign_tables` asks about those of a
//! table in another layout. `checks` selects the columns against which assembly checks the order and the
//! episodes. `names` lists the conventional column names.
//!
//! In this module, a column index is an index into the table's header.

mod boundaries;
mod checks;
mod features;
mod foreign_tables;
mod names;
mod proposal;
mod role_columns;
mod roles;
mod sample;
mod sampling;

pub use checks::select_checks;
pub use features::{Verdict, create_features_question, judge_columns};
pub use names::{ActionNameMatch, is_start_time_name, is_totals_label, match_action_name};
pub use proposal::{ExclusionReason, Proposal, create_exclusion_warnings};
pub use role_columns::RoleColumns;
pub use roles::{infer_roles, propose_skipping};
pub use sample::{ColumnSample, InferenceSample};
pub use sampling::read_sample;
