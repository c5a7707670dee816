//! The binary, run as a user runs it.
#![allow(dead_code)]

mod simulate;
mod support;
