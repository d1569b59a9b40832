"""The families of models that a fit tries."""

from polycarve.learn.families.linear import LinearRules
from polycarve.learn.families.model_tree import ModelTree
from polycarve.learn.families.regions import Regions
from polycarve.learn.families.scorecard import Scorecard
from polycarve.learn.families.tree import DecisionTree
from polycarve.learn.families.whole_points import WholePoints
from polycarve.learn.family import Family

# In the order of their searches. Each may stop early if it is far behind those before it.
FAMILIES: tuple[Family, ...] = (
    Scorecard(),
    WholePoints(),
    ModelTree(),
    Regions(),
    LinearRules(),
    DecisionTree(),
)
