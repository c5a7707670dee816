//! The command and options as parsed, defaults included, for the record of a run.

use clap::{Arg, ArgAction, ArgMatches};
use serde::Serialize;
use serde_json::{Map, Value};

/// Which command was called, and with what.
#[derive(Debug, Serialize)]
pub struct Invocation {
    /// Its name, with that of a subcommand after a space.
    pub command: String,
    /// Every option under its long name; `null` if it was not given and has no default.
    pub options: Map<String, Value>,
}

impl Invocation {
    /// Reads the options of the innermost command in `matches`.
    pub fn new<'a>(mut definition: &'a clap::Command, mut matches: &'a ArgMatches) -> Self {
        let mut names = Vec::new();
        while let Some((name, inner)) = matches.subcommand() {
            definition = definition.find_subcommand(name).expect("it was matched");
            matches = inner;
            names.push(name);
        }
        let options = definition
            .get_arguments()
            .filter(|arg| !matches!(arg.get_action(), ArgAction::Help | ArgAction::Version))
            .map(|arg| {
                let name = arg.get_long().unwrap_or(arg.get_id().as_str());
                (name.to_owned(), value_of(arg, matches))
            });
        Self {
            command: names.join(" "),
            options: options.collect(),
        }
    }
}

fn value_of(arg: &Arg, matches: &ArgMatches) -> Value {
    fn typed<T: Copy + Into<Value> + Send + Sync + 'static>(
        matches: &ArgMatches,
        id: &str,
    ) -> Option<Vec<Value>> {
        let values = matches.try_get_many::<T>(id).ok()??;
        Some(values.map(|&value| value.into()).collect())
    }
    let id = arg.get_id().as_str();
    let mut values = typed::<bool>(matches, id)
        .or_else(|| typed::<u64>(matches, id))
        .or_else(|| typed::<usize>(matches, id))
        .or_else(|| typed::<f64>(matches, id))
        .unwrap_or_else(|| {
            let raw = matches.get_raw(id).into_iter().flatten();
            raw.map(|text| text.to_string_lossy().into()).collect()
        });
    if matches!(arg.get_action(), ArgAction::Append) || values.len() > 1 {
        values.into()
    } else {
        values.pop().into()
    }
}
