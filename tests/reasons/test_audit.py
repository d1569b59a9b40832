from dataclasses import replace

import numpy as np
import pytest
from nets import random_net, random_rows
from small_nets import either

from polycarve import PolycarveError, audit, counterfactual, parse_rules, to_lp
from polycarve.model.parts import Training

LOANS = parse_rules("""
columns: age (missing counts as 40), debt (missing counts as 0), job (category), pets
classes: "yes", "no"
"no" if debt - 100 * age > 1000
"no" if debt > 9000 and age <= 60
"no" if job = "pirate"
otherwise "yes"
""")


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_no_proof_is_contradicted_by_sampling_and_every_refutation_is_real(combine):
    seen = set()
    for seed in range(4):
        net = random_net(seed, combine, regions=6, planes=5)
        X = random_rows(net, 5_000, seed)
        X[:, :4] = X[:, :4] * 3 + 0.00371
        labels, applied = net.predict_index(X, encoded=True), net.apply(X, encoded=True)
        for rule in range(1, 7):
            verdict = audit.never_fires(net, rule)
            fired = applied[:, rule - 1] if combine == "vote" else applied == rule
            assert verdict.status == "refuted" or (verdict and not fired.any())
            if not verdict:
                found = net.apply(verdict.counterexample)[0]
                assert found[rule - 1] if combine == "vote" else found == rule
        for j, column in enumerate(net.columns):
            verdict, Y = audit.ignores(net, column.name), X.copy()
            Y[:, j] = X[::-1, j]
            seen.add(verdict.status)
            if verdict:
                assert (net.predict_index(Y, encoded=True) == labels).all()
            else:
                a, b = verdict.rows
                assert [name for name in a if a[name] != b[name]] == [column.name]
                assert net.predict(a)[0] != net.predict(b)[0]
        inside = (X[:, 0] - X[:, 1] > 2) & (X[:, 4] == 0)
        for k, label in enumerate(net.classes):
            verdict = audit.always(net, label, 'c0 - c1 > 2 and c4 = "red"')
            assert (labels[inside] == k).all() if verdict else verdict.labels[0] != label
        other = net.drop_rule(1 + seed % 6)
        verdict = audit.agree(net, other)
        if verdict:
            assert (other.predict_index(X, encoded=True) == labels).all()
        else:
            assert net.predict(verdict.rows)[0] != other.predict(verdict.rows)[0]
    assert seen == {"proved", "refuted"}


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_a_large_net_agrees_with_its_own_text(combine):
    net = random_net(1, combine, numbers=10, regions=40, planes=50)
    assert audit.agree(net, parse_rules(net.rules()))


def test_statements_about_a_small_model():
    assert audit.always(LOANS, "no", 'job = "pirate" or (debt > 9000 and age <= 70)')
    assert audit.always(LOANS, "yes", 'debt <= 1000 and job != "pirate"', bounds={"age": (0, 99)})
    refuted = audit.always(LOANS, "yes", 'debt <= 1000 and job != "pirate"')
    assert refuted.counterexample["age"] < 0 and "Refuted" in str(refuted)
    assert audit.never_fires(LOANS, 2).tolerance == 1e-7 and not audit.never_fires(LOANS, 0)
    assert audit.ignores(LOANS, "pets") and not audit.ignores(LOANS, "job")
    assert audit.ignores(LOANS, "age", bounds={"age": (18, 99), "debt": (0, 2000)})


def test_a_single_float_between_two_cuts_is_found():
    a, b = (either("x", [({"x": w}, ">", t)]) for w, t in [(1, 0.1), (1, np.nextafter(0.1, 1))])
    assert audit.agree(a, b).counterexample == {"x": np.nextafter(0.1, 1)}
    same = audit.agree(a, either("x", [({"x": -2}, "<=", np.nextafter(-0.2, -1))]))
    assert same and same.tolerance == 0


def test_a_difference_only_on_a_plane_is_found():
    a = either("ab", [({"a": 1, "b": 1}, ">", 1)])
    row = audit.agree(a, either("ab", [({"a": -1, "b": -1}, "<=", -1)])).counterexample
    assert row["a"] + row["b"] == 1


def test_models_that_differ_only_on_missing_cells_or_unseen_levels():
    text = "columns: x (missing counts as {})\n1 if x > 5\notherwise 0"
    a, b, c = (parse_rules(text.format(fill)) for fill in (0, 9, 2))
    assert audit.agree(a, b).counterexample == {"x": None}
    assert audit.agree(a, b, missing=False) and audit.agree(a, c)
    a, b = parse_rules('1 if c = "u"\notherwise 0'), parse_rules('0 if c = "v"\notherwise 1')
    assert audit.agree(a, b, missing=False).counterexample == {"c": "(other)"}
    assert audit.agree(a, b, bounds={"c": ["u", "v"]})


def test_a_search_that_is_cut_short_proves_nothing():
    net = random_net(2, "vote", numbers=10, regions=40, planes=50)
    verdict = audit.agree(net, replace(net, classes=net.classes[::-1]), time_limit=0)
    assert verdict.status != "proved" and not verdict


def test_mistakes_are_errors_and_never_proofs():
    fitted = replace(LOANS, training=Training(9, ""))
    for when, message in [
        ("age > 5 and age <= 3", "No row"),
        ("agee > 5", "Did you mean 'age'"),
        ('job = "pirat"', "Did you mean 'pirate'"),
        ("age >", "Cannot read the conditions"),
    ]:
        with pytest.raises(PolycarveError, match=message):
            audit.always(fitted, "no", when)
    with pytest.raises(PolycarveError, match="no rule 4"):
        audit.never_fires(LOANS, 4)


def test_levels_that_differ_only_in_case_are_told_apart():
    one = parse_rules('1 if grade = "a"\notherwise 0')
    two = parse_rules('0 if grade = "A"\n1 if grade = "a"\notherwise 0')
    for first, second in (one, two), (two, one):
        verdict = audit.agree(first, second)
        assert bool(verdict) == (one.predict({"grade": "A"}) == two.predict({"grade": "A"}))


def test_no_answer_empties_a_cell_that_the_model_needs():
    net = parse_rules('"high" if x > 5\notherwise "low"')  # it has no stand-in for x
    assert audit.always(net, "high", "x > 5")
    assert net.predict(audit.always(net, "high").counterexample) == "low"
    assert counterfactual(net, {"x": 100}, allow_missing=True).row == {"x": 5}
    with pytest.raises(PolycarveError, match="missing counts as: x"):
        to_lp(net, "low", {"x": (0, 9)}, missing=["x"])
