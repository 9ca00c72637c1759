//! Long vectors as MessagePack byte strings, which are smaller and faster to read than arrays.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use wm_core::ids::Id;

/// For `#[serde(with = "column")]` on a `Vec`: writes its postcard encoding as one byte string.
pub fn serialize<T: Serialize, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&postcard::to_vec(items).map_err(ser::Error::custom)?)
}

pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct ColumnVisitor<T>(PhantomData<T>);

    impl<T: DeserializeOwned> Visitor<'_> for ColumnVisitor<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a column")
        }

        fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Vec<T>, E> {
            postcard::from_bytes_exact(bytes).map_err(|_| E::custom("a malformed column"))
        }
    }

    deserializer.deserialize_bytes(ColumnVisitor(PhantomData))
}

/// Splits `items` into consecutive slices of the given `lengths`. Returns `None` unless `lengths` sum to
/// `items.len()`.
pub fn split_runs<T>(
    mut items: &[T],
    lengths: impl Iterator<Item = usize> + Clone,
) -> Option<impl Iterator<Item = &[T]>> {
    let total_length = lengths.clone().try_fold(0, usize::checked_add)?;
    (total_length == items.len()).then(|| {
        lengths.map(move |length| {
            let (run, remainder) = items.split_at(length);
            items = remainder;
            run
        })
    })
}

/// A sparse table. Each row is a list of pairs of an action and its count or weight.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(serialize = "T: Serialize", deserialize = "T: DeserializeOwned"))]
pub struct ActionRows<T> {
    #[serde(with = "self")]
    lengths: Vec<u32>,
    /// The concatenated rows.
    #[serde(with = "self")]
    cells: Vec<(Id, T)>,
}

impl<T> ActionRows<T> {
    pub fn push(&mut self, row: impl IntoIterator<Item = (Id, T)>) {
        let start = self.cells.len();
        self.cells.extend(row);
        self.lengths.push((self.cells.len() - start) as u32);
    }

    /// Returns `None` unless there are exactly `row_count` rows, and their lengths sum to the number of
    /// cells.
    pub fn iter_rows(&self, row_count: usize) -> Option<impl Iterator<Item = &[(Id, T)]>> {
        split_runs(&self.cells, self.lengths.iter().map(|&length| length as usize))
            .filter(|_| self.lengths.len() == row_count)
    }
}
