"""What a net derives from its scores: decisions, contributions, importances and intervals."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from nets import KINDS, boundary_rows, random_net, random_rows
from scipy.special import logit

from polycarve import PolycarveError, parse_rules
from polycarve.model.counts import with_importances
from polycarve.model.net import as_net
from polycarve.model.parts import Interval, Training
from polycarve.model.terms import Term, Value

CLASSIFIERS = [kind for kind, options in KINDS.items() if options["classes"]]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("seed", range(4))
def test_the_decision_function_agrees_with_the_label_on_every_border(kind, seed):
    net = random_net(seed, **KINDS[kind])
    net = net.with_cutoff(0.2) if seed % 2 and len(net.classes) == 2 else net
    X = boundary_rows(net, 8)
    decisions, labels = net.decision_function(X, True), net.predict_index(X, True)
    assert ((decisions > 0 if len(net.classes) == 2 else decisions.argmax(1)) == labels).all()
    if len(net.classes) == 2:
        assert np.ptp(decisions - logit(net.predict_proba(X, True)[:, 1])) < 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_add_up_to_the_points(kind):
    for seed in range(6):
        net = random_net(seed, **KINDS[kind], regions=seed)
        X = random_rows(net, 60)
        _, base, points = net.contributions(X, encoded=True)
        np.testing.assert_allclose(base + points.sum(axis=1), net.points(X, True), atol=1e-9)


def test_rules_and_ramps_are_shared_as_stated():
    net = parse_rules(
        "columns: a, b, c\nFormula:\n base +5\n a +1 each up to 2\n (b + 2 * c) +3 each above 4\n"
        "+10 if a > 0 and c > 0"
    )
    columns, base, points = net.contributions([[3, 2, 3], [-1, 9, 0]])
    assert (columns, base.tolist()) == ((0, 1, 2), [5])
    # In the first row the ramp gives 12, and b and c move its sum by 2 and 6.
    np.testing.assert_allclose(points[..., 0], [[2 + 5, 3, 9 + 5], [-1, 15, 0]])


def test_importances_are_shares_of_the_spread():
    net = parse_rules("columns: a, idle, b\nFormula:\n a +1 each (0 to 1)\n b +3 each (0 to 1)")
    assert net.feature_importances_ == pytest.approx([0.25, 0, 0.75], abs=0.02)
    fitted = with_importances(replace(net, training=Training(2, "")), [[0, 0, 0], [0.9, 5, 0.1]])
    assert fitted.feature_importances_ == pytest.approx([0.75, 0, 0.25])
    assert parse_rules("classes: 0, 1\notherwise 0").feature_importances_.tolist() == []


def test_an_interval_is_a_spread_times_the_quantiles():
    net = parse_rules("columns: x, z\nFormula:\n x +2 each")
    interval = Interval((-4.0, -1.0, 0.0, 2.0, 6.0), 1.0, 0.0, 0.1, (Term(Value(1), 1.0),))
    found = replace(net, interval=interval).predict_interval([[10, 1], [0, 0]], 0.5)
    assert found.tolist() == [[20 - 3, 20 + 6], [-1, 2]]
    with pytest.raises(PolycarveError, match="no intervals"):
        net.predict_interval([[1, 1]])


def test_the_net_is_found_in_searches_and_pipelines():
    net = parse_rules("1 if x > 0\notherwise 0")
    pipeline = SimpleNamespace(steps=[("skip", "passthrough"), ("fit", SimpleNamespace(net_=net))])
    assert as_net(SimpleNamespace(best_estimator_=pipeline)) is net
    pipeline.steps.insert(0, ("scale", object()))
    with pytest.raises(PolycarveError, match="changes the table"):
        as_net(pipeline)


def run(code, **variables):
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | variables)


def test_a_few_rows_need_no_numba_and_many_run_without_its_compiler(tmp_path):
    random_net(0, **KINDS["card-2"], categories=0).save(tmp_path / "m.json")
    run(
        f"import sys, numpy as np, polycarve; net = polycarve.load({str(tmp_path / 'm.json')!r}); "
        "net.predict_proba(np.ones((5, 4))); assert 'numba' not in sys.modules; "
        "type(net._evaluator).numpy_seconds = 9; net.predict(np.ones((5, 4))); "
        "assert 'numba' in sys.modules",
        NUMBA_DISABLE_JIT="1",
    )


@pytest.mark.parametrize("damage", ["*.nbc", "*.nbi", "folder"])
def test_a_damaged_or_unwritable_kernel_cache_stops_nothing(damage, tmp_path):
    source = "from polycarve.jit import kernel\n@kernel()\ndef double(x):\n    return 2 * x\n"
    (tmp_path / "twice.py").write_text(source)

    def compiled():
        names = {"__name__": "twice"}
        exec(compile(source, tmp_path / "twice.py", "exec"), names)
        return names["double"]

    assert compiled()(2) == 4
    again = compiled()
    cached = list(type(tmp_path)(again.stats.cache_path).glob("twice*.nb?"))
    assert len(cached) == 2
    for file in cached:
        if damage == "folder":
            file.unlink()
            file.mkdir()
        elif file.match(damage):
            os.truncate(file, 40)
    assert again(3) == 6
