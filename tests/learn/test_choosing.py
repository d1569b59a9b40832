"""The rule for choosing a candidate, on held-out results that are written out by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from polycarve.evaluation.splits import Folds
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.climb import Climb
from polycarve.learn.family import Candidate
from polycarve.learn.selection.choose import choose

ROWS = 2000
ONES, NUMBERS = np.ones(ROWS), np.arange(ROWS)
MATRIX = TrainingMatrix(
    values=np.empty((0, ROWS)),
    features=(),
    target=NUMBERS % 2,
    weights=ONES,
    observations=ONES,
    folds=Folds(NUMBERS % 5, 5, NUMBERS),
    table=SimpleNamespace(classes=("a", "b")),
    table_rows=NUMBERS,
)
NOISE = np.tile([0.5, 0.5, 1.5, 1.5], ROWS // 4)  # its mean is 1, with a standard error of 0.011


def candidate(family, size, losses, error=0.0):
    return Candidate(family, size, losses * ONES, error * ONES, make_net=None)


def chosen(*candidates, automatic=True):
    best = choose(
        candidates, MATRIX, SimpleNamespace(automatic=automatic, wants_labels=False, combine="auto")
    )
    return best.family, best.size


@pytest.mark.parametrize(
    ("loss", "automatic", "size"), [(0.49, True, 32), (0.499, True, 16), (0.499, False, 32)]
)
def test_a_doubling_must_pay_unless_the_size_was_allowed(loss, automatic, size):
    small, large = candidate("sums", 16, 0.5), candidate("sums", 32, loss)
    assert chosen(small, large, automatic=automatic) == ("sums", size)


def test_wrong_labels_count_beside_the_loss():
    assert chosen(candidate("sums", 8, 0.5, 0.2), candidate("sums", 9, 0.51, 0.15)) == ("sums", 9)


@pytest.mark.parametrize(("loss", "family"), [(0.798, "sums"), (0.75, "rules")])
def test_a_later_family_must_win_by_more_than_noise(loss, family):
    assert chosen(candidate("sums", 16, 0.8), candidate("rules", 8, loss * NOISE))[0] == family


@pytest.mark.parametrize(("loss", "family"), [(0.0101, "rules"), (0.012, "sums")])
def test_on_clean_borders_the_smaller_model_wins_a_tie(loss, family):
    assert chosen(candidate("sums", 16, 0.01), candidate("rules", 15, loss * NOISE))[0] == family


def test_families_are_compared_on_the_rows_that_both_held_out():
    is_easy = NUMBERS % 5 == 0
    sums, rules = candidate("sums", 16, np.where(is_easy, 0.2, 0.6)), candidate("rules", 16, 0.3)
    assert chosen(sums, replace(rules, losses=np.where(is_easy, 0.3, np.nan))) == ("sums", 16)


def chosen_for_labels(*candidates):
    options = SimpleNamespace(automatic=False, wants_labels=True, combine="first")
    best = choose(candidates, MATRIX, options)
    return best.family, best.size


def test_confidence_does_not_outweigh_labels_at_a_given_size():
    plane, tree = candidate("plane", 30, 0.5, 0.24), candidate("tree", 120, 0.35, 0.26)
    assert chosen_for_labels(plane, tree) == ("plane", 30)


def test_one_lucky_size_does_not_beat_a_good_run_of_sizes():
    errors = {8: 0.3, 11: 0.235, 16: 0.29, 23: 0.245, 32: 0.24, 45: 0.245, 64: 0.26}
    sizes = (candidate("rules", size, 0.5, error) for size, error in errors.items())
    assert chosen_for_labels(*sizes) == ("rules", 32)


@pytest.mark.parametrize(("loss", "is_beaten"), [(0.45, False), (0.51, False), (0.6, True)])
def test_a_climb_is_given_up_only_if_clearly_behind(loss, is_beaten):
    options = SimpleNamespace(automatic=True, wants_labels=False)
    climb = Climb(MATRIX, options, linear=False, rivals=[candidate("sums", 16, 0.5)])
    climb.goes_on(candidate("rules", 16, np.where(NUMBERS % 5, np.nan, loss * NOISE)), 16)
    assert climb.is_beaten() == is_beaten


@pytest.mark.parametrize(("rival_size", "goes_on"), [(64, False), (512, True)])
def test_a_climb_has_until_its_rivals_size_to_catch_up(rival_size, goes_on):
    options = SimpleNamespace(automatic=True, wants_labels=False)
    climb = Climb(MATRIX, options, linear=False, rivals=[candidate("sums", rival_size, 0.25)])
    for size, loss in (8, 0.51), (11, 0.46), (16, 0.41), (23, 0.40), (32, 0.38):
        verdict = climb.goes_on(candidate("rules", size, loss), size)
    assert verdict == goes_on
