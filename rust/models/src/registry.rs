//! The enums over all models. A new model needs an entry in both macros here, in `ModelConfig`, and in
//! `format::v2`.

use wm_core::error::{Error, Result};
use wm_core::job::JobContext;
use wm_core::vocabulary::Vocabulary;

use crate::baselines::ipam::Ipam;
use crate::baselines::longest_match::LongestMatch;
use crate::config::ModelConfig;
use crate::evidence::Evidence;
use crate::format::v2;
use crate::markov::{Listing, Markov, TrainingCounters};
use crate::mixture::Mixture;
use crate::model::Model;
use crate::persist::{IdBounds, Persist};
use crate::tree::Tree;

/// A model that is a variant of [`AnyModel`], with conversions between its cursor and [`AnyCursor`].
pub trait RegisteredModel: Model {
    fn wrap_cursor(cursor: Self::Cursor) -> AnyCursor;

    /// Returns `None` for the cursor of another type of model.
    fn unwrap_cursor(cursor: &AnyCursor) -> Option<&Self::Cursor>;

    /// Panics for the cursor of another type of model. A cursor is used only with the model that created it.
    fn unwrap_cursor_mut(cursor: &mut AnyCursor) -> &mut Self::Cursor;
}

/// Defines `AnyModel` and `AnyCursor`, with one variant for each of the given model types.
macro_rules! register_models {
    ($($model:ident),+) => {
        #[derive(Clone)]
        pub enum AnyModel { $($model(Box<$model>)),+ }

        #[derive(Clone)]
        #[allow(clippy::large_enum_variant, reason = "a box would cost one allocation per episode")]
        pub enum AnyCursor { $($model(<$model as Model>::Cursor)),+ }

        impl AnyModel {
            pub fn from_config(config: ModelConfig) -> Result<Self> {
                Ok(match config {
                    $(ModelConfig::$model(config) => Self::$model($model::from_config(config)?.into())),+
                })
            }

            pub fn get_config(&self) -> ModelConfig {
                match self {
                    $(Self::$model(model) => ModelConfig::$model(model.get_config())),+
                }
            }

            pub(crate) fn to_saved(&self) -> v2::Model {
                match self {
                    $(Self::$model(model) => v2::Model::$model(model.to_saved().into())),+
                }
            }

            pub(crate) fn from_saved(
                saved: v2::Model,
                bounds: &IdBounds,
                job_context: &JobContext,
            ) -> Option<Self> {
                Some(match saved {
                    $(v2::Model::$model(saved) => {
                        Self::$model($model::from_saved(*saved, bounds, job_context)?.into())
                    })+
                })
            }

            pub(crate) fn restore_cursor(&self, saved: v2::Cursor, bounds: &IdBounds) -> Option<AnyCursor> {
                match (self, saved) {
                    $((Self::$model(model), v2::Cursor::$model(saved)) => {
                        model.restore_cursor(*saved, bounds).map(AnyCursor::$model)
                    })+
                    _ => None,
                }
            }
        }

        impl AnyCursor {
            pub(crate) fn to_saved(&self) -> v2::Cursor {
                match self {
                    $(Self::$model(cursor) => v2::Cursor::$model($model::save_cursor(cursor).into())),+
                }
            }
        }

        $(impl RegisteredModel for $model {
            fn wrap_cursor(cursor: Self::Cursor) -> AnyCursor {
                AnyCursor::$model(cursor)
            }

            fn unwrap_cursor(cursor: &AnyCursor) -> Option<&Self::Cursor> {
                if let AnyCursor::$model(cursor) = cursor { Some(cursor) } else { None }
            }

            fn unwrap_cursor_mut(cursor: &mut AnyCursor) -> &mut Self::Cursor {
                let AnyCursor::$model(cursor) = cursor else { unreachable!("the cursor of another model") };
                cursor
            }
        })+
    };
}
register_models!(Markov, Tree, Mixture, Ipam, LongestMatch);

/// Evaluates `$body` with `$model` bound to the concrete model in `$any_model`, so that calls are static.
#[macro_export]
macro_rules! with_model {
    ($any_model:expr, $model:ident => $body:expr) => {
        match $any_model {
            $crate::registry::AnyModel::Markov($model) => $body,
            $crate::registry::AnyModel::Tree($model) => $body,
            $crate::registry::AnyModel::Mixture($model) => $body,
            $crate::registry::AnyModel::Ipam($model) => $body,
            $crate::registry::AnyModel::LongestMatch($model) => $body,
        }
    };
}

/// Operations that only one type of model supports.
impl AnyModel {
    pub fn merge_now(&mut self, threshold: u64) -> Result<()> {
        let Self::Markov(model) = self else { return Err(create_not_markov_error()) };
        model.merge_rare_nodes(threshold);
        Ok(())
    }

    pub fn merge_nodes(&mut self, selections: &[Vec<u64>]) -> Result<()> {
        let Self::Markov(model) = self else { return Err(create_not_markov_error()) };
        model.merge_selected_nodes(selections)
    }

    /// Returns zeros for any model but the Markov model.
    pub fn get_counters(&self) -> TrainingCounters {
        if let Self::Markov(model) = self { model.get_counters() } else { TrainingCounters::default() }
    }

    pub fn list_nodes(
        &self,
        vocabulary: &Vocabulary,
        includes_arcs: bool,
        job_context: &JobContext,
    ) -> Result<Listing> {
        let Self::Markov(model) = self else { return Err(create_not_markov_error()) };
        model.build_listing(vocabulary, includes_arcs, job_context)
    }

    /// Returns no rules for any model but the tree.
    pub fn list_rules(&self) -> Vec<Evidence> {
        if let Self::Tree(model) = self { model.list_rules() } else { Vec::new() }
    }
}

fn create_not_markov_error() -> Error {
    Error::invalid_argument("this model has no nodes", "use a MarkovModel")
}
