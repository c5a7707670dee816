//! Every marker test's false positives between random parts of one real population.
//!
//! It prints a Markdown table. Nothing differs between the parts, so every call is false.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use rand::seq::SliceRandom;
use screplica::stats::markers::{MarkerDesign, MarkerOptions, MarkerSearch, Markers, Versus};
use screplica::stats::{self, BlockTest, DetectionTest};
use screplica::{CellSource, Dataset, DatasetOptions, Filter, Labels, Seed, Silent};

const TESTS: [(&str, &dyn BlockTest); 16] = [
    (
        "wilcoxon",
        &stats::Wilcoxon {
            continuity_correction: true,
            exact: true,
        },
    ),
    ("welch", &stats::Welch),
    ("student", &stats::Student),
    ("kruskal", &stats::KruskalWallis),
    ("ks", &stats::KolmogorovSmirnov),
    ("binomial", &DetectionTest::Binomial),
    ("chi-square", &DetectionTest::ChiSquare),
    ("fisher", &DetectionTest::Fisher),
    ("poisson", &stats::PoissonRegression),
    ("negative-binomial", &stats::NegativeBinomialRegression),
    ("zinb", &stats::ZeroInflatedRegression),
    ("poisson-beta", &stats::PoissonBetaRegression),
    ("logistic", &stats::LogisticRegression),
    (
        "hurdle",
        &stats::Hurdle {
            detection_rate: true,
        },
    ),
    (
        "moderated",
        &stats::ModeratedT {
            trend: true,
            robust: true,
        },
    ),
    (
        "mixed",
        &stats::MixedModel {
            effect_varies: true,
        },
    ),
];

/// Where cells are split, each part is dealt into this many made-up donors.
const MOCK_DONORS: usize = 4;

#[derive(Clone, Copy, ValueEnum)]
enum Split {
    /// Half of the cells against the other half.
    Halves,
    /// A tenth of the cells against the others.
    Tenth,
    /// Half of the donors in the `donor` column against the other half.
    Donors,
}

#[derive(Parser)]
struct Args {
    split: Split,
    data: PathBuf,
    /// The population, as COL=VALUE.
    #[arg(long = "where")]
    filters: Vec<Filter>,
    #[arg(long, default_value_t = 20)]
    splits: usize,
    /// The tests; by default, all.
    #[arg(long, value_delimiter = ',')]
    tests: Vec<String>,
    #[arg(long, default_value_t = 2027)]
    seed: u64,
}

/// One test's results, summed over the splits.
#[derive(Clone, Copy, Default)]
struct Tally {
    tested: usize,
    /// P-values below 0.05 and 0.001.
    small: [usize; 2],
    calls: usize,
    splits_with_calls: usize,
    not_converged: usize,
}

impl Tally {
    fn add(&mut self, markers: &Markers) {
        for marker in markers.of_group(0) {
            self.not_converged +=
                usize::from(marker.significance == Err(stats::Untestable::NotConverged));
            if let Some(log_p) = marker.log_p() {
                self.tested += 1;
                for (small, level) in self.small.iter_mut().zip([0.05, 0.001]) {
                    *small += usize::from(log_p.p() < level);
                }
            }
        }
        let calls = markers
            .of_group(0)
            .filter(|marker| marker.is_discovery(0.05))
            .count();
        self.calls += calls;
        self.splits_with_calls += usize::from(calls > 0);
    }
}

/// Each cell's part, `a` or `b`, and its donor.
fn draw(split: Split, dataset: &Dataset, seed: Seed) -> screplica::Result<(Labels, Labels)> {
    let shuffled = |n: usize| {
        let mut ranks: Vec<_> = (0..n).collect();
        ranks.shuffle(&mut seed.generator());
        ranks
    };
    let part = |is_first: bool| if is_first { "a" } else { "b" };
    let n_first = match split {
        Split::Halves => dataset.n_cells() / 2,
        Split::Tenth => dataset.n_cells() / 10,
        Split::Donors => {
            let donors = dataset.cells().labels("donor")?;
            let ranks = shuffled(donors.n_levels());
            let parts = donors
                .codes()
                .map(|donor| Some(part(ranks[donor?] < ranks.len() / 2)));
            return Ok((Labels::from_optional_names(parts), donors));
        }
    };
    let ranks = shuffled(dataset.n_cells());
    let donor = |&rank: &usize| format!("{}{}", part(rank < n_first), rank % MOCK_DONORS);
    Ok((
        Labels::from_names(ranks.iter().map(|&rank| part(rank < n_first))),
        Labels::from_names(ranks.iter().map(donor)),
    ))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args = Args::parse();
    let chosen = DatasetOptions {
        filters: args.filters,
        ..Default::default()
    };
    let dataset = Dataset::open(&args.data, &chosen)?;
    let options = MarkerOptions {
        versus: Versus::Group("b".into()),
        ..Default::default()
    };
    let is_wanted =
        |name: &str| args.tests.is_empty() || args.tests.iter().any(|test| test == name);
    let mut rows: Vec<_> = (TESTS.iter().filter(|(name, _)| is_wanted(name)))
        .map(|&(name, test)| (name, test, Tally::default()))
        .collect();
    for split in 0..args.splits {
        let (groups, donors) = draw(args.split, &dataset, Seed(args.seed).nth(split))?;
        let design = MarkerDesign {
            donors: Some(&donors),
            ..MarkerDesign::new(&groups)
        };
        let search = MarkerSearch::new(&dataset, &design, &options, &Silent)?;
        for (_, test, tally) in &mut rows {
            tally.add(&search.run(*test, &Silent)?);
        }
    }

    println!(
        "| Test | p < 0.05 | p < 0.001 | Splits with a call | Calls a split | Not converged |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, _, tally) in rows {
        let [common, rare] = tally.small.map(|n| 100.0 * n as f64 / tally.tested as f64);
        let calls = tally.calls as f64 / args.splits as f64;
        println!(
            "| `{name}` | {common:.1}% | {rare:.2}% | {} of {} | {calls:.1} | {} |",
            tally.splits_with_calls, args.splits, tally.not_converged
        );
    }
    Ok(())
}
