"""Installing, uninstalling, man pages and completion. tests/install/ has the slow ones."""

import os
import re
import shutil
import stat
import sys

import pytest

from support import analyzer, installed, standin
from support.installed import make, run
from support.paths import ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/gpuprof", umask=0o077)
    return stage / "opt/gpuprof"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def commands(prefix):
    listing = run(prefix / "bin/gpuanalyze", "--help").stdout.split("\nCommands:\n")[1]
    return re.findall(r"^  gpuanalyze (\w+)", listing, re.MULTILINE)


@standin.needs_recorder
def test_installation_records_outside_the_checkout(prefix, tmp_path):
    machine = installed.Machine(tmp_path)
    machine.use_prefix(prefix)
    machine.check_main_job()


@standin.needs_recorder
def test_pip_installs_a_tree_that_records(tmp_path):
    make("wheel-tree", f"WHEEL_TREE={tmp_path}/tree")
    variables = os.environ | {"PORTABLE_TREE": f"{tmp_path}/tree", "PORTABLE_SYSTEM": "linux"}
    options = ["--no-index", "--no-build-isolation", f"--prefix={tmp_path}/env"]
    run(sys.executable, "-m", "pip", "install", *options, ROOT, env=variables)
    shutil.rmtree(tmp_path / "tree")
    machine = installed.Machine(tmp_path)
    machine.use_prefix(tmp_path / "env")
    machine.check_main_job()


def test_the_demo_puts_each_promise_beside_its_measurement():
    shown = run(ROOT / "reference-apps/demo", analyzer.PROGRAM.parent, cwd=ROOT).stdout
    _, report, change, prediction, outcome = shown.split("\n== ")
    promise = r"Promised.* (\d+ ms \((\d+)-(\d+) ms\))\. Achieved: (\d+) ms"
    price, low, high, achieved = re.search(promise, change).groups()
    assert f"Fix 1: saves {price}" in report and int(low) <= int(achieved) <= int(high)
    predicted = float(re.search(r"wall time +([\d.]+) s", prediction)[1])
    measured = float(re.search(r"Of the whole ([\d.]+) s", outcome)[1])
    assert predicted == pytest.approx(measured, rel=0.1)


def test_everyone_can_read_it_whatever_the_umask(prefix):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in prefix.rglob("*")}
    assert modes == {0o644, 0o755}


def test_uninstall_leaves_what_was_there(tmp_path):
    stage = tmp_path / "it's a `stage`"
    (stage / "usr/share/man/man1").mkdir(parents=True)
    (stage / "usr/bin").mkdir()
    (stage / "usr/bin/gpu-other").write_text("someone else's")
    before = contents(stage)
    for _ in range(2):
        make("install", f"DESTDIR={stage}", "PREFIX=/usr")
    assert (stage / "usr/bin/gpuanalyze").exists()
    make("uninstall", f"DESTDIR={stage}", "PREFIX=/usr", build=tmp_path / "never-built")
    assert contents(stage) == before


def test_uninstall_in_the_wrong_place_says_so(tmp_path):
    done = make("uninstall", f"DESTDIR={tmp_path}", status=2)
    assert f"nothing in {tmp_path}/usr/local" in done.stderr and contents(tmp_path) == {}


def test_plain_make_installs_nothing(tmp_path):
    plan = run("make", "-n", "-C", ROOT, f"BUILD={tmp_path}").stdout
    assert f"-o {tmp_path}/bin/gpuanalyze" in plan
    assert not re.search(r"install-packages|apt-get|pip install", plan)


@pytest.mark.parametrize("goal", ["bin/gpuanalyze", "generated/share.pb-c.c", "obj/page_style.o"])
def test_condas_tools_are_fetched_before_they_are_used(goal, tmp_path):
    options = ["WITH=conda", "CONDA=conda", f"BUILD={tmp_path}"]
    plan = run("make", "-n", "-C", ROOT, *options, tmp_path / goal).stdout
    assert plan.index("conda create") < plan.index(f"{tmp_path}/env/bin/")


def test_a_glibc_limit_is_enforced(prefix):
    check = [ROOT / "analyzer/packaging/glibc-needed", prefix]
    needed = re.search(r"glibc (2\.\d+)", run(*check).stdout)[1]
    run(*check, needed)
    assert "newer than 2.9" in run(*check, "2.9", status=1).stderr


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs Debian's packages")
def test_bundled_libraries_get_their_licences_or_are_named(prefix, tmp_path):
    run(ROOT / "analyzer/packaging/bundle", tmp_path, prefix / "bin/gpuanalyze")
    (tmp_path / "lib/gpuprof/libjansson.so.4").write_text("another build")
    done = run(ROOT / "analyzer/packaging/licences", tmp_path, "uthash-dev", "no-such-package")
    assert done.stderr.endswith("licences of: no-such-package libjansson.so.4\n")
    licences = tmp_path / "share/doc/gpuprof/licences"
    assert "Hanson" in (licences / "uthash-dev").read_text()
    assert "Gamble" in (licences / "libcsv3").read_text()
    assert "Gailly" in (licences / "zlib1g").read_text()
    assert "LESSER GENERAL PUBLIC" in (licences / "common-licenses/LGPL-3").read_text()
    assert not (licences / "libjansson4").exists()


def read_page(path):
    done = run("groff", "-man", "-Tascii", "-P-cbou", "-ww", "-rLL=200n", path)
    assert done.stderr == ""
    return done.stdout


def test_man_pages_hold_every_word_of_the_help(prefix):
    pages = {program.name: [program] for program in (prefix / "bin").iterdir()}
    pages |= {f"gpuanalyze-{name}": [*pages["gpuanalyze"], name] for name in commands(prefix)}
    assert "gpuanalyze-predict" in pages
    for name, command in pages.items():
        help_text = run(*command, "--help").stdout
        words = re.sub(r"^([Uu]sage|Examples?|Commands|Exit status):", "", help_text, flags=re.M)
        page = read_page(prefix / f"share/man/man1/{name}.1")
        assert set(words.split()) <= set(page.split()), name
        assert "SYNOPSIS" in page


def test_the_longest_options_stand_apart_from_their_meanings(prefix):
    source = (prefix / "share/man/man1/gpuanalyze-predict.1").read_text().replace("\\-", "-")
    terms = re.findall(r"^\\fB\\&(.*)\\fR$", source, re.MULTILINE)
    assert {"--target PROFILE", "--bound KERNEL=B"} <= set(terms)


def test_the_recorder_has_a_page_with_its_settings(prefix):
    page = read_page(prefix / "share/man/man7/gpuprof.7")
    settings = re.findall(r'"(GPUPROF_[A-Z_]+)"', (ROOT / "shim/process/settings.c").read_text())
    assert {"%q{VAR}", *settings} <= set(page.split())
    assert "GPUPROF_HASH (default sampled)" in page


def complete(prefix, folder, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        complete -p gpuanalyze >/dev/null && _gpuprof "$1" "${!#}" &&
            printf '%s\\n' "${COMPREPLY[@]}"
    """
    completion = prefix / "share/bash-completion/completions/gpuanalyze"
    done = run("bash", "-c", script, completion, prefix / "bin/gpuanalyze", *words, cwd=folder)
    return sorted(filter(None, done.stdout.splitlines()))


def test_completion_offers_commands_traces_and_each_commands_options(prefix, tmp_path):
    assert complete(prefix, tmp_path, "") == sorted(commands(prefix))
    (tmp_path / "pre run.pb").touch()
    assert complete(prefix, tmp_path, "pre") == ["pre run.pb", "predict"]
    assert complete(prefix, tmp_path, "predict", "--sc") == ["--scale"]
    assert complete(prefix, tmp_path, "record", "--o") == ["--output"]
    assert complete(prefix, tmp_path, "trace.pb", "--js") == ["--json"]
    assert complete(prefix, tmp_path, "record", "--", "./app", "--") == []
