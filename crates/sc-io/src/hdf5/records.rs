//! Taking one field out of an array of records.

use rust_hdf5::DatatypeMessage as Type;
use rust_hdf5::format::messages::datatype::{ByteOrder, CompoundMember};
use sc_core::Column;

use crate::array::Numbers;
use crate::error::{Attempt, Problem};
use crate::frame::Values;

pub(super) fn read_field(records: &[u8], size: usize, field: &CompoundMember) -> Attempt<Values> {
    let (start, width) = (
        field.offset as usize,
        field.datatype.element_size() as usize,
    );
    if width == 0 || start + width > size {
        return Err(Problem::at(&field.name, "lies outside its record"));
    }
    let items = records.chunks_exact(size).map(|x| &x[start..start + width]);
    let words = |order: ByteOrder| {
        let push = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        items.clone().map(move |item| match order {
            ByteOrder::BigEndian => item.iter().fold(0, push),
            _ => item.iter().rev().fold(0, push),
        })
    };
    let numbers = match field.datatype {
        Type::FixedString { .. } => {
            let unpadded = items.map(|item| item.split(|&byte| byte == 0).next());
            let texts = unpadded.map(|x| x.map(|x| String::from_utf8_lossy(x).into_owned()));
            return Values::of_texts(&field.name, texts);
        }
        ref datatype if super::read::is_boolean(datatype) => {
            let booleans = items.map(|item| Some(item.iter().any(|&byte| byte != 0)));
            return Ok(Values::Column(Column::Booleans(booleans.collect())));
        }
        Type::FixedPoint {
            size: ..=8,
            byte_order,
            signed,
            ..
        } => {
            let unused = if signed { 64 - 8 * width } else { 0 };
            let extend_sign = |word: u64| (word << unused).cast_signed() >> unused;
            Numbers::I64(words(byte_order).map(extend_sign).collect())
        }
        Type::FloatingPoint {
            size: 4,
            byte_order,
            ..
        } => Numbers::F32(
            words(byte_order)
                .map(|x| f32::from_bits(x as u32))
                .collect(),
        ),
        Type::FloatingPoint {
            size: 8,
            byte_order,
            ..
        } => Numbers::F64(words(byte_order).map(f64::from_bits).collect()),
        _ => return Err(Values::unsupported(&field.name)),
    };
    Ok(Values::of_numbers(numbers, |_| false))
}
