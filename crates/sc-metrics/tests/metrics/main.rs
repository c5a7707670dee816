//! The scores against their definitions.

mod lists;
