//! The procedure for one split: draw nulls, split them, score genes, and compare.

use ndarray::ArrayView2;
use rayon::prelude::*;
use sc_cluster::KMeans;
use sc_core::{Progress, Seed};
use sc_stats::{Adjustment, Untestable, Verdict, adjust};

use crate::result::sizes;
use crate::search::first_cluster;
use crate::{Anchor, ClusterDeOptions, Evidence, GeneResult, MIN_CELLS, NullModel, NullSplit};
use crate::{Population, Result, SplitCells, SplitTest, Support, Vote};
use crate::{deepest_split, score, score_genes, valley, vote};

/// Nulls are drawn side by side only while they hold fewer non-zero counts than this between them.
const MAX_STORED: usize = 50_000_000;

/// Tests the given split, or else the one that it finds. Returns the split too.
pub(crate) fn run(
    population: &Population,
    given: Option<Vec<bool>>,
    options: &ClusterDeOptions<'_>,
    progress: &dyn Progress,
) -> Result<(Vec<bool>, Support, Option<Evidence>)> {
    progress.begin("Testing synthetic nulls", options.n_nulls + 1);
    let scores = population.embed(&options.embedding_options())?.scores;
    let is_searched = given.is_none() && options.max_valley.is_some();
    let seed = options.seed.named("real cells");
    let in_group = match given {
        Some(in_group) => in_group,
        None if is_searched => deepest_split(scores.view(), options.clusterer, seed)?,
        None => first_cluster(options.clusterer, scores.view(), seed)?,
    };
    if sizes(&in_group).iter().any(|&size| size < MIN_CELLS) {
        return Ok((in_group, Support::TooFewCells, None));
    }
    let real = SplitCells {
        valley: valley(scores.view(), &in_group)?,
        scores,
        in_group,
    };
    let nulls = Nulls {
        model: NullModel::fit(population, &options.null)?,
        anchor: Anchor::new(population, &real.in_group, options.normalization)?,
        seed: options.seed.named("nulls"),
        is_searched,
        options,
    };
    progress.advance(1);
    let outcomes = nulls.test_all(MAX_STORED / population.n_stored().max(1), progress)?;

    let verdicts = score_genes(
        population,
        &real.in_group,
        options.test,
        options.normalization,
    )?;
    let votes = vote(
        &score::scores(&verdicts),
        &outcomes.scores,
        &options.voting(),
    )?;
    let split_test = options
        .max_valley
        .map(|limit| SplitTest::new(&real, outcomes.valleys, limit, options.seed.named("power")));
    let split_test = split_test.transpose()?;
    let support = match &split_test {
        Some(test) => test.support,
        None if votes.iter().any(|vote| vote.q_value <= options.fdr) => Support::Supported,
        None => Support::NoEvidence,
    };
    let changes = score::log2_fold_changes(population, &real.in_group, options.normalization)?;
    let is_barred = split_test.is_some() && support != Support::Supported;
    let in_group = real.in_group.clone();
    let evidence = Evidence {
        genes: gene_results(&verdicts, &votes, &changes, split_test.is_some(), is_barred),
        split_test,
        real,
        null: outcomes.first,
        model: nulls.model,
        seed: nulls.seed,
    };
    Ok((in_group, support, Some(evidence)))
}

struct Nulls<'a> {
    model: NullModel,
    anchor: Anchor,
    seed: Seed,
    /// Whether the real split was the best of a search, which each null is then given too.
    is_searched: bool,
    options: &'a ClusterDeOptions<'a>,
}

struct Outcomes {
    scores: Vec<Vec<f64>>,
    valleys: Vec<f64>,
    first: SplitCells,
}

impl Nulls<'_> {
    fn test_all(&self, most_at_once: usize, progress: &dyn Progress) -> Result<Outcomes> {
        let indices: Vec<usize> = (0..self.options.n_nulls).collect();
        let test = |&index: &usize| {
            let (scores, valley, cells) = self.test(self.seed.nth(index))?;
            progress.advance(1);
            Ok((scores, valley, (index == 0).then_some(cells)))
        };
        let (mut scores, mut valleys, mut first) = (Vec::new(), Vec::new(), None);
        for wave in indices.chunks(most_at_once.max(1)) {
            for outcome in wave.par_iter().map(test).collect::<Vec<Result<_>>>() {
                let (of_genes, valley, cells) = outcome?;
                scores.push(of_genes);
                valleys.push(valley);
                first = first.or(cells);
            }
        }
        Ok(Outcomes {
            scores,
            valleys,
            first: first.expect("there is a null"),
        })
    }

    /// One null's gene scores, its deepest valley, and its cells as they were split for scoring.
    fn test(&self, seed: Seed) -> Result<(Vec<f64>, f64, SplitCells)> {
        let options = self.options;
        let null = self.model.sample(seed);
        let embedding = null.embed(&options.embedding_options())?;
        let seed = seed.named("clusters");
        let in_group = match options.null_split {
            NullSplit::Anchored => self.anchor.split(&embedding)?,
            NullSplit::Afresh => first_cluster(options.clusterer, embedding.scores.view(), seed)?,
        };
        let verdicts = score_genes(&null, &in_group, options.test, options.normalization)?;
        let scores = embedding.scores;
        let cells = SplitCells {
            valley: valley(scores.view(), &in_group)?,
            scores,
            in_group,
        };
        let mut deepest = cells.valley.height;
        if options.max_valley.is_some() {
            let rival = self.rival_split(cells.scores.view(), seed)?;
            deepest = deepest.min(valley(cells.scores.view(), &rival)?.height);
        }
        Ok((score::scores(&verdicts), deepest, cells))
    }

    /// The null's own best split, since the real cells were free to choose theirs.
    fn rival_split(&self, scores: ArrayView2<'_, f64>, seed: Seed) -> Result<Vec<bool>> {
        let two_means = KMeans {
            tolerance: 1e-2,
            ..KMeans::default()
        };
        match self.is_searched {
            true => deepest_split(scores, self.options.clusterer, seed),
            false => first_cluster(&two_means, scores, seed),
        }
    }
}

fn gene_results(
    verdicts: &[Verdict],
    votes: &[Vote],
    changes: &[f64],
    has_split_test: bool,
    is_barred: bool,
) -> Vec<GeneResult> {
    let log_p: Vec<_> = verdicts.iter().map(score::log_p).collect();
    let naive = adjust(&log_p, Adjustment::BenjaminiHochberg);
    let scores = score::scores(verdicts);
    let result = |gene: usize| GeneResult {
        log2_fold_change: changes[gene],
        score: scores[gene],
        naive_log_q: naive[gene].ok_or(verdicts[gene].err().unwrap_or(Untestable::NotConverged)),
        contrast: votes[gene].contrast,
        selection_frequency: votes[gene].selection_frequency,
        q_value: match (is_barred, has_split_test) {
            (true, _) => 1.0,
            // The threshold is lenient once the split has passed, but a marker must still pass the test itself.
            (false, true) => votes[gene].q_value.max(naive[gene].map_or(1.0, |q| q.p())),
            (false, false) => votes[gene].q_value,
        },
    };
    (0..verdicts.len()).map(result).collect()
}
