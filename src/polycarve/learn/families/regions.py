"""Ordered rules on oblique planes, found by growing and pruning a soft net."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.ordered import OrderedRules, wants_ranking
from polycarve.learn.options import UNLIMITED, Options
from polycarve.learn.soft.cycles import improve, polish
from polycarve.learn.soft.hard import hard_cost
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.settings import Settings
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.learn.soft.warm_start import warm_start


class Regions(OrderedRules):
    """The main family of ordered rules. It wins where the classes have borders."""

    def settings(self, matrix: TrainingMatrix, options: Options) -> Settings:
        two, ranking = matrix.n_classes == 2, wants_ranking(matrix, options)
        loss = tuning.TWO_CLASS_LOSS if two else tuning.MANY_CLASS_LOSS
        polish_ridge = tuning.POLISH_RIDGE_SHARE * loss.ridge
        if ranking:
            cooler = (
                tuning.TWO_CLASS_RANKING_TEMPERATURE
                if two
                else tuning.MANY_CLASS_RANKING_TEMPERATURE
            )
            late = loss = loss._replace(temperature=cooler)
            tight = loss._replace(temperature=1, ridge=tuning.RANKING_RIDGE_SHARE * loss.ridge)
            polishes = [loss._replace(ridge=polish_ridge), tight]
        else:
            late = loss._replace(sharpness=tuning.LABELLING_SHARPNESS, floor=tuning.LABELLING_FLOOR)
            polishes = [late._replace(temperature=1, ridge=polish_ridge)]
        return Settings(
            max_terms=options.max_terms,
            max_regions=options.max_regions,
            max_planes=UNLIMITED,
            monotonic=bool(options.signs),
            ranking=ranking,
            linear=False,
            search_loss=loss,
            late_loss=late,
            polish_losses=polishes,
        )

    def start(self, trainer: SoftTrainer, options: Options) -> SoftNet:
        given = options.init or options.hint
        if given is None or given.gives_scores:
            return trainer.empty_net()
        return warm_start(given, trainer.rows.features)

    def finish(self, trainer: SoftTrainer, start: SoftNet, size: int) -> SoftNet:
        cycles = int(np.clip(tuning.REFIT_BUDGET // size, *tuning.REFIT_CYCLES))
        further = improve(trainer, start, size, cycles if start.n_planes else 0)
        nets = polish(trainer, further), polish(trainer, start)  # a faint rule can be lost
        return min(nets, key=lambda net: hard_cost(net, trainer.settings.ranking))

    def refit_starts(self, options: Options) -> int:
        return UNLIMITED if options.max_size <= tuning.SMALL_NET else tuning.FEWEST_FOLDS
