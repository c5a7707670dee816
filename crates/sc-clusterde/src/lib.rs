//! Post-clustering tests against synthetic nulls.
