"""A file of many steps is looked through once, and its mesh is read once."""

import h5py
import numpy as np
import pytest

from tack import io
from tack.io.formats.tecplot import zones
from tests.io import solvers, test_fluent, test_med
from tests.io.steps import opened_as_read

STEPS = range(4)


def gmsh(folder):
    (path := folder / "a.msh").write_text(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n3\n1 0 0 0\n2 1 0 0\n3 0 1 0\n$EndNodes\n"
        "$Elements\n2\n1 2 2 1 1 1 2 3\n2 1 2 2 2 2 1\n$EndElements\n"
        + "".join(
            f'$NodeData\n1\n"u"\n1\n{k}\n3\n{k}\n1\n3\n1 {k}\n2 0\n3 0\n$EndNodeData\n'
            for k in STEPS
        )
    )
    return path


def tecplot(folder):
    zone = "ZONE N=3 E=1 ZONETYPE=FETRIANGLE DATAPACKING=BLOCK STRANDID=1 SOLUTIONTIME="
    shared = "VARSHARELIST=([1,2]=1) CONNECTIVITYSHAREZONE=1"
    (path := folder / "a.dat").write_text(
        f"VARIABLES=X Y u\n{zone}0\n0 1 0\n0 0 1\n0 0 0\n1 2 3\n"
        + "".join(f"{zone}{k} {shared}\n{k} 0 0\n" for k in STEPS[1:])
    )
    return path


def med(folder):
    with h5py.File(path := folder / "a.med", "w") as file:
        test_med.group(file, "INFOS_GENERALES", MAJ=4, MIN=1)
        test_med.add_mesh(file, "m")["MAI/TE4/FAM"] = [-1]
        for k in STEPS:
            test_med.add_field(file, "u", "NOE", [k] * 5, step=k)
    return path


def fluent(folder):
    (path := folder / "run.cas").write_text(test_fluent.HOUSE)
    for k in STEPS:
        (folder / f"run-{k}.dat").write_text(
            f"(33 (2 6 5))\n(37 ((flow-time {k + 1})))\n"
            f'(0 "SV_T, domain 1, a zone:")\n(300 (3 2 1 0 1 1 2)\n({k} 1\n))\n'
        )
    return path


@pytest.mark.parametrize("write", [gmsh, tecplot, med, fluent])
def test_later_steps_read_nothing_but_their_fields(tmp_path, write, work):
    series = io.open(path := write(tmp_path))
    for field in series[0].fields.values():
        field.values[:] = 7
    first, steps = work.copy(), list(series)
    assert len(first) >= 5 and work == first
    for k, step in zip(STEPS, steps, strict=True):
        assert step.fields["SV_T" if write is fluent else "u"].numpy()[0] == k
        assert not any((field.numpy() == 7).any() for field in step.fields.values())
        assert step.topology is steps[0].topology
    opened_as_read(path)


def test_tecplot_zones_are_parsed_once_and_let_go(tmp_path, monkeypatch):
    records, read = [], zones.ZoneRecord.__init__
    monkeypatch.setattr(
        zones.ZoneRecord, "__init__", lambda self, *x: (records.append(self), read(self, *x))[1]
    )
    list(io.open(tecplot(tmp_path)))
    assert ["_numbers" in vars(zone) for zone in records] == [True, False, False, True]


def test_a_file_s_own_mesh_may_jump(tmp_path):
    with h5py.File(path := med(tmp_path), "a") as file:
        test_med.state(file["ENS_MAA/m"], 1, 0.25)["NOE/COO"] = (test_med.POINTS + 8).T.ravel()
    np.testing.assert_allclose(io.open(path).at(0.125).positions(), test_med.POINTS + 4)


def test_each_exodus_file_is_read_ahead(tmp_path, not_ahead):
    paths = [solvers.exodus(tmp_path / f"{k}.e") for k in range(2)]
    assert len(list(io.open(paths, times=range(6)))) == 6
    assert not_ahead == [0]
