//! A trained model as a Wumpus World agent. This is the only code through which a model's predictions affect
//! a game.

mod agent;
mod encoder;
mod player;
mod policy;

pub use player::ModelPlayer;
pub use policy::Policy;
