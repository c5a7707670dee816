//! The cell types, numbers of donors and designs that are measured.

use crate::Experiment;
use crate::population::Design::{self, Batch, Halves, PartlyPaired, RealPairs, Unpaired};

const VELMESHEV: &str = "velmeshev2019_asd_pfc.h5ad";
const KANG: &str = "kang2018_ctrl_alltypes.h5ad";
const KANG_PAIRED: &str = "kang2018_bcells.h5ad";

pub struct Row {
    pub file: &'static str,
    pub cell_type: &'static str,
    pub n_donors: usize,
    pub design: Design,
}

impl Row {
    pub fn name(&self) -> String {
        let study = if self.file == VELMESHEV {
            "Velmeshev"
        } else {
            "Kang"
        };
        let design = match self.design {
            Unpaired => "",
            Halves => ", paired halves",
            PartlyPaired => ", partly paired",
            RealPairs => ", flipped pairs",
            Batch => ", correlated batch",
        };
        format!("{study} {}, {}{design}", self.cell_type, self.n_donors)
    }
}

pub fn of(experiment: Experiment) -> Vec<Row> {
    let unpaired = [
        (KANG, "CD14+ Monocytes", 6, Unpaired),
        (KANG, "CD4 T cells", 6, Unpaired),
        (VELMESHEV, "Microglia", 6, Unpaired),
        (KANG, "CD14+ Monocytes", 8, Unpaired),
        (KANG, "B cells", 8, Unpaired),
        (VELMESHEV, "AST-FB", 8, Unpaired),
        (VELMESHEV, "Endothelial", 12, Unpaired),
        (VELMESHEV, "Microglia", 17, Unpaired),
        (VELMESHEV, "AST-FB", 21, Unpaired),
    ];
    let designs = [
        (KANG_PAIRED, "B cells", 8, RealPairs),
        (KANG, "CD4 T cells", 4, Halves),
        (VELMESHEV, "AST-FB", 12, Halves),
        (VELMESHEV, "Microglia", 17, PartlyPaired),
        (KANG, "CD14+ Monocytes", 8, Batch),
        (VELMESHEV, "AST-FB", 21, Batch),
    ];
    let broad = [
        (KANG, "CD14+ Monocytes", 8, Unpaired),
        (VELMESHEV, "Microglia", 16, Unpaired),
        (VELMESHEV, "AST-FB", 16, Unpaired),
    ];
    let rows = if experiment == Experiment::Broad {
        broad.to_vec()
    } else {
        [&unpaired[..], &designs].concat()
    };
    rows.into_iter()
        .map(|(file, cell_type, n_donors, design)| Row {
            file,
            cell_type,
            n_donors,
            design,
        })
        .collect()
}
