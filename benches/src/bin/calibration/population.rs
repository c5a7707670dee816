//! One cell type of a real data set, in memory, with the designs that the benchmark lays over it.

use std::path::Path;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use screplica::subsample::{Study, StudyOptions};
use screplica::{
    Annotations, Block, CellSource, Column, Counts, Dataset, DatasetOptions, Labels, Seed, Subset,
    Thinned,
};
use sprs::CsMat;

use crate::Outcome;

const MIN_CELLS: usize = 20;
const MIN_DETECTION: f64 = 0.03;

/// How the samples are made of the donors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// Each donor is one sample.
    Unpaired,
    /// Each donor's cells are dealt at random into two samples.
    Halves,
    /// As `Halves` for half of the donors, while the others stay whole.
    PartlyPaired,
    /// The data's own pairs. A split flips some of them, so their real effect is a strong hidden factor.
    RealPairs,
    /// Half of the donors are in a batch that thins a fifth of the genes. Three in four of them are
    /// cases, and one in four of the others.
    Batch,
}

pub struct Population {
    pub counts: Counts<CsMat<f32>>,
    pub study: Study,
}

impl Population {
    /// Donors with 20 cells or more, and at most `most_genes` random genes of those seen in 3% of cells.
    pub fn load(
        path: &Path,
        cell_type: &str,
        design: Design,
        most_genes: usize,
        seed: Seed,
    ) -> Outcome<Self> {
        let dataset = Dataset::open(path, &DatasetOptions::default())?;
        let (donors, types) = (
            dataset.cells().labels("donor")?,
            dataset.cells().labels("cell_type")?,
        );
        let of_type: Vec<usize> = (0..types.len())
            .filter(|&cell| types.name(cell) == Some(cell_type))
            .collect();
        let sizes = donors.select(&of_type).counts();
        let is_kept = |cell: usize| {
            types.name(cell) == Some(cell_type)
                && donors
                    .code(cell)
                    .is_some_and(|donor| sizes[donor] >= MIN_CELLS)
        };
        let subset = Subset::new(&dataset, is_kept);
        let mut cells = dataset.cells().select(subset.cells());

        let all = subset.gene_slice(0..subset.n_genes())?;
        let is_seen = |&gene: &usize| {
            all.lane(gene).values.len() as f64 >= MIN_DETECTION * cells.len() as f64
        };
        let seen: Vec<usize> = (0..all.n_lanes()).filter(is_seen).collect();
        let mut genes: Vec<usize> = seen
            .sample(&mut seed.named("genes").generator(), most_genes)
            .copied()
            .collect();
        genes.sort_unstable();
        let mut counts = gather(&all, &genes);

        let mut options = StudyOptions::new("donor", "arm", "True");
        lay_out(&mut cells, design, seed)?;
        if design == Design::Batch {
            options.covariates.push("batch".into());
            counts = add_batch_effect(&counts, &cells.labels("batch")?, seed)?;
        }
        Ok(Self {
            counts,
            study: Study::new(&cells, &options)?,
        })
    }
}

fn gather(by_gene: &Block, genes: &[usize]) -> Counts<CsMat<f32>> {
    let (mut offsets, mut cells, mut values) = (vec![0], Vec::new(), Vec::new());
    for &gene in genes {
        for (cell, count) in by_gene.lane(gene).entries() {
            cells.push(cell);
            values.push(count as f32);
        }
        offsets.push(values.len());
    }
    Counts::new(
        CsMat::new_csc(
            (by_gene.extent().cells.len(), genes.len()),
            offsets,
            cells,
            values,
        )
        .to_csr(),
    )
}

/// Adds the columns `arm` and `batch`.
fn lay_out(cells: &mut Annotations, design: Design, seed: Seed) -> Outcome<()> {
    let mut generator = seed.named("design").generator();
    let conditions = cells.labels("condition")?;
    let mut donors: Vec<Vec<usize>> = cells
        .labels("donor")?
        .members()
        .into_iter()
        .filter(|cells| !cells.is_empty())
        .collect();
    donors.shuffle(&mut generator);
    let (mut is_case, mut batches) = (vec![None; cells.len()], vec![None; cells.len()]);
    for (rank, members) in donors.iter_mut().enumerate() {
        members.shuffle(&mut generator);
        let (is_odd, place) = (rank % 2 == 1, rank / 2);
        for (position, &cell) in members.iter().enumerate() {
            batches[cell] = Some(is_odd);
            is_case[cell] = Some(match design {
                Design::Unpaired => is_odd,
                Design::PartlyPaired if is_odd => place % 2 == 0,
                Design::Halves | Design::PartlyPaired => position % 2 == 0,
                Design::RealPairs => conditions.code(cell) == Some(1),
                Design::Batch => is_odd != (place % 4 == 1),
            });
        }
    }
    cells.insert("arm", Column::Booleans(is_case))?;
    Ok(cells.insert("batch", Column::Booleans(batches))?)
}

fn add_batch_effect(
    counts: &Counts<CsMat<f32>>,
    batches: &Labels,
    seed: Seed,
) -> Outcome<Counts<CsMat<f32>>> {
    let mut generator = seed.named("batch").generator();
    let draw = |_| {
        generator.random_bool(0.2).then(|| {
            (
                generator.random_range(0..2),
                generator.random_range(-1.5..-0.5_f64).exp2(),
            )
        })
    };
    let effects: Vec<Option<(usize, f64)>> = (0..counts.n_genes()).map(draw).collect();
    let keep = |cell: usize, gene: usize| {
        effects[gene]
            .filter(|effect| batches.code(cell) == Some(effect.0))
            .map_or(1.0, |effect| effect.1)
    };
    let genes: Vec<usize> = (0..counts.n_genes()).collect();
    Ok(gather(
        &Thinned::new(counts, keep, seed)?.gene_slice(0..genes.len())?,
        &genes,
    ))
}
