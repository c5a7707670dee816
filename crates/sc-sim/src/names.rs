//! Names for simulated things.

/// `gene_01` to `gene_12`, say: padded, so that they sort in their order.
pub fn numbered(kind: &str, count: usize) -> Vec<String> {
    let digits = count.to_string().len();
    (1..=count)
        .map(|number| format!("{kind}_{number:0digits$}"))
        .collect()
}
