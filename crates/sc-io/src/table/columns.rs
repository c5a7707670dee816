//! Deciding whether a column of text holds labels or numbers.
//!
//! It holds numbers only if reading it so merges no two spellings and drops no leading zero. A
//! column of labels can still be read as numbers by whoever needs that.

use std::collections::HashSet;

use sc_core::{Column, Labels};

use crate::text::may_group_thousands;

pub(crate) fn interpret<'a>(fields: impl Iterator<Item = &'a str>, separator: u8) -> Column {
    let labels = Labels::from_optional_names(fields.map(|x| (!x.is_empty()).then_some(x)));
    if let Some(integers) = integers(labels.levels()) {
        let rows = labels.codes().map(|code| code.map(|code| integers[code]));
        return Column::Integers(rows.collect());
    }
    match decimals(labels.levels(), separator) {
        Some(decimals) => Column::Numbers(labels.codes().map(|code| decimals[code?]).collect()),
        None => Column::Labels(labels),
    }
}

fn integers(levels: &[String]) -> Option<Vec<i64>> {
    let parse = |text: &String| text.parse().ok().filter(|x: &i64| x.to_string() == *text);
    levels.iter().map(parse).collect()
}

/// Among decimals, which are measurements rather than names, `NA` and `NaN` are missing values.
fn decimals(levels: &[String], separator: u8) -> Option<Vec<Option<f64>>> {
    let has = |mark| levels.iter().any(|level| level.contains(mark));
    let mark = match (has('.'), has(',')) {
        (true, false) => '.',
        (false, true) if separator != b',' => ',',
        _ => return None,
    };
    let mut marked = levels.iter().filter(|level| level.contains(mark));
    if (mark == ',' || separator == b';') && marked.all(|level| may_group_thousands(level, mark)) {
        return None;
    }
    let mut seen = HashSet::new();
    let parse = |text: &String| {
        if matches!(text.as_str(), "NA" | "NaN" | "nan") {
            return Some(None);
        }
        let x: f64 = text.replace(mark, ".").parse().ok()?;
        let is_plain = matches!(
            text.trim_start_matches('-').as_bytes(),
            [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b',', ..]
        );
        (is_plain && x.is_finite() && seen.insert((x + 0.0).to_bits())).then_some(Some(x))
    };
    levels.iter().map(parse).collect()
}
