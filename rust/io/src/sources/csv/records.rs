//! Iteration over the records of delimited text, without an allocation per record.

use csv_core::{ReadRecordResult, ReaderBuilder};

/// A cursor over the non-blank records of `text`.
pub struct RecordCursor<'a> {
    parser: csv_core::Reader,
    text: &'a [u8],
    /// The offset in `text` at which the current record ends.
    pub offset: usize,
    /// The unquoted fields of the current record, concatenated.
    pub field_bytes: Vec<u8>,
    /// Field `index` is `field_bytes[field_bounds[index]..field_bounds[index + 1]]`.
    pub field_bounds: Vec<usize>,
    pub field_count: usize,
}

impl<'a> RecordCursor<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self {
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            text,
            offset: 0,
            field_bytes: vec![0; 1024],
            field_bounds: vec![0; 64],
            field_count: 0,
        }
    }

    /// Moves to the next non-blank record. Returns false at the end of the text.
    pub fn read_next_record(&mut self) -> bool {
        let mut record_length = 0;
        self.field_count = 0;
        loop {
            let (result, bytes_read, bytes_written, fields_written) = self.parser.read_record(
                &self.text[self.offset..],
                &mut self.field_bytes[record_length..],
                &mut self.field_bounds[1 + self.field_count..],
            );
            self.offset += bytes_read;
            record_length += bytes_written;
            self.field_count += fields_written;
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.field_bytes.resize(self.field_bytes.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => self.field_bounds.resize(self.field_bounds.len() * 2, 0),
                ReadRecordResult::Record if self.field_bytes[..record_length].trim_ascii().is_empty() => {
                    record_length = 0;
                    self.field_count = 0;
                }
                ReadRecordResult::Record => return true,
                ReadRecordResult::End => return false,
            }
        }
    }

    #[inline]
    pub fn get_field(&self, index: usize) -> &[u8] {
        &self.field_bytes[self.field_bounds[index]..self.field_bounds[index + 1]]
    }

    /// Returns the 0-based index of the line of `text` on which the current record ends.
    #[inline]
    pub fn get_line_index(&self) -> u64 {
        self.parser.line() - 1 - u64::from(self.text[self.offset - 1] == b'\n')
    }
}
