mod board_files;
mod courses;
mod gameplay;
mod lane_rng;
mod released_games;
mod simulation;
mod support;
