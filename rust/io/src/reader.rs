//! `Reader`, which runs the stages that turn a table into one log or into batches.

use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::thread;

use hashbrown::HashMap;
use wm_core::error::{Error, ErrorKind, Result};
use wm_core::job::JobContext;
use wm_core::labels::normalize_label;
use wm_core::log::Log;
use wm_core::parallel::parallel_map_ordered;

use crate::assembly::{BatchReader, CarryOver, LogAssembler, PreparedChunk, arrange_rows, build_log};
use crate::options::ReadOptions;
use crate::resolution::{Resolution, SchemaReport};
use crate::resolved_schema::ResolvedSchema;
use crate::sources::{DecodeTask, FallibleIterator, LabeledInput, TableSource, open_inputs};

/// Reads one table, which may consist of several files or frames.
pub struct Reader {
    /// The source of the rows. It is dropped after the last log or an error, so that open files are closed.
    source: Option<Box<dyn TableSource>>,
    schema: Arc<ResolvedSchema>,
    /// The state of a batched read, or `None` if the table is read as one log.
    batch_reader: Option<BatchReader>,
    /// The `SourceFile::name` of each input, by normalized label.
    file_names: HashMap<String, String>,
}

impl Reader {
    /// Opens `inputs` as one table, and resolves its schema from the first `HEAD_ROWS` rows.
    ///
    /// Each log has at most `batch_size` rows. If `batch_size` is `None`, the table is read as one log.
    pub fn open(
        inputs: FallibleIterator<LabeledInput>,
        options: &ReadOptions,
        batch_size: Option<usize>,
    ) -> Result<Self> {
        let mut source = open_inputs(inputs, options)?;
        let schema = Arc::new(resolve_source(source.as_mut(), options)?.into_schema()?);
        let batch_reader = batch_size.map(|size| BatchReader::new(schema.clone(), size)).transpose()?;
        Ok(Self { source: Some(source), schema, batch_reader, file_names: HashMap::new() })
    }

    /// Sets the name that the input with `label` has in a model's manifest. By default, that is the label.
    pub fn set_file_name(&mut self, label: &str, name: String) {
        self.file_names.insert(normalize_label(label).into(), name);
    }

    /// Returns the next log, or `None` at the end of the table. Batches ignore `thread_count`.
    pub fn read_next_log(&mut self, thread_count: usize, job_context: &JobContext) -> Result<Option<Log>> {
        let mut log = self.assemble_next_log(thread_count, job_context)?;
        for file in log.iter_mut().flat_map(|log| &mut log.get_provenance_mut().fingerprint.files) {
            if let Some(name) = self.file_names.get(&file.name) {
                file.name.clone_from(name);
            }
        }
        Ok(log)
    }

    fn assemble_next_log(&mut self, thread_count: usize, job_context: &JobContext) -> Result<Option<Log>> {
        let Some(mut source) = self.source.take() else { return Ok(None) };
        let columns = self.schema.table_indices.clone().into();
        let mut tasks = std::iter::from_fn(|| source.read_next_task(&columns).transpose());
        let Some(batch_reader) = &mut self.batch_reader else {
            return read_full_table(tasks, &self.schema, thread_count, job_context).map(Some);
        };
        let log = batch_reader.read_next_batch(&mut tasks, job_context)?;
        self.source = log.is_some().then_some(source);
        Ok(log)
    }
}

fn resolve_source(source: &mut dyn TableSource, options: &ReadOptions) -> Result<Resolution> {
    let header = source.get_header().clone();
    Resolution::new(&header, |columns| source.read_head(columns), options)
}

/// Proposes a schema for the table of `inputs`, from `options` and its first `HEAD_ROWS` rows.
pub fn infer_schema(inputs: FallibleIterator<LabeledInput>, options: &ReadOptions) -> Result<SchemaReport> {
    Ok(resolve_source(open_inputs(inputs, options)?.as_mut(), options)?.into_report())
}

fn read_full_table(
    tasks: impl Iterator<Item = Result<DecodeTask>>,
    schema: &Arc<ResolvedSchema>,
    thread_count: usize,
    job_context: &JobContext,
) -> Result<Log> {
    let mut assembler = LogAssembler::new(schema.clone());
    decode_chunks(tasks, schema, thread_count, job_context, |prepared| {
        assembler.push(&prepared)?;
        job_context.report_progress(prepared.source_row_count)
    })?;
    assembler.check_violations(ErrorKind::Log)?;
    let arrangement = arrange_rows(&mut assembler, job_context)?;
    build_log(assembler, arrangement, false, &mut CarryOver::default(), job_context)
}

/// Runs `tasks` on up to `thread_count` threads, and passes their chunks to `consume` in table order.
fn decode_chunks(
    tasks: impl Iterator<Item = Result<DecodeTask>>,
    schema: &ResolvedSchema,
    thread_count: usize,
    job_context: &JobContext,
    mut consume: impl FnMut(PreparedChunk) -> Result<()> + Send,
) -> Result<()> {
    let run_task = |(): &mut (), task: Result<DecodeTask>| PreparedChunk::new(task?()?, schema);
    let mut tasks = tasks.fuse().peekable();
    let first_task = tasks.next();
    // For a table of one chunk, starting threads costs more than decoding.
    let is_serial =
        thread_count == 1 || first_task.as_ref().is_none_or(Result::is_err) || tasks.peek().is_none();
    let mut tasks = first_task.into_iter().chain(tasks);
    if is_serial {
        return tasks.try_for_each(|task| consume(run_task(&mut (), task)?));
    }
    // Only the calling thread advances `tasks`, because the source may run the caller's code, and because a
    // signal interrupts a blocking read from a pipe only on this thread.
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel(thread_count);
        let run_workers = move || {
            parallel_map_ordered(job_context, thread_count, receiver.into_iter(), || (), run_task, consume)
        };
        let coordinator =
            thread::Builder::new().spawn_scoped(scope, run_workers).map_err(|_| Error::out_of_memory())?;
        for task in tasks {
            let has_failed = task.is_err();
            if sender.send(task).is_err() || has_failed || job_context.check_cancelled().is_err() {
                break;
            }
        }
        drop(sender);
        coordinator.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    job_context.check_cancelled()
}
