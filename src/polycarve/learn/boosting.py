"""Large `vote` nets grow by boosting: a few regions at a time, fitted to what is still wrong.

Trained all together, hundreds of soft regions lean on each other's softness and fit the noise.
"""

import numpy as np

from polycarve.learn.cycles import improve, polish
from polycarve.learn.design import Design
from polycarve.learn.hard import all_points, hard_points, refit_points
from polycarve.learn.sketch import Sketch
from polycarve.learn.trainer import Trainer

SHRINK = 0.3  # each batch keeps this share of its points, and leaves the rest to later ones


def joint_size(design: Design) -> int:
    """Return the size up to which all regions are trained together."""
    classes = design.classes
    if classes == 2:
        return 45
    # Many classes gain from regions that they share, if there are the rows to place them.
    shared = classes > 12 and len(design.label) >= 200 * classes
    return (48 if shared else 24) * classes


def boost(trainer: Trainer, sketch: Sketch, size: int) -> Sketch:
    """Return a hard sketch with more regions, up to `size`. Its points are shrunk, not refitted."""
    batch = max(10 * min(sketch.table.shape[1] - 1, 2), size // 16)
    points = all_points(trainer, sketch)
    for _ in range(2 * size // batch + 1):
        room, regions = size - sketch.size, trainer.limits.regions - sketch.regions
        if room < 3 or regions < 1:
            break
        new = sketch.take(np.array([-1]))
        new.table[:] = 1e-3 * (new.table != 0)  # the base may move, at no cost in size
        pupil = trainer.on_top_of(points, 0.5, regions)
        new = refit_points(
            pupil, polish(pupil, improve(pupil, new, new.size + min(batch, room), 2))
        )
        new.table *= SHRINK
        points += hard_points(trainer, new)
        new.table[-1] += sketch.table[-1]
        sketch = Sketch(
            np.concatenate([sketch.depth[:-1], new.depth]),
            np.concatenate([sketch.weights[:-1], new.weights]),
            np.concatenate([sketch.table[:-1], new.table]),
            voting=True,
        )
    return sketch
