//! What `clusterde` found, in words.

use screplica::clusterde::{ClusterDeOptions, ClusterTests, MIN_CELLS, Split, Support};
use screplica::{CellSource, Dataset, Labels};

use super::Args;
use crate::output::Exclusion;
use crate::run::Run;
use crate::text::{self, Listing};

pub fn describe(
    run: &mut Run,
    args: &Args,
    options: &ClusterDeOptions<'_>,
    tests: &ClusterTests,
    dataset: &Dataset,
) {
    let (splits, fdr) = (&tests.splits, options.fdr);
    run.fact("procedure", procedure(options));
    run.detail("merges", &tests.merges);
    if let [split] = &splits[..] {
        let sentence = conclusion(split, fdr);
        run.finding(match args.group {
            Some(_) => sentence,
            None if split.evidence.is_none() => format!(
                "There are too few cells to tell: no split with {MIN_CELLS} on each side was found."
            ),
            None => format!("The cells were split in two, as 0 and 1. {sentence}"),
        });
        let markers = split.discoveries(fdr);
        if !markers.is_empty() {
            let names = markers.iter().map(|&gene| &dataset.genes()[gene]);
            run.finding(format!(
                "The strongest markers are {}.",
                text::list(names.take(8), 8)
            ));
        }
    } else {
        let count = |support| {
            splits
                .iter()
                .filter(|split| split.support == support)
                .count()
        };
        run.finding(format!(
            "Of {} of nearest clusters: {} distinct, {} with no evidence of two groups, and {} with too few cells to tell.",
            text::plural(splits.len(), "pair"),
            count(Support::Supported),
            count(Support::NoEvidence),
            count(Support::TooFewCells),
        ));
    }
    if !tests.merges.is_empty() {
        let sets: Vec<_> = tests.merges.iter().map(|set| set.join(" + ")).collect();
        run.finding(format!(
            "Consider merging {}. Then test the merged clusters again.",
            sets.join("; ")
        ));
    }
    run.show(listing(splits, fdr));
    for split in splits {
        if options
            .batches
            .is_some_and(|batches| split.follows_batches(batches))
        {
            run.warn(format!(
                "{} and {} come almost wholly from different batches, so a difference between them cannot be told from a batch effect.",
                split.group, split.versus
            ));
        }
    }
}

fn procedure(options: &ClusterDeOptions<'_>) -> String {
    let depth = if options.null.depth_aware {
        "with"
    } else {
        "without"
    };
    let split = options.null_split.in_words();
    let test = (options.max_valley).map_or("no split test".into(), |limit| {
        format!("valley at most {limit}")
    });
    format!(
        "{} {depth} depth; {split}; {test}",
        text::plural(options.n_nulls, "null")
    )
}

/// One split's result in two sentences.
pub fn conclusion(split: &Split, fdr: f64) -> String {
    let [n_group, n_versus] = split.sizes().map(|size| text::plural(size, "cell"));
    let pair = format!(
        "{} ({n_group}) and {} ({n_versus})",
        split.group, split.versus
    );
    let Some(evidence) = &split.evidence else {
        return format!(
            "There are too few cells to tell whether {pair} are distinct: each needs at least {MIN_CELLS}."
        );
    };
    let figures = evidence.split_test.as_ref().map_or(String::new(), |test| {
        format!(
            " (valley {:.2}, limit {}; p = {:.3})",
            test.valley, test.max_valley, test.p_value
        )
    });
    let verdict = match split.support {
        Support::Supported => format!("{pair} are distinct groups{figures}."),
        Support::NoEvidence => format!("There is no evidence that {pair} are two groups{figures}."),
        Support::TooFewCells => format!(
            "There are too few cells to tell whether {pair} are distinct{figures}: even a clear gap could be missed."
        ),
        other => format!("{pair}: {}{figures}.", other.in_words()),
    };
    format!(
        "{verdict} At FDR {fdr}, the test alone would report {}; the nulls leave {}.",
        text::plural(split.naive_discoveries(fdr).len(), "gene"),
        text::count(split.discoveries(fdr).len())
    )
}

pub fn listing(splits: &[Split], fdr: f64) -> Listing {
    let mut listing = Listing::new([
        "group",
        "versus",
        "cells",
        "valley",
        "naive genes",
        "markers",
        "result",
    ]);
    for split in splits {
        let valley = split
            .evidence
            .as_ref()
            .map(|evidence| evidence.real.valley.height);
        listing.row([
            &split.group,
            &split.versus,
            &split.sizes().map(text::count).join(" + "),
            &valley.map_or("NA".into(), |height| format!("{height:.2}")),
            &text::count(split.naive_discoveries(fdr).len()),
            &text::count(split.discoveries(fdr).len()),
            split.support.in_words(),
        ]);
    }
    listing
}

pub fn exclude(
    run: &mut Run,
    args: &Args,
    groups: Option<&Labels>,
    splits: &[Split],
    dataset: &Dataset,
) {
    let mut is_used = vec![false; dataset.n_cells()];
    splits
        .iter()
        .flat_map(|split| &split.cells)
        .for_each(|&cell| is_used[cell] = true);
    let mut counts = [0; 3];
    for cell in (0..is_used.len()).filter(|&cell| !is_used[cell]) {
        counts[match groups.map(|groups| groups.name(cell)) {
            Some(None) => 0,
            Some(Some(name))
                if !args.pair.is_empty() && args.pair.iter().all(|one| one != name) =>
            {
                1
            }
            _ => 2,
        }] += 1;
    }
    for (count, reason) in
        counts
            .into_iter()
            .zip(["no label", "in neither cluster of the pair", "no counts"])
    {
        run.exclude(Exclusion::counted("cell", count, reason));
    }
    if let (Some(groups), []) = (groups, &args.pair[..]) {
        let is_absent = |name: &&String| {
            splits
                .iter()
                .all(|split| ![&split.group, &split.versus].contains(name))
        };
        run.exclude(Exclusion::named(
            "group",
            groups.levels().iter().filter(is_absent),
            "no cells",
        ));
    }
}
