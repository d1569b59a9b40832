import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import polycarve
from polycarve.cli import main
from polycarve.cli.column_values import read_bounds
from polycarve.errors import require

# Holds a command at the last moment of its write, with the draft on disk.
STALLED = """
import os, sys, time
from polycarve.cli import program
os.fsync = lambda _: (print("writing", flush=True), [time.sleep(0.02) for _ in range(3000)])
sys.exit(program())
"""


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    polycarve.parse_rules('"no" if debt > 5\n"never" if debt < 0\notherwise "yes"').save("m.json")


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_sigterm_leaves_the_earlier_output_and_no_draft():
    Path("out.txt").write_text("earlier")
    command = [sys.executable, "-c", STALLED, "rules", "m.json", "-o", "out.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"writing\n"
        assert len(os.listdir()) == 3
        process.send_signal(signal.SIGTERM)
        assert process.communicate()[1] == b"polycarve: interrupted.\n"
    assert process.returncode == 143
    assert sorted(os.listdir()) == ["m.json", "out.txt"]
    assert Path("out.txt").read_text() == "earlier"


def test_a_wrong_flag_gives_its_message_without_the_usage(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "d.csv", "--max-size", "0"])
    message, hint = capsys.readouterr().err.splitlines()
    assert "--max-size" in message and hint == "See: polycarve fit --help"


def test_a_missing_extra_is_installed_by_the_names_of_its_own_packages():
    with pytest.raises(ImportError, match=r"polycarve\[plot\]") as caught:
        require("no_such_module", "plot")
    packages = str(caught.value).partition("-m pip install ")[2]
    assert "matplotlib>=" in packages and "jinja2>=" in packages
    assert "polycarve" not in packages and "highspy" not in packages


def test_explain_can_keep_to_the_rows_of_one_class(capsys):
    Path("d.csv").write_text("debt\n1\n9\n2\n7\n")
    assert main(["explain", "m.json", "d.csv", "--only", "no", "--to", "yes", "--json"]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(record["row"], record["label"]) for record in records] == [(1, "no"), (3, "no")]
    assert main(["explain", "m.json", "d.csv", "--only", "never"]) == 0
    assert "no row" in capsys.readouterr().err


def test_bounds_read_ranges_values_levels_and_times():
    net = polycarve.parse_rules("1 if a + b + c > 0 and day > 2021-03-04 and job = 'x'\nelse 0")
    texts = ["a=-1.5..", "b=:2", "c=3", "job=x,y", "job=z", "day=2021-03-04T10:30"]
    bounds = read_bounds(net, texts)
    assert [end.isoformat() for end in bounds.pop("day")] == ["2021-03-04T10:30:00"] * 2
    assert bounds == {"a": [-1.5, None], "b": [None, 2], "c": [3, 3], "job": ["x", "y", "z"]}
