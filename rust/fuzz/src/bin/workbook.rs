//! Fuzzes the workbook source. The first input byte selects the options, and the others are the XML of the
//! rows of a sheet.
//! They are wrapped in a valid zip file, because its checksums would reject mutated archives.
#![no_main]

use std::io::{Cursor, Write};

use wm_io::sources::InputFormat;
use zip::write::{SimpleFileOptions, ZipWriter};

const RELATIONSHIP_NAMESPACE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn build_workbook(rows: &[u8]) -> Vec<u8> {
    let format_relationships = |kind, target| {
        let relationship =
            format!(r#"<Relationship Id="a" Type="{RELATIONSHIP_NAMESPACE}/{kind}" Target="{target}"/>"#);
        format!("<Relationships>{relationship}</Relationships>")
    };
    let members: [(_, &[u8]); 6] = [
        ("_rels/.rels", &format_relationships("officeDocument", "xl/workbook.xml").into_bytes()),
        ("xl/_rels/workbook.xml.rels", &format_relationships("worksheet", "worksheets/1.xml").into_bytes()),
        ("xl/workbook.xml", br#"<workbook><sheets><sheet name="log" r:id="a"/></sheets></workbook>"#),
        ("xl/sharedStrings.xml", b"<sst><si><t>action</t></si><si><t>time</t></si></sst>"),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf/><xf numFmtId="22"/><xf numFmtId="46"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/1.xml", &[b"<worksheet><sheetData>", rows, b"</sheetData></worksheet>"].concat()),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(name, options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [option_bits, rows @ ..] = bytes {
        wumpus_markov_fuzz::check_properties(InputFormat::Workbook, *option_bits, &build_workbook(rows));
    }
});
