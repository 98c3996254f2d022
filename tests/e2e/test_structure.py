"""No module, and no folder, depends on itself through others. A module is x.c with x.h."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from support.paths import ROOT

TREES = ["proto", "shim", "analyzer"]
UNITS = {"modules": lambda path: path.with_suffix(""), "folders": lambda path: path.parent}
INCLUDE = re.compile(r'^\s*#\s*include "(.*/.*)"', re.MULTILINE)


def find_cycle(root, trees, unit_of):
    """The units of one cycle, each of which includes the next; or None."""
    includers = defaultdict(set)
    sources = [path for tree in trees for path in sorted((root / tree).rglob("*.[ch]"))]
    assert sources
    for source in sources:
        unit = unit_of(source.relative_to(root))
        for included in {unit_of(Path(name)) for name in INCLUDE.findall(source.read_text())}:
            includers[included] |= {unit} - {included}
    try:
        TopologicalSorter(includers).prepare()
    except CycleError as error:
        return [str(unit) for unit in error.args[1]]
    return None


@pytest.mark.parametrize("units", UNITS)
def test_there_is_no_cycle(units):
    cycle = find_cycle(ROOT, TREES, UNITS[units])
    assert not cycle, " includes ".join(cycle)


def test_a_cycle_through_a_source_file_is_found(tmp_path):
    for name, included in {"a/x.c": "b/y.h", "b/y.h": "b/z.h", "b/z.c": "a/x.h"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    assert set(find_cycle(tmp_path, ["."], UNITS["modules"])) == {"a/x", "b/y", "b/z"}
    assert set(find_cycle(tmp_path, ["."], UNITS["folders"])) == {"a", "b"}
