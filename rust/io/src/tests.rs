//! Tests of the reader through its public interface.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::TestRunner;
use wm_core::error::{ErrorKind, Result};
use wm_core::job::JobContext;
use wm_core::log::Log;
use wm_core::resume::{FileMatcher, Manifest};
use wm_core::schema::Schema;
use wm_core::testing::create_proptest_config;

use crate::sources::{ByteSource, InputFormat, TableInput};
use crate::{DictionaryColumn, ReadOptions, Reader, export_columns};

fn read_logs(
    format: InputFormat,
    text: &str,
    options: &ReadOptions,
    batch_size: Option<usize>,
) -> Result<Vec<Log>> {
    let input = TableInput::Bytes(format, ByteSource::from_buffer(text.into()));
    let mut reader = Reader::open(input.into_unlabeled_inputs(), options, batch_size)?;
    std::iter::from_fn(|| reader.read_next_log(2, &JobContext::default()).transpose()).collect()
}

fn read_log(format: InputFormat, text: &str, options: &ReadOptions) -> Result<Log> {
    Ok(read_logs(format, text, options, None)?.remove(0))
}

/// Returns the name and the cells of each exported column, which together determine the content of `log`.
fn export_cells(log: &Log) -> Vec<(String, Vec<String>)> {
    let list_cells =
        |column: DictionaryColumn| column.codes.iter().map(|&code| column.get_text(code).into()).collect();
    export_columns(log).unwrap().into_iter().map(|(name, column)| (name, list_cells(column))).collect()
}

const OPTIONAL_COLUMNS: &[&str] =
    &["run_id", "episode", "player", "done", "is_first", "step", "timestamp", "x"];

#[derive(Clone, Debug)]
struct GeneratedRow {
    ends_episode: bool,
    /// Whether the action is empty if the row ends an episode.
    is_final_state: bool,
    feature: u8,
    action: u8,
    /// Values that replace the regular cells, by column index. It is empty in most rows.
    corruptions: Vec<Option<u8>>,
}

fn generate_rows(corruption_rate: f64) -> impl Strategy<Value = GeneratedRow> {
    let corruptions = prop::collection::vec(prop::option::of(0..2_u8), OPTIONAL_COLUMNS.len() + 1);
    (prop::bool::weighted(0.25), prop::bool::weighted(1.0 / 3.0), 0..3_u8, 0..3_u8, 0.0..1.0, corruptions)
        .prop_map(move |(ends_episode, is_final_state, feature, action, corruption_draw, corruptions)| {
            let corruptions = if corruption_draw < corruption_rate { corruptions } else { Vec::new() };
            GeneratedRow { ends_episode, is_final_state, feature, action, corruptions }
        })
}

fn format_table(names: &[&str], rows: &[GeneratedRow]) -> String {
    let mut text = names.join(",") + "\n";
    let mut episode = 0;
    let mut step = 0;
    for (row_index, row) in rows.iter().enumerate() {
        let format_cell = |(column, &name): (usize, &&str)| match name {
            _ if let Some(Some(value)) = row.corruptions.get(column) => value.to_string(),
            "run_id" => (episode / 3).to_string(),
            "episode" => (episode % 3).to_string(),
            "player" => (episode % 2).to_string(),
            "done" => row.ends_episode.to_string(),
            "is_first" => (step == 0).to_string(),
            "step" => format!("{step}"),
            "timestamp" => row_index.to_string(),
            "action" if row.ends_episode && row.is_final_state => String::new(),
            "action" => row.action.to_string(),
            _ => row.feature.to_string(),
        };
        text += &(names.iter().enumerate().map(format_cell).collect::<Vec<_>>().join(",") + "\n");
        episode += u32::from(row.ends_episode);
        step = if row.ends_episode { 0 } else { step + 1 };
    }
    text
}

/// Generates CSV text with an action column and a subset of `OPTIONAL_COLUMNS`.
fn generate_tables() -> impl Strategy<Value = String> {
    let names = subsequence(OPTIONAL_COLUMNS, 0..=OPTIONAL_COLUMNS.len());
    let rows =
        select(&[0.0, 0.0, 0.05]).prop_flat_map(|rate| prop::collection::vec(generate_rows(rate), 1..=40));
    (names, rows).prop_map(|(names, rows)| format_table(&[&names[..], &["action"]].concat(), &rows))
}

#[test]
fn batches_equal_full_read_or_are_not_streamable() {
    let streamed_count = Cell::new(0);
    let cases = (generate_tables(), 1..10_usize, any::<Index>());
    let result =
        TestRunner::new(create_proptest_config(1500)).run(&cases, |(text, batch_size, prefix_end)| {
            let after = Vec::from_iter(text.contains("x,").then(|| "x".into()));
            let options = ReadOptions { after, is_file: true, ..ReadOptions::default() };
            let full_read = read_log(InputFormat::Csv, &text, &options);
            match read_logs(InputFormat::Csv, &text, &options, Some(batch_size)) {
                Ok(batches) => {
                    let expected = full_read?;
                    let concatenated = Log::concat(&Vec::from_iter(&batches), &JobContext::default())?;
                    prop_assert_eq!(export_cells(&concatenated), export_cells(&expected));
                    let features = &expected.get_vocabulary().features;
                    let learned_batches = &batches[..=prefix_end.index(batches.len())];
                    let mut manifest = Manifest::default();
                    for batch in learned_batches {
                        manifest.record_log(batch, features);
                    }
                    let mut matcher = FileMatcher::new(manifest, features.clone());
                    matcher.add_log(&expected);
                    let learned_row_count: usize = learned_batches.iter().map(Log::row_count).sum();
                    prop_assert_eq!(
                        matcher.match_files(|_| true)?[0].learned_row_count,
                        learned_row_count as u64
                    );
                    streamed_count.update(|count| count + 1);
                }
                Err(error) if matches!(error.get_kind(), ErrorKind::NotStreamable) => {}
                Err(error) => prop_assert!(full_read.is_err(), "{error}"),
            }
            Ok(())
        });
    result.unwrap();
    assert!(streamed_count.get() > 500, "{streamed_count:?}");
}

#[test]
fn reads_same_log_from_json_and_csv() {
    let options = ReadOptions::default();
    let csv_text = "s.x,tag,action\n1.10,,\"a\"\"\"\n2,\"(1, True)\",\u{e9}\n";
    let expected = export_cells(&read_log(InputFormat::Csv, csv_text, &options).unwrap());
    let rows = [
        r#"{"s": {"x": 1.10}, "tag": null, "action": "a\""}"#,
        r#"{"action":"\u00e9","tag":[1.0,true],"s":{"x":2}}"#,
    ];
    for text in [rows.join("\r\n"), format!("[\n{}\n]", rows.join(",\n"))] {
        assert_eq!(export_cells(&read_log(InputFormat::Json, &text, &options).unwrap()), expected);
    }
}

#[test]
fn reports_line_number_across_quoted_newlines_and_blocks() {
    let text = format!("note,action\n{}short\n", "\"a\nb\",go\n".repeat(100_000));
    let error = read_log(InputFormat::Csv, &text, &ReadOptions::default()).err().unwrap();
    assert!(error.to_string().starts_with("line 200002 has 1 cells"), "{error}");
}

#[test]
fn resolves_date_order_from_row_after_head() {
    let schema = Schema { order_by: Some(vec!["t".into()]), ..Schema::default() };
    let options = ReadOptions { schema, ..ReadOptions::default() };
    let head = "12/12/2026,x\n".repeat(6000);
    for (unambiguous_date, first_action) in [("13/02/2026", "feb"), ("02/13/2026", "jan")] {
        let text = format!("t,action\n{head}03/02/2026,feb\n01/03/2026,jan\n{unambiguous_date},x\n");
        let log = read_log(InputFormat::Csv, &text, &options).unwrap();
        assert_eq!(log.get_vocabulary().actions.get(0), first_action);
    }
}
