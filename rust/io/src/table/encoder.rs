//! Dictionary encoding of cells that arrive as byte strings or as 64-bit keys.

use std::borrow::Cow;

use hashbrown::HashMap;
use wm_core::ids::{Id, NONE};
use wm_core::interners::StringArena;

use crate::table::column::DictionaryColumn;

/// The dictionary size at which an encoder tests, once, whether its column is nearly unique.
const UNIQUENESS_TEST_ENTRIES: usize = 512;

/// Returns whether the first rows had so few duplicates that hashing the others would not pay off.
fn should_stop_deduplicating(entry_count: usize, row_count: usize) -> bool {
    entry_count == UNIQUENESS_TEST_ENTRIES
        && row_count < UNIQUENESS_TEST_ENTRIES + UNIQUENESS_TEST_ENTRIES / 8
}

/// Builds a text column from cells given as bytes.
///
/// Most cells are shorter than 16 bytes. Those are looked up as integers, which avoids hashing and comparing
/// byte slices.
pub struct DictionaryEncoder {
    pub texts: StringArena,
    pub codes: Vec<Id>,
    single_byte_codes: Box<[Id; 256]>,
    /// The key holds the cell in its low 15 bytes, and the cell's length in its high byte.
    short_cell_codes: HashMap<u128, Id>,
    long_cell_codes: HashMap<Vec<u8>, Id>,
    skips_deduplication: bool,
}

impl DictionaryEncoder {
    /// An upper bound on the size of an encoder without rows, most of which is `single_byte_codes`.
    pub const INITIAL_BYTES: usize = 2 * size_of::<[Id; 256]>();

    pub fn new() -> Self {
        Self {
            texts: StringArena::default(),
            codes: Vec::new(),
            single_byte_codes: Box::new([NONE; 256]),
            short_cell_codes: HashMap::new(),
            long_cell_codes: HashMap::new(),
            skips_deduplication: false,
        }
    }

    /// Appends a row whose cell is `bytes[..length]`. Calls `decode` only if the cell is new.
    ///
    /// Pass `bytes` untruncated: if it has at least 16 bytes, a short cell is read with a single load.
    #[inline(always)]
    pub fn push<'a, E>(
        &mut self,
        bytes: &'a [u8],
        length: usize,
        decode: impl FnOnce(&'a [u8]) -> Result<Cow<'a, str>, E>,
    ) -> Result<(), E> {
        let mut uncached_code = NONE;
        let code = match length {
            1 => &mut self.single_byte_codes[bytes[0] as usize],
            _ if self.skips_deduplication => &mut uncached_code,
            ..16 => {
                let packed_cell = match bytes.first_chunk() {
                    Some(word) => u128::from_le_bytes(*word) & ((1 << (8 * length)) - 1),
                    None => bytes[..length].iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
                };
                self.short_cell_codes.entry(packed_cell | (length as u128) << 120).or_insert(NONE)
            }
            _ => self.long_cell_codes.entry_ref(&bytes[..length]).or_insert(NONE),
        };
        if *code == NONE {
            *code = self.texts.push(&decode(&bytes[..length])?);
            self.skips_deduplication |= should_stop_deduplicating(self.texts.len(), self.codes.len());
        }
        self.codes.push(*code);
        Ok(())
    }

    pub fn into_column(self) -> DictionaryColumn {
        DictionaryColumn::new(self.texts, self.codes)
    }
}

/// The result of [`encode_keys`].
pub struct EncodedKeys {
    /// The code of each row.
    pub codes: Vec<Id>,
    /// For each code, the first row that has it.
    pub first_rows: Vec<usize>,
}

/// Assigns a code to the key of each row, where `None` is a missing value.
///
/// Rows with equal codes have equal keys. The converse holds unless the keys are nearly unique.
pub fn encode_keys(keys: impl Iterator<Item = Option<u64>>) -> EncodedKeys {
    // Keys below this bound index an array instead of a hash map.
    const SMALL_KEY_BOUND: u64 = 4096;
    let mut small_key_codes = vec![NONE; SMALL_KEY_BOUND as usize];
    let mut large_key_codes = HashMap::new();
    let mut missing_code = NONE;
    let mut first_rows = Vec::new();
    let mut skips_deduplication = false;
    let encode_key = |(row, key)| {
        let mut uncached_code = NONE;
        let code = match key {
            None => &mut missing_code,
            Some(key @ ..SMALL_KEY_BOUND) => &mut small_key_codes[key as usize],
            Some(_) if skips_deduplication => &mut uncached_code,
            Some(key) => large_key_codes.entry(key).or_insert(NONE),
        };
        if *code == NONE {
            *code = first_rows.len() as Id;
            first_rows.push(row);
            skips_deduplication |= should_stop_deduplicating(first_rows.len(), row);
        }
        *code
    };
    let codes = keys.enumerate().map(encode_key).collect();
    EncodedKeys { codes, first_rows }
}
