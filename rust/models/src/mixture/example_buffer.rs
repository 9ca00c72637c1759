//! A bounded queue of the latest examples, from which the network replays.

use std::collections::VecDeque;

use super::example::Example;

#[derive(Clone, Debug)]
pub struct BufferedExample {
    pub example: Example,
    /// A bit for the id of each context that was removed after the example was buffered.
    pub removed_context_mask: u32,
}

#[derive(Clone, Debug, Default)]
pub struct ExampleBuffer {
    /// The buffered examples, from oldest to newest.
    examples: VecDeque<BufferedExample>,
    byte_count: usize,
}

impl FromIterator<BufferedExample> for ExampleBuffer {
    fn from_iter<T: IntoIterator<Item = BufferedExample>>(examples: T) -> Self {
        let examples = VecDeque::from_iter(examples);
        let byte_count = examples.iter().map(|buffered| buffered.example.count_bytes()).sum();
        Self { examples, byte_count }
    }
}

impl ExampleBuffer {
    pub fn iter(&self) -> impl Iterator<Item = &BufferedExample> {
        self.examples.iter()
    }

    pub fn count_bytes(&self) -> usize {
        self.byte_count
    }

    /// Appends a copy of `example`, after evicting the oldest examples to stay within `max_len` and
    /// `max_bytes`.
    pub fn push(&mut self, example: &Example, max_len: usize, max_bytes: usize) {
        self.byte_count += example.count_bytes();
        let mut copy = Example::default();
        while (self.examples.len() >= max_len || self.byte_count > max_bytes)
            && let Some(evicted) = self.examples.pop_front()
        {
            self.byte_count -= evicted.example.count_bytes();
            // The copy reuses the evicted example's allocations.
            copy = evicted.example;
        }
        copy.copy_compactly_from(example);
        self.examples.push_back(BufferedExample { example: copy, removed_context_mask: 0 });
    }

    /// Returns the example that the high half of `random_bits` selects. The buffer must not be empty.
    pub fn sample_example(&self, random_bits: u64) -> &BufferedExample {
        &self.examples[(random_bits >> 32) as usize % self.examples.len()]
    }

    /// Excludes `context_id` from replays of the buffered examples, because a new context may reuse the id.
    pub fn mark_context_removed(&mut self, context_id: u8) {
        for buffered in &mut self.examples {
            buffered.removed_context_mask |= 1 << context_id;
        }
    }
}
