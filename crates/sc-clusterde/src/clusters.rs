//! The three questions: one pair of clusters, every cluster, or cells without labels.

use sc_cluster::nearest_clusters;
use sc_core::{CellSource, Labels, Progress, Subset, check_option};
use sc_stats::{Normalization, Normalized, PrincipalComponentsOptions, principal_components};

use crate::result::sizes;
use crate::{ClusterDeOptions, Error, MIN_CELLS, Population, Result, Split, Support, procedure};

/// Tests whether two labelled groups are distinct, and finds the genes that mark them.
///
/// ```
/// use sc_clusterde::{ClusterDeOptions, Support, test_pair};
/// use sc_sim::{SimulatedPopulation, SimulatedPopulationOptions};
///
/// let options = SimulatedPopulationOptions { n_cells: 200, n_genes: 300, ..SimulatedPopulationOptions::few_markers() };
/// let cells = SimulatedPopulation::new(&options)?;
/// let split = test_pair(&cells, cells.types(), ["type_1", "type_2"], &ClusterDeOptions::default(), &sc_core::Silent)?;
/// assert_eq!(split.support, Support::Supported);
/// assert!(cells.is_marker(split.discoveries(0.05)[0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a group does not exist or is named twice, an option is out of range, or the source fails or holds no counts.
pub fn test_pair(
    source: &dyn CellSource,
    labels: &Labels,
    [group, versus]: [&str; 2],
    options: &ClusterDeOptions<'_>,
    progress: &dyn Progress,
) -> Result<Split> {
    let pair = [labels.find(group)?, labels.find(versus)?];
    check_option(
        group != versus,
        "pair",
        format_args!("`{group}` twice"),
        "two different groups",
    )?;
    let cells = Cells::new(source, options, progress)?;
    cells.test_pair(&cells.with_counts(labels)?, pair, progress)
}

/// Splits all cells in two and tests that split. The larger group is `0` and the smaller `1`.
///
/// With a split test, it takes the [deepest split](crate::deepest_split) and gives each null the same
/// search. Without one, it takes the clusterer's two clusters.
///
/// # Errors
/// If an option is out of range, or the source fails or holds no counts.
pub fn test_population(
    source: &dyn CellSource,
    options: &ClusterDeOptions<'_>,
    progress: &dyn Progress,
) -> Result<Split> {
    let cells = Cells::new(source, options, progress)?;
    let subset = Subset::new(source, |cell| cells.depths[cell] > 0.0);
    cells.test(&subset, ["0", "1"], None, progress)
}

/// Each cluster against its nearest neighbour.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClusterTests {
    /// The pairs, in the order of the clusters. Two that are nearest to each other make one pair.
    pub splits: Vec<Split>,
    /// Sets of clusters that pairs with [no evidence](Support::NoEvidence) link, and that may be merged.
    pub merges: Vec<Vec<String>>,
}

impl From<Split> for ClusterTests {
    /// One pair alone, which suggests no merge.
    fn from(split: Split) -> Self {
        Self {
            splits: vec![split],
            merges: Vec::new(),
        }
    }
}

/// Tests each cluster against the one with the nearest centroid, and suggests merges.
///
/// A cluster too small to test is no other's neighbour, unless there is no choice.
///
/// # Errors
/// As [`test_pair`], and if fewer than two clusters have cells.
pub fn test_clusters(
    source: &dyn CellSource,
    labels: &Labels,
    options: &ClusterDeOptions<'_>,
    progress: &dyn Progress,
) -> Result<ClusterTests> {
    let cells = Cells::new(source, options, progress)?;
    let labels = cells.with_counts(labels)?;
    let mut splits = Vec::new();
    let mut merged_into: Vec<usize> = (0..labels.n_levels()).collect();
    for pair in cells.nearest_pairs(&labels, progress)? {
        let split = cells.test_pair(&labels, pair, progress)?;
        let is_confounded = options
            .batches
            .is_some_and(|batches| split.follows_batches(batches));
        if split.support == Support::NoEvidence && !is_confounded {
            let [a, b] = pair.map(|cluster| merged_into[cluster]);
            let gone = merged_into.iter_mut().filter(|to| **to == a.max(b));
            gone.for_each(|to| *to = a.min(b));
        }
        splits.push(split);
    }
    let mut merges = vec![Vec::new(); labels.n_levels()];
    for (name, &to) in labels.levels().iter().zip(&merged_into) {
        merges[to].push(name.clone());
    }
    merges.retain(|set| set.len() > 1);
    Ok(ClusterTests { splits, merges })
}

/// A source with its depths, and options that are known to fit it.
struct Cells<'a> {
    source: &'a dyn CellSource,
    depths: Vec<f64>,
    options: &'a ClusterDeOptions<'a>,
}

impl<'a> Cells<'a> {
    fn new(
        source: &'a dyn CellSource,
        options: &'a ClusterDeOptions<'a>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        options.check(source)?;
        let normalized = Normalized::new(source, Normalization::None, options.depths, progress)?;
        let depths = normalized.depths().expect("counts have depths").to_vec();
        Ok(Self {
            source,
            depths,
            options,
        })
    }

    /// Takes the labels from cells that have no counts.
    fn with_counts(&self, labels: &Labels) -> Result<Labels> {
        sc_core::Error::check_length("cluster labels", labels.len(), self.depths.len())?;
        let codes =
            (labels.codes().zip(&self.depths)).map(|(code, &depth)| code.filter(|_| depth > 0.0));
        Ok(Labels::from_codes(labels.levels().to_vec(), codes)?)
    }

    fn depths_and_batches(&self, cells: &[usize]) -> (Vec<f64>, Option<Labels>) {
        let depths = cells.iter().map(|&cell| self.depths[cell]).collect();
        (
            depths,
            self.options.batches.map(|batches| batches.select(cells)),
        )
    }

    fn nearest_pairs(&self, labels: &Labels, progress: &dyn Progress) -> Result<Vec<[usize; 2]>> {
        /// Many clusters need more components than one pair does.
        const COMPONENTS: usize = 30;
        let sizes = labels.counts();
        let present: Vec<usize> = (0..sizes.len()).filter(|&code| sizes[code] > 0).collect();
        match present[..] {
            [] | [_] => return Err(Error::TooFewGroups(present.len())),
            [a, b] => return Ok(vec![[a, b]]),
            _ => {}
        }
        let subset = Subset::new(self.source, |cell| labels.code(cell).is_some());
        let (depths, batches) = self.depths_and_batches(subset.cells());
        let options = PrincipalComponentsOptions {
            n_components: COMPONENTS.max(self.options.n_components),
            depths: Some(&depths),
            batches: batches.as_ref(),
            ..self.options.embedding_options()
        };
        let scores = principal_components(&subset, &options, progress)?.scores;
        let labels = labels.select(subset.cells());
        let large = labels
            .codes()
            .map(|code| code.filter(|&code| sizes[code] >= MIN_CELLS));
        let large = Labels::from_codes(labels.levels().to_vec(), large)?;
        let among_all = nearest_clusters(scores.view(), &labels)?;
        let among_large = nearest_clusters(scores.view(), &large)?;
        let nearest = |code: usize| among_large[code].or(among_all[code]);
        let pairs = present
            .iter()
            .filter_map(|&code| Some([code, nearest(code)?]));
        Ok(pairs
            .filter(|&[a, b]| a < b || nearest(b) != Some(a))
            .collect())
    }

    fn test_pair(
        &self,
        labels: &Labels,
        pair: [usize; 2],
        progress: &dyn Progress,
    ) -> Result<Split> {
        let subset = Subset::new(self.source, |cell| {
            labels.code(cell).is_some_and(|code| pair.contains(&code))
        });
        let in_group = subset
            .cells()
            .iter()
            .map(|&cell| labels.code(cell) == Some(pair[0]));
        let names = pair.map(|code| labels.levels()[code].as_str());
        self.test(&subset, names, Some(in_group.collect()), progress)
    }

    fn test(
        &self,
        subset: &Subset<'_>,
        [group, versus]: [&str; 2],
        given: Option<Vec<bool>>,
        progress: &dyn Progress,
    ) -> Result<Split> {
        let cells = subset.cells().to_vec();
        let smaller = given
            .as_deref()
            .map(sizes)
            .map_or(cells.len() / 2, |[a, b]| a.min(b));
        let (in_group, support, evidence) = if smaller < MIN_CELLS {
            (
                given.unwrap_or_else(|| vec![true; cells.len()]),
                Support::TooFewCells,
                None,
            )
        } else {
            let (depths, batches) = self.depths_and_batches(&cells);
            let depths = self.options.depths.map(|_| &depths[..]);
            let population = Population::read(subset, depths, batches.as_ref())?;
            procedure::run(&population, given, self.options, progress)?
        };
        Ok(Split {
            group: group.to_owned(),
            versus: versus.to_owned(),
            cells,
            in_group,
            support,
            evidence,
        })
    }
}
