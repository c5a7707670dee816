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
//!
//! A weak gene that the shallow side happens to lack has little variance too, and so a large t. Hence
//! no effect's variance is taken to be below that of Poisson counts at the gene's overall rate.

mod samples;

use ndarray::Array2;
use sc_core::{Block, Scale};

use super::moderation::{Estimate, moderate};
use super::newton::dot;
use super::population::{Gene, test_populations};
use super::projection::{Projection, VANISHED};
use crate::{BlockTest, Design, Error, Outcome, Result, Unit, Untestable, Verdict, tail};
use samples::Samples;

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModeratedT {
    /// Whether the prior variance follows a trend on abundance. By default, yes; otherwise it is constant.
    pub trend: bool,
    /// Whether moderation may only raise a gene's variance. By default, yes: where most genes are
    /// alike, the prior is so strong that one with an extreme donor would pass for a steady one.
    pub robust: bool,
}

impl Default for ModeratedT {
    fn default() -> Self {
        Self {
            trend: true,
            robust: true,
        }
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
                    .map(|fit| fit.ok().map(|fit| fit.estimate))
                    .collect();
                let abundances: Vec<f64> = fits
                    .iter()
                    .map(|fit| fit.map_or(f64::NAN, |fit| fit.abundance))
                    .collect();
                let moderated = moderate(&estimates, self.trend.then_some(&abundances))?;
                let verdict = |(fit, moderated): (Result<GeneFit, _>, _)| {
                    fit?.verdict(moderated, self.robust)
                };
                Ok(fits.into_iter().zip(moderated).map(verdict).collect())
            })
        })
    }
}

/// One gene, before its variance is moderated.
#[derive(Clone, Copy)]
struct GeneFit {
    estimate: Estimate,
    /// Its mean log value.
    abundance: f64,
    /// The variance of the effect that sampling the counts alone would give.
    least_variance: f64,
}

impl GeneFit {
    fn verdict(self, moderated: Option<(f64, f64)>, robust: bool) -> Verdict {
        let (t, freedom) = moderated.ok_or(Untestable::NoVariance)?;
        let effect = self.estimate.effect;
        let own = self.estimate.variance / self.estimate.information;
        let most = effect.abs() / self.least_variance.max(f64::from(robust) * own).sqrt();
        let statistic = t.abs().min(most).copysign(t);
        Ok(Outcome {
            effect,
            statistic,
            log_p: tail::student_t(statistic, freedom),
        })
    }
}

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
            return Err(Untestable::Confounded);
        }
        match tested.len().saturating_sub(projection.rank() + 1) {
            0 => Err(Untestable::TooFewValues),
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

    fn fit(&self, gene: &Gene) -> Result<GeneFit, Untestable> {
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
        let rate = values.iter().sum::<f64>() / depths.iter().sum::<f64>();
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
        Ok(GeneFit {
            estimate,
            abundance,
            least_variance: self.poisson_variance(rate),
        })
    }

    fn poisson_variance(&self, rate: f64) -> f64 {
        // In pairs, the weights come round twice: for the controls, and for the cases.
        let samples = self.samples.depths.iter().zip(self.tested.iter().cycle());
        let term = |(depth, weight): (&f64, &f64)| {
            let step_of_one_count = (1.0 + 1.0 / (depth * (rate + self.pseudocount))).log2();
            rate * depth * (step_of_one_count * weight / self.information).powi(2)
        };
        samples.map(term).sum()
    }
}
