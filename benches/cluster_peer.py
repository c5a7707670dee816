"""`screplica cluster` beside scanpy and igraph.

python cluster_peer.py agree SCREPLICA DATA.h5ad   components, graph and modularity
python cluster_peer.py time DATA.h5ad              scanpy from counts to clusters
"""

import json
import random
import subprocess
import sys
import tempfile
import time

import igraph
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse


def agree(program: str, path: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        ours = []
        for seed in range(5):
            command = [program, "cluster", path, "--scores", "--no-report"]
            command += ["--seed", str(seed), "--out", out]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            ours.append(pd.read_csv(f"{out}/clusters.tsv", sep="\t").cluster)
        scores = pd.read_csv(f"{out}/scores.tsv", sep="\t", index_col=0).to_numpy()
        genes = pd.read_csv(f"{out}/loadings.tsv", sep="\t").gene
        with open(f"{out}/run.json") as record:
            reported = json.load(record)["details"]["modularity"]

    data = sc.read_h5ad(path)
    chosen = sc.pp.highly_variable_genes(
        data, flavor="seurat_v3", n_top_genes=2000, inplace=False
    )
    shared = genes.isin(data.var_names[chosen.highly_variable]).sum()
    print(f"variable genes shared with seurat_v3: {shared} of {len(genes)}")
    sc.pp.normalize_total(data, target_sum=1e4)
    sc.pp.log1p(data)
    data = data[:, genes].copy()
    data.X = data.X.toarray().astype(np.float64)
    sc.pp.scale(data, max_value=10)
    sc.pp.pca(data, n_comps=50, svd_solver="arpack", dtype="float64")
    theirs = data.obsm["X_pca"]
    theirs = theirs * np.sign((theirs * scores).sum(0))
    print(f"largest difference in 50 components: {np.abs(theirs - scores).max():.1e}")
    print("scanpy's first cell:", np.abs(theirs[0, :5]).round(4))

    # scanpy counts a cell among its own neighbours.
    sc.pp.neighbors(data, n_neighbors=16, transformer="sklearn")
    edges = sparse.triu(data.obsp["connectivities"]).tocoo()
    graph = igraph.Graph(len(scores), list(zip(edges.row, edges.col, strict=True)))
    graph.es["weight"] = edges.data.astype(float)
    found = [graph.modularity(labels, "weight") for labels in ours]
    print(f"our last clusters: {reported:.5f} on our graph, {found[-1]:.5f} on theirs")
    print(f"modularity, mean of 5 seeds: screplica {np.mean(found):.5f}")
    random.seed(0)
    for n_iterations in (2, -1):
        fits = [
            graph.community_leiden("modularity", "weight", n_iterations=n_iterations)
            for _ in range(5)
        ]
        mean = np.mean([graph.modularity(fit.membership, "weight") for fit in fits])
        print(f"igraph with n_iterations={n_iterations}: {mean:.5f}")


def time_scanpy(path: str) -> None:
    start = time.perf_counter(), time.process_time()

    def note(step: str) -> None:
        wall, cpu = time.perf_counter() - start[0], time.process_time() - start[1]
        print(f"{step}: {wall:.1f} s, {cpu:.1f} CPU-s so far", flush=True)

    data = sc.read_h5ad(path)
    sc.pp.highly_variable_genes(data, flavor="seurat_v3", n_top_genes=2000)
    sc.pp.normalize_total(data, target_sum=1e4)
    data = data[:, data.var.highly_variable].copy()
    sc.pp.log1p(data)
    # Left uncentred, the matrix stays sparse, which is scanpy's quicker route.
    sc.pp.scale(data, zero_center=False, max_value=10)
    sc.pp.pca(data, n_comps=50)
    note("components")
    # pynndescent returns a sparse array, and scanpy asks it for a method of matrices.
    sparse.csr_array.getnnz = lambda self, axis: np.diff(self.indptr)
    sc.pp.neighbors(data, n_neighbors=16)
    note("neighbours")
    sc.tl.leiden(data, flavor="igraph", n_iterations=2)
    note(f"{data.obs.leiden.nunique()} clusters")


if __name__ == "__main__":
    if sys.argv[1] == "agree":
        agree(*sys.argv[2:])
    else:
        time_scanpy(*sys.argv[2:])
