//! The HDF5 container. No other module names the library that reads and writes it.

mod read;
mod write;

pub(crate) use read::{Dataset, Element, Group, Node};
pub(crate) use write::{Growing, NewDataset, NewFile, NewGroup, Number};
