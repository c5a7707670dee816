//! Which cells are cases and which are controls.

use std::ops::{Bound, RangeBounds};

use sc_core::Column;

use super::Arm;
use crate::{Error, Result};

/// Each cell's arm, if it has one. Without `control`, every labelled cell that is not a case is a control.
pub(super) fn assign_arms(
    name: &str,
    column: &Column,
    case: &str,
    control: Option<&str>,
) -> Result<Vec<Option<Arm>>> {
    let is_case = select(name, column, case)?;
    let is_control = match control {
        Some(control) => select(name, column, control)?,
        None => column
            .to_labels()
            .codes()
            .zip(&is_case)
            .map(|(code, &case)| code.is_some() && !case)
            .collect(),
    };
    if !is_control.contains(&true) {
        return Err(Error::Condition(format!(
            "every cell's `{name}` is `{case}`, so there are no controls"
        )));
    }
    let arm = |(&in_case, &in_control)| match (in_case, in_control) {
        (true, true) => Err(Error::Condition(format!(
            "the case `{case}` and the control `{}` overlap in `{name}`; a cell cannot be both",
            control.unwrap_or_default()
        ))),
        (true, false) => Ok(Some(Arm::Case)),
        (false, true) => Ok(Some(Arm::Control)),
        (false, false) => Ok(None),
    };
    is_case.iter().zip(&is_control).map(arm).collect()
}

/// Which cells have the label `text`, or else a number in the range that it spells.
fn select(name: &str, column: &Column, text: &str) -> Result<Vec<bool>> {
    let labels = column.to_labels();
    let is_numeric = matches!(column, Column::Integers(_) | Column::Numbers(_));
    let single = || {
        number(text)
            .filter(|_| is_numeric)
            .map(|x| (Bound::Included(x), Bound::Included(x)))
    };
    let chosen: Vec<bool> = match (labels.find(text), range(text).or_else(single)) {
        (Ok(level), _) => labels.codes().map(|code| code == Some(level)).collect(),
        (Err(_), Some(range)) => {
            let refuse =
                |cause| Error::Condition(format!("`{text}` is a range, but in `{name}`, {cause}"));
            let numbers = column.to_numbers().map_err(refuse)?;
            numbers
                .iter()
                .map(|x| x.is_some_and(|x| range.contains(&x)))
                .collect()
        }
        (Err(unknown), None) => return Err(Error::Condition(format!("in `{name}`: {unknown}"))),
    };
    if chosen.contains(&true) {
        return Ok(chosen);
    }
    Err(Error::Condition(format!("no cell's `{name}` is `{text}`")))
}

/// Reads `>=60`, `>60`, `<=40`, `<40`, or `40..60`, which includes both ends.
fn range(text: &str) -> Option<(Bound<f64>, Bound<f64>)> {
    use Bound::{Excluded, Included, Unbounded};
    let text = text.trim();
    let after = |sign: &str| text.strip_prefix(sign).and_then(number);
    let between = |(low, high)| Some((Included(number(low)?), Included(number(high)?)));
    after(">=")
        .map(|x| (Included(x), Unbounded))
        .or(after("<=").map(|x| (Unbounded, Included(x))))
        .or(after(">").map(|x| (Excluded(x), Unbounded)))
        .or(after("<").map(|x| (Unbounded, Excluded(x))))
        .or(text.split_once("..").and_then(between))
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok()
}
