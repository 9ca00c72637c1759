//! Lookup of the columns that the read options name.

use std::ops::{Index, IndexMut};

use strum::VariantArray;
use wm_core::error::Result;
use wm_core::schema::Role;

use crate::inference::sample::InferenceSample;
use crate::options::ReadOptions;
use crate::table::reserved_columns::FILE_COLUMN;

/// The column indices of each `Role`, which indexes this struct. A role that is not set has no columns.
#[derive(Default)]
pub struct RoleColumns {
    by_role: [Vec<usize>; Role::VARIANTS.len()],
    pub file: Option<usize>,
    pub ignored: Vec<usize>,
    /// The columns that the caller or the model selected as features.
    pub features: Vec<usize>,
    /// The columns from which lagged and opponent features are derived. They may also have a role.
    pub feature_sources: Vec<usize>,
}

impl RoleColumns {
    /// Returns an error if a role of `options` names a column that `sample` lacks.
    pub fn new(sample: &InferenceSample, options: &ReadOptions) -> Result<Self> {
        let mut columns =
            Self { file: sample.names.iter().position(|name| name == FILE_COLUMN), ..Self::default() };
        for &role in Role::VARIANTS {
            if let Some(names) = options.schema.get_names(role) {
                columns[role] = sample.require_columns(role.into(), names)?;
            }
        }
        columns.ignored = sample.require_columns("ignore", &options.schema.ignore)?;
        columns.features.extend(options.iter_feature_names().filter_map(|name| sample.find_column(name)));
        columns
            .feature_sources
            .extend(options.iter_source_names().filter_map(|name| sample.find_column(name)));
        Ok(columns)
    }

    pub fn list(&self, roles: &[Role]) -> Vec<usize> {
        roles.iter().flat_map(|&role| self[role].iter().copied()).collect()
    }

    /// Returns the columns that have a role or are ignored.
    pub fn list_assigned(&self) -> Vec<usize> {
        [&self.list(Role::VARIANTS), &self.ignored, self.file.as_slice()].concat()
    }

    /// Returns the columns to which inference may give no role.
    pub fn list_unavailable(&self) -> Vec<usize> {
        [&self.list_assigned()[..], &self.features].concat()
    }

    /// Returns the columns that the options use in any way.
    pub fn list_used(&self) -> Vec<usize> {
        [&self.list_unavailable()[..], &self.feature_sources].concat()
    }

    /// Returns the columns whose values identify a game.
    pub fn list_game_keys(&self) -> Vec<usize> {
        [self.file.as_slice(), &self[Role::Scope], &self[Role::Episode]].concat()
    }

    /// Returns the columns whose values identify one player's rows of a game.
    pub fn list_group_keys(&self) -> Vec<usize> {
        [self.list_game_keys(), self[Role::Player].clone()].concat()
    }

    pub fn has_boundary_markers(&self) -> bool {
        !self.list(&[Role::Start, Role::Counter, Role::End]).is_empty()
    }
}

impl Index<Role> for RoleColumns {
    type Output = Vec<usize>;

    fn index(&self, role: Role) -> &Vec<usize> {
        &self.by_role[role as usize]
    }
}

impl IndexMut<Role> for RoleColumns {
    fn index_mut(&mut self, role: Role) -> &mut Vec<usize> {
        &mut self.by_role[role as usize]
    }
}
