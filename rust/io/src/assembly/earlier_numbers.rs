//! Detection of columns that are numeric within each batch, but not in the full table.

use wm_core::interners::LabelInterner;
use wm_core::log::Log;

/// For each of `Log::iter_label_columns_mut`, the spellings in earlier batches, while those are numeric.
#[derive(Default)]
pub struct EarlierNumbers(Vec<LabelInterner>);

impl EarlierNumbers {
    /// Marks each column of `batch` as text if it is not numeric together with the earlier batches. Otherwise,
    /// a model would match `1.10` in this batch with `1.1` in an earlier one.
    pub fn mark_text_columns(&mut self, batch: &mut Log) {
        for (index, labels) in batch.iter_label_columns_mut().enumerate() {
            let earlier_labels = match self.0.get_mut(index) {
                Some(earlier_labels) => earlier_labels,
                None => self.0.push_mut(LabelInterner::default()),
            };
            if earlier_labels.is_numeric() && labels.is_numeric() {
                for spelling in labels.iter_spellings() {
                    earlier_labels.intern(spelling);
                }
            }
            if !earlier_labels.is_numeric() || !labels.is_numeric() {
                *earlier_labels = LabelInterner::default();
                earlier_labels.mark_as_text();
                labels.mark_as_text();
            }
        }
    }
}
