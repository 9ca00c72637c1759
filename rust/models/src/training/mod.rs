//! Learning and evaluating logs.
//!
//! A [`Learner`] is a model with the vocabulary that maps labels to the model's ids. A [`TrainingSession`]
//! runs a learner over the batches of one log, and accumulates [`Metrics`]. Nothing here names a particular
//! model.

mod batch_calls;
mod bundle;
mod cross_validation;
mod description;
mod encoded_log;
mod evaluation_loop;
mod held_out;
mod importance;
mod learner;
mod log_encoding;
mod metrics;
mod open_episodes;
mod predictor;
mod probabilities;
mod session;
mod shared;
mod unseen;

pub use bundle::ModelBundle;
pub use cross_validation::{Fold, evaluate_folds};
pub use description::{Explanation, NamedCondition, NamedEvidence};
pub use held_out::IdTranslation;
pub(crate) use learner::create_vocabulary;
pub use learner::{EncodedState, Learner, ModelSizes};
pub use metrics::{BaselineCounts, Metrics, StepPredictions};
pub use probabilities::ProbabilityMatrix;
pub use session::{SessionOptions, TrainingSession};
pub use shared::SharedModel;
