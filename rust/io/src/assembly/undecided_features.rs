//! Judgement of the inferred features that are empty in the sample, by their first filled cells.

use wm_core::bins::parse_number;
use wm_core::error::{Error, ErrorKind, Result};
use wm_core::ids::{Id, NONE};
use wm_core::interners::{StringArena, TupleInterner};
use wm_core::log::Provenance;
use wm_core::schema::Role;

use crate::assembly::assembler::{AssembledRow, LogAssembler, NumericFeature};
use crate::cells::notation::CellNotation;
use crate::inference::{
    ColumnSample, ExclusionReason, InferenceSample, RoleColumns, Verdict, create_exclusion_warnings,
    create_features_question, judge_columns,
};
use crate::options::ReadOptions;
use crate::questions::{Question, describe_questions};
use crate::table::column::DictionaryColumn;
use crate::table::header::HEAD_ROWS;

/// Returns a sample of the action and of the feature at `feature_index`, from the first `HEAD_ROWS` rows in
/// which the feature is filled.
fn sample_filled_rows(assembler: &LogAssembler, feature_index: usize) -> InferenceSample {
    let LogAssembler { schema, vocabulary, .. } = assembler;
    let labels = &vocabulary.values[feature_index];
    let get_label = |row: &AssembledRow| labels.get(vocabulary.states.get(row.state)[feature_index]);
    let has_values = labels.iter().any(|label| !label.is_empty());
    let filled_rows =
        assembler.rows.iter().take_while(|_| has_values).filter(|row| !get_label(row).is_empty());
    let rows: Vec<_> = filled_rows.take(HEAD_ROWS).collect();
    let get_action =
        |row: &AssembledRow| if row.action == NONE { "" } else { vocabulary.actions.get(row.action) };
    let sample_texts = |texts: StringArena| {
        let notation = CellNotation::from_sample(&texts);
        ColumnSample::new(&DictionaryColumn::new(texts, (0..rows.len() as Id).collect()), notation)
    };
    InferenceSample {
        names: vec![
            schema.column_names[schema.action_columns[0]].clone(),
            schema.features[feature_index].name.clone(),
        ],
        columns: vec![
            sample_texts(rows.iter().map(|row| get_action(row)).collect()),
            sample_texts(rows.iter().map(|row| get_label(row)).collect()),
        ],
        row_count: rows.len(),
        time_format: schema.time_format.clone(),
        ..InferenceSample::default()
    }
}

/// Converts the labels of the feature at `feature_index` from `notation`. If `is_measurement`, moves them to
/// `LogAssembler::numeric_features`.
fn convert_feature(
    assembler: &mut LogAssembler,
    feature_index: usize,
    notation: CellNotation,
    is_measurement: bool,
) -> Result<()> {
    let LogAssembler { vocabulary, rows, numeric_features, .. } = assembler;
    let old_labels = std::mem::take(&mut vocabulary.values[feature_index]);
    let texts: Vec<_> = old_labels.iter_spellings().map(|label| notation.convert_cell(label)).collect();
    let labels = &mut vocabulary.values[feature_index];
    let label_ids: Vec<_> =
        texts.iter().map(|text| labels.intern(if is_measurement { "" } else { text })).collect();
    if is_measurement {
        let numbers: Vec<_> = texts.iter().map(|text| parse_number(text).unwrap_or(f64::NAN)).collect();
        let mut values = Vec::new();
        values.try_reserve_exact(rows.len())?;
        values
            .extend(rows.iter().map(|row| numbers[vocabulary.states.get(row.state)[feature_index] as usize]));
        let invalid_text = texts.iter().find(|text| !text.is_empty() && parse_number(text).is_none());
        numeric_features.push(NumericFeature {
            feature_index,
            values,
            first_invalid_text: invalid_text.map(|text| text.to_string()),
        });
        vocabulary.features[feature_index].is_measurement = true;
    }
    let width = vocabulary.states.get_width();
    let old_states = std::mem::replace(&mut vocabulary.states, TupleInterner::new(width));
    let mut state = Vec::new();
    let mut state_ids = Vec::new();
    for old_state in old_states.iter() {
        old_state.clone_into(&mut state);
        state[feature_index] = label_ids[state[feature_index] as usize];
        state_ids.push(vocabulary.states.intern(&state));
    }
    for row in rows {
        row.state = state_ids[row.state as usize];
    }
    Ok(())
}

/// Applies the rules of inference to `ResolvedSchema::undecided_features`, and records the exclusions in
/// `provenance`. Returns the indices of the features that remain.
pub fn resolve_undecided_features(
    assembler: &mut LogAssembler,
    provenance: &mut Provenance,
) -> Result<Vec<usize>> {
    let schema = assembler.schema.clone();
    let mut kept_features = Vec::from_iter(0..schema.features.len());
    let mut exclusions = Vec::new();
    let mut ambiguous_columns = Vec::new();
    let mut columns = RoleColumns::default();
    columns[Role::Action] = vec![0];
    for &feature_index in &schema.undecided_features {
        let name = schema.features[feature_index].name.clone();
        let sample = sample_filled_rows(assembler, feature_index);
        let verdict = match sample.row_count {
            0 => Verdict::Excluded(ExclusionReason::Empty),
            _ => judge_columns(&sample, &columns, &[1], false)[0],
        };
        match verdict {
            Verdict::Excluded(reason) => exclusions.push((name, <&str>::from(reason).to_owned())),
            Verdict::Ambiguous(reason) | Verdict::Suspicious(reason) => {
                ambiguous_columns.push((name, reason))
            }
            _ => {
                convert_feature(
                    assembler,
                    feature_index,
                    sample.columns[1].notation,
                    verdict == Verdict::Measurement,
                )?;
                continue;
            }
        }
        kept_features.retain(|&kept_index| kept_index != feature_index);
    }
    if !ambiguous_columns.is_empty() {
        let features: Vec<_> =
            kept_features.iter().map(|&index| assembler.vocabulary.features[index].clone()).collect();
        let options = ReadOptions::from_features(&schema.roles, &features);
        let question = create_features_question(options.features.unwrap_or_default(), &ambiguous_columns);
        let question = Question { measurements: options.measurements.unwrap_or_default(), ..question };
        return Err(Error::new(ErrorKind::Log, describe_questions(&[question], &[], &schema.roles)));
    }
    provenance.warnings.extend(create_exclusion_warnings(&exclusions));
    provenance.excluded_columns.extend(exclusions);
    Ok(kept_features)
}
