use ndarray::{Array2, Axis};
use rand::RngExt;
use screplica::dataset::{Content, LogBase};
use screplica::{CellSource, Counts, Dataset, DatasetOptions, Seed};

/// Geometric counts whose means vary by gene and by cell.
fn simulated(n_cells: usize, n_genes: usize, depth: f64) -> Array2<f64> {
    let mut generator = Seed(4).generator();
    Array2::from_shape_fn((n_cells, n_genes), |(cell, gene)| {
        let mean = depth * (1 + cell % 3) as f64 * (1 + gene % 20) as f64;
        (-mean * generator.random::<f64>().ln()).floor()
    })
}

/// Checks what users make of `counts`, saved in single precision.
fn check_transforms(counts: &Array2<f64>) {
    let of = |values: &Array2<f64>| {
        Content::from_source(&Counts::new(values.mapv(|x| x as f32))).unwrap()
    };
    let totals = counts
        .sum_axis(Axis(1))
        .mapv(|x| x.max(1.0))
        .insert_axis(Axis(1));
    assert_eq!(of(counts), Content::Counts);
    assert_eq!(of(&counts.mapv(f64::ln_1p)), Content::Log(LogBase::Natural));
    for total in [totals.mean().unwrap(), 1e4, 1e6] {
        let normalized = counts / &totals * total;
        let logs = normalized.mapv(f64::ln_1p);
        assert_eq!(of(&normalized), Content::Normalized);
        assert_eq!(of(&logs), Content::Log(LogBase::Natural));
        assert_eq!(of(&(&logs / 2_f64.ln())), Content::Log(LogBase::Two));
        assert_eq!(of(&(&logs / 10_f64.ln())), Content::Log(LogBase::Ten));

        let deviations = logs.std_axis(Axis(0), 1.0).mapv(|x| x.max(1e-9));
        let centred = &logs - logs.mean_axis(Axis(0)).unwrap();
        assert_eq!(of(&(centred / &deviations)), Content::Scaled);
        let uncentred = (logs / &deviations).mapv(|x| x.min(10.0));
        assert_eq!(of(&uncentred), Content::Scaled);
    }
}

#[test]
fn trap_4_counts_logs_normalised_and_scaled_values_are_told_apart() {
    check_transforms(&simulated(30, 60, 0.2));
    check_transforms(&simulated(900, 400, 0.03));
}

#[test]
fn deep_panels_without_single_counts_are_told_apart_by_size() {
    let of = |values: Array2<f64>| Content::from_source(&Counts::new(values)).unwrap();
    let normalized = simulated(40, 10, 300.0) * 0.37;
    assert_eq!(
        of(normalized.mapv(f64::ln_1p)),
        Content::Log(LogBase::Unknown)
    );
    let proportions = &normalized / normalized.sum_axis(Axis(1)).insert_axis(Axis(1));
    assert_eq!(of(proportions), Content::Normalized);
    assert_eq!(of(normalized.mapv(|x| x.ln_1p() / 11.0)), Content::Scaled);
    assert_eq!(of(normalized), Content::Normalized);
    assert_eq!(of(Array2::zeros((3, 3))), Content::Zeros);
}

#[test]
fn trap_10_a_stray_value_does_not_hide_what_the_rest_are() {
    for stray in [f64::NAN, f64::INFINITY, -2.0, -0.5, 0.5] {
        let mut counts = simulated(10, 20, 0.2);
        counts[[1, 1]] = stray;
        assert_eq!(
            Content::from_source(&Counts::new(counts)).unwrap(),
            Content::Counts
        );
    }
}

#[test]
#[ignore = "needs SCREPLICA_REFERENCE_DIR"]
fn transforms_of_real_counts_are_told_apart() {
    let root = std::env::var("SCREPLICA_REFERENCE_DIR").unwrap();
    for name in [
        "pbmc3k",
        "kang2018_bcells",
        "macosko2015_hek293t",
        "tian2019_5celllines_10x_500genes",
    ] {
        let path = format!("{root}/data/{name}.h5ad");
        let dataset = Dataset::open(path, &DatasetOptions::default()).unwrap();
        let mut counts = Array2::zeros((200, dataset.n_genes()));
        dataset
            .gene_slice(0..dataset.n_genes())
            .unwrap()
            .for_each(|cell, gene, x| {
                if cell < 200 {
                    counts[[cell, gene]] = x;
                }
            });
        println!("{name}");
        check_transforms(&counts);
    }
}
