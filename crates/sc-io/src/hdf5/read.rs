//! Reading groups, attributes and arrays, with every declared size checked before it is believed.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Group, Hdf5Error};

use super::records::read_field;
use crate::array::{Array, Numbers};
use crate::error::{Attempt, Problem};
use crate::frame::Values;
use crate::limits;
use crate::tree::{Dataset, Element, Group, Node, check_size};

pub(crate) const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";

fn damaged(place: &str) -> impl Fn(Hdf5Error) -> Problem {
    move |error| Problem::at(place, format!("is damaged or unsupported ({error})"))
}

/// The root group of the file at `path`.
pub(crate) fn open(path: &Path) -> Attempt<Box<dyn Group>> {
    // Cluster file systems often have no locks, and a notebook may hold the file open.
    let opened = H5File::options().no_locking().open(path);
    let file = opened.map_err(|error| Problem(format!("it is truncated or damaged ({error})")))?;
    let n_bytes = path.metadata()?.len();
    Ok(Box::new(Branch {
        group: file.root_group(),
        container: Arc::new(Container { file, n_bytes }),
        place: String::new(),
    }))
}

struct Container {
    file: H5File,
    n_bytes: u64,
}

struct Branch {
    container: Arc<Container>,
    group: H5Group,
    place: String,
}

impl Group for Branch {
    fn place(&self) -> &str {
        &self.place
    }

    fn members(&self) -> Attempt<Vec<String>> {
        let place = format!("{}/", self.place);
        self.group.link_names().map_err(damaged(&place))
    }

    fn node(&self, name: &str) -> Attempt<Node> {
        let place = self.place_of(name);
        if let Ok(group) = self.group.group(name) {
            let container = Arc::clone(&self.container);
            return Ok(Node::Group(Box::new(Self {
                container,
                group,
                place,
            })));
        }
        match self.container.file.dataset(&place) {
            Ok(dataset) => {
                let stored = Stored::new(dataset, place, self.container.n_bytes)?;
                Ok(Node::Dataset(Box::new(stored)))
            }
            Err(Hdf5Error::NotFound(_)) => Err(Problem::at(&place, "is missing")),
            Err(error) => Err(damaged(&place)(error)),
        }
    }

    fn texts(&self, attribute: &str) -> Option<Vec<String>> {
        self.group.attr(attribute).ok()?.read_strings_lossy().ok()
    }

    fn integers(&self, attribute: &str) -> Option<Vec<i64>> {
        self.group.attr(attribute).ok()?.read_numeric_as().ok()
    }
}

struct Stored {
    dataset: H5Dataset,
    place: String,
    datatype: DatatypeMessage,
    shape: Vec<usize>,
    chunk_shape: Option<Vec<usize>>,
    file_bytes: u64,
}

impl Stored {
    fn new(dataset: H5Dataset, place: String, file_bytes: u64) -> Attempt<Self> {
        let datatype = dataset.datatype().map_err(damaged(&place))?;
        let shape = dataset.shape().map_err(damaged(&place))?;
        let is_compressed = !dataset.filters().map_err(damaged(&place))?.is_empty();
        let chunk_shape = dataset.chunk_dims().filter(|_| is_compressed);
        let width = datatype.element_size().into();
        check_size(&place, width, &shape, chunk_shape.as_deref(), file_bytes)?;
        let to_usize = |shape: Vec<u64>| shape.into_iter().map(|axis| axis as usize).collect();
        Ok(Self {
            dataset,
            place,
            datatype,
            shape: to_usize(shape),
            chunk_shape: chunk_shape.map(to_usize),
            file_bytes,
        })
    }
}

pub(super) fn is_boolean(datatype: &DatatypeMessage) -> bool {
    matches!(datatype, DatatypeMessage::Enum { members, .. }
        if members.iter().map(|member| &member.name).eq(["FALSE", "TRUE"]))
}

impl Dataset for Stored {
    fn element(&self) -> Element {
        use DatatypeMessage as Type;
        match &self.datatype {
            Type::FixedPoint { .. } | Type::FloatingPoint { .. } => Element::Number,
            Type::FixedString { .. } | Type::VarLenString { .. } => Element::Text,
            datatype if is_boolean(datatype) => Element::Boolean,
            _ => Element::Other,
        }
    }

    /// Writers often declare ASCII and store UTF-8, so the declaration is ignored.
    fn texts(&self) -> Attempt<Vec<String>> {
        crate::frame::check_label(&self.place, self.datatype.element_size() as usize)?;
        let texts = self.dataset.read_strings_lossy();
        texts.map_err(damaged(&self.place))
    }

    fn has_attribute(&self, attribute: &str) -> bool {
        self.dataset.attr(attribute).is_ok()
    }

    fn file_bytes(&self) -> u64 {
        self.file_bytes
    }

    fn fields(&self) -> Attempt<Vec<(String, Attempt<Values>)>> {
        let DatatypeMessage::Compound { size, members } = &self.datatype else {
            return Err(Problem::at(&self.place, "is not a table"));
        };
        if u64::from(*size) * self.n_rows()? as u64 > limits::TABLE_BYTES {
            let excess = format!("is a table of more than {} bytes", limits::TABLE_BYTES);
            return Err(Problem::at(&self.place, excess));
        }
        let records = self
            .dataset
            .read_raw_bytes()
            .map_err(damaged(&self.place))?;
        let fields = members.iter();
        let fields = fields.map(|x| (x.name.clone(), read_field(&records, *size as usize, x)));
        Ok(fields.collect())
    }
}

impl Array for Stored {
    fn place(&self) -> &str {
        &self.place
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn chunk_shape(&self) -> Option<&[usize]> {
        self.chunk_shape.as_deref()
    }

    fn read(&self, ranges: &[Range<usize>]) -> Attempt<Numbers> {
        let (starts, counts): (Vec<_>, Vec<_>) = ranges
            .iter()
            .map(|range| (range.start as u64, range.len() as u64))
            .unzip();
        macro_rules! read_as {
            ($kind:path) => {
                self.dataset
                    .read_numeric_slice_as(&starts, &counts)
                    .map($kind)
            };
        }
        use DatatypeMessage::{Enum, FixedPoint, FloatingPoint};
        let numbers = match self.datatype {
            FixedPoint {
                size: 4,
                signed: false,
                ..
            } => read_as!(Numbers::U32),
            FixedPoint { size: ..=4, .. } | Enum { .. } => read_as!(Numbers::I32),
            FixedPoint { .. } => read_as!(Numbers::I64),
            FloatingPoint { size: ..=4, .. } => read_as!(Numbers::F32),
            FloatingPoint { .. } => read_as!(Numbers::F64),
            _ => return Err(Problem::at(&self.place, "does not hold real numbers")),
        };
        numbers.map_err(damaged(&self.place))
    }
}
