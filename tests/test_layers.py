"""Imports point down the layers."""

import re
from pathlib import Path

import bayestopics

LAYERS = [
    {"cli"},
    {"report", "plots"},
    {"analysis", "datasets"},
    {"models"},
    {"simulate"},
    {"reading"},
    {"posterior"},
    {"inference"},
    {"corpus"},
    {"kernels", "storage"},
    {"arrays", "errors", "wording"},
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}


def test_no_import_points_up():
    root, upward = Path(bayestopics.__file__).parent, []
    for file in set(root.rglob("*.py")) - {root / "__init__.py", root / "__main__.py"}:
        package = file.relative_to(root).parts[0].removesuffix(".py")
        imported = re.findall(r"^\s*from bayestopics\.(\w+)", file.read_text("utf-8"), re.MULTILINE)
        upward += [(file.name, other) for other in imported if DEPTH[other] < DEPTH[package]]
    assert not upward
