//! Operations on slices of ids.

use crate::ids::Id;

/// Returns the number of occurrences in `ids` of each id in `0..id_count`.
pub fn count_ids(ids: &[Id], id_count: usize) -> Vec<u32> {
    let mut counts = vec![0; id_count];
    for &id in ids {
        counts[id as usize] += 1;
    }
    counts
}

/// Returns the exclusive prefix sums of `lengths`: the start offset of each run, if the runs are contiguous.
pub fn compute_offsets(lengths: impl IntoIterator<Item = u32>) -> Vec<u32> {
    lengths.into_iter().scan(0, |offset, length| Some(std::mem::replace(offset, *offset + length))).collect()
}

/// Copies the ids that satisfy `predicate` to the front of `buffer` without branching, and returns them.
/// `ids` must have at most `N` elements.
#[inline(always)]
pub fn filter_branchless<'a, const N: usize>(
    ids: &[Id],
    buffer: &'a mut [Id; N],
    predicate: impl Fn(Id) -> bool,
) -> &'a [Id] {
    let mut length = 0;
    let mut push_if = |id, is_selected| {
        buffer[length % N] = id;
        length += usize::from(is_selected);
    };
    // A load waits until the addresses of earlier stores are known, so eight ids are tested before any is
    // stored.
    let (chunks, remainder) = ids.as_chunks::<8>();
    for &chunk in chunks {
        for (id, is_selected) in chunk.into_iter().zip(chunk.map(&predicate)) {
            push_if(id, is_selected);
        }
    }
    for &id in remainder {
        push_if(id, predicate(id));
    }
    &buffer[..length]
}
