//! From one gene's comparisons to its row for each group.

use sc_core::LogP;

use super::evidence::{Analysis, Evidence};
use super::options::{Direction, MarkerOptions, Versus};
use super::questions::{Questions, View};
use super::rare::{Side, rests_on_few_cells};
use super::result::{Caution, Marker, Significance};
use crate::{Outcome, Properties, Untestable, log2_fold_change, tail};

pub(super) struct Summary<'a> {
    questions: &'a Questions,
    options: &'a MarkerOptions,
    properties: Properties,
    n_cells: usize,
    n_genes: usize,
    /// One group's p-values, each with its position among the group's views.
    sorted: Vec<(LogP, usize)>,
}

fn seen_from(view: View, evidence: &[Evidence]) -> Evidence {
    let evidence = evidence[view.comparison];
    if view.is_flipped {
        evidence.flipped()
    } else {
        evidence
    }
}

impl<'a> Summary<'a> {
    pub fn new(analysis: &Analysis<'a>) -> Self {
        Self {
            questions: analysis.questions,
            options: analysis.options,
            properties: analysis.test.properties(),
            n_cells: analysis.questions.sizes.iter().sum(),
            n_genes: analysis.n_genes,
            sorted: Vec::new(),
        }
    }

    /// A marker for each group, from each comparison's evidence and each group's detections.
    pub fn markers(&mut self, evidence: &[Evidence], detected: &[usize]) -> Vec<Marker> {
        let (questions, n_cells) = (self.questions, self.n_cells);
        let n_detected: usize = detected.iter().sum();
        let side = |group: usize| Side {
            size: questions.sizes[group],
            detected: detected[group],
        };
        let marker = |(group, views): (usize, &Vec<View>)| {
            let own = side(group);
            let rest = Side {
                size: n_cells - own.size,
                detected: n_detected - own.detected,
            };
            let Some((view, log_p)) = self.decide(views, evidence) else {
                return Marker::untested(own.share(), rest.share());
            };
            let mut marker = self.marker(
                seen_from(view, evidence),
                log_p,
                own,
                view.other.map_or(rest, side),
            );
            marker.versus = view.other.map(|other| other as u16);
            // Which pair decides depends on the data, so the filter looks at all that could have.
            let others = questions.reference.map_or(rest, side);
            let needed = self.options.min_detected * own.size.min(others.size) as f64;
            if ((own.detected + others.detected) as f64) < needed {
                marker.significance = Err(Untestable::LowCounts);
            }
            marker
        };
        questions.views.iter().enumerate().map(marker).collect()
    }

    fn marker(&self, evidence: Evidence, log_p: LogP, own: Side, other: Side) -> Marker {
        let [mean_in, mean_out] = evidence.means;
        let log2_fold_change = log2_fold_change(mean_in, mean_out, self.options.pseudocount);
        let is_overstated =
            |found: Outcome| rests_on_few_cells(found.log_p, [own, other], self.n_genes);
        let caution = if log2_fold_change.abs() < self.options.min_log2_fold_change {
            Some(Caution::SmallEffect)
        } else if evidence.verdict.is_ok_and(is_overstated) {
            Some(Caution::FewDetected)
        } else if own.size.min(other.size) < self.options.min_trusted_cells {
            Some(Caution::FewCells)
        } else {
            None
        };
        Marker {
            log2_fold_change,
            auc: evidence.auc,
            share_in: own.share(),
            share_out: other.share(),
            significance: evidence.verdict.map(|outcome| Significance {
                statistic: outcome.statistic,
                log_p,
                log_q: log_p,
            }),
            caution,
            versus: None,
            n_batches: evidence.n_batches,
            one_batch: evidence.one_batch,
        }
    }

    /// A comparison's p-value in the direction asked for. One that cannot be tested shows no difference.
    fn directed(&self, view: View, evidence: &[Evidence]) -> LogP {
        let Ok(Outcome {
            statistic, log_p, ..
        }) = evidence[view.comparison].verdict
        else {
            return LogP::ONE;
        };
        let rise = if view.is_flipped {
            -statistic
        } else {
            statistic
        };
        let agrees = match self.options.direction {
            Direction::Both => return log_p,
            Direction::Up => rise > 0.0,
            Direction::Down => rise < 0.0,
        };
        match (self.properties.equal_tails, agrees) {
            (true, _) => tail::one_sided(log_p, agrees),
            (false, true) => log_p,
            (false, false) => LogP::ONE,
        }
    }

    /// A group's combined p-value, and the comparison that decides it.
    fn decide(&mut self, views: &[View], evidence: &[Evidence]) -> Option<(View, LogP)> {
        if let &[only] = views {
            return Some((only, self.directed(only, evidence)));
        }
        let verdict = |at: usize| evidence[views[at].comparison].verdict;
        self.sorted.clear();
        for at in (0..views.len()).filter(|&at| verdict(at) != Err(Untestable::TooFewValues)) {
            self.sorted.push((self.directed(views[at], evidence), at));
        }
        let sorted = &mut self.sorted[..];
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let n = sorted.len();
        let scaled = |rank: usize, factor: f64| sorted[rank].0.ln() + factor.ln();
        let (rank, ln_p) = match self.options.versus {
            _ if n == 0 => return views.first().map(|&view| (view, LogP::ONE)),
            Versus::Any => (
                0,
                (0..n)
                    .map(|i| scaled(i, n as f64 / (i + 1) as f64))
                    .fold(0.0, f64::min),
            ),
            Versus::Most => (
                n / 2,
                (0..=n / 2)
                    .map(|i| scaled(i, (n - i) as f64))
                    .fold(f64::NEG_INFINITY, f64::max),
            ),
            _ => (n - 1, scaled(n - 1, 1.0)),
        };
        // A gene that some pair could test counts as tested, so such a pair stands for it.
        let candidates = sorted[..=rank].iter().rev().chain(&sorted[rank..]);
        let deciding = candidates
            .map(|&(_, at)| at)
            .find(|&at| verdict(at).is_ok());
        Some((
            views[deciding.unwrap_or(sorted[rank].1)],
            LogP::from_ln(ln_p),
        ))
    }
}
