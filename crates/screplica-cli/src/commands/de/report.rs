//! The report: an overview of the groups, then each group's genes and hidden factors.

use super::analysis::{Analysis, Group};
use super::plots::leading;
use crate::report::Report;
use crate::text::{self, Listing, count, plural};

/// Beyond this many groups, the others are in the overview's table only.
const MAX_PLOTTED: usize = 40;
const OPEN_GROUPS: usize = 3;
const PLOTTED_GENES: usize = 12;
const LISTED_GENES: usize = 15;
const PLOTTED_FACTORS: usize = 4;

impl Analysis<'_> {
    /// Adds the sections of a differential expression report.
    pub fn fill(&self, report: &mut Report) {
        let mut groups = self.tested_groups();
        if self.groups.len() == 1 {
            return groups
                .iter()
                .for_each(|group| self.add_group(report.section("The genes"), group));
        }
        let n_tested = groups.len();
        groups.truncate(MAX_PLOTTED);

        report.section("Overview").add(self.overview(usize::MAX));
        if groups.len() > 1 && groups[0].calls().next().is_some() {
            report
                .figure([self.calls_by_group(&groups)], "Groups with more donors and cells have more power, so more calls need not mean more change.")
                .figure([self.shared_changes(&groups)], "A gene is blank where it was not tested. Elsewhere its change is shown, called or not.");
        }

        report.section("Each group");
        if n_tested > groups.len() {
            report.text(format!(
                "These are the {MAX_PLOTTED} groups with the most calls; de.tsv has all."
            ));
        }
        for (rank, group) in groups.iter().enumerate() {
            let n_calls = group.calls().count();
            let note = format!(
                "{} among {}",
                plural(n_calls, "call"),
                plural(group.tested.len(), "gene")
            );
            let is_open = rank == 0 || (rank < OPEN_GROUPS && n_calls > 0);
            report.fold(group.name, &note, is_open, |report| {
                self.add_group(report, group)
            });
        }
    }

    fn add_group(&self, report: &mut Report, group: &Group) {
        report.figure(
            [self.volcano(group), Self::p_values(group)],
            "P-values come from permuting the donors, and fall only slowly once a gene beats every permutation, so the \
             strongest genes form a band. A sound histogram is flat, with a peak at 0 if genes differ.",
        );

        let none = if group.calls().next().is_none() {
            " None of them is called."
        } else {
            ""
        };
        report.heading("The strongest genes").figure(
            leading(group).take(PLOTTED_GENES).map(|gene| self.donor_values(group, gene)),
            format!("Counts per 10,000, before any adjustment. A point is a donor, a bar the median, and a line joins a pair.{none}"),
        );
        report.add(self.leading_genes(group));

        let factors = &group.expression.hidden_factors;
        if !factors.is_empty() {
            report.heading("Hidden factors").figure(
                factors.iter().zip(1..=PLOTTED_FACTORS).map(|(factor, number)| self.hidden_factor(number, factor)),
                format!(
                    "Ways in which donors differ across many genes, which no covariate describes ({} found; the strongest \
                     are shown). One that is uneven between the arms, with r far from 0, would pass for an effect, so the \
                     test discounts differences along it. One marked “kept” parts the arms beyond chance: it is taken for \
                     the effect itself, and is not discounted.",
                    count(factors.len())
                ),
            );
        }
    }

    fn leading_genes(&self, group: &Group) -> Listing {
        let mut listing = Listing::new([
            "Gene",
            "log2 fold change",
            "95% interval",
            "q",
            "Pseudobulk q",
            "Subsamples that agree",
            "Most influential donor",
        ]);
        for gene in leading(group).take(LISTED_GENES) {
            let [low, high] = gene.test.interval;
            listing.row([
                gene.name,
                &format!("{:.2}", gene.log2_fold_change),
                &format!("{low:.2} to {high:.2}"),
                &text::p_value(gene.test.log_q),
                &text::p_value(gene.test.pseudobulk_log_q),
                &text::percent(gene.test.subsampled.sign_agreement),
                &self.study.donors()[gene.test.most_influential_donor],
            ]);
        }
        listing
    }
}
