//! Examples of screplica as a library.
