//! The properties that the fuzz targets check for arbitrary input bytes:
//!
//! - reading returns a log or an error, and never panics;
//! - the concatenated batches equal that log, unless they fail with `NotStreamable`;
//! - writing the log and reading it again gives the same log.

use wm_core::error::{ErrorKind, Result};
use wm_core::job::JobContext;
use wm_core::labels::get_label_key;
use wm_core::log::Log;
use wm_io::sources::{ByteSource, InputFormat, TableInput};
use wm_io::{
    Binning, ReadOptions, Reader, TextFormat, TextWriteOptions, Timestamp, export_columns, write_text,
};

fn read_logs(
    format: InputFormat,
    bytes: &[u8],
    options: &ReadOptions,
    batch_size: Option<usize>,
) -> Result<Vec<Log>> {
    let input = TableInput::Bytes(format, ByteSource::from_buffer(bytes.to_vec()));
    let mut reader = Reader::open(input.into_unlabeled_inputs(), options, batch_size)?;
    std::iter::from_fn(|| reader.read_next_log(1, &JobContext::default()).transpose()).collect()
}

/// Returns each exported column of `log` as its name followed by its cells.
/// Equivalent labels, such as `1` and `1.0`, give equal cells.
fn export_cells(log: &Log) -> Vec<Vec<String>> {
    let mut columns = Vec::new();
    for (name, column) in export_columns(log).unwrap() {
        if name != "_format" {
            let cells = column.codes.iter().map(|&code| get_label_key(&column.get_text(code)).to_owned());
            columns.push([name].into_iter().chain(cells).collect());
        }
    }
    columns
}

/// A substitute for Python's `strptime`, which reads the digits of a short text with a slash as seconds.
fn match_digits(_pattern: &str, texts: &[&str]) -> Result<Vec<Option<Timestamp>>> {
    let parse_text = |text: &&str| {
        let seconds: u32 = text.contains('/').then(|| text.replace('/', "").parse().ok())??;
        Some(Timestamp::from(seconds) * 1_000_000_000)
    };
    Ok(texts.iter().map(parse_text).collect())
}

/// Each of the six low bits of `option_bits` sets one option.
fn decode_options(option_bits: u8) -> ReadOptions {
    let is_set = |bit: u8| option_bits >> bit & 1 == 1;
    let mut options = ReadOptions { is_file: true, ..ReadOptions::default() };
    options.schema.order_by = is_set(0).then(|| vec!["time".into()]);
    options.schema.legal = is_set(1).then(|| vec!["moves".into()]);
    options.schema.action = is_set(2).then(|| vec!["action".into(), "x".into()]);
    options.after.extend(is_set(3).then(|| "hp".into()));
    options.bins.extend(is_set(4).then(|| ("hp".into(), Binning::Count(3))));
    options.schema.time_format = is_set(5).then(|| "%d/%m/%y".into());
    options.strptime = Some(match_digits);
    options
}

fn check_round_trip(log: &Log, output_format: TextFormat, input_format: InputFormat) {
    let path = std::env::temp_dir().join(format!("wumpus-markov-fuzz-{}", std::process::id()));
    let write_options = TextWriteOptions { format: output_format, compresses: false, includes_header: true };
    write_text(log, &path, write_options, &JobContext::default()).unwrap();
    let text = std::fs::read(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    let reread_logs = read_logs(input_format, &text, &ReadOptions::default(), None)
        .unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(&text)));
    assert_eq!(export_cells(&reread_logs[0]), export_cells(log), "the written log reads back differently");
}

/// Panics if reading `bytes` violates a property. The two high bits of `option_bits` select the batch size.
pub fn check_properties(format: InputFormat, option_bits: u8, bytes: &[u8]) {
    let options = decode_options(option_bits);
    let batch_size = 1 + usize::from(option_bits >> 6);
    let full_read = read_logs(format, bytes, &options, None).map(|mut logs| logs.remove(0));
    match read_logs(format, bytes, &options, Some(batch_size)) {
        Ok(batches) => {
            let concatenated = Log::concat(&Vec::from_iter(&batches), &JobContext::default()).unwrap();
            let expected = export_cells(full_read.as_ref().unwrap());
            assert_eq!(export_cells(&concatenated), expected, "the batches differ from the full read");
        }
        Err(error) if matches!(error.get_kind(), ErrorKind::NotStreamable) => {}
        Err(error) => assert!(full_read.is_err(), "the batches fail, but the full read succeeds: {error}"),
    }
    if let Ok(log) = full_read {
        check_round_trip(&log, TextFormat::Csv, InputFormat::Csv);
        check_round_trip(&log, TextFormat::JsonLines, InputFormat::Json);
    }
}
