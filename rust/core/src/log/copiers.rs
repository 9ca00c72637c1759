//! Copying of steps from one vocabulary into a [`LogBuilder`].

use super::builder::LogBuilder;
use super::storage::Transition;
use crate::ids::{Id, NONE};
use crate::interners::LabelCopier;
use crate::vocabulary::Vocabulary;

/// Translates steps from a source vocabulary to that of a builder, which has a subset of the features.
pub struct StepCopier<'a> {
    source: &'a Vocabulary,
    /// For each feature of the builder, its index in `source` and the copier of its values.
    value_copiers: Vec<(usize, LabelCopier<'a>)>,
    /// The builder's id for each state of `source`, or `NONE` until that state is first copied.
    target_states: Vec<Id>,
    action_copier: LabelCopier<'a>,
    state_buffer: Vec<Id>,
}

impl<'a> StepCopier<'a> {
    /// Returns a copier for the features at `feature_indices`, and an empty builder with those features.
    pub fn new(source: &'a Vocabulary, feature_indices: &[usize]) -> (Self, LogBuilder) {
        let copier = Self {
            source,
            value_copiers: feature_indices
                .iter()
                .map(|&index| (index, LabelCopier::new(&source.values[index])))
                .collect(),
            target_states: vec![NONE; source.states.len()],
            action_copier: LabelCopier::new(&source.actions),
            state_buffer: Vec::new(),
        };
        let features = feature_indices.iter().map(|&index| source.features[index].clone()).collect();
        (copier, LogBuilder::new(features))
    }

    /// Appends a row to `builder`. `state` and `action` are ids in the source vocabulary.
    #[inline]
    pub fn copy_step(&mut self, state: Id, action: Id, builder: &mut LogBuilder) {
        let (state, action) = self.copy_labels(state, action, builder);
        builder.push(state, action);
    }

    /// Interns the labels of `transition` in `builder`, and returns it in the builder's ids.
    pub fn copy_transition(&mut self, transition: Transition, builder: &mut LogBuilder) -> Transition {
        let actions = &mut builder.get_vocabulary_mut().actions;
        let previous_action = self.action_copier.copy_label(transition.previous_action, actions);
        let (state, action) = self.copy_labels(transition.state, transition.action, builder);
        Transition { state, previous_action, action }
    }

    /// Interns `state` and `action` in `builder` without appending a row, and returns their new ids.
    ///
    /// Models break ties by the lowest action id, so an interleaved log must have its labels interned in
    /// training order before its rows are appended in storage order.
    #[inline]
    pub fn copy_labels(&mut self, state: Id, action: Id, builder: &mut LogBuilder) -> (Id, Id) {
        let target = builder.get_vocabulary_mut();
        let target_state = &mut self.target_states[state as usize];
        if *target_state == NONE {
            let source_values = self.source.states.get(state);
            self.state_buffer.clear();
            for ((source_index, copier), labels) in self.value_copiers.iter_mut().zip(&mut target.values) {
                self.state_buffer.push(copier.copy_label(source_values[*source_index], labels));
            }
            *target_state = target.states.intern(&self.state_buffer);
        }
        (*target_state, self.action_copier.copy_label(action, &mut target.actions))
    }
}
