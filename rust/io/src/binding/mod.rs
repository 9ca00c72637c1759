//! Binding of complete read options to the columns of one table. No role is inferred here.
//!
//! `roles` selects the columns and chooses how their cells are parsed, with `legal_actions` for that column.
//! `features` defines each feature's source and bins. `row_shape` rejects tables whose rows are not steps.

mod features;
mod legal_actions;
mod roles;
mod row_shape;

pub use features::bind_features;
pub use roles::{bind_roles, check_role_conflicts, finish_selection};
pub use row_shape::{check_no_units_row, check_one_step_per_row};
