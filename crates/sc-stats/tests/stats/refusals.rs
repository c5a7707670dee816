//! What every test refuses, and in the same way.

use ndarray::{Array2, array};
use sc_core::{Block, CellSource, Counts, Labels, Scale, Silent, Subset};
use sc_stats::markers::{MarkerDesign, find_markers};
use sc_stats::{
    BlockTest, Comparison, Design, DetectionTest, KolmogorovSmirnov, KruskalWallis, Lifted,
    PoissonRegression, Result, Student, TwoGroupTest, Unit, Untestable, Verdict, Welch, Wilcoxon,
};

#[test]
fn nan_is_untestable() {
    let tests: [&dyn TwoGroupTest; 7] = [
        &Wilcoxon::default(),
        &KruskalWallis,
        &KolmogorovSmirnov,
        &DetectionTest::Fisher,
        &Welch,
        &Student,
        &PoissonRegression,
    ];
    for test in tests {
        let verdict = test.test(&[1.0, f64::NAN, 3.0], &[0.0, 2.0, 1.0]);
        assert_eq!(verdict, Err(Untestable::NotFinite));
    }
}

#[test]
fn a_design_must_fit_its_block() {
    let counts = Counts::new(array![[1], [2], [3], [4]]);
    let whole = counts.gene_slice(0..1).unwrap();
    let short = Subset::new(&counts, |cell| cell < 3)
        .gene_slice(0..1)
        .unwrap();
    let groups = Labels::from_names(["a", "a", "b", "b"]);
    let twice = Comparison::Between {
        case: vec![0, 0],
        control: vec![1],
    };
    for test in [&Wilcoxon::default() as &dyn BlockTest, &PoissonRegression] {
        let refusal = |genes, comparison: &Comparison| {
            let design = Design::new(&groups, std::slice::from_ref(comparison));
            test.test_block(genes, &design).unwrap_err().to_string()
        };
        assert_eq!(
            refusal(&short, &Comparison::Rest(0)),
            "group labels: found 4, expected 3"
        );
        assert!(refusal(&whole, &twice).contains("twice"));
    }
}

#[test]
fn a_lifted_test_keeps_its_properties() {
    let chosen: Box<dyn TwoGroupTest> = Box::new(KolmogorovSmirnov);
    assert!(!Lifted(chosen).properties().equal_tails);
}

/// Gives no verdicts across groups, whatever the genes.
struct Short;

impl BlockTest for Short {
    fn scale(&self) -> Scale {
        Scale::Log
    }

    fn unit(&self) -> Unit {
        Unit::Cells
    }

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        Welch.test_block(genes, design)
    }

    fn test_across_groups(&self, _: &Block, _: &Design<'_>) -> Result<Option<Vec<Verdict>>> {
        Ok(Some(Vec::new()))
    }
}

#[test]
fn too_few_verdicts_across_groups_are_refused() {
    let counts = Counts::new(array![[1], [2], [3], [4]]);
    let groups = Labels::from_names(["a", "a", "b", "b"]);
    let found = find_markers(
        &counts,
        &MarkerDesign::new(&groups),
        &Short,
        &Default::default(),
        &Silent,
    );
    assert!(found.unwrap_err().to_string().contains("across groups"));
}
