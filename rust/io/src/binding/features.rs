//! Construction of the features: the source column, lag and bins of each.

use wm_core::bins::{Bins, parse_number};
use wm_core::error::{Error, Hint, Result, quote_text};
use wm_core::limits;
use wm_core::schema::format_opponent_name;
use wm_core::validation::check_range;
use wm_core::vocabulary::{Feature, check_vocabulary_size};

use crate::inference::{ColumnSample, InferenceSample};
use crate::options::{Binning, ReadOptions};
use crate::resolved_schema::{FeatureSource, ResolvedSchema, SourceRow};

/// Adds the model's features to `resolved`, or else those that `options` lists.
pub fn bind_features(
    resolved: &mut ResolvedSchema,
    sample: &InferenceSample,
    options: &ReadOptions,
) -> Result<()> {
    let features = match &options.model_features {
        Some(features) => {
            features.iter().map(|feature| bind_model_feature(sample, options, feature)).collect()
        }
        None => bind_listed_features(sample, options),
    }?;
    check_vocabulary_size(features.len(), 0)?;
    for (feature, source) in features {
        if resolved.features.iter().any(|existing| existing.name == feature.name) {
            let message = format!("the feature {} is named twice", quote_text(&feature.name));
            return Err(Error::invalid_argument(message, "list it once, or rename the column of that name"));
        }
        if source.row == SourceRow::Opponent && resolved.player_columns.is_empty() {
            let message = format!("the feature {} needs players", quote_text(&feature.name));
            return Err(Error::invalid_log(
                message,
                Hint::from("name their column with ").add_option("player"),
            ));
        }
        let column = resolved.select_column(source.column);
        resolved.feature_sources.push(FeatureSource { column, ..source });
        resolved.features.push(feature);
    }
    Ok(())
}

/// Finds the source of a model's `feature`. A column with the feature's own name takes precedence over the
/// column from which the feature was derived.
fn bind_model_feature(
    sample: &InferenceSample,
    options: &ReadOptions,
    feature: &Feature,
) -> Result<(Feature, FeatureSource)> {
    let mut opponent_names = options.schema.opponent.iter().chain(&options.model_schema.opponent);
    let (name, row) =
        match (&feature.after, opponent_names.find(|name| format_opponent_name(name) == feature.name)) {
            _ if sample.find_column(&feature.name).is_some() => (&feature.name, SourceRow::Current),
            (Some(name), _) => (name, SourceRow::Previous),
            (None, Some(name)) => (name, SourceRow::Opponent),
            (None, None) => (&feature.name, SourceRow::Current),
        };
    let column = sample.find_column(name).ok_or_else(|| {
        let message = format!(
            "the model needs the column {}, but the columns are {}",
            quote_text(name),
            sample.format_names()
        );
        Error::invalid_log(message, "add that column")
    })?;
    Ok((feature.clone(), FeatureSource { column, row, quantile_count: None }))
}

/// Returns the features of `options.features`, `options.after` and `options.schema.opponent`, in that order.
fn bind_listed_features(
    sample: &InferenceSample,
    options: &ReadOptions,
) -> Result<Vec<(Feature, FeatureSource)>> {
    let lists = [
        ("features", options.features.as_deref().unwrap_or_default(), SourceRow::Current),
        ("after", &options.after, SourceRow::Previous),
        ("opponent", &options.schema.opponent, SourceRow::Opponent),
    ];
    let exported_features = sample.format.as_ref().map_or(&[][..], |format| &format.features);
    let measurement_columns =
        sample.require_columns("measurements", options.measurements.as_deref().unwrap_or_default())?;
    let mut unused_bins: Vec<_> = options.bins.keys().collect();
    let mut features = Vec::new();
    for (option, names, row) in lists {
        for name in names {
            // A written log has the derived column in place of its source.
            let written_column = sample
                .find_column(&create_feature(name, row).name)
                .filter(|_| sample.find_column(name).is_none());
            let column = written_column.map_or_else(|| sample.require_column(option, name), Ok)?;
            let cells = &sample.columns[column];
            let mut feature =
                create_feature(if written_column.is_some() { name } else { &sample.names[column] }, row);
            let mut source = FeatureSource {
                column,
                row: written_column.map_or(row, |_| SourceRow::Current),
                quantile_count: None,
            };
            let is_detected =
                options.detects_measurements && cells.has_fractions() && cells.is_measurement(name);
            feature.is_measurement =
                row == SourceRow::Current && (measurement_columns.contains(&column) || is_detected);
            if let Some(exported_feature) =
                exported_features.iter().find(|exported| exported.name == feature.name)
                && source.row == SourceRow::Current
                && !feature.is_measurement
            {
                feature = exported_feature.clone();
            }
            let mut binnings = options.bins.iter();
            if let Some((key, binning)) =
                binnings.find(|(key, _)| *key == name || sample.find_column(key) == Some(column))
            {
                unused_bins.retain(|&unused_key| unused_key != key);
                feature.bins = create_bins(name, cells, binning)?;
                feature.is_measurement = false;
                if let &Binning::Count(bin_count) = binning {
                    source.quantile_count = Some(bin_count as usize);
                }
            }
            features.push((feature, source));
        }
    }
    let is_unlisted = |&column: &usize| {
        !features.iter().any(|(_, source)| source.column == column && source.row == SourceRow::Current)
    };
    let (column, property) = match (unused_bins.first(), measurement_columns.into_iter().find(is_unlisted)) {
        (Some(name), _) => (sample.require_column("bins", name)?, "has bins"),
        (None, Some(column)) => (column, "is a measurement"),
        (None, None) => return Ok(features),
    };
    Err(Error::invalid_argument(
        format!("the column {} {property}, but is not a feature", quote_text(&sample.names[column])),
        Hint::from("list the column in ").add_option("features"),
    ))
}

fn create_feature(column_name: &str, row: SourceRow) -> Feature {
    match row {
        SourceRow::Current => Feature::from_name(column_name),
        SourceRow::Previous => {
            Feature { after: Some(column_name.into()), ..Feature::from_name(&format!("prev_{column_name}")) }
        }
        SourceRow::Opponent => Feature::from_name(&format_opponent_name(column_name)),
    }
}

/// Validates `binning`, and returns the bins of the column `name`. Quantiles are computed from `sample`.
fn create_bins(name: &str, sample: &ColumnSample, binning: &Binning) -> Result<Option<Bins>> {
    match binning {
        Binning::Edges(edges) => Bins::try_from(edges.clone()).map(Some).map_err(|hint| {
            Error::invalid_argument(format!("the bin edges for {} are invalid", quote_text(name)), hint)
        }),
        &Binning::Count(bin_count) => {
            check_range(
                &format!("the number of bins for {}", quote_text(name)),
                bin_count,
                2,
                limits::MAX_BINS,
            )?;
            let numbers = sample.iter_cells().filter_map(parse_number).collect();
            Ok(Bins::from_quantiles(numbers, bin_count as usize))
        }
    }
}
