//! A result with its names and its calls, and `de.tsv`.

use screplica::subsample::{Arm, Cohort, DifferentialExpression, GeneTest, GroupExpression, Study};

use crate::error::Result;
use crate::output::{Field, Table};
use crate::run::Run;

const COLUMNS: [&str; 16] = [
    "group",
    "gene",
    "log2_fold_change",
    "ci_low",
    "ci_high",
    "statistic",
    "quantile",
    "beta_p",
    "sign_agreement",
    "p_value",
    "q_value",
    "p_pseudobulk",
    "q_pseudobulk",
    "most_influential_donor",
    "called",
    "status",
];

/// A further column of `de.tsv`: its name, and its value for a group and a gene.
pub type ExtraColumn<'a> = (&'a str, &'a (dyn Fn(usize, usize) -> Option<f64> + Sync));

/// Everything that the table, the summary and the report are made from.
pub struct Analysis<'a> {
    pub study: &'a Study,
    pub genes: &'a [String],
    pub result: &'a DifferentialExpression,
    pub groups: Vec<Group<'a>>,
    pub fdr: f64,
    pub min_log2_fold_change: f64,
}

/// One group of cells, tested or not.
pub struct Group<'a> {
    pub index: usize,
    pub name: &'a str,
    pub expression: &'a GroupExpression,
    /// Strongest first.
    pub tested: Vec<Tested<'a>>,
}

/// One tested gene.
pub struct Tested<'a> {
    pub gene: usize,
    pub name: &'a str,
    pub log2_fold_change: f64,
    pub test: &'a GeneTest,
    pub is_called: bool,
    pub is_called_by_pseudobulk: bool,
}

impl Tested<'_> {
    /// The arm in which it is higher.
    pub fn higher_in(&self) -> Arm {
        if self.log2_fold_change > 0.0 {
            Arm::Case
        } else {
            Arm::Control
        }
    }
}

impl<'a> Group<'a> {
    /// The called genes, strongest first.
    pub fn calls(&self) -> impl Iterator<Item = &Tested<'a>> + Clone {
        self.tested.iter().filter(|gene| gene.is_called)
    }

    /// How many called genes are higher in an arm.
    pub fn n_higher_in(&self, arm: Arm) -> usize {
        self.calls().filter(|gene| gene.higher_in() == arm).count()
    }

    /// The samples that were compared, if any could be.
    pub fn cohort(&self) -> Option<&'a Cohort> {
        self.expression.cohort.as_ref().ok()
    }
}

impl<'a> Analysis<'a> {
    /// Calls the genes within the false discovery rate whose change is large enough.
    pub fn new(
        study: &'a Study,
        genes: &'a [String],
        result: &'a DifferentialExpression,
        fdr: f64,
        min_log2_fold_change: f64,
    ) -> Self {
        let group = |(index, expression): (usize, &'a GroupExpression)| {
            let tested = expression.ranking().into_iter().filter_map(|gene| {
                let found = &expression.genes[gene];
                Some(Tested {
                    gene,
                    name: &genes[gene],
                    log2_fold_change: found.log2_fold_change?,
                    test: found.test.as_ref()?,
                    is_called: found.is_called(fdr, min_log2_fold_change),
                    is_called_by_pseudobulk: found
                        .is_called_by_pseudobulk(fdr, min_log2_fold_change),
                })
            });
            Group {
                index,
                name: &study.groups()[index],
                expression,
                tested: tested.collect(),
            }
        };
        let groups = result.groups.iter().enumerate().map(group).collect();
        Self {
            study,
            genes,
            result,
            groups,
            fdr,
            min_log2_fold_change,
        }
    }

    /// The groups in which genes were tested, those with the most calls first.
    pub fn tested_groups(&self) -> Vec<&Group<'a>> {
        let mut groups: Vec<_> = self
            .groups
            .iter()
            .filter(|group| !group.tested.is_empty())
            .collect();
        groups.sort_by_cached_key(|group| std::cmp::Reverse(group.calls().count()));
        groups
    }

    /// Writes `de.tsv`: group after group, the tested genes from the strongest and then the others.
    pub fn write_table(&self, run: &mut Run, extra: &[ExtraColumn<'_>]) -> Result<()> {
        const ROWS_PER_PART: usize = 4096;
        let columns: Vec<_> = COLUMNS
            .into_iter()
            .chain(extra.iter().map(|&(name, _)| name))
            .collect();
        run.table("de.tsv", &columns, |table| {
            for group in &self.groups {
                let untested = (0..self.genes.len())
                    .filter(|&gene| group.expression.genes[gene].test.is_none());
                let tested = group
                    .tested
                    .iter()
                    .map(|tested| (tested.gene, Some(tested)));
                let rows: Vec<_> = tested.chain(untested.map(|gene| (gene, None))).collect();
                table.rows_in_parallel(
                    &rows.chunks(ROWS_PER_PART).collect::<Vec<_>>(),
                    |table, rows| {
                        rows.iter().for_each(|&(gene, tested)| {
                            self.write_row(table, group, gene, tested, extra)
                        });
                    },
                );
            }
        })
    }

    fn write_row(
        &self,
        table: &mut Table,
        group: &Group,
        gene: usize,
        tested: Option<&Tested>,
        extra: &[ExtraColumn<'_>],
    ) {
        let (found, test) = (
            &group.expression.genes[gene],
            tested.map(|tested| tested.test),
        );
        let subsampled = test.map(|test| test.subsampled);
        let fields: [&dyn Field; COLUMNS.len()] = [
            &group.name,
            &self.genes[gene],
            &found.log2_fold_change,
            &test.map(|test| test.interval[0]),
            &test.map(|test| test.interval[1]),
            &subsampled.map(|test| test.statistic),
            &subsampled.map(|test| test.quantile),
            &subsampled.map(|test| test.beta_log_p),
            &subsampled.map(|test| test.sign_agreement),
            &subsampled.map(|test| test.log_p),
            &test.map(|test| test.log_q),
            &test.map(|test| test.pseudobulk_log_p),
            &test.map(|test| test.pseudobulk_log_q),
            &test.map(|test| &self.study.donors()[test.most_influential_donor]),
            &tested.is_some_and(|tested| tested.is_called),
            &found.status.to_string(),
        ];
        table.wide_row(
            &fields,
            extra.iter().map(|(_, value)| value(group.index, gene)),
        );
    }
}
