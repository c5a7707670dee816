//! How closely each method of `contrast` finds a planted axis, with and without a confounder.
//!
//! It prints a Markdown table of each measure's mean over the runs, and its least in brackets.

use clap::{Parser, ValueEnum};
use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;
use screplica::sim::{PlantedAxis, PlantedAxisOptions};
use screplica::stats::Normalized;
use screplica::subsample::{
    AxesOptions, AxisMethod, ContrastOptions, Study, StudyOptions, contrast, contrastive_axes,
};
use screplica::{CellSource, Seed, Silent};

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
/// A named value for each method.
type Measure = (&'static str, Vec<f64>);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Experiment {
    /// 30 dimensions, as they were drawn.
    Coordinates,
    /// Counts of 1,000 genes in ten programmes.
    Counts,
    /// Coordinates with no planted axis: how often the first axis has a ratio above 1 in every split.
    Null,
}

#[derive(Parser)]
struct Args {
    experiment: Experiment,
    /// The number of donors, of 200 cells each; half are cases.
    #[arg(long, default_value_t = 20)]
    donors: usize,
    /// In how many cases the confounder is.
    #[arg(long, value_delimiter = ',', default_value = "0,2,3,4")]
    confounded: Vec<usize>,
    #[arg(long, default_value_t = 20)]
    runs: usize,
    #[arg(long)]
    fraction: Option<f64>,
    #[arg(long, default_value_t = AxesOptions::default().ridge)]
    ridge: f64,
    #[arg(long, default_value_t = 2027)]
    seed: u64,
}

fn main() -> Outcome<()> {
    let args = Args::parse();
    let methods = by_method(|method| format!("`{method}`"));
    println!(
        "| Confounded cases | Measure | {} |\n|{}",
        methods.join(" | "),
        "---|".repeat(2 + methods.len())
    );
    for &n_confounded in &args.confounded {
        let run = |run| {
            measure(
                &args,
                n_confounded,
                Seed(args.seed).nth(n_confounded).nth(run),
            )
        };
        let runs: Vec<_> = (0..args.runs.max(1))
            .into_par_iter()
            .map(run)
            .collect::<Outcome<_>>()?;
        for (at, (name, _)) in runs[0].iter().enumerate() {
            let column = |method: usize| {
                let values = runs.iter().map(|measures| measures[at].1[method]);
                let mean = values.clone().sum::<f64>() / runs.len() as f64;
                format!("{mean:.3} ({:.3})", values.fold(1.0, f64::min))
            };
            let columns: Vec<_> = (0..methods.len()).map(column).collect();
            println!("| {n_confounded} | {name} | {} |", columns.join(" | "));
        }
    }
    Ok(())
}

fn measure(args: &Args, n_confounded: usize, seed: Seed) -> Outcome<Vec<Measure>> {
    let is_null = args.experiment == Experiment::Null;
    let planted = PlantedAxis::new(&PlantedAxisOptions {
        n_donors: args.donors,
        n_cells: 200 * args.donors,
        n_programmes: if args.experiment == Experiment::Counts {
            10
        } else {
            30
        },
        planted_variance: if is_null { 1.0 } else { 2.5 },
        n_confounded,
        seed,
        ..Default::default()
    })?;
    let study = Study::new(
        planted.cells(),
        &StudyOptions::new("donor", "condition", "case"),
    )?;
    let splits = if is_null {
        AxesOptions::default().n_splits
    } else {
        0
    };
    let axes = AxesOptions {
        n_axes: 1,
        n_splits: splits,
        fraction: args.fraction,
        ridge: args.ridge,
        seed,
        ..Default::default()
    };
    if args.experiment == Experiment::Counts {
        return of_counts(&planted, &study, axes);
    }
    let found = contrastive_axes(planted.coordinates(), &study, &axes, &Silent)?;
    let holds = |method| f64::from(found.of_method(method).held_out[0].min_ratio() > 1.0);
    Ok(vec![match is_null {
        true => ("held in every split", by_method(holds)),
        false => (
            "cosine",
            by_method(|method| found.of_method(method).directions[[0, 0]].abs()),
        ),
    }])
}

fn of_counts(planted: &PlantedAxis, study: &Study, axes: AxesOptions) -> Outcome<Vec<Measure>> {
    let data = planted.counts(1000, 3000.0)?;
    let options = ContrastOptions {
        axes,
        ..Default::default()
    };
    let found = contrast(&*data.counts, data.genes.ids(), study, &options, &Silent)?;
    let centered = |values: ArrayView1<'_, f64>| &values - values.sum() / values.len() as f64;
    let levels = centered(planted.coordinates().column(0));

    // Loadings are on standardised log values, which one fold change moves less in a rarer gene.
    let mut slopes = vec![0.0; data.genes.len()];
    let logs = Normalized::new(&*data.counts, options.normalization, None, &Silent)?
        .gene_slice(0..slopes.len())?;
    logs.for_each(|cell, gene, x| slopes[gene] += x * levels[cell]);
    let truth = data.truth[0].table.column("planted")?.to_numbers()?;
    let raw: Array1<f64> = found.genes.iter().filter_map(|&gene| truth[gene]).collect();
    let genes = found.genes.iter().zip(found.model.genes());
    let standardized = genes
        .map(|(&at, gene)| slopes[at] / gene.scale)
        .collect::<Array1<f64>>()
        * raw.abs();

    let of_loadings = |truth: &Array1<f64>| {
        by_method(|method| cosine(found.loadings(method).column(0), truth.view()))
    };
    let of_scores = |method| {
        cosine(
            centered(found.scores_of(method).column(0)).view(),
            levels.view(),
        )
    };
    Ok(vec![
        ("loadings", of_loadings(&standardized)),
        ("loadings, raw", of_loadings(&raw)),
        ("scores", by_method(of_scores)),
    ])
}

fn by_method<T>(value: impl Fn(AxisMethod) -> T) -> Vec<T> {
    AxisMethod::ALL.iter().copied().map(value).collect()
}

fn cosine(a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> f64 {
    a.dot(&b).abs() / (a.dot(&a) * b.dot(&b)).sqrt()
}
