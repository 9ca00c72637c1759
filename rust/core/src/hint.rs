//! The remedy that accompanies an error or warning.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::quoting::{format_name_list, quote_text};

/// A sentence in which option names are separate parts, so that each front end can render them in its own
/// syntax: `episode="game"` in Python and `--episode "game"` on the command line.
///
/// ```
/// use wm_core::error::Hint;
///
/// let hint = Hint::from("pass ").add_text_option("episode", "game").add_text(" or ").add_option("end");
/// assert_eq!(hint.to_string(), r#"pass episode="game" or end="#);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hint(Vec<HintPart>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum HintPart {
    Text(String),
    /// An option by its Python name, and the value that the hint suggests for it.
    Option {
        name: String,
        value: Option<OptionValue>,
    },
    /// The failed call or command, repeated with these options. A value of `None` is for the user to fill in.
    Call(Vec<(String, Option<OptionValue>)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OptionValue {
    Text(String),
    Names(Vec<String>),
}

impl Hint {
    pub fn add_text(mut self, text: impl Into<String>) -> Self {
        self.0.push(HintPart::Text(text.into()));
        self
    }

    /// Appends the name of an option, without a value.
    pub fn add_option(self, name: &str) -> Self {
        self.add_option_part(name, None)
    }

    /// Appends an option that is set to the string `value`.
    pub fn add_text_option(self, name: &str, value: &str) -> Self {
        self.add_option_part(name, Some(OptionValue::Text(value.into())))
    }

    /// Appends an option that is set to a list of column or feature names.
    pub fn add_list_option<T: AsRef<str>>(self, name: &str, names: impl IntoIterator<Item = T>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.add_option_part(name, Some(OptionValue::Names(names)))
    }

    /// Appends all the parts of `other`.
    pub fn add_hint(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Appends the call or command that failed, with the additional `options`.
    pub fn add_call(mut self, options: Vec<(String, Option<OptionValue>)>) -> Self {
        self.0.push(HintPart::Call(options));
        self
    }

    pub fn add_option_part(mut self, name: &str, value: Option<OptionValue>) -> Self {
        self.0.push(HintPart::Option { name: name.into(), value });
        self
    }

    pub fn get_parts(&self) -> &[HintPart] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Self {
        Self::default().add_text(text)
    }
}

impl From<String> for Hint {
    fn from(text: String) -> Self {
        Self::default().add_text(text)
    }
}

/// The rendering for Rust callers, which writes options as `name=value`.
impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let format_option = |name: &str, value: &Option<OptionValue>| match value {
            None => format!("{name}="),
            Some(OptionValue::Text(text)) => format!("{name}={}", quote_text(text)),
            Some(OptionValue::Names(names)) if names.is_empty() => format!("{name}=[]"),
            Some(OptionValue::Names(names)) => format!("{name}=[{}]", format_name_list(names)),
        };
        self.0.iter().try_for_each(|part| match part {
            HintPart::Text(text) => formatter.write_str(text),
            HintPart::Option { name, value } => formatter.write_str(&format_option(name, value)),
            HintPart::Call(options) => {
                let options: Vec<_> =
                    options.iter().map(|(name, value)| format_option(name, value)).collect();
                formatter.write_str(&options.join(", "))
            }
        })
    }
}
