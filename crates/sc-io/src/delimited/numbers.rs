//! A matrix's numbers, with a decimal point or comma.

use crate::error::{Attempt, Problem};
use crate::text::{may_group_thousands, number, quoted};

/// Parses fields, and remembers enough of them to tell `1,234` from one and a bit.
pub(super) struct Numbers {
    separator: u8,
    mark: Option<u8>,
    /// The first number with a mark, for as long as all such could be grouped thousands.
    doubtful: Option<String>,
    is_settled: bool,
}

impl Numbers {
    pub fn new(separator: u8) -> Self {
        Self {
            separator,
            mark: None,
            doubtful: None,
            is_settled: false,
        }
    }

    /// The error completes a sentence about the field.
    #[inline]
    pub fn parse(&mut self, field: &[u8]) -> Result<f64, String> {
        let mark = field.iter().copied().find(|byte| b".,".contains(byte));
        let value = match mark {
            Some(b',') => number(String::from_utf8_lossy(field).replace(',', ".").as_bytes()),
            _ => number(field),
        };
        let Some(value) = value else {
            return Err(match field.trim_ascii() {
                b"" => "is empty; write 0 for no count".into(),
                _ => format!("holds {}, which is not a number", quoted(field)),
            });
        };
        if let Some(mark) = mark {
            if *self.mark.get_or_insert(mark) != mark {
                return Err(format!(
                    "holds {}, but earlier numbers have another decimal mark",
                    quoted(field)
                ));
            }
            if !self.is_settled {
                let text = String::from_utf8_lossy(field);
                let may_group = mark == b',' || self.separator == b';';
                self.is_settled = !may_group || !may_group_thousands(&text, mark.into());
                self.doubtful.get_or_insert_with(|| quoted(field));
            }
        }
        Ok(value)
    }

    pub fn finish(self) -> Attempt<()> {
        match self.doubtful.filter(|_| !self.is_settled) {
            Some(number) => Err(Problem(format!(
                "{number} may be a fraction or thousands; save numbers without thousands separators"
            ))),
            None => Ok(()),
        }
    }
}
