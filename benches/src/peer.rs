//! R's methods as methods of the audit, so that they see the very same splits.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use screplica::LogP;
use screplica::subsample::audit::{Call, Method, Trial};
use screplica::subsample::{Arm, Cohort, Result};

/// One R process that runs `peers.R`. It ends when its input closes.
#[derive(Debug)]
pub struct Session(Mutex<Child>);

impl Session {
    /// Starts R.
    ///
    /// # Errors
    /// If `Rscript` cannot be run.
    pub fn start() -> std::io::Result<Self> {
        let mut command = Command::new("Rscript");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers.R"));
        Ok(Self(Mutex::new(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?,
        )))
    }

    fn ask(&self, request: &str) -> std::io::Result<String> {
        let mut child = self.0.lock().expect("no holder panics");
        child
            .stdin
            .as_mut()
            .expect("it is piped")
            .write_all(request.as_bytes())?;
        let mut answer = String::new();
        BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut answer)?;
        Ok(answer)
    }
}

/// A method of `peers.R`, by its name there.
#[derive(Debug)]
pub struct Peer<'a>(pub &'static str, pub &'a Session);

impl Method for Peer<'_> {
    fn name(&self) -> &str {
        self.0
    }

    fn test(&self, trial: &Trial<'_>) -> Result<Vec<Option<Call>>> {
        let (counts, design) = (trial.counts(), design(trial.cohort()));
        let request = format!(
            "{} {} {} {}\n{}\n{}\n",
            self.0,
            counts.nrows(),
            counts.ncols(),
            design[0].len(),
            line(design.iter().flatten()),
            line(counts.iter())
        );
        let answer = self
            .1
            .ask(&request)
            .map_err(screplica::core::Error::other)?;
        let numbers: Vec<Option<f64>> = answer
            .split_whitespace()
            .map(|word| word.parse().ok())
            .collect();
        let (changes, p_values) = numbers.split_at(numbers.len() / 2);
        let call = |(&change, &p): (&Option<f64>, &Option<f64>)| {
            Some(Call {
                log2_fold_change: change?,
                log_p: LogP::from_p(p?),
            })
        };
        Ok(changes.iter().zip(p_values).map(call).collect())
    }
}

/// For each sample: a baseline for each pair and one for all single donors, the covariates, and the arm.
fn design(cohort: &Cohort) -> Vec<Vec<f64>> {
    let n_pairs = cohort.pairing().n_pairs;
    let n_baselines = n_pairs + usize::from(cohort.n_units() > n_pairs);
    let row = |(at, sample): (usize, &screplica::subsample::Sample)| {
        let mut row: Vec<f64> = (0..n_baselines)
            .map(|baseline| f64::from(baseline == n_pairs.min(at / 2)))
            .collect();
        row.extend(cohort.covariates().row(at));
        row.push(f64::from(sample.arm == Arm::Case));
        row
    };
    cohort.samples().iter().enumerate().map(row).collect()
}

fn line(numbers: impl Iterator<Item = impl ToString>) -> String {
    numbers
        .map(|number| number.to_string())
        .collect::<Vec<_>>()
        .join(" ")
}
