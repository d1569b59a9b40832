"""Ordered rules on oblique planes, found by growing and pruning a soft net."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.ordered import OrderedRules, wants_ranking
from polycarve.learn.options import UNLIMITED, Options
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.settings import Settings
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.learn.soft.warm_start import warm_start


class Regions(OrderedRules):
    """The main family of ordered rules. It wins where the classes have borders."""

    def settings(self, matrix: TrainingMatrix, options: Options) -> Settings:
        ranking, loss = wants_ranking(matrix, options), tuning.REGIONS_LOSS
        if ranking:
            two = matrix.n_classes == 2
            cooler = tuning.TWO_CLASS_TEMPERATURE if two else tuning.MANY_CLASS_TEMPERATURE
            late = loss = loss._replace(temperature=cooler)
        else:
            late = loss._replace(sharpness=tuning.LABELLING_SHARPNESS, floor=tuning.LABELLING_FLOOR)
        share = tuning.RANKING_RIDGE_SHARE if ranking else tuning.POLISH_RIDGE_SHARE
        return Settings(
            max_terms=options.max_terms,
            max_regions=options.max_regions,
            max_planes=UNLIMITED,
            monotonic=bool(options.signs),
            ranking=ranking,
            linear=False,
            search_loss=loss,
            late_loss=late,
            polish_loss=late._replace(temperature=1, ridge=share * loss.ridge),
        )

    def start(self, trainer: SoftTrainer, options: Options) -> SoftNet:
        given = options.init or options.hint
        if given is None or given.gives_scores:
            return trainer.empty_net()
        return warm_start(given, trainer.rows.features)

    def refit_cycles(self, size: int) -> int:
        return int(np.clip(tuning.REFIT_BUDGET // size, *tuning.REFIT_CYCLES))

    def refit_starts(self, options: Options) -> int:
        return UNLIMITED if options.max_size <= tuning.SMALL_NET else tuning.FEWEST_FOLDS
