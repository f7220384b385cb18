"""The Rust dependencies: their licences, and that none is unused, doubled or in the wrong binary."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from harness import ROOT, ran_well

PERMISSIVE = {
    *["0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0", "CDLA-Permissive-2.0"],
    *["ISC", "MIT", "MIT-0", "Unicode-3.0", "Unlicense", "Zlib"],
}
# Other libraries ask for both versions, so no choice of ours would drop one.
DOUBLED_UPSTREAM = {"base64", "foldhash", "hashbrown", "thiserror"}


def cargo(*arguments):
    return ran_well(subprocess.run(["cargo", *arguments, "--locked"], cwd=ROOT, capture_output=True, text=True))


def linked(*selection):
    """The name, version and licence of each crate that ends up in a binary."""
    tree = cargo("tree", *selection, "--edges", "normal,no-proc-macro", "--prefix", "none", "--format", "{p}|{l}")
    crates = (line.removesuffix(" (*)").split("|") for line in tree.splitlines() if line)
    return {(*crate.split()[:2], licence) for crate, licence in crates}


def is_permissive(licence):
    def is_met(choice):
        return any(name.split(" WITH ")[0].strip("() ") in PERMISSIVE for name in re.split(" OR |/", choice))

    return all(is_met(choice) for choice in licence.split(" AND "))


def test_every_licence_is_permissive():
    assert not is_permissive("(MIT OR Apache-2.0) AND GPL-3.0") and not is_permissive("")
    assert [crate for crate in linked("--workspace", "--target", "all") if not is_permissive(crate[2])] == []


def test_no_crate_is_linked_twice_and_there_is_one_tls_stack():
    versions = Counter(name for name, *_ in linked("--workspace"))
    assert {name for name, count in versions.items() if count > 1} == DOUBLED_UPSTREAM
    assert not versions.keys() & {"ring", "openssl", "native-tls"}


def test_the_embedded_store_is_in_no_function():
    names = {name for name, *_ in linked("--package", "panqian-functions")}
    assert "aws-sdk-dynamodb" in names and not names & {"dynoxide-rs", "libsqlite3-sys"}


def test_every_declared_dependency_is_used():
    unused = []
    for package in json.loads(cargo("metadata", "--no-deps", "--format-version", "1"))["packages"]:
        targets = [target for target in package["targets"] if target["kind"] != ["custom-build"]]
        for dependency in package["dependencies"]:
            users = [of for of in targets if dependency["kind"] == "dev" or of["kind"][0] in ("lib", "bin")]
            sources = (path.read_text() for of in users for path in Path(of["src_path"]).parent.rglob("*.rs"))
            name = {"dynoxide-rs": "dynoxide"}.get(dependency["name"], dependency["name"].replace("-", "_"))
            if not any(re.search(rf"\b{name}::", source) for source in sources):
                unused.append((package["name"], dependency["name"]))
    assert unused == []
