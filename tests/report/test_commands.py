import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from nets import random_net

from polycarve import load, parse_rules
from polycarve.cli import main
from polycarve.model.parts import PathPoint, Training


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = parse_rules(
        'columns: a, b, c\nclasses: "no", "yes"\n1. "yes" if a + c > 0 and b > 0\notherwise "no"'
    )
    path = (PathPoint(1, 0.25, 0.6), PathPoint(7, 0, 0.1))
    replace(net, training=Training(60, "0" * 16, path, "label")).save("model.json")
    X = np.random.default_rng(0).normal(size=(60, 3)).round(2)
    lines = [f"{a},{b},{c},{label}" for (a, b, c), label in zip(X, net.predict(X), strict=True)]
    (tmp_path / "data.csv").write_text("\n".join(["a,b,c,label", *lines]))
    (tmp_path / "gaps.csv").write_text("\n".join(["a,b,c,label", "1,1,1,", "1,1,7.5,yes", *lines]))


@pytest.mark.parametrize(
    "words, shown",
    [
        ("", "Slice through a typical row"),
        ("gaps.csv --axes a b --row 1", "c = 7.5"),
        ("data.csv --rule 1 --pooled", "100% right"),
        ("data.csv --kind network --row 0", "fires"),
        ("--kind path", "this model: 7"),
        ("data.csv --kind calibration", "probability of yes"),
        ("data.csv --kind roc", "AUC, 1.000"),
        ("data.csv --kind gains", "share of yes caught"),
        ("--shape b", "probability of yes"),
        ("data.csv --kind shapes", ">c<"),
        ("data.csv --row 0 --to yes", "From no to yes"),
    ],
)
def test_each_kind_of_picture(tmp_path, words, shown):
    assert main(f"plot model.json {words} -o out.svg".split()) == 0
    assert shown in (tmp_path / "out.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "words, shown",
    [
        ("--kind predicted", "actual price"),
        ("--kind residuals --pooled", "actual less predicted"),
        ("--kind shapes", "added to price"),
        ("--axes c0 c1", " to "),
        ("--row 0 --to 1..2", "From "),
        ("--kind network --row 0", "price: "),
    ],
)
def test_pictures_of_a_number(tmp_path, words, shown):
    net = random_net(0, categories=0, classes=0)
    replace(net, training=Training(60, "0" * 16, (), "price")).save("price.json")
    X = np.random.default_rng(0).normal(size=(60, 4))
    header = "c0,c1,c2,c3,price"
    np.savetxt("price.csv", np.c_[X, net.predict(X)], delimiter=",", header=header, comments="")
    assert main(f"plot price.json price.csv {words} -o out.svg".split()) == 0
    assert shown in (tmp_path / "out.svg").read_text(encoding="utf-8")


def test_a_png_of_the_asked_size(tmp_path):
    from PIL import Image

    parse_rules("1. 1 if a > 0 and a + b > 1\notherwise 0").save("two.json")
    command = "plot two.json --kind cells --size 5 4 --dpi 50 -o out.PNG"
    assert main(command.split()) == 0
    assert Image.open(tmp_path / "out.PNG").size == (250, 200)


def test_the_pages(tmp_path, capfd, undrawn):
    def page(command):
        assert main([*command.split(), "-o", "out.html"]) == 0
        return (tmp_path / "out.html").read_text(encoding="utf-8")

    report = page(f"report {tmp_path}/model.json data.csv")
    assert "model.json on data.csv" in report and str(tmp_path) not in report
    assert "no individual rows" in report
    (tmp_path / "rules.txt").write_text(load("model.json").rules())
    (tmp_path / "words.toml").write_text('b = "Too much b"')
    report = page(
        "report rules.txt data.csv --target label --by c --costs 5:1 --wording words.toml"
    )
    assert "Measures by c" in report and "costs 5" in report and "Too much b" in report
    assert "Rule 1" in page("tour data.csv --model rules.txt --target label")
    assert "A sample of 40 of 60" in page("tour data.csv --target label --max-rows 40")
    assert "sample of 40 of 60" in capfd.readouterr().err
    assert "Rule 1" in page("tour data.csv --model model.json")


@pytest.mark.parametrize(
    "command, message",
    [
        ("plot model.json -o out.jpg", ".png or .svg"),
        ("plot model.json --axes a bb -o out.png", "Did you mean 'b'"),
        ("plot model.json --row 3 -o out.png", "needs a table"),
        ("plot model.json data.csv --row 60 -o out.png", "no row 60"),
        ("plot model.json --rule 9 -o out.png", "no rule 9"),
        ("plot model.json --kind rule -o out.png", "needs --rule"),
        ("plot model.json --kind path --axes a -o out.png", "does not apply"),
        ("plot model.json --kind cells -o out.png", "two number inputs"),
        ("plot model.json data.csv --kind residuals -o out.png", "model of a number"),
        ("plot model.json --shape z -o out.png", "no column 'z'"),
        ("plot model.json --dpi 99999 -o out.png", "--dpi"),
        ("plot model.json data.csv --row 0 --to yess -o out.png", "'yes'"),
        ("report model.json data.csv -o data.csv", "overwrite an input"),
        ("report model.json data.csv --target lable -o out.html", "'label'"),
        ("report model.json data.csv --threshold 2 -o out.html", "between 0 and 1"),
        ("tour data.csv -o out.html", "--target"),
        ("tour data.csv --model model.json --drop a -o out.html", "--drop"),
        ("tour data.csv --model model.json -o model.json", "overwrite an input"),
    ],
)
def test_bad_commands_write_nothing(tmp_path, capsys, command, message):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    "absent, command",
    [("matplotlib", "plot model.json -o out.png"), ("jinja2", "tour data.csv -o out.html")],
)
def test_a_missing_extra_says_what_to_install(absent, command):
    script = f"import sys; sys.modules[{absent!r}] = None; "
    script += "from polycarve.cli import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", script, *command.split()], capture_output=True, text=True
    )
    assert done.returncode == 1 and "polycarve[plot]" in done.stderr
    assert "Traceback" not in done.stderr
