"""Ordered rules on a few long planes, under a strong penalty."""

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.ordered import OrderedRules, has_room_to_learn, wants_ranking
from polycarve.learn.options import Options
from polycarve.learn.soft.settings import Settings


class LinearRules(OrderedRules):
    """One plane for two classes, or a few for more. It wins on noisy, nearly linear tables."""

    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        if not super().suits(matrix, options) or options.init:
            return False
        if options.combine == "auto" and options.outcomes == "sums":
            return False  # a scorecard holds the same sums, and gives better probabilities
        return matrix.n_classes <= tuning.LINEAR_CLASSES and has_room_to_learn(matrix, options)

    def settings(self, matrix: TrainingMatrix, options: Options) -> Settings:
        two = matrix.n_classes == 2
        loss = tuning.TWO_CLASS_LINEAR_LOSS if two else tuning.MANY_CLASS_LINEAR_LOSS
        return Settings(
            max_terms=options.max_terms,
            max_regions=options.max_regions,
            max_planes=1 if two else int(tuning.LINEAR_PLANES_PER_CLASS * matrix.n_classes),
            monotonic=bool(options.signs),
            ranking=wants_ranking(matrix, options),
            linear=True,
            search_loss=loss,
            late_loss=loss,
            polish_loss=loss,
        )
