//! The moderated t test on pseudobulk samples (Smyth 2004; limma-trend of Law et al. 2014).
//!
//! Each donor's rows on one side are summed into a sample, whose value is log2(count / depth + c).
//! A linear model of the samples gives each gene's effect and variance, and the variances are shrunk
//! towards a trend on the mean value. Donors seen on both sides are paired: the model is then one of
//! their differences, which equals a fixed effect for each donor. The cost is O(non-zeros + genes ·
//! donors · covariates) for each comparison.
//!
//! The logarithm of a count is biased downwards, more so in shallow samples, so that a rare cell type
//! would seem to lack every weak gene. With Δ the gap between the sides' means of 1/depth and n
//! donors on the smaller side, that bias is at most √(nΔ/c) / 4 standard errors. So c is nΔ, plus half a
//! count at the samples' harmonic mean depth.

use std::collections::BTreeMap;

use ndarray::Array2;
use sc_core::{Block, Labels, Scale};

use super::newton::dot;
use super::population::{CONFOUNDED, Contrast, Gene, Population, test_populations};
use super::projection::{Estimate, Projection, VANISHED, moderate};
use crate::{BlockTest, Design, Error, Outcome, Result, Unit, Untestable, Verdict, tail};

/// The pseudobulk moderated t test. Rows are summed counts with their depths; the effect is a log2 fold change.
///
/// If at least two donors are on both sides, and the others could not make a larger unpaired study,
/// those donors alone are analysed, in pairs. Otherwise only the others are.
///
/// ```
/// use ndarray::array;
/// use sc_core::{CellSource, Counts, Labels};
/// use sc_stats::{BlockTest, Comparison, Design, ModeratedT};
///
/// let counts = Counts::new(array![[100], [205], [1000], [1950], [5000], [10100]]);
/// let groups = Labels::from_names(["before", "after"].repeat(3));
/// let donors = Labels::from_names(["a", "a", "b", "b", "c", "c"]);
/// let design = Design { donors: Some(&donors), depths: Some(&[1e6; 6]), ..Design::new(&groups, &[Comparison::Rest(0)]) };
/// let outcome = ModeratedT::default().test_block(&counts.gene_slice(0..1)?, &design)?[[0, 0]].unwrap();
/// assert!((outcome.effect - 1.0).abs() < 0.02 && outcome.log_p.p() < 0.001);
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ModeratedT {
    /// Whether the prior variance follows a trend on abundance. By default, yes; otherwise it is constant.
    pub trend: bool,
}

impl Default for ModeratedT {
    fn default() -> Self {
        Self { trend: true }
    }
}

impl BlockTest for ModeratedT {
    fn scale(&self) -> Scale {
        Scale::Counts
    }

    fn unit(&self) -> Unit {
        Unit::Donors
    }

    fn pools_genes(&self) -> bool {
        true
    }

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        let (Some(donors), Some(depths)) = (design.donors, design.depths) else {
            return Err(Error::Design(
                "the moderated t test needs each sample's donor and depth".into(),
            ));
        };
        let usable = |row: usize| depths[row] > 0.0 && donors.code(row).is_some();
        test_populations(genes, design, &usable, &|population| {
            population.test_contrasts(genes, &|contrast| {
                let samples = Samples::new(population, contrast, donors, depths);
                let model = match samples.and_then(LinearModel::new) {
                    Ok(model) => model,
                    Err(reason) => return Ok(vec![Err(reason); genes.n_lanes()]),
                };
                let fits = population.map_genes(genes, |gene| {
                    population.check_gene(gene).and_then(|()| model.fit(gene))
                });
                let estimates: Vec<_> = fits
                    .iter()
                    .map(|fit| fit.ok().map(|(estimate, _)| estimate))
                    .collect();
                let abundances: Vec<f64> = fits
                    .iter()
                    .map(|fit| fit.map_or(f64::NAN, |(_, mean)| mean))
                    .collect();
                let moderated = moderate(&estimates, self.trend.then_some(&abundances))?;
                let verdict = |(fit, moderated): (GeneFit, Option<(f64, f64)>)| {
                    let effect = fit?.0.effect;
                    let (statistic, freedom) = moderated.ok_or(Untestable::NoVariance)?;
                    Ok(Outcome {
                        effect,
                        statistic,
                        log_p: tail::student_t(statistic, freedom),
                    })
                };
                Ok(fits.into_iter().zip(moderated).map(verdict).collect())
            })
        })
    }
}

/// The samples of one comparison: all controls, then all cases; if paired, in the same order of donors.
struct Samples {
    /// The sample that each row of the population is added to, if any.
    sample_of: Vec<Option<usize>>,
    depths: Vec<f64>,
    /// Samples × the intercept and covariates, averaged over each sample's rows by depth.
    covariates: Array2<f64>,
    n_control: usize,
    paired: bool,
}

impl Samples {
    fn new(
        population: &Population,
        contrast: &Contrast,
        donors: &Labels,
        depths: &[f64],
    ) -> Result<Self, Untestable> {
        let mut by_donor = BTreeMap::<_, [Vec<usize>; 2]>::new();
        for (cell, is_case) in population.is_case(contrast).into_iter().enumerate() {
            by_donor
                .entry(donors.code(population.rows[cell]))
                .or_default()[usize::from(is_case)]
            .push(cell);
        }
        let (both, single): (Vec<_>, Vec<_>) = by_donor
            .into_values()
            .partition(|sides| sides.iter().all(|side| !side.is_empty()));
        let on_side = |donors: &[[Vec<usize>; 2]], side: usize| {
            donors
                .iter()
                .filter(|sides| !sides[side].is_empty())
                .count()
        };
        let n_unpaired = on_side(&single, 0).min(on_side(&single, 1));
        if both.len().max(n_unpaired) < 2 {
            return Err(Untestable::TooFew);
        }
        let paired = both.len() >= n_unpaired;
        let chosen = if paired { both } else { single };
        let members: Vec<_> = (0..2)
            .flat_map(|side| chosen.iter().map(move |sides| &sides[side]))
            .filter(|rows| !rows.is_empty())
            .collect();

        let depth = |cell: usize| depths[population.rows[cell]];
        let totals: Vec<f64> = members
            .iter()
            .map(|cells| cells.iter().map(|&cell| depth(cell)).sum())
            .collect();
        let mut sample_of = vec![None; population.rows.len()];
        let mut covariates = Array2::zeros((members.len(), population.patterns.ncols()));
        for (sample, cells) in members.iter().enumerate() {
            for &cell in *cells {
                sample_of[cell] = Some(sample);
                let pattern = population.patterns.row(population.pattern_of[cell]);
                covariates
                    .row_mut(sample)
                    .scaled_add(depth(cell) / totals[sample], &pattern);
            }
        }
        Ok(Self {
            sample_of,
            depths: totals,
            covariates,
            n_control: on_side(&chosen, 0),
            paired,
        })
    }

    /// The constant c that is added to each share of counts; see the module's account.
    fn pseudocount(&self) -> f64 {
        let mean_inverse = |depths: &[f64]| {
            depths.iter().map(|depth| depth.recip()).sum::<f64>() / depths.len() as f64
        };
        let (control, case) = self.depths.split_at(self.n_control);
        let gap = (mean_inverse(case) - mean_inverse(control)).abs();
        0.5 * mean_inverse(&self.depths) + gap * case.len().min(control.len()) as f64
    }
}

/// A gene's estimate and its mean log value.
type GeneFit = Result<(Estimate, f64), Untestable>;

/// The model of the samples, or of the pairs' differences.
struct LinearModel {
    samples: Samples,
    pseudocount: f64,
    projection: Projection,
    /// What the covariates leave of the tested term, and its sum of squares.
    tested: Vec<f64>,
    information: f64,
    degrees_of_freedom: usize,
}

impl LinearModel {
    fn new(samples: Samples) -> Result<Self, Untestable> {
        let Samples {
            covariates,
            n_control,
            ..
        } = &samples;
        let (covariates, mut tested) = if samples.paired {
            let (control, case) = covariates.view().split_at(ndarray::Axis(0), *n_control);
            // A covariate of the donor must cancel exactly, or its rounding would count as a covariate.
            let changes =
                (&case - &control).mapv(|change| if change.abs() < 1e-9 { 0.0 } else { change });
            (changes, vec![1.0; *n_control])
        } else {
            let is_case = (0..covariates.nrows()).map(|sample| f64::from(sample >= *n_control));
            (covariates.clone(), is_case.collect())
        };
        let projection = Projection::new(covariates.view()).expect("the covariates were checked");
        let information = projection.remove(&mut tested);
        if information < VANISHED {
            return Err(CONFOUNDED);
        }
        match tested.len().saturating_sub(projection.rank() + 1) {
            0 => Err(Untestable::TooFew),
            degrees_of_freedom => Ok(Self {
                pseudocount: samples.pseudocount(),
                samples,
                projection,
                tested,
                information,
                degrees_of_freedom,
            }),
        }
    }

    fn fit(&self, gene: &Gene) -> GeneFit {
        let Samples {
            sample_of,
            depths,
            n_control,
            paired,
            ..
        } = &self.samples;
        let mut values = vec![0.0; depths.len()];
        for &(row, count) in &gene.entries {
            if let Some(sample) = sample_of[row] {
                values[sample] += count;
            }
        }
        for (value, depth) in values.iter_mut().zip(depths) {
            *value = (*value / depth + self.pseudocount).log2();
        }
        if values.iter().all(|&value| value == values[0]) {
            return Err(Untestable::Constant);
        }
        let abundance = values.iter().sum::<f64>() / values.len() as f64;
        if *paired {
            let (control, case) = values.split_at(*n_control);
            values = case
                .iter()
                .zip(control)
                .map(|(case, control)| case - control)
                .collect();
        }
        let squares = self.projection.remove(&mut values);
        let estimate = Estimate::new(
            self.information,
            dot(&self.tested, &values),
            squares,
            self.degrees_of_freedom,
        );
        Ok((estimate, abundance))
    }
}
