//! Reading `obs` and `var`.

use rayon::prelude::*;
use sc_core::{Annotations, Column, Labels};

use super::ENCODING;
use crate::SkippedColumn;
use crate::array::{Array, Numbers};
use crate::data_file::{Axis, Frame};
use crate::error::{Attempt, Problem};
use crate::hdf5::{Dataset, Element, Group, Node};

/// Where anndata 0.7 keeps the levels of a frame's categorical columns.
const OLD_LEVELS: &str = "__categories";

/// Only an unreadable index is an error; other unreadable columns are skipped.
pub(super) fn read_frame(frame: &Group, axis: Axis) -> Attempt<Frame> {
    let index = frame.text("_index").unwrap_or_else(|| "_index".into());
    let n_rows = length(&frame.node(&index)?)?;
    axis.check_length(frame.place(), n_rows)?;
    let ids = read_values(frame, &index, n_rows)?.into_texts();
    let mut annotations = Annotations::new(ids);

    let names = match frame.texts("column-order") {
        Some(names) => names,
        None => {
            let mut members = frame.members()?;
            members.retain(|name| *name != index && name != OLD_LEVELS);
            members
        }
    };
    let read = |name: &String| read_values(frame, name, n_rows).map(Values::into_column);
    let columns: Vec<_> = names.par_iter().map(read).collect();
    let mut skipped = Vec::new();
    for (name, column) in names.into_iter().zip(columns) {
        match column {
            Ok(column) => annotations.insert(&name, column)?,
            Err(Problem(reason)) => skipped.push(SkippedColumn { name, reason }),
        }
    }
    Ok(Frame {
        annotations,
        skipped,
    })
}

/// Text is kept apart from columns so that ids need not be sorted into levels.
enum Values {
    Texts(Vec<Option<String>>),
    Column(Column),
}

impl Values {
    fn into_column(self) -> Column {
        match self {
            Self::Texts(texts) => Column::Labels(Labels::from_optional_names(texts)),
            Self::Column(column) => column,
        }
    }

    fn into_texts(self) -> Vec<String> {
        match self {
            Self::Texts(texts) => texts.into_iter().map(Option::unwrap_or_default).collect(),
            Self::Column(column) => {
                let owned = |name: Option<&str>| name.unwrap_or_default().to_owned();
                column.to_labels().names().map(owned).collect()
            }
        }
    }
}

/// The number of rows that a column declares.
fn length(node: &Node) -> Attempt<usize> {
    match node {
        Node::Dataset(array) => match *array.shape() {
            [length] => Ok(length),
            _ => Err(Problem::at(array.place(), "is not a single column")),
        },
        Node::Group(group) => {
            let rows = if group.has("codes")? {
                "codes"
            } else {
                "values"
            };
            length(&Node::Dataset(group.dataset(rows)?))
        }
    }
}

fn read_values(frame: &Group, name: &str, n_rows: usize) -> Attempt<Values> {
    match frame.node(name)? {
        Node::Dataset(codes) if codes.has_attribute("categories") => {
            let levels = frame.node(&format!("{OLD_LEVELS}/{name}"))?;
            read_categorical(&codes, &levels, n_rows)
        }
        Node::Group(group) if group.text(ENCODING).as_deref() == Some("categorical") => {
            read_categorical(&group.dataset("codes")?, &group.node("categories")?, n_rows)
        }
        node => read_uncoded(&node, n_rows),
    }
}

fn read_categorical(codes: &Dataset, levels: &Node, n_rows: usize) -> Attempt<Values> {
    let levels = read_uncoded(levels, length(levels)?)?.into_texts();
    let integers = codes.integers(n_rows)?;
    let labels = Labels::from_codes(levels, integers.iter().map(|&code| code.try_into().ok()));
    let labels = labels.map_err(|error| Problem::at(codes.place(), format!("is damaged: {error}")));
    Ok(Values::Column(Column::Labels(labels?)))
}

fn read_uncoded(node: &Node, n_rows: usize) -> Attempt<Values> {
    let group = match node {
        Node::Dataset(array) => return read_array(array, n_rows, |_| false),
        Node::Group(group) => group,
    };
    let encoding = group.text(ENCODING).unwrap_or_else(|| "unknown".into());
    if !encoding.starts_with("nullable-") {
        let kind = format!("is of the unsupported kind `{encoding}`");
        return Err(Problem::at(group.place(), kind));
    }
    let mask = group.dataset("mask")?.integers(n_rows)?;
    read_array(&group.dataset("values")?, n_rows, |row| mask[row] != 0)
}

fn read_array(array: &Dataset, n_rows: usize, masked: impl Fn(usize) -> bool) -> Attempt<Values> {
    fn unmasked<T>(all: Vec<T>, masked: impl Fn(usize) -> bool) -> impl Iterator<Item = Option<T>> {
        let rows = all.into_iter().enumerate();
        rows.map(move |(row, x)| (!masked(row)).then_some(x))
    }
    array.check_length(n_rows)?;
    let column = match array.element() {
        Element::Text => return Ok(Values::Texts(unmasked(array.texts()?, masked).collect())),
        Element::Boolean => {
            let integers = unmasked(array.integers(n_rows)?, masked);
            Column::Booleans(integers.map(|x| x.map(|x| x != 0)).collect())
        }
        Element::Number => match array.read_span(0..n_rows)?.into_integers() {
            Ok(integers) => Column::Integers(unmasked(integers, masked).collect()),
            Err(reals) => {
                let reals = unmasked(as_printed(reals, n_rows), masked);
                Column::Numbers(reals.map(|x| x.filter(|x| !x.is_nan())).collect())
            }
        },
        Element::Other => {
            let kind = "holds neither text, real numbers nor truth values";
            return Err(Problem::at(array.place(), kind));
        }
    };
    Ok(Values::Column(column))
}

/// Widens single precision by its shortest decimal, so that a dose saved as 0.1 equals a typed 0.1.
fn as_printed(reals: Numbers, n_rows: usize) -> Vec<f64> {
    let widen = |x: f32| match x.fract() == 0.0 {
        true => f64::from(x),
        false => x.to_string().parse().unwrap_or(f64::NAN),
    };
    if let Numbers::F32(singles) = reals {
        return singles.into_iter().map(widen).collect();
    }
    let mut doubles = Vec::new();
    reals.append_values(0..n_rows, &mut doubles);
    doubles
}
