use std::collections::HashSet;

use ndarray::{Array2, array};
use sc_imbalance::{Arm, Plan, PlanOptions};

use crate::Data;

fn uneven() -> Data {
    Data::new(
        array![[100, 400, 150], [29, 60, 35], [9, 50, 50], [12, 12, 12]],
        &[],
    )
}

fn draw(data: &Data, options: PlanOptions) -> Plan {
    Plan::draw(&data.types, &data.batches, &options).unwrap()
}

#[test]
fn runs_are_balanced_but_for_their_target() {
    let data = uneven();
    let plan = draw(
        &data,
        PlanOptions {
            n_replicates: 9,
            ..Default::default()
        },
    );
    assert_eq!(plan.quotas, [100, 29, 0, 12]);
    for run in plan.runs() {
        let mut counts = Array2::<usize>::zeros((4, 3));
        for cell in plan.cells(run) {
            counts[[
                data.types.code(cell).unwrap(),
                data.batches.code(cell).unwrap(),
            ]] += 1;
        }
        let replicate = &plan.replicates[run.replicate];
        let expected = Array2::from_shape_fn((4, 3), |(one, batch)| match run.arm {
            _ if (one, &[batch][..]) != (replicate.cell_type, &replicate.batches) => {
                plan.quotas[one]
            }
            Arm::Control => plan.quotas[one],
            Arm::Downsample => plan.quotas[one] / 10,
            Arm::Ablate => 0,
        });
        assert_eq!(counts, expected);
    }
    let targets: HashSet<_> = plan
        .replicates
        .iter()
        .map(|one| (one.cell_type, &one.batches))
        .collect();
    assert_eq!(
        targets.len(),
        9,
        "each type is perturbed in each batch before any repeats"
    );
    assert_ne!(plan.replicates[0].cells, plan.replicates[1].cells);
}

#[test]
fn more_replicates_extend_a_plan() {
    let data = uneven();
    let [short, long] = [4, 20].map(|n_replicates| {
        draw(
            &data,
            PlanOptions {
                n_replicates,
                ..Default::default()
            },
        )
    });
    assert_eq!(
        (&short.pool, &short.replicates[..]),
        (&long.pool, &long.replicates[..4])
    );
    assert_ne!(
        short,
        draw(
            &data,
            PlanOptions {
                n_replicates: 4,
                seed: sc_core::Seed(1),
                ..Default::default()
            }
        )
    );
}

#[test]
fn options_shape_the_runs() {
    let data = uneven();
    assert_eq!(
        draw(
            &data,
            PlanOptions {
                max_cells: 300,
                ..Default::default()
            }
        )
        .quotas,
        [59, 29, 0, 12]
    );
    let plan = draw(
        &data,
        PlanOptions {
            keep: 0.29,
            n_perturbed_batches: 2,
            ..Default::default()
        },
    );
    let common = plan
        .replicates
        .iter()
        .find(|one| one.cell_type == 0)
        .unwrap();
    assert_eq!(
        (common.downsampled.len(), common.ablated.len()),
        (2 * 71, 200)
    );
}

#[test]
fn designs_that_cannot_be_balanced_are_refused() {
    let message = |cells, options| {
        let data = Data::new(cells, &[]);
        Plan::draw(&data.types, &data.batches, &options)
            .unwrap_err()
            .to_string()
    };
    assert!(message(array![[50, 0], [50, 0]], PlanOptions::default()).contains("two batches"));
    assert!(message(array![[50, 50], [50, 3]], PlanOptions::default()).contains("`batch_2`"));
    let everywhere = PlanOptions {
        n_perturbed_batches: 2,
        ..Default::default()
    };
    assert!(message(array![[50, 50], [50, 50]], everywhere).contains("fewer than the batches"));
}
