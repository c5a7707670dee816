//! Single-cell results that replicate in other donors, by random subsampling of donors.
//!
//! Describe who was measured with a [`Study`], then call [`differential_expression`],
//! [`composition`] or [`contrast`]. The
//! [`framework`] beneath it takes any inner test.

pub mod audit;
mod composition;
mod contrast;
mod error;
mod expression;
pub mod framework;
mod linear;
mod study;

pub use composition::{
    Calibration, CellCounts, Composition, CompositionOptions, CompositionTest, CountTable,
    CountTableOptions, NotAType, ShareStatus, ShareTest, TypeShare, composition,
};
pub use contrast::{
    Axes, AxesOptions, AxisMethod, Contrast, ContrastModel, ContrastOptions, ContrastiveAxes,
    HeldOut, ModelGene, Projection, contrast, contrastive_axes, variance_ratios,
};
pub use error::{Error, Result};
pub use expression::{
    DifferentialExpression, ExpressionOptions, ExpressionTest, GeneExpression, GeneTest,
    GroupExpression, PSEUDOCOUNT, Status, differential_expression,
    differential_expression_from_summaries,
};
pub use linear::HiddenFactor;
pub use study::{
    Arm, Cohort, CovariateInfo, DesignTable, Pairing, Sample, Study, StudyOptions, Unfit,
};
