"""Facts that the release's files state twice."""

import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.version import Version

import bcus_zoo as bz

ROOT = Path(__file__).parents[1]


def lower_bounds(lines):
    return {
        requirement.name: Version(bound.version)
        for requirement in map(Requirement, lines)
        for bound in requirement.specifier
        if bound.operator in (">=", "==")
    }


def test_every_dependency_has_the_lower_bound_that_ci_tests():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["onnx"]
    assert len(lower_bounds(needed)) == len(needed)
    pins = [line for line in (ROOT / ".ci" / "oldest.txt").read_text("utf-8").splitlines() if "==" in line]
    assert lower_bounds(needed + project["optional-dependencies"]["test"]) == lower_bounds(pins)


def test_the_citation_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == bz.__version__


def test_the_manual_has_every_public_name_and_every_example():
    api, listed = ((ROOT / "docs" / page).read_text("utf-8") for page in ("api.md", "examples.md"))
    assert [name for name in bz.__all__ if f"::: bcus_zoo.{name}\n" not in api] == []
    assert [file.name for file in (ROOT / "examples").glob("[a-z]*.*") if file.name not in listed] == []
