//! A population has the types that its truth speaks of.

use sc_sim::{SimulatedPopulation, SimulatedPopulationOptions};

#[test]
fn a_second_share_must_leave_each_type_a_cell() {
    let counts = |second_share| {
        let options = SimulatedPopulationOptions {
            n_cells: 10,
            n_genes: 20,
            second_share,
            ..SimulatedPopulationOptions::two_types()
        };
        SimulatedPopulation::new(&options).map(|cells| cells.types().counts())
    };
    assert_eq!(counts(0.0).unwrap(), [10]);
    assert_eq!(counts(0.06).unwrap(), [9, 1]);
    assert_eq!(counts(0.94).unwrap(), [1, 9]);
    for share in [0.04, 0.96, 1.0] {
        assert_eq!(
            counts(share).unwrap_err().to_string(),
            format!(
                "`second_share` is {share}; it must be 0, or leave each type at least 1 of the 10 cells"
            )
        );
    }
}
