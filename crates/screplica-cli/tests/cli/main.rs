//! The binary, run as a user runs it.
#![allow(dead_code)]

mod cluster;
mod conventions;
mod de;
mod inspect;
mod markers;
mod simulate;
mod support;
