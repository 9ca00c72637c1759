//! Experiments that combine the models with the simulator: the paper's grid of merge parameters, studies over
//! many seeds, and the use of a model as an agent.

pub mod analysis;
pub mod engine;
pub mod metrics;
pub mod model_agent;
pub mod study;
#[cfg(test)]
mod testing;
