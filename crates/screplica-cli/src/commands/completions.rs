//! `screplica completions`: a shell's script for completing commands and options.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::error::Result;
use crate::output::Invocation;
use crate::text;

const EXAMPLES: &str = "\
Examples:
  screplica completions bash > ~/.local/share/bash-completion/completions/screplica
  screplica completions fish > ~/.config/fish/completions/screplica.fish";

/// Print the script with which a shell completes screplica's commands and options
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args, _: Invocation) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "screplica",
        &mut script,
    );
    text::print(String::from_utf8_lossy(&script).into_owned());
    Ok(())
}
