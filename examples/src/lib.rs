//! Examples of screplica as a library.

#[cfg(test)]
mod manual;
