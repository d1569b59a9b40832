"""Nothing in a report's pictures overlaps or is cut."""

import re
from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text
from pages import JOBS, MARRIAGES, incomes

from polycarve.plot import canvas
from polycarve.plot.pies import Pies
from polycarve.plot.tags import Tag
from polycarve.report import report


@pytest.fixture(scope="module")
def drawn():
    """The axes of each picture in a report of nested rules with long level names."""
    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(canvas, "render", lambda ax, _: found.append(ax) or b"")
        report(*incomes())
    for ax in found:
        ax.figure.draw_without_rendering()
    return found


def lettering(ax):
    """Return the texts that show, each with its box."""
    shown = [ax.xaxis.label, ax.yaxis.label]
    for ruler in (ax.xaxis, ax.yaxis):
        low, high = sorted(ruler.get_view_interval())
        ticks = zip(ruler.get_majorticklocs(), ruler.get_majorticklabels(), strict=True)
        shown += [label for place, label in ticks if low <= place <= high]
    shown += [text for text in ax.texts if not isinstance(text, Tag) or text.box is not None]
    return [(t.get_text(), Text.get_window_extent(t)) for t in shown if t.get_text()]


def test_pies_are_whole_and_apart_and_no_tag_covers_one(drawn):
    pictures = tags = 0
    for ax in drawn:
        for pies in (c for c in ax.collections if isinstance(c, Pies)):
            radii = np.sqrt(pies.get_sizes()) * ax.figure.dpi / 72
            discs = np.unique(np.c_[ax.transData.transform(pies.get_offsets()), radii], axis=0)
            centres, radii = discs[:, :2], discs[:, 2:]
            assert (centres - radii > ax.bbox.min - 0.01).all()
            assert (centres + radii < ax.bbox.max + 0.01).all()
            gaps = np.linalg.norm(centres[:, None] - centres, axis=2) - radii - radii.T
            assert gaps[np.triu_indices(len(discs), 1)].min() > -0.01
            for tag in (t for t in ax.texts if isinstance(t, Tag) and t.box is not None):
                box = tag.get_bbox_patch().get_window_extent()
                away = np.linalg.norm(centres.clip(box.min, box.max) - centres, axis=1)
                assert (away >= radii[:, 0]).all()
                tags += 1
            pictures += 1
    assert pictures >= 4 and tags >= 3


def test_no_lettering_overlaps_or_leaves_the_picture(drawn):
    for ax in drawn:
        boxes = lettering(ax)
        for (one, a), (other, b) in combinations(boxes, 2):
            assert not a.padded(-1).overlaps(b), (one, other)
        for words, box in boxes:
            assert ax.figure.bbox.contains(*box.min) and ax.figure.bbox.contains(*box.max), words


def test_level_names_are_whole_and_break_only_between_words(drawn):
    shown = {words for ax in drawn for words, _ in lettering(ax)}
    assert not any("…" in words for words in shown)
    joined = {re.sub("(?<!-)\n", " ", words).replace("\n", "") for words in shown}
    assert joined >= {*JOBS, *MARRIAGES}
    assert not any(re.search("Telecom\\w*\n", words) for words in shown)


@pytest.mark.parametrize(
    "text, fitted",
    [
        ("Telecommunications", "Telecommunications"),
        ("Married-spouse-absent", "Married-spouse-\nabsent"),
        ("months_since_arrears", "months_since_\narrears"),
        ("a - 0.5 * b < -1.5e-7", "a - 0.5 * b <\n-1.5e-7"),
        ("", ""),
    ],
)
def test_where_a_line_breaks(text, fitted):
    assert canvas.fit(text, 16, 2) == fitted
