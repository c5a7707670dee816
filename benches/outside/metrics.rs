//! A project that adds only `sc-metrics`.

fn main() -> Result<(), sc_metrics::Error> {
    let table = sc_metrics::Contingency::new(["T", "T", "B", "B"], [1, 1, 0, 0])?;
    assert_eq!(table.balanced().ari, 1.0);
    Ok(())
}
