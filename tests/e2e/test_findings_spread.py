"""One fault on many lines, on made-up traces whose answers are known."""

import pytest

from support import analyzer
from support.simulate import GB, KB, MB, MS, US, Program
from support.tracefile import pb

HOST, DEVICE = 1 << 32, 1 << 44


def places(array, offset=0):
    return dict(source_address=HOST + array * GB + offset, address=DEVICE + array * GB + offset)


def arrays(sizes, host_ns=0):
    """Lines 10 and up each upload a pageable array on every turn."""
    program = Program()
    for turn in range(50):
        for array, size in enumerate(sizes):
            content = 1000 * turn + array + 1
            program.upload(size, line=10 + array, data=content, **places(array))
        program.launch("work", 50 * US)
        program.synchronize()
        program.host(host_ns)
    return program


def lines(finding):
    return [site["line"] for site in (finding, *finding["other_sites"])]


@pytest.fixture
def findings_of(tmp_path):
    return lambda program: analyzer.data(program.save(tmp_path / "trace.pb"))["findings"]


@pytest.mark.parametrize(
    ("count", "host_ns"),
    [(60, 0), (20, 0), (12, 12 * MS), (5, 20 * MS)],
    ids=["each too small", "too many to price", "a dozen", "small only once priced"],
)
def test_many_lines_are_one_finding(findings_of, count, host_ns):
    (finding,) = findings_of(arrays([8 * MB] * count, host_ns))
    assert finding["id"] == "pageable-transfer"
    assert sorted(lines(finding)) == list(range(10, 10 + count))
    assert (finding["calls"], finding["bytes"]) == (50 * count, 50 * count * 8 * MB)
    each_ns = 50 * 8 * MB * (1 / 10 - 1 / 53) - 630 * US
    assert finding["saving_ns"]["value"] == pytest.approx(count * each_ns, rel=0.03)


def test_the_largest_line_leads_and_explain_lists_the_others(tmp_path):
    path = arrays([8 * MB] * 7 + [9 * MB] + [8 * MB] * 22).save(tmp_path / "trace.pb")
    (finding,) = analyzer.data(path)["findings"]
    assert (finding["site"], finding["line"]) == ("app.c:17 main", 17)
    assert "app.c:17 and 29 more lines\n" in analyzer.text(path)
    explanation = analyzer.text("explain", path, 1)
    assert all(f"\n  app.c:{line} main\n" in explanation for line in range(10, 40))


def test_a_large_line_stays_apart_and_negligible_ones_are_left_out(findings_of):
    large, spread = findings_of(arrays([200 * MB] + [8 * MB] * 15 + [300 * KB] * 3))
    assert lines(large) == [10]
    assert sorted(lines(spread)) == list(range(11, 26))


def test_a_line_where_pinning_loses_is_not_taken_along(findings_of):
    program = arrays([8 * MB] * 30)
    for piece in range(400):
        program.upload(MB, line=99, **places(99, 2 * MB * piece))
    program.host(2000 * MS)
    (finding,) = findings_of(program)
    assert sorted(lines(finding)) == list(range(10, 40))


def test_lines_that_need_different_fixes_stay_apart(findings_of):
    """Of forty round trips, the last twenty go to another place than they came from."""
    program = Program()
    for turn in range(30):
        for array in range(40):
            options = dict(memory=pb.PINNED, data=100 * turn + array + 1)
            host, device = places(array).values()
            program.download(10 * MB, line=99, address=host, source_address=device, **options)
            device += 100 * MB * (array >= 20)
            program.upload(10 * MB, line=10 + array, address=device, source_address=host, **options)
    fixes = {
        tuple(sorted(lines(finding))): "within the device" in finding["fix"]
        for finding in findings_of(program)
        if finding["id"] == "round-trip"
    }
    assert fixes == {tuple(range(10, 30)): False, tuple(range(30, 50)): True}


def test_diff_follows_a_finding_whose_largest_line_changes(tmp_path):
    sizes = [9 * MB] + [8 * MB] * 29
    old, new = (
        arrays(sizes).save(tmp_path / "old.pb"),
        arrays(sizes[::-1]).save(tmp_path / "new.pb"),
    )
    assert [each["status"] for each in analyzer.data("diff", old, new)["findings"]] == ["remains"]
    assert "app.c:39 and 29 more lines" in analyzer.text("diff", old, new)
