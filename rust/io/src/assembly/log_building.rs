//! Conversion of assembled and arranged rows to a `Log`.

use wm_core::error::{Diagnostic, Error, Hint, Result, quote_text};
use wm_core::ids::{Id, NONE};
use wm_core::job::JobContext;
use wm_core::labels::get_label_key;
use wm_core::log::{
    EpisodeTable, LabelCopier, Log, LogBuilder, Provenance, SourceFile, StepCopier, UniqueNameGenerator,
};
use wm_core::memory;
use wm_core::schema::{Role, Schema};
use wm_core::vocabulary::Vocabulary;

use crate::assembly::arrangement::Arrangement;
use crate::assembly::assembler::{AssembledRow, LogAssembler, NumericFeature};
use crate::assembly::episodes::EpisodeSpan;
use crate::assembly::feature_transforms::{apply_lags, apply_opponents, apply_quantile_bins};
use crate::assembly::groups::{EPISODE_FIELD, FILE_FIELD, PLAYER_FIELD};
use crate::assembly::sorting::sort_by_bucket;
use crate::assembly::source_files::list_source_files;
use crate::assembly::undecided_features::resolve_undecided_features;
use crate::inference::is_totals_label;
use crate::resolved_schema::{ResolvedSchema, Severity};

/// The state that `build_log` passes from one batch to the next.
#[derive(Default)]
pub struct CarryOver {
    completed_episode_count: u64,
    /// The unlagged feature labels of the last row.
    last_labels: Vec<String>,
    /// The location of the last row, if that row has no action.
    final_state_location: Option<String>,
    has_failed_check: bool,
    name_generator: UniqueNameGenerator,
    last_episode_name: String,
    last_file: Option<SourceFile>,
}

/// Two permutations of the table's row indices. Both are empty if the table is already in both orders.
#[derive(Default)]
struct RowOrders {
    training_order: Vec<u32>,
    /// The order in which a log stores its rows: episode by episode, each in training order.
    storage_order: Vec<u32>,
}

impl RowOrders {
    fn new(rows: &[AssembledRow], training_order: Option<Vec<u32>>, episode_count: usize) -> Self {
        let training_order = training_order.unwrap_or_else(|| (0..rows.len() as u32).collect());
        let storage_order = sort_by_bucket(&training_order, |row| rows[row as usize].episode, episode_count);
        Self { training_order, storage_order }
    }

    #[inline]
    fn get_table_row(&self, log_row: usize) -> usize {
        self.storage_order.get(log_row).map_or(log_row, |&table_row| table_row as usize)
    }

    /// Returns `training_order` as indices of the log's rows.
    fn compute_log_training_order(&self) -> Vec<u32> {
        let mut log_rows = vec![0; self.storage_order.len()];
        for (log_row, &table_row) in (0..).zip(&self.storage_order) {
            log_rows[table_row as usize] = log_row;
        }
        self.training_order.iter().map(|&table_row| log_rows[table_row as usize]).collect()
    }
}

/// Returns an upper bound on the memory that `build_log` allocates, excluding binning and measurements.
fn estimate_log_bytes(assembler: &LogAssembler, episode_count: usize, is_reordered: bool) -> usize {
    // A reordered log needs a source row number per row, and up to eight permutations or bucket lists.
    const REORDERING_BYTES_PER_ROW: usize = size_of::<u64>() + size_of::<[u32; 8]>();
    // An episode needs its columns of `EpisodeTable` and a short name, in buffers whose capacity doubles.
    const BYTES_PER_EPISODE: usize = 96;
    // The labels are copied, and a growing interner briefly occupies three times its size.
    const LABEL_GROWTH_FACTOR: usize = 3;
    let ids_per_row = 1 + usize::from(assembler.schema.legal_column.is_some());
    let bytes_per_row = ids_per_row * size_of::<Id>() + usize::from(is_reordered) * REORDERING_BYTES_PER_ROW;
    assembler.rows.len() * bytes_per_row
        + episode_count * BYTES_PER_EPISODE
        + LABEL_GROWTH_FACTOR * assembler.count_label_bytes()
}

/// Builds the log of one table or batch. `arrangement` is the result of `arrange_rows` for `assembler`.
/// `ends_inside_episode` is true if the next batch continues the last episode.
pub fn build_log(
    mut assembler: LogAssembler,
    arrangement: Arrangement,
    ends_inside_episode: bool,
    carry_over: &mut CarryOver,
    job_context: &JobContext,
) -> Result<Log> {
    let Arrangement { episodes, training_order, opponent_rows } = arrangement;
    let schema = assembler.schema.clone();
    let row_count = assembler.rows.len();
    let is_reordered = training_order.is_some() || assembler.find_first_interleaved_row().is_some();
    memory::ensure_available(estimate_log_bytes(&assembler, episodes.len(), is_reordered))?;
    let orders = if is_reordered {
        RowOrders::new(&assembler.rows, training_order, episodes.len())
    } else {
        RowOrders::default()
    };
    let table_rows = (0..row_count).map(|log_row| orders.get_table_row(log_row));

    let mut provenance = create_provenance(&assembler, table_rows.clone(), is_reordered);
    // The counts in a warning change with each batch, so only the first batch that fails a check has one.
    if !carry_over.has_failed_check {
        let violations = assembler.validator.list_violations(&schema).into_iter();
        for (question, _) in violations.filter(|(_, severity)| *severity == Severity::Warning) {
            provenance.warnings.push(question.into_warning());
            carry_over.has_failed_check = true;
        }
    }
    let kept_features = resolve_undecided_features(&mut assembler, &mut provenance)?;
    let (measurements, binned_features): (Vec<_>, Vec<_>) = std::mem::take(&mut assembler.numeric_features)
        .into_iter()
        .partition(|numeric| assembler.vocabulary.features[numeric.feature_index].is_measurement);
    apply_quantile_bins(&mut assembler, binned_features, job_context)?;
    apply_lags(&mut assembler, table_rows.clone(), &mut carry_over.last_labels, job_context)?;
    apply_opponents(&mut assembler, &opponent_rows, job_context)?;
    if assembler.groups.continues_previous_batch
        && let Some(location) = &carry_over.final_state_location
    {
        return Err(create_missing_action_error(location));
    }
    check_no_totals_row(&assembler, &episodes)?;

    let fingerprint =
        schema.is_file.then(|| list_source_files(&assembler.groups, &episodes, carry_over.last_file.take()));
    let episode_table = build_episode_table(&mut assembler, &episodes, carry_over);
    let mut builder = copy_rows(&assembler, &episodes, episode_table, &orders, &kept_features, job_context)?;

    provenance
        .warnings
        .extend(measurements.iter().filter_map(|numeric| create_non_numeric_warning(numeric, &schema)));
    for NumericFeature { feature_index, mut values, .. } in measurements {
        if is_reordered {
            memory::ensure_available(size_of_val(&values[..]))?;
            values = table_rows.clone().map(|table_row| values[table_row]).collect();
        }
        builder.add_measurement(kept_features.partition_point(|&kept| kept < feature_index), values);
    }
    *builder.get_legal_actions_mut() = assembler.legal_actions.select_rows(table_rows);
    let action_name = &schema.column_names[schema.action_columns[0]];
    provenance.warnings.extend(create_letter_case_warnings(builder.get_vocabulary_mut(), action_name));
    let mut log = builder.build(provenance)?;

    let ends_with_final_state = assembler.rows[orders.get_table_row(row_count - 1)].action == NONE;
    carry_over.final_state_location =
        ends_with_final_state.then(|| assembler.locator.describe_row(row_count - 1));
    carry_over.completed_episode_count += episodes.len() as u64 - u64::from(ends_inside_episode);
    if let Some(fingerprint) = fingerprint {
        log.set_fingerprint(fingerprint);
        carry_over.last_file = log.get_provenance().fingerprint.files.last().cloned();
    }
    Ok(log)
}

/// `table_rows` yields the assembled row of each row of the log.
fn create_provenance(
    assembler: &LogAssembler,
    table_rows: impl Iterator<Item = usize>,
    is_reordered: bool,
) -> Provenance {
    let LogAssembler { schema, locator, validator, .. } = assembler;
    let lists_source_rows = is_reordered || schema.roles.skips_missing_actions();
    // Names that start with an underscore are generated by this library. Later tables do not have such
    // columns, so a model must not store these roles.
    let is_generated =
        schema.roles.is_given(Role::Action) && schema.column_names[schema.action_columns[0]].starts_with('_');
    Provenance {
        source_rows: table_rows
            .take_while(|_| lists_source_rows)
            .map(|row| locator.get_source_row(row))
            .collect(),
        first_source_row: locator.row_offset,
        roles: schema.list_roles(),
        excluded_columns: schema.excluded_columns.clone(),
        unsorted_time_column: validator.find_unsorted_time_column(schema),
        warnings: schema.warnings.clone(),
        schema: if is_generated { Schema::default() } else { schema.roles.clone() },
        ..Provenance::default()
    }
}

/// Returns an error if the last row is a spreadsheet's totals row, which would become an episode without
/// steps.
fn check_no_totals_row(assembler: &LogAssembler, episodes: &[EpisodeSpan]) -> Result<()> {
    let last_index = assembler.rows.len() - 1;
    let last_row = assembler.rows[last_index];
    let starts_episode = match last_index.checked_sub(1) {
        Some(previous_index) => assembler.rows[previous_index].episode != last_row.episode,
        None => !assembler.groups.continues_previous_batch,
    };
    let group = episodes[last_row.episode as usize].group;
    let has_totals_label = [EPISODE_FIELD, PLAYER_FIELD]
        .iter()
        .any(|&field| is_totals_label(assembler.groups.get_label(group, field)));
    if has_totals_label && starts_episode && last_row.action == NONE && !assembler.schema.has_format_column {
        let location = assembler.locator.describe_row(last_index);
        return Err(Error::invalid_log(format!("{location} is a row of totals"), "remove the row"));
    }
    Ok(())
}

/// Returns the name, outcome and score of each episode. A name consists of the file label and the episode id,
/// if the table has either.
fn build_episode_table(
    assembler: &mut LogAssembler,
    episodes: &[EpisodeSpan],
    carry_over: &mut CarryOver,
) -> EpisodeTable {
    let LogAssembler { schema, rows, groups, attributes, .. } = assembler;
    let get_episode = |row: u32| rows[row as usize].episode as usize;
    let mut table = std::mem::take(attributes).into_episode_table(episodes.len(), get_episode, schema);
    table.first_number = carry_over.completed_episode_count;
    let may_reuse_ids = schema.has_boundary_markers() || !schema.scope_columns.is_empty();
    if schema.file_column.is_none()
        && !schema.has_shared_ends
        && (schema.episode_columns.is_empty() || !may_reuse_ids)
    {
        let name_ids = episodes.iter().map(|episode| groups.keys.get(episode.group)[EPISODE_FIELD]);
        table.name_ids = name_ids.filter(|&id| id != NONE).collect();
        table.name_labels = std::mem::take(&mut groups.labels[EPISODE_FIELD]);
        return table;
    }
    for (episode_index, episode) in episodes.iter().enumerate() {
        if episode_index > 0 || !groups.continues_previous_batch {
            let file_label = groups.get_label(episode.group, FILE_FIELD);
            let episode_id = groups.get_label(episode.group, EPISODE_FIELD);
            let separator = if file_label.is_empty() || episode_id.is_empty() { "" } else { ":" };
            let mut name = [file_label, separator, episode_id].concat();
            // A player may miss a game, so the suffix counts the games rather than that player's episodes.
            if schema.has_shared_ends && (episode.index_in_group > 0 || name.is_empty()) {
                name += &format!("#{}", episode.index_in_group + 1);
            }
            if may_reuse_ids {
                let player = get_label_key(groups.get_label(episode.group, PLAYER_FIELD));
                name = carry_over.name_generator.generate_name(player, &name);
            }
            carry_over.last_episode_name = name;
        }
        table.name_ids.push(table.name_labels.intern(&carry_over.last_episode_name));
    }
    table
}

/// Returns a builder that holds the steps, players and training order, with only the `kept_features`.
fn copy_rows(
    assembler: &LogAssembler,
    episodes: &[EpisodeSpan],
    episode_table: EpisodeTable,
    orders: &RowOrders,
    kept_features: &[usize],
    job_context: &JobContext,
) -> Result<LogBuilder> {
    const CHECK_INTERVAL: usize = 4096;
    let LogAssembler { rows, groups, locator, .. } = assembler;
    let (mut step_copier, mut builder) = StepCopier::new(&assembler.vocabulary, kept_features);
    *builder.get_episodes_mut() = episode_table;
    builder.reserve(rows.len())?;
    let mut player_copier = LabelCopier::new(&groups.labels[PLAYER_FIELD]);
    let mut copy_player = |episode: &EpisodeSpan, builder: &mut LogBuilder| {
        let player = groups.keys.get(episode.group)[PLAYER_FIELD];
        player_copier.copy_label(player, &mut builder.get_vocabulary_mut().players)
    };
    // A log numbers its labels in training order, so they are copied in that order before any row is added.
    for (timestep, &table_row) in orders.training_order.iter().enumerate() {
        let row = rows[table_row as usize];
        step_copier.copy_labels(row.state, row.action, &mut builder);
        copy_player(&episodes[row.episode as usize], &mut builder);
        job_context.check_cancelled_periodically(timestep)?;
    }
    let mut current_episode = 0;
    let mut follows_final_state = false;
    for log_row in 0..rows.len() {
        let row = rows[orders.get_table_row(log_row)];
        if row.episode != current_episode {
            builder.end_episode();
            current_episode = row.episode;
        } else if follows_final_state {
            return Err(create_missing_action_error(
                &locator.describe_row(orders.get_table_row(log_row - 1)),
            ));
        }
        step_copier.copy_step(row.state, row.action, &mut builder);
        follows_final_state = row.action == NONE;
        if log_row.is_multiple_of(CHECK_INTERVAL) {
            builder.check_memory()?;
            job_context.check_cancelled()?;
        }
    }
    builder.end_episode();
    builder.set_training_order(orders.compute_log_training_order());
    if !assembler.schema.player_columns.is_empty() {
        let player_ids = episodes.iter().map(|episode| copy_player(episode, &mut builder)).collect();
        builder.get_episodes_mut().player_ids = player_ids;
    }
    Ok(builder)
}

fn create_non_numeric_warning(measurement: &NumericFeature, schema: &ResolvedSchema) -> Option<Diagnostic> {
    let text = quote_text(measurement.first_invalid_text.as_ref()?);
    let name = quote_text(&schema.features[measurement.feature_index].name);
    Some(Diagnostic::new(
        format!("{name} holds numbers, so text such as {text} counts as missing"),
        Hint::from("list the column in ").add_option("features").add_text(" to keep its values as labels"),
    ))
}

/// Returns a warning for each column that has two labels which differ only in letter case.
fn create_letter_case_warnings(vocabulary: &Vocabulary, action_name: &str) -> Vec<Diagnostic> {
    let feature_labels = vocabulary.iter_feature_names().zip(&vocabulary.values);
    let mut warnings = Vec::new();
    for (name, labels) in
        feature_labels.chain([(action_name, &vocabulary.actions), ("player", &vocabulary.players)])
    {
        if let Some(collision) = labels.find_case_collision() {
            let [first, second] = collision.map(quote_text);
            warnings.push(Diagnostic::new(
                format!("{} holds {first} and {second}, which count as two labels", quote_text(name)),
                "use one letter case if they are the same value",
            ));
        }
    }
    warnings
}

fn create_missing_action_error(location: &str) -> Error {
    Error::invalid_log(
        format!("{location} has no action, but is not the last row of its episode"),
        Hint::from("pass ")
            .add_text_option("missing_action", "skip")
            .add_text(" to drop such rows, or set the row's action to a label such as \"none\""),
    )
}
