//! Why a command stops, and with which exit code.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use crate::text;

/// The result of a command or of one of its steps.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the user must put right. `?` turns any library error into [`Error::Input`].
#[derive(Debug)]
pub enum Error {
    /// The files or their contents cannot be used: exit code 1.
    Input(String),
    /// The arguments contradict each other: exit code 2, like those that do not parse.
    Usage(String),
}

impl Error {
    /// For `map_err`: says what could not be done to which file, such as `Error::file("write", path)`.
    pub fn file<E: fmt::Display>(action: &str, path: &Path) -> impl Fn(E) -> Self {
        move |error| Self::Input(format!("cannot {action} `{}`: {error}", path.display()))
    }

    /// The code with which the program ends.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Input(_) => 1,
            Self::Usage(_) => 2,
        })
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Input(text::with_flags(&error.to_string()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Input(message) | Self::Usage(message)) = self;
        let lines: Vec<_> = message.lines().map(text::printable).collect();
        f.write_str(&lines.join("\n"))
    }
}
