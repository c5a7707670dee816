//! The name and version with which every stored JSON format opens.

use serde::{Deserialize, Serialize};

/// A version rises when a key is removed or changes its meaning.
#[derive(Deserialize, Serialize)]
pub(crate) struct StoredFormat {
    format: String,
    format_version: u32,
}

impl StoredFormat {
    pub fn new(format: &str, format_version: u32) -> Self {
        Self {
            format: format.into(),
            format_version,
        }
    }

    /// Fails unless `json` is of this format and version. Users know such a file as `what`.
    pub fn check(&self, json: &[u8], what: &str) -> Result<(), String> {
        let foreign = |cause: String| format!("it is damaged, or not a whole {what} ({cause})");
        let found: Self =
            serde_json::from_slice(json).map_err(|error| foreign(error.to_string()))?;
        if found.format != self.format {
            return Err(foreign(format!("its format is `{}`", found.format)));
        }
        if found.format_version != self.format_version {
            return Err(format!(
                "it has format version {}, and this screplica reads version {}",
                found.format_version, self.format_version
            ));
        }
        Ok(())
    }
}
