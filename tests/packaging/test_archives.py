"""What the wheel and the sdist hold, and what they say of themselves."""

import tarfile
import zipfile

import pytest
from packaging.metadata import Metadata

from tests.packaging import project

NAME = f"tack_compute-{project.PROJECT['version']}"


@pytest.fixture(scope="module")
def metadata(archives):
    text = zipfile.Path(archives.wheel, f"{NAME}.dist-info/METADATA").read_bytes()
    return Metadata.from_email(text, validate=True)


def test_the_wheel_holds_the_package_and_nothing_else(archives):
    package = {name.removeprefix("src/") for name in project.files() if name.startswith("src/")}
    records = {"METADATA", "RECORD", "WHEEL", "entry_points.txt"}
    with zipfile.ZipFile(archives.wheel) as wheel:
        assert set(wheel.namelist()) == package | {f"{NAME}.dist-info/{x}" for x in records}
    assert "tack/py.typed" in package
    assert {name.partition("/")[0] for name in package} == {"tack"}


def test_one_wheel_serves_every_system(archives):
    assert archives.wheel.name == f"{NAME}-py3-none-any.whl"


def test_the_sdist_holds_the_project_with_its_tests_and_manual(archives):
    with tarfile.open(archives.sdist) as sdist:
        names = {name.removeprefix(f"{NAME}/") for name in sdist.getnames()}
    assert names == project.files() | {"PKG-INFO"}


def test_the_metadata_describes_the_project(metadata):
    assert metadata.name == "tack-compute" and metadata.summary and metadata.keywords
    assert metadata.description == (project.ROOT / "README.md").read_text("utf-8")
    assert metadata.description_content_type == "text/markdown"
    assert "Typing :: Typed" in metadata.classifiers


def test_the_classifiers_list_each_python_from_the_oldest_that_may_install_it(metadata):
    minors = [int(version.removeprefix("3.")) for version in project.PYTHONS]
    assert metadata.requires_python == f">=3.{minors[0]}"
    assert minors == list(range(minors[0], minors[-1] + 1))


def test_each_dependency_has_a_floor_and_only_llvmlite_and_cuda_12_a_ceiling(metadata):
    capped = {("llvmlite", "None"), ("cuda-bindings", 'extra == "cuda12"')}
    for requirement in metadata.requires_dist:
        expected = {">=", "<"} if (requirement.name, str(requirement.marker)) in capped else {">="}
        assert {each.operator for each in requirement.specifier} == expected, requirement


def test_nothing_depends_on_another_project_s_tack(metadata):
    names = {requirement.name for requirement in metadata.requires_dist}
    assert "numpy" in names and names.isdisjoint(project.NOT_OURS)
