"""The workspace as its users get it: packaged, installed and depended on.

    python benches/outside.py FOLDER [--steps dependents install]

FOLDER must lie outside the checkout, so that the workspace's settings do not apply.
`dependents` builds and runs two new projects on the packages, and prints their
dependency counts and clean build times. `install` installs the command line from the
packages and from the last commit through a git URL, and runs `demo` with each.
"""

import argparse
import shutil
import subprocess
import tarfile
from pathlib import Path

from timing import measure

CHECKOUT = Path(__file__).resolve().parent.parent
DEPENDENTS = {
    "metrics": ["sc-metrics"],
    "own_test": ["sc-subsample", "sc-stats"],
}


def cargo(*args: object, cwd: Path) -> str:
    command = ["cargo", *map(str, args)]
    return subprocess.check_output(command, cwd=cwd, text=True)


def unpack(folder: Path) -> None:
    """Package the crates, and write settings under which they stand in for crates.io."""
    # Packaged files have a fixed date, so cargo would take an earlier build for fresh.
    for earlier in ("crates", "target"):
        shutil.rmtree(folder / earlier, ignore_errors=True)
    options = ["--workspace", "--no-verify", "--allow-dirty", "--quiet"]
    cargo("package", *options, "--target-dir", folder / "target", cwd=CHECKOUT)
    patches = ["[patch.crates-io]"]
    for package in sorted((folder / "target/package").glob("*.crate")):
        with tarfile.open(package) as archive:
            archive.extractall(folder / "crates", filter="data")
        name = package.stem.rsplit("-", 1)[0]
        patches.append(f'{name} = {{ path = "crates/{package.stem}" }}')
    (folder / "cargo").mkdir(exist_ok=True)
    (folder / "cargo/patches.toml").write_text("\n".join(patches))


def dependents(folder: Path) -> None:
    print("| Adds | Crates | Debug (s) | Release (s) |\n|---|---|---|---|")
    for name, crates in DEPENDENTS.items():
        project = folder / name
        shutil.rmtree(project, ignore_errors=True)
        cargo("new", "--quiet", "--vcs", "none", name, cwd=folder)
        shutil.copy(CHECKOUT / f"benches/outside/{name}.rs", project / "src/main.rs")
        with open(project / "Cargo.toml", "a") as manifest:
            manifest.writelines(f'{crate} = "*"\n' for crate in crates)
        build = ["--quiet", "--manifest-path", str(project / "Cargo.toml")]
        build += patched(folder)
        tree = cargo("tree", *build, "--prefix", "none", cwd=folder)
        n_crates = len({tuple(line.split()[:2]) for line in tree.splitlines()}) - 1
        debug, release = (
            measure([["cargo", "build", *build, *profile]])[0]
            for profile in ([], ["--release"])
        )
        cargo("run", *build, cwd=folder)
        added = ", ".join(f"`{crate}`" for crate in crates)
        print(f"| {added} | {n_crates} | {debug:.0f} | {release:.0f} |", flush=True)


def patched(folder: Path) -> list[str]:
    return ["--config", str(folder / "cargo/patches.toml")]


def install(folder: Path) -> None:
    (package,) = (folder / "crates").glob("screplica-cli-*")
    sources = {
        "packages": ["--path", str(package), *patched(folder)],
        "git": ["--locked", "--git", CHECKOUT.as_uri(), "screplica-cli"],
    }
    for name, source in sources.items():
        root = folder / name
        where = ["--root", root, "--target-dir", folder / "target"]
        cargo("install", "--force", *source, *where, cwd=folder)
        subprocess.run([root / "bin/screplica", "demo"], cwd=root, check=True)


def main() -> None:
    steps = {"dependents": dependents, "install": install}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    args = parser.parse_args()
    folder = args.folder.resolve()
    unpack(folder)
    for step in args.steps:
        steps[step](folder)


if __name__ == "__main__":
    main()
