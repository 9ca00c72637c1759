//! Conversion between storage order, which groups rows by episode, and training order.
//!
//! The two differ only in an interleaved log, such as one in which two players take turns.

use std::ops::Range;

use super::storage::{Log, Timestep};
use crate::ids::NONE;

impl Log {
    /// Sets the row index at each timestep. The rows of each episode must stay in ascending order.
    pub(super) fn set_training_order(&mut self, rows: Vec<u32>) {
        if !rows.is_sorted() {
            self.training_order.rows = rows;
            self.training_order.episode_ends =
                self.compute_episode_spans().into_iter().map(|span| span.end).collect();
            self.training_order.episode_ends.sort_unstable();
        }
    }

    pub fn is_interleaved(&self) -> bool {
        !self.training_order.rows.is_empty()
    }

    #[inline]
    pub fn get_row_at(&self, timestep: usize) -> usize {
        self.training_order.rows.get(timestep).map_or(timestep, |&row| row as usize)
    }

    /// Yields the row indices in training order.
    pub fn iter_training_rows(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..self.row_count()).map(|timestep| self.get_row_at(timestep))
    }

    /// Returns the timestep after the last row of each episode, in ascending order.
    pub fn get_episode_end_timesteps(&self) -> &[Timestep] {
        if self.is_interleaved() { &self.training_order.episode_ends } else { &self.episodes.end_rows }
    }

    /// Splits `timesteps` into maximal runs of consecutive rows of one episode. Yields each run as its
    /// episode and its row range.
    pub fn iter_episode_runs(
        &self,
        mut timesteps: Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut episode = usize::MAX;
        std::iter::from_fn(move || {
            let first_row = self.get_row_at(timesteps.next()?);
            // This test avoids a binary search for each episode of a log that is not interleaved.
            let starts_next_episode =
                episode < self.episode_count() && self.get_first_row(episode + 1) == first_row;
            episode = if starts_next_episode { episode + 1 } else { self.find_episode(first_row) };
            let mut following_count = timesteps.len().min(self.get_first_row(episode + 1) - first_row - 1);
            if self.is_interleaved() {
                let is_consecutive =
                    |&offset: &usize| self.get_row_at(timesteps.start + offset) == first_row + 1 + offset;
                following_count = (0..following_count).take_while(is_consecutive).count();
            }
            timesteps.start += following_count;
            Some((episode, first_row..first_row + 1 + following_count))
        })
    }

    /// Returns the number of episodes whose first row precedes `timestep`.
    pub fn count_started_episodes(&self, timestep: usize) -> usize {
        self.iter_episode_runs(0..timestep)
            .filter(|(episode, rows)| rows.start == self.get_first_row(*episode))
            .count()
    }

    /// Returns the timestep of each row.
    pub fn compute_timesteps(&self) -> Vec<Timestep> {
        let mut timesteps = vec![0; self.row_count()];
        for (timestep, row) in (0..).zip(self.iter_training_rows()) {
            timesteps[row] = timestep;
        }
        timesteps
    }

    /// Permutes `values`, which has one entry per row or none at all, from storage order to training order.
    pub fn sort_into_training_order<T: Copy>(&self, values: &mut Vec<T>) {
        if !values.is_empty() {
            *values = self.iter_training_rows().map(|row| values[row]).collect();
        }
    }

    /// Converts one value per row in training order to one value per step in storage order.
    pub fn select_step_values<T: Copy>(&self, mut values: Vec<T>) -> Vec<T> {
        if self.is_interleaved() && !values.is_empty() {
            values = self.compute_timesteps().into_iter().map(|timestep| values[timestep as usize]).collect();
        }
        let mut transition_ids = self.transition_ids.iter();
        values.retain(|_| {
            transition_ids.next().is_some_and(|&id| self.transitions[id as usize].action != NONE)
        });
        values
    }

    /// For each step in training order, returns its index among the steps in storage order.
    pub fn compute_step_order(&self) -> Vec<usize> {
        let mut step_indices = vec![None; self.row_count()];
        for (step_index, row) in self.iter_step_rows().enumerate() {
            step_indices[row] = Some(step_index);
        }
        self.iter_training_rows().filter_map(|row| step_indices[row]).collect()
    }

    /// For each episode, returns the range of timesteps from its first row to its last.
    pub(super) fn compute_episode_spans(&self) -> Vec<Range<Timestep>> {
        let timesteps = self.compute_timesteps();
        let row_ranges = (0..self.episode_count()).map(|episode| self.get_episode_rows(episode));
        row_ranges.map(|rows| timesteps[rows.start]..timesteps[rows.end - 1] + 1).collect()
    }
}
