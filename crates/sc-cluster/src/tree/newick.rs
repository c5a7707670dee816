//! Trees as Newick text. It is written without recursion, since a tree can be as deep as it has cells.

use super::Tree;
use crate::Result;

enum Piece {
    Node(usize),
    Text(&'static str),
    Length(f64),
}

impl Tree {
    /// The tree in Newick format, with a name for each cell.
    ///
    /// A branch's length is the difference of the heights at its ends, which centroid linkage can make
    /// negative. A name with anything but ASCII letters, digits, `.` and `-` is quoted.
    ///
    /// # Errors
    /// If there is not one name for each cell.
    pub fn to_newick(&self, names: &[impl AsRef<str>]) -> Result<String> {
        sc_core::Error::check_length("names of leaves", names.len(), self.n_cells)?;
        let root = (self.n_cells + self.merges.len()).checked_sub(1);
        let (mut text, mut pending) = (String::new(), Vec::from_iter(root.map(Piece::Node)));
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(piece) => text += piece,
                Piece::Length(length) => text += &format!(":{length}"),
                Piece::Node(node) => match self.merge(node) {
                    None => text += &quoted(names[node].as_ref()),
                    Some(merge) => {
                        for (after, child) in [(")", merge.right), (",", merge.left)] {
                            let length = merge.height - self.height(child);
                            pending.extend([
                                Piece::Text(after),
                                Piece::Length(length),
                                Piece::Node(child),
                            ]);
                        }
                        text.push('(');
                    }
                },
            }
        }
        Ok(text + ";")
    }
}

fn quoted(name: &str) -> String {
    match !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
    {
        true => name.to_owned(),
        false => format!("'{}'", name.replace('\'', "''")),
    }
}
