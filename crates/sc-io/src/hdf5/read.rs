//! Reading groups, attributes and arrays, with every declared size checked before it is believed.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Group, Hdf5Error};

use crate::array::{Array, Numbers};
use crate::error::{Attempt, Problem};
use crate::limits;

const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";

/// Parts of an array that were never written take no room, so any file may declare this much.
const ALWAYS_PLAUSIBLE_BYTES: u64 = 16 << 20;

fn damaged(place: &str) -> impl Fn(Hdf5Error) -> Problem {
    move |error| Problem::at(place, format!("is damaged or unsupported ({error})"))
}

struct Container {
    file: H5File,
    n_bytes: u64,
}

/// A group or a dataset.
pub(crate) enum Node {
    Group(Group),
    Dataset(Dataset),
}

pub(crate) struct Group {
    container: Arc<Container>,
    group: H5Group,
    place: String,
}

impl Group {
    /// The root group of the file at `path`.
    pub fn open(path: &Path) -> Attempt<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(Problem("it is not a file; give an .h5ad file".into()));
        }
        let mut start = Vec::new();
        File::open(path)?.take(8).read_to_end(&mut start)?;
        // Cluster file systems often have no locks, and a notebook may hold the file open.
        let opened = H5File::options().no_locking().open(path);
        let file = opened.map_err(|error| match start == SIGNATURE {
            true => Problem(format!("it is truncated or damaged ({error})")),
            false => Problem("it is not an .h5ad file; anndata's `write_h5ad` makes one".into()),
        })?;
        let n_bytes = metadata.len();
        Ok(Self {
            group: file.root_group(),
            container: Arc::new(Container { file, n_bytes }),
            place: String::new(),
        })
    }

    pub fn place(&self) -> &str {
        &self.place
    }

    pub fn members(&self) -> Attempt<Vec<String>> {
        let place = if self.place.is_empty() {
            "/"
        } else {
            &self.place
        };
        self.group.link_names().map_err(damaged(place))
    }

    pub fn has(&self, name: &str) -> Attempt<bool> {
        Ok(self.members()?.iter().any(|member| member == name))
    }

    pub fn node(&self, name: &str) -> Attempt<Node> {
        let place = format!("{}/{name}", self.place);
        let place = place.trim_start_matches('/').to_owned();
        if let Ok(group) = self.group.group(name) {
            let container = Arc::clone(&self.container);
            return Ok(Node::Group(Self {
                container,
                group,
                place,
            }));
        }
        match self.container.file.dataset(&place) {
            Ok(dataset) => Dataset::new(dataset, place, self.container.n_bytes).map(Node::Dataset),
            Err(Hdf5Error::NotFound(_)) => Err(Problem::at(&place, "is missing")),
            Err(error) => Err(damaged(&place)(error)),
        }
    }

    pub fn dataset(&self, name: &str) -> Attempt<Dataset> {
        match self.node(name)? {
            Node::Dataset(dataset) => Ok(dataset),
            Node::Group(group) => Err(Problem::at(&group.place, "is a group, not an array")),
        }
    }

    pub fn group(&self, name: &str) -> Attempt<Self> {
        match self.node(name)? {
            Node::Group(group) => Ok(group),
            Node::Dataset(dataset) => Err(Problem::at(&dataset.place, "is an array, not a group")),
        }
    }

    /// An attribute that is one string or several.
    pub fn texts(&self, attribute: &str) -> Option<Vec<String>> {
        self.group.attr(attribute).ok()?.read_strings_lossy().ok()
    }

    pub fn text(&self, attribute: &str) -> Option<String> {
        self.texts(attribute)?.pop()
    }

    pub fn integers(&self, attribute: &str) -> Option<Vec<i64>> {
        self.group.attr(attribute).ok()?.read_numeric_as().ok()
    }
}

/// What a dataset holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    Number,
    Boolean,
    Text,
    Other,
}

pub(crate) struct Dataset {
    dataset: H5Dataset,
    place: String,
    datatype: DatatypeMessage,
    shape: Vec<usize>,
    chunk_shape: Option<Vec<usize>>,
}

impl Dataset {
    fn new(dataset: H5Dataset, place: String, file_bytes: u64) -> Attempt<Self> {
        let datatype = dataset.datatype().map_err(damaged(&place))?;
        let shape = dataset.shape().map_err(damaged(&place))?;
        let is_compressed = !dataset.filters().map_err(damaged(&place))?.is_empty();
        let chunk_shape = dataset.chunk_dims().filter(|_| is_compressed);

        let width = u64::from(datatype.element_size().max(1));
        let n_bytes = |shape: &[u64]| shape.iter().fold(width, |n, &axis| n.saturating_mul(axis));
        let expansion = if is_compressed { limits::EXPANSION } else { 1 };
        let plausible = (file_bytes.saturating_mul(expansion)).max(ALWAYS_PLAUSIBLE_BYTES);
        if n_bytes(&shape) > plausible {
            let excess = format!(
                "is damaged: it declares the shape {shape:?}, \
                 more than a file of {file_bytes} bytes can hold"
            );
            return Err(Problem::at(&place, excess));
        }
        if let Some(chunk) = &chunk_shape {
            let limit = limits::CHUNK_BYTES.min(plausible);
            if chunk.len() != shape.len() || !(1..=limit).contains(&n_bytes(chunk)) {
                let excess = format!(
                    "declares chunks of shape {chunk:?}; a chunk may hold at most {limit} bytes"
                );
                return Err(Problem::at(&place, excess));
            }
        }
        let to_usize = |shape: Vec<u64>| shape.into_iter().map(|axis| axis as usize).collect();
        Ok(Self {
            dataset,
            place,
            datatype,
            shape: to_usize(shape),
            chunk_shape: chunk_shape.map(to_usize),
        })
    }

    pub fn element(&self) -> Element {
        use DatatypeMessage as Type;
        match &self.datatype {
            Type::FixedPoint { .. } | Type::FloatingPoint { .. } => Element::Number,
            Type::FixedString { .. } | Type::VarLenString { .. } => Element::Text,
            Type::Enum { members, .. } if members.iter().map(|m| &m.name).eq(["FALSE", "TRUE"]) => {
                Element::Boolean
            }
            _ => Element::Other,
        }
    }

    /// Writers often declare ASCII and store UTF-8, so the declaration is ignored.
    pub fn texts(&self) -> Attempt<Vec<String>> {
        let texts = self.dataset.read_strings_lossy();
        texts.map_err(damaged(&self.place))
    }

    pub fn has_attribute(&self, attribute: &str) -> bool {
        self.dataset.attr(attribute).is_ok()
    }
}

impl Array for Dataset {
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
