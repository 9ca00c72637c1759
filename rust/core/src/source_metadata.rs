//! Metadata of the tables that a model has learned. It is saved with the model, which does not read it.

use crate::log::Log;
use crate::resume::{LegacyRecord, Manifest};
use crate::schema::Schema;
use crate::vocabulary::Feature;

/// Lets later files be read with the same options, and lets a file that has grown be resumed.
#[derive(Clone, Default)]
pub struct SourceMetadata {
    pub schema: Schema,
    pub manifest: Manifest,
    /// The record of a model that was saved before manifests. Learning a file replaces it.
    pub legacy_record: Option<LegacyRecord>,
}

impl SourceMetadata {
    /// Records that a model with `features` has learned `log`.
    ///
    /// A log that was read without options keeps the stored schema.
    pub fn record_log(&mut self, log: &Log, features: &[Feature]) {
        let provenance = log.get_provenance();
        self.schema.update(&provenance.schema);
        self.manifest.record_log(log, features);
        self.legacy_record.take_if(|_| !self.manifest.0.is_empty());
    }
}
