//! Choosing the matrix to analyse.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sc_core::{CellSource, Scale, Silent};
use sc_io::{DataFile, FileMatrix, Storage};

use super::{Content, DatasetOptions, Error, Result};

/// One of a file's matrices, as far as a sample of it tells.
#[derive(Clone, Debug, PartialEq)]
pub enum Candidate {
    /// A matrix that can be read.
    Readable {
        /// `X`, `raw` or `layers/NAME`.
        name: String,
        /// What it holds.
        content: Content,
        /// Its number of genes.
        n_genes: usize,
        /// How it is stored.
        storage: Storage,
    },
    /// One that is damaged, or no matrix of real numbers.
    Unreadable {
        /// Its name, likewise.
        name: String,
        /// What is wrong.
        problem: String,
    },
}

impl Candidate {
    pub(super) fn unreadable(name: &str, error: &Error) -> Self {
        Self::Unreadable {
            name: name.to_owned(),
            problem: error.to_string(),
        }
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Readable {
                name,
                content,
                n_genes,
                ..
            } => {
                write!(f, "`{name}` ({n_genes} genes) holds {content}")
            }
            Self::Unreadable { name, problem } => write!(f, "`{name}` is unreadable ({problem})"),
        }
    }
}

/// A matrix with the verdict on its values.
pub(super) struct Choice {
    pub matrix: FileMatrix,
    pub content: Content,
    pub passed_over: Vec<Candidate>,
}

impl Choice {
    pub fn examine(file: &DataFile, name: &str) -> Result<Self> {
        let matrix = file.matrix(name, Scale::Counts)?;
        let content = shared_content(file, &matrix)?;
        Ok(Self {
            matrix: matrix.with_scale(content.scale().unwrap_or(Scale::Log)),
            content,
            passed_over: Vec::new(),
        })
    }

    pub fn candidate(&self) -> Candidate {
        Candidate::Readable {
            name: self.matrix.name().to_owned(),
            content: self.content,
            n_genes: self.matrix.n_genes(),
            storage: self.matrix.storage(),
        }
    }
}

/// Each input is judged by itself, or one of counts could pass among others of logs.
fn shared_content(file: &DataFile, matrix: &FileMatrix) -> Result<Content> {
    let mut first = None;
    for (sample, blocks) in file.samples().iter().zip(matrix.blocks_by_input()) {
        match (Content::of_blocks(matrix, blocks)?, first) {
            (Content::Zeros, _) => {}
            (content, None) => first = Some((&sample.name, content)),
            (content, Some((_, expected))) if content == expected => {}
            (content, Some((name, expected))) => {
                return Err(Error::Mixed([
                    (name.clone(), expected),
                    (sample.name.clone(), content),
                ]));
            }
        }
    }
    Ok(first.map_or(Content::Zeros, |(_, content)| content))
}

/// Counts come before logs, and `X` before the rest. Among the rest there must be only one answer.
pub(super) fn choose(file: &DataFile, options: &DatasetOptions) -> Result<Choice> {
    let names = match &options.layer {
        Some(layer) => std::slice::from_ref(layer),
        None => file.matrix_names(),
    };
    if names.is_empty() {
        return Err(Error::Lacks("matrix"));
    }
    if file.cells().is_empty() {
        return Err(Error::Lacks("cells"));
    }
    let (mut examined, mut unreadable) = (Vec::new(), Vec::new());
    for name in names {
        match Choice::examine(file, name) {
            Ok(choice) if name == "X" && choice.content == Content::Counts => return Ok(choice),
            Ok(choice) => examined.push(choice),
            Err(error @ (Error::Io(_) | Error::Data(_))) if name == "X" => return Err(error),
            Err(error) if names.len() == 1 => return Err(error),
            Err(error) => unreadable.push(Candidate::unreadable(name, &error)),
        }
    }
    let mut position = only_one(&examined, Scale::Counts)?;
    if position.is_none() && options.accept_log {
        position = only_one(&examined, Scale::Log)?;
    }
    let chosen = position.map(|position| examined.remove(position));
    let candidates = examined
        .iter()
        .map(Choice::candidate)
        .chain(unreadable)
        .collect();
    match chosen {
        Some(chosen) => Ok(Choice {
            passed_over: candidates,
            ..chosen
        }),
        None => Err(Error::Unsuitable {
            needed: if options.accept_log {
                "counts or log-normalised values"
            } else {
                "counts"
            },
            candidates,
        }),
    }
}

/// The position of the matrix to use among those on `scale`, if there are any.
fn only_one(examined: &[Choice], scale: Scale) -> Result<Option<usize>> {
    let suits = |choice: &Choice| choice.content.scale() == Some(scale);
    let suitable: Vec<_> = examined.iter().filter(|choice| suits(choice)).collect();
    match suitable[..] {
        [first, _, ..] if first.matrix.name() != "X" && !are_copies(&suitable)? => Err(
            Error::Ambiguous(suitable.into_iter().map(Choice::candidate).collect()),
        ),
        _ => Ok(examined.iter().position(suits)),
    }
}

/// Whether the matrices have the same genes and values, however each is stored. It reads them all.
fn are_copies(choices: &[&Choice]) -> Result<bool> {
    let (first, others) = (&choices[0].matrix, &choices[1..]);
    if others
        .iter()
        .any(|other| other.matrix.genes().ids() != first.genes().ids())
    {
        return Ok(false);
    }
    let expected = fingerprint(first)?;
    for other in others {
        if fingerprint(&other.matrix)? != expected {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A sum of hashes of the entries, which does not depend on their order.
fn fingerprint(matrix: &FileMatrix) -> Result<u64> {
    let mix = |x: u64| {
        let product = u128::from(x) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    let total = AtomicU64::new(0);
    matrix.scan("", &Silent, &|_, block| {
        let mut sum = 0_u64;
        block.for_each(|cell, gene, x| {
            let place = mix((cell as u64) << 32 | gene as u64);
            sum = sum.wrapping_add(mix(mix(place ^ x.to_bits())));
        });
        total.fetch_add(sum, Relaxed);
    })?;
    Ok(total.into_inner())
}
