//! The error type of all the crates.
//!
//! An error has a kind, a message that states the cause, and a [`Hint`] that states the remedy.

use std::fmt;
use std::path::{Path, PathBuf};

pub use crate::hint::{Hint, HintPart, OptionValue};
pub use crate::quoting::{format_name_list, quote_text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an [`Error`]. Front ends map each kind to an exception class.
#[derive(Debug)]
pub enum ErrorKind {
    /// An option is unknown, out of range, or conflicts with another option.
    Argument,
    /// A table cannot be read as a log, or a log is incompatible with a model.
    Log,
    /// A table can be read in full, but not in batches.
    NotStreamable,
    /// Saved bytes have an unknown format, are corrupt, or come from a newer release.
    ModelFile,
    /// The operating system reported an error for the file at `path`.
    Io { path: PathBuf, source: std::io::Error },
    /// The system refused an allocation.
    Memory,
    /// An agent, input stream or progress callback that the caller supplied returned this error.
    Callback(Box<dyn std::error::Error + Send + Sync>),
    /// The job was cancelled through its `JobContext`.
    Cancelled,
}

/// A cause and its remedy: the text of an error or of a warning.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Diagnostic {
    /// The cause. It uses no option syntax, so it reads the same in every front end.
    pub message: String,
    pub hint: Hint,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { message: message.into(), hint: hint.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)?;
        if self.hint.is_empty() { Ok(()) } else { write!(formatter, "; {}", self.hint) }
    }
}

/// An error. Its content is boxed so that a `Result<()>` in a hot loop is one word.
#[derive(Debug)]
pub struct Error(Box<(ErrorKind, Diagnostic)>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        Self(Box::new((kind, diagnostic)))
    }

    pub fn invalid_argument(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Argument, Diagnostic::new(message, hint))
    }

    pub fn invalid_log(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Log, Diagnostic::new(message, hint))
    }

    pub fn invalid_model_file(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::ModelFile, Diagnostic::new(message, hint))
    }

    pub fn out_of_memory() -> Self {
        let hint = "use less data at a time, or a smaller model or study";
        Self::new(ErrorKind::Memory, Diagnostic::new("there is not enough memory", hint))
    }

    pub fn from_io(path: &Path, source: std::io::Error) -> Self {
        let diagnostic = Diagnostic::new(format!("{}: {source}", path.display()), Hint::default());
        Self::new(ErrorKind::Io { path: path.to_owned(), source }, diagnostic)
    }

    /// Wraps an error from the caller's own code, so that the caller can recover it unchanged.
    pub fn from_callback(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        let diagnostic = Diagnostic::new("a callback returned an error", Hint::default());
        Self::new(ErrorKind::Callback(Box::new(source)), diagnostic)
    }

    pub fn get_kind(&self) -> &ErrorKind {
        &self.0.0
    }

    pub fn get_diagnostic(&self) -> &Diagnostic {
        &self.0.1
    }

    pub fn into_parts(self) -> (ErrorKind, Diagnostic) {
        *self.0
    }

    /// Prepends `prefix`, such as a file name or row number, to the message of an [`ErrorKind::Log`].
    /// Errors of other kinds do not describe the input, and are returned unchanged.
    pub fn prefix_log_message(mut self, prefix: impl fmt::Display) -> Self {
        if let (ErrorKind::Log, diagnostic) = &mut *self.0 {
            diagnostic.message = format!("{prefix}{}", diagnostic.message);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.get_kind() {
            ErrorKind::Callback(source) => source.fmt(formatter),
            _ => self.get_diagnostic().fmt(formatter),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::out_of_memory()
    }
}
