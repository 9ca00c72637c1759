//! Properties of a workbook that are found by searching its XML, because calamine is slow to find them or
//! does not report them.

use std::io::{Cursor, Read};

use memchr::memmem;
use zip::ZipArchive;

const SEARCH_BLOCK_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub struct ArchiveProperties {
    /// If false, no sheet has merged cells. Listing them parses a sheet's XML a second time.
    pub may_have_merged_cells: bool,
    /// Whether the workbook asks to be recalculated on loading, as libraries that compute no formulas do.
    pub needs_recalculation: bool,
}

/// Returns whether `member` contains `pattern`, or cannot be read.
fn may_contain(mut member: impl Read, pattern: &[u8]) -> bool {
    let mut block = Vec::new();
    loop {
        match member.by_ref().take(SEARCH_BLOCK_BYTES).read_to_end(&mut block) {
            Ok(0) => return false,
            Ok(_) if memmem::find(&block, pattern).is_none() => {
                block.drain(..block.len().saturating_sub(pattern.len()));
            }
            _ => return true,
        }
    }
}

impl ArchiveProperties {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else {
            return Self { may_have_merged_cells: true, needs_recalculation: false };
        };
        let may_have_merged_cells = (0..archive.len()).any(|index| {
            archive.by_index(index).map_or(true, |member| {
                let is_string_table = member.name_raw().ends_with(b"sharedStrings.xml");
                !is_string_table && may_contain(member, b"mergeCell")
            })
        });
        let needs_recalculation = archive
            .by_name("xl/workbook.xml")
            .is_ok_and(|member| may_contain(member, br#"fullCalcOnLoad="1""#));
        Self { may_have_merged_cells, needs_recalculation }
    }
}
