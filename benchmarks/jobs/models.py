"""What is done with a net alone: its file, its text, its edits and its exports."""

import ast
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import m2cgen
import skl2onnx
from sklearn.tree import export_text

import polycarve
from jobs import Job
from jobs.inputs import convert, labelled, net_of, tree_beside
from polycarve.atomic import write_text
from polycarve.tables.schema import Column

RULES = 40


def _tree(net):
    frame, y = labelled("tall", 10_000)
    return tree_beside(net, convert(frame, "array"), y)


def _widened(columns):
    net = net_of("tall", "first", RULES)
    more = (
        Column(f"more {j}", fill=j / 7, scale=1.5, low=-j / 8, high=9.0) for j in range(columns)
    )
    return replace(net, columns=(*net.columns, *more))


def _save(net):
    net.save("model.json")
    content = json.loads(Path("model.json").read_text())
    return partial(net.save, "model.json"), lambda: write_text("peer.json", json.dumps(content))


def _load(net):
    net.save("model.json")
    return partial(polycarve.load, "model.json"), lambda: json.loads(Path("model.json").read_text())


def _text(net):
    return net.rules, partial(export_text, _tree(net), max_depth=100)


def _parse(net):
    source = m2cgen.export_to_python(_tree(net))
    return partial(polycarve.parse_rules, net.rules()), partial(ast.parse, source)


def _simplify(net):
    return net.simplify, net.rules


def _by_rules(prepare, combine, shape="tall"):
    return lambda rules: prepare(net_of(shape, combine, rules))


def model():
    """The model's file and text"""
    for name, peer, prepare in [("`save`", "json.dumps", _save), ("`load`", "json.loads", _load)]:
        yield Job(name, RULES, "rules", peer, _by_rules(prepare, "first"))
        yield Job(f"{name}, wide", 1000, "columns", peer, lambda n, p=prepare: p(_widened(n)))
    for name, peer, prepare in [
        ("`rules`", "export_text", _text),
        ("`parse_rules`", "ast.parse", _parse),
        ("`simplify`", "`rules`", _simplify),
    ]:
        for combine in ("first", "vote"):
            yield Job(f"{name}, `{combine}`", RULES, "rules", peer, _by_rules(prepare, combine))


def export():
    """Exports"""
    X = convert(labelled("tall", 1000)[0], "array")
    writers = {
        "`to_sql`": polycarve.to_sql,
        "`to_c`": polycarve.to_c,
        "`quantize` and `to_c`": lambda net: polycarve.quantize(net, X).to_c(),
        "`to_python`": polycarve.to_python,
        "`to_javascript`": polycarve.to_javascript,
        "`to_java`": polycarve.to_java,
        "`to_pmml`": polycarve.to_pmml,
        "`to_excel`, 20 rows": partial(polycarve.to_excel, rows=20),
        "`to_onnx`": polycarve.to_onnx,
        "`to_lp`": lambda net: polycarve.to_lp(net, 1, "training"),
        "`to_pyomo`": lambda net: polycarve.to_pyomo(net, 1, bounds="training"),
    }
    peers = {
        "m2cgen to C": m2cgen.export_to_c,
        "skl2onnx": lambda tree: skl2onnx.to_onnx(tree, X[:1].astype("float32")),
    }
    for name, write in writers.items():
        peer = "skl2onnx" if "onnx" in name else "m2cgen to C"

        def prepare(net, write=write, convert_tree=peers[peer]):
            return partial(write, net), partial(convert_tree, _tree(net))

        for combine in ("first", "vote"):
            yield Job(f"{name}, `{combine}`", RULES, "rules", peer, _by_rules(prepare, combine))
