//! The binary, run as a user runs it.
#![allow(dead_code)]

mod inspect;
mod simulate;
mod support;
