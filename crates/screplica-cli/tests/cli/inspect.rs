use crate::support::{Scratch, reference};

/// A folder with one of the library's fixtures, whose cells are `cell0` to `cell11`, as `study.h5ad`.
fn with_study(name: &str) -> Scratch {
    let scratch = Scratch::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference");
    std::fs::copy(
        format!("{fixtures}/{name}.h5ad"),
        scratch.path("study.h5ad"),
    )
    .unwrap();
    scratch
}

#[test]
fn the_design_is_shown_and_labels_cannot_steer_the_terminal() {
    let scratch = with_study("counts_in_raw");
    let rows = (0..12).map(|cell| {
        let condition = ["ctrl", "\x1b[2Jill"][cell / 6];
        format!("cell{cell},d\x07{},{condition},T\x1b\n", cell / 3)
    });
    let table = format!("id,donor,condition,cell_type\n{}", rows.collect::<String>());
    std::fs::write(scratch.path("labels.csv"), table).unwrap();

    let printed = scratch.run("inspect study.h5ad --obs labels.csv");
    for expected in [
        "counts (used)",
        "donor (guessed from its name",
        "Cells per donor and type",
        "screplica de study.h5ad --donor donor --condition condition --case ''$'\\033''[2Jill'",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(!printed.replace('\n', "").contains(char::is_control));
}

#[test]
fn a_file_that_cannot_be_analysed_is_described_and_one_that_cannot_be_read_is_refused() {
    let scratch = with_study("no_counts");
    let printed = scratch.run("inspect study.h5ad");
    assert!(
        printed.contains("cannot run on this yet:\n  - counts are needed"),
        "{printed}"
    );
    assert!(
        scratch
            .fail(1, "inspect study.h5ad --donor Total")
            .contains("did you mean `total`?")
    );
    assert!(
        scratch
            .fail(2, "inspect study.h5ad --where total")
            .contains("COLUMN=VALUE")
    );
    std::fs::write(scratch.path("study.h5ad"), "text").unwrap();
    assert!(
        scratch
            .fail(1, "inspect study.h5ad")
            .contains("not an HDF5 file")
    );
}

#[test]
#[ignore = "needs SCREPLICA_REFERENCE_DIR"]
fn real_studies_get_the_command_that_suits_them() {
    for (name, expected) in [
        (
            "velmeshev2019_asd_pfc",
            "--donor donor --condition condition --case ASD --control Control --by cell_type",
        ),
        ("kang2018_bcells", "8 donors under more than one, so paired"),
        ("adams2020_ipf_20genes", "--depth total_counts_all_genes"),
    ] {
        let printed = Scratch::new().run(&format!("inspect {}.h5ad", reference(name)));
        assert!(printed.contains(expected), "{printed}");
    }
}
