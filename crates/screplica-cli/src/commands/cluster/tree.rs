//! `screplica cluster --method hierarchical`.

use screplica::Labels;
use screplica::cluster::{Distance, Hierarchical, Linkage, Tree};

use crate::args;
use crate::error::{Error, Result};
use crate::output::Invocation;
use crate::plot::{Axis, Chart, Color, Series, Size};
use crate::report::Report;
use crate::run::Run;

const HEADING: &str = "Hierarchical clustering";

/// How the tree is grown and cut.
#[derive(clap::Args)]
pub struct TreeArgs {
    /// Distance between cells
    #[arg(long, default_value_t, value_parser = args::one_of(Distance::ALL), help_heading = HEADING)]
    distance: Distance,

    /// How clusters are merged; diana splits them instead
    #[arg(long, default_value_t, value_parser = args::one_of(Linkage::ALL), help_heading = HEADING)]
    linkage: Linkage,

    /// Cut the tree at this height, and not into a number of clusters
    #[arg(long, value_name = "X", conflicts_with = "clusters", value_parser = args::non_negative, help_heading = HEADING)]
    pub height: Option<f64>,

    /// Most memory for the distances between all cells, in GB
    #[arg(long, value_name = "GB", default_value_t = 4.0, value_parser = args::positive, help_heading = HEADING)]
    memory_limit: f64,
}

impl TreeArgs {
    /// The same choices for the library.
    pub fn method(&self) -> Hierarchical {
        Hierarchical {
            distance: self.distance,
            linkage: self.linkage,
            memory_limit: args::gigabytes(self.memory_limit),
        }
    }
}

/// Refuses the options of a tree, for a method that grows none.
pub fn check_unused(invocation: &Invocation) -> Result<()> {
    match invocation
        .given(&["distance", "linkage", "height", "memory-limit"])
        .first()
    {
        None => Ok(()),
        Some(option) => Err(Error::Usage(format!(
            "{option} needs --method hierarchical"
        ))),
    }
}

/// Writes `tree.nwk`.
pub fn write(run: &mut Run, tree: &Tree, ids: &[String]) -> Result<()> {
    const NAME: &str = "tree.nwk";
    std::fs::write(run.file(NAME)?, tree.to_newick(ids)? + "\n")
        .map_err(Error::file("write", &run.out().join(NAME)))
}

/// Adds the top of the dendrogram, above a strip of the clusters.
pub fn draw(report: &mut Report, tree: &Tree, clusters: &Labels) {
    const MAX_MERGES: usize = 300;
    let (order, merges) = (tree.leaf_order(), tree.merges());
    let mut nodes = vec![(0.0, 0.0); order.len()];
    for (place, &cell) in order.iter().enumerate() {
        nodes[cell].0 = place as f64 + 0.5;
    }
    let mut branches = Vec::new();
    for (index, merge) in merges.iter().enumerate() {
        let (left, right) = (nodes[merge.left], nodes[merge.right]);
        if index + MAX_MERGES >= merges.len() {
            let (over_left, over_right) = ((left.0, merge.height), (right.0, merge.height));
            branches.extend([
                [left, over_left],
                [over_left, over_right],
                [over_right, right],
            ]);
        }
        nodes.push((0.5 * (left.0 + right.0), merge.height));
    }
    let depth = -0.04 * merges.iter().map(|merge| merge.height).fold(0.0, f64::max);
    let mut chart = Chart::new(
        "Dendrogram",
        Axis::unmarked("cells"),
        Axis::linear("height"),
    )
    .size(Size::FULL)
    .segments(Series::unnamed(Color::INK).size(1.0), branches);
    let mut start = 0.0;
    for cells in order.chunk_by(|&a, &b| clusters.code(a) == clusters.code(b)) {
        let (color, width) = (
            clusters.code(cells[0]).map_or(Color::MUTED, Color::nth),
            cells.len() as f64,
        );
        chart = chart.bars(
            Series::unnamed(color),
            width,
            [(start + width / 2.0, depth, 0.0)],
        );
        start += width;
    }
    report.section("Tree").figure(
        [chart],
        format!(
            "The last {} merges, above the clusters' colours. tree.nwk holds the whole tree.",
            merges.len().min(MAX_MERGES)
        ),
    );
}
