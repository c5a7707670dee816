//! The procedures under comparison, on cells that Leiden has put into two clusters.

use screplica::cluster::{Clusterer, Leiden};
use screplica::clusterde::{
    ClusterDeOptions, Population, Split, deepest_split, score_genes, test_pair, test_population,
    valley,
};

use screplica::stats::{Adjustment, adjust};
use screplica::{Labels, Seed, Silent};

use crate::Outcome;

pub const FDR: f64 = 0.05;

pub struct Case {
    pub cells: Population,
    /// Found in the default's embedding and in the published one, without regard to batches.
    pub clusters: [Labels; 2],
    /// Depths that are not totals.
    pub depths: Option<Vec<f64>>,
    /// Known to the default procedure only.
    pub batches: Option<Labels>,
}

impl Case {
    pub fn new(
        source: &dyn screplica::CellSource,
        depths: Option<Vec<f64>>,
        batches: Option<Labels>,
        seed: Seed,
    ) -> Outcome<Self> {
        let cells = Population::read(source, depths.as_deref(), None)?;
        let cluster = |options: ClusterDeOptions<'_>| -> Outcome<Labels> {
            let scores = cells.embed(&options.embedding_options())?.scores;
            Ok(Leiden::default().cluster(scores.view(), Some(2), seed)?)
        };
        let clusters = [
            cluster(ClusterDeOptions::default())?,
            cluster(ClusterDeOptions::published())?,
        ];
        Ok(Self {
            cells,
            clusters,
            depths,
            batches,
        })
    }

    fn options(&self, seed: Seed) -> ClusterDeOptions<'_> {
        ClusterDeOptions {
            depths: self.depths.as_deref(),
            batches: self.batches.as_ref(),
            seed,
            ..Default::default()
        }
    }

    fn test(&self, options: &ClusterDeOptions<'_>) -> Outcome<Split> {
        let clusters = &self.clusters[usize::from(!options.weighted)];
        let pair = [0, 1].map(|code| clusters.levels()[code].as_str());
        Ok(test_pair(&self.cells, clusters, pair, options, &Silent)?)
    }

    /// The Wilcoxon test with the Benjamini-Hochberg adjustment.
    pub fn naive(&self) -> Outcome<Vec<usize>> {
        let options = ClusterDeOptions::default();
        let in_group: Vec<bool> = self.clusters[0]
            .codes()
            .map(|code| code == Some(0))
            .collect();
        let verdicts = score_genes(&self.cells, &in_group, options.test, options.normalization)?;
        let log_p: Vec<_> = verdicts
            .iter()
            .map(|verdict| Some(verdict.ok()?.log_p))
            .collect();
        let log_q = adjust(&log_p, Adjustment::BenjaminiHochberg);
        Ok((0..log_q.len())
            .filter(|&gene| log_q[gene].is_some_and(|log_q| log_q.p() <= FDR))
            .collect())
    }

    pub fn published(&self, seed: Seed) -> Outcome<Split> {
        self.test(&ClusterDeOptions {
            depths: self.depths.as_deref(),
            seed,
            ..ClusterDeOptions::published()
        })
    }

    pub fn default(&self, seed: Seed) -> Outcome<Split> {
        self.test(&self.options(seed))
    }

    pub fn unlabelled(&self, seed: Seed) -> Outcome<Split> {
        Ok(test_population(&self.cells, &self.options(seed), &Silent)?)
    }

    /// The default's markers with the clusters and without them, and the two valleys.
    ///
    /// A valley above the limit means no markers whatever the nulls are, so they are not drawn.
    pub fn default_markers(&self, seed: Seed) -> Outcome<[(Vec<usize>, f64); 2]> {
        let options = self.options(seed);
        let cells = Population::read(&self.cells, options.depths, options.batches)?;
        let scores = cells.embed(&options.embedding_options())?.scores;
        let given: Vec<bool> = self.clusters[0]
            .codes()
            .map(|code| code == Some(0))
            .collect();
        let found = deepest_split(scores.view(), options.clusterer, seed.named("real cells"))?;
        let markers = |in_group: &[bool], test: fn(&Self, Seed) -> Outcome<Split>| -> Outcome<_> {
            let height = valley(scores.view(), in_group)?.height;
            Ok(match Some(height) <= options.max_valley {
                true => (test(self, seed)?.discoveries(FDR), height),
                false => (Vec::new(), height),
            })
        };
        Ok([
            markers(&given, Self::default)?,
            markers(&found, Self::unlabelled)?,
        ])
    }
}
