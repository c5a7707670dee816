//! The commands, a module each.

mod audit;
mod cluster;
mod clusterde;
mod completions;
mod composition;
mod contrast;
mod de;
mod demo;
mod dropout;
mod imbalance;
mod inspect;
mod markers;
mod metrics;
mod simulate;
mod summarize;

use crate::error::Result;
use crate::output::Invocation;

/// Lists the commands with their modules, each of which has `Args` and `run(Args, Invocation)`.
macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        /// A command with its arguments. Its help is the doc comment of its `Args`.
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant(Box<$module::Args>),)*
        }

        impl Command {
            /// Runs the command to its end.
            pub fn run(self, invocation: Invocation) -> Result<()> {
                match self {
                    $(Self::$variant(args) => $module::run(*args, invocation),)*
                }
            }
        }
    };
}

// In the order of `--help`.
commands! {
    Demo => demo,
    Inspect => inspect,
    De => de,
    Composition => composition,
    Contrast => contrast,
    Audit => audit,
    Markers => markers,
    Cluster => cluster,
    Clusterde => clusterde,
    Metrics => metrics,
    Imbalance => imbalance,
    Dropout => dropout,
    Summarize => summarize,
    Simulate => simulate,
    Completions => completions,
}
