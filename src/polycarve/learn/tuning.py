"""Every tuned number of the learner, with its reason.

Gains and losses are in nats over all the training rows, unless they are shares. A feature's
"scale" is about its standard deviation. Numbers that only guard against rounding or overflow
stay beside the code that needs them.
"""

from typing import NamedTuple

# Sizes

LARGEST_SIZE = 16_384  # nobody reads more, and the time grows with the size
LARGEST_AUTOMATIC_SIZE = 2_048
LIKELY_AUTOMATIC_SIZE = 300  # samples are drawn for this: the ceiling is seldom reached

# Sampling a long table

SAMPLE_ROWS_PER_NUMBER = 100  # enough to tell a useful number from a lucky one
SAMPLE_ROWS = (25_000, 100_000)  # fewer lose accuracy; more cost time and change little
FAR_ROWS_SHARE = 0.5  # of the first sample's rows stand for those far from any boundary
NEAR_ROWS_SHARE = 1.5  # times the first sample's rows are drawn near the boundaries
SAMPLING_MARGINS = (0.03, 0.1, 0.3, 1.0)  # in scales; the last takes in most of any table
MISFITS_TO_FILL = 0.5  # of the near rows; the rest of the room goes to rows that are nearly right
NUMERIC_REFIT_SAMPLE = 4  # times the first sample, which halves the weights' standard errors
VERY_RARE = 1 / 200  # of the commonest class: no single cut then changes a label
VERY_RARE_LEAST_ROWS = 10  # fewer have no shape to find
VERY_RARE_LIFTED_TO = 0.1  # of the commonest class, which the search handles well

# Features

ORDINARY_SCALES = 20.0  # no value this near the centre is wild
WILD_JUMP = 10  # a long tail thins out gradually, and a wild value lies past a jump like this
WILD_PULLED_TO = 1.5  # times the last ordinary value, so that a cut can still part them

# Screening a wide table

SOFT_NET_FEATURES = 256  # the time to find a plane's next term grows with this
MATRIX_FEATURES = (500, 1_000)  # enough for a dense linear model of a wide table
MATRIX_CELLS = 40_000_000  # 160 MB, which sets the number of features within those bounds
SCREENING_BINS = 8  # coarse bins find a band without overfitting it
SCREENING_BINS_PER_SCALE = 1.5  # so the bins cover two scales on each side
SCREENING_TARGET_BANDS = 4  # a numeric target is screened as this many classes
SCREENING_FALSE_FINDS = 0.1  # useless inputs expected among those that count as beyond chance
RESERVED_FOR_TURNS = SOFT_NET_FEATURES // 2  # so a narrow table keeps every column
TURNS_PER_COLUMN = 8  # all the levels of a small category
COPY_CORRELATION_SQUARED = 0.9  # an input this like another adds little to it
COPIES_KEPT = 3  # the gaps between a few near-copies can matter, as between dates
COPY_SEARCH_ROWS = 512  # enough to measure so strong a correlation
COPY_LEAST_CELLS = 10  # rarer inputs agree by chance on so few rows
COPY_SEARCH_DEPTH = 20  # times the features wanted are checked at most, which bounds the time

# The training matrix

MOST_EVIDENCE_PER_ROW = 10  # larger weights are more likely survey weights than counts
COUNTS_TABLE_ROWS = 2_000  # whole weights on up to so many rows are written out as repeats
TINY_TABLE_ROWS = 200  # from here up, even very few different rows repeat in every fold
TINY_TABLE_PRICE = 0.15  # of the usual price of a number, so that a truth table is learnt whole
RARE_SHARE = 0.2  # below it, most rules give the common label and only their risks differ

# Twin columns

TWIN_CORRELATION_SQUARED = 0.96  # below this, the ridge penalty allows their gap anyway
TWIN_ROWS = 2_000  # enough to measure that
TWINS_PER_FEATURE = 2  # ordered, delivered and due dates make three pairs
TWIN_PAIRS = 64  # a spectrum is all twins
TWIN_PLAIN_GAP_ERRORS = 5  # standard errors within which the plain difference is preferred
TWIN_CANCELLATION = 0.25  # a plane reads the gap if less than this is left of a twin's weight

# The soft net's losses


class SoftLoss(NamedTuple):
    """The loss `-log sum(flow * (p + floor) ** temperature)`, with a ridge penalty.

    `flow` is the share of a row that reaches a leaf, and `p` is the leaf's probability for the
    row's class. The default is the log-loss of the mixture.
    """

    temperature: float = 1.0  # at 1 a row gains by blending leaves, which hard rules cannot do
    sharpness: float = 1.0  # the leaves' probabilities are raised to this power
    floor: float = 0.0  # times the class's share: bounds the cost of a wrong label
    ridge: float = 0.0  # the penalty on the planes' squared weights


REGIONS_LOSS = SoftLoss(temperature=0.6, floor=0.15, ridge=0.07)
# Where the probabilities matter, the hard model must get them without blending.
TWO_CLASS_TEMPERATURE, MANY_CLASS_TEMPERATURE = 0.3, 0.45
# Likelihood finds structure, but spends size on probabilities that change no label.
LABELLING_SHARPNESS, LABELLING_FLOOR = 4, 0.4
POLISH_RIDGE_SHARE = 0.15  # once the structure is found, the planes may steepen
RANKING_RIDGE_SHARE = 0.01  # a shallow sigmoid keeps clear of a small class, and takes in others
# Long sums overfit unless strongly penalised.
TWO_CLASS_LINEAR_LOSS = SoftLoss(floor=0.05, ridge=2.0)
MANY_CLASS_LINEAR_LOSS = SoftLoss(floor=0.05, ridge=3.0)
# The errors that a nat of log-loss counts for, when hard nets are compared on training rows.
RANKING_LOSS_WORTH, LABELLING_LOSS_WORTH = 3.0, 0.1

# The soft net's descent

DESCENT_STEPS, POLISH_STEPS = 12, 20  # the structure changes before more steps would pay
DESCENT_TOLERANCE, DESCENT_RELATIVE_TOLERANCE = 0.01, 1e-4  # near float32's noise
LBFGS_MEMORY = 6  # half of a descent's steps
FAINT_FLOW = 3e-3  # a block whose rows all reach an item less than this skips it
REGROUP_BLOCKS_PER_CLASS = 4  # with fewer, sorting the rows by leaf saves nothing

# Growing the soft net

HISTOGRAM_BINS = 32  # a cut needs only a rough start, since the descent moves it
IMPURITY_BONUS = 0.01  # of a leaf's log-loss, so that it is cut even where no cut helps (XOR)
LEAST_GAIN = 0.02  # below this, a cut or a term is rounding noise
NEW_PLANE_SLOPE = 4.0  # for each scale: soft enough to turn, and hard enough to part the rows
WARM_START_SLOPE = 6.0  # given rules are trusted a little more
WARM_START_ODDS = 10  # to 1 for a given rule's class, until its rows are counted
PLANE_GROWTH, TERM_GROWTH = 1.1, 1.4  # times the size are added: pruning needs a choice
NEW_PLANE_SIZE = 5  # a cut with its leaf takes 3 numbers, and soon gathers more terms
NEW_TERMS, OLD_TERMS_PER_NEW = 4, 3  # a plane's growth in a cycle, while Newton's estimate holds

# Pruning the soft net

NEAR_SIZE = 1.4  # times the goal: the last steps decide what is kept, so they take more care
PRUNING_STEPS, NEAR_PRUNING_STEPS = 5, 10  # a step removes a fifth, and when near a tenth
REGION_PRUNING_STEPS = 3  # and a third of the rules that are too many
UNCOMPENSATED_SHARE = 0.5  # of an item's removal cost: the other planes make up for the rest
FREE_REMOVAL = 0.003  # what costs less goes even when there is room

# Signs that ordered rules may beat sums

REPEATED_ROWS = 2  # for each different row, on average
SEPARABLE_ERROR, SEPARABLE_SHARE = 0.01, 0.06  # of all rows, or of those outside the largest class
FLAT_RISK = 0.12  # smooth risks lose more than this share when they are cut down to labels
LONG_SUM = 48  # numbers a class; noisy oblique regions take 70 or more, and show no other sign
SHORT_SUM, LATE_GAIN = 16, 0.15  # such regions gain a fifth of the cost or more past this size
STEEP_DOUBLING = 0.3  # of the cost: sums that gain this from their last doubling lack room
FIRST_TERMS_SHARE = 0.15  # of the whole gain; on the tuning sets with smooth risks it is over 0.2

# Climbing through the sizes of ordered rules

STEPS_PER_DOUBLING = 2  # finer steps differ by less than the held-out noise
CUT_SIZE = 3  # a term, a threshold and one more leaf
SMALLEST_RULE = CUT_SIZE + 1  # with the default
SMALL_NET = 45  # up to here local minima abound and cycles are cheap, so there are more of both
CLIMB_CYCLES = 2  # at each size; a linear net has no local minima, and needs one
ONE_CYCLE_BELOW = 16  # these sizes are only passed on the way up
FOLDS_BY_ROWS = ((1_000, 5), (3_000, 3))  # more folds where noise is large and they are cheap
FEWEST_FOLDS = 2
CHEAP_FOLD_FEATURES = 384  # a table with a sixth of these features affords six times the rows...
CHEAP_FOLD_FACTORS = (1.5, 6)  # ...where the choice needs low noise: small nets, or ranking
THREADED_FROM_ROWS = 2_000  # with fewer, the interpreter takes most of the time
LEAST_PROGRESS = 0.01  # of the held-out loss or error is a gain
PATIENCE, AUTOMATIC_PATIENCE = 3, 2  # sizes without a gain end a climb...
LEAST_AUTOMATIC_CLIMB = 32  # ...but not before a few planes have had room to work together
UNUSED_ROOM = 0.7  # a net that fills less of its size has found all its terms
CATCHING_UP = 2  # the fewest further doublings that a climb is given to pass its rival
SMOOTHINGS = (0.25, 0.5, 1, 2, 4, 8)  # rows added to each leaf; the held-out rows pick one
REFIT_BUDGET, REFIT_CYCLES = 400, (4, 12)  # size times cycles, and bounds on the cycles
FIXED_LABEL_LEAD = 1.001  # times the next probability: the least that agrees with a fixed rule
LINEAR_CLASSES = 8  # for more, one plane a class is no longer a simple model
LINEAR_PLANES_PER_CLASS = 1.5  # some classes lie between others
TREE_FEATURES = 24  # of more, a quick tree on histograms picks those worth sorting
TREE_STAGES = (128, 1_024)  # most climbs end low, so a tree is first grown only to these sizes
TREE_ROWS_PER_CLASS = 3  # with fewer, scikit-learn warns that the target is no class

# Choosing a candidate

ERROR_WORTH = 1.0  # nats for a wrong label, since labels matter as well as probabilities
DOUBT_WORTH = 0.1  # errors for the wrong classes' probability; more favours overconfident leaves
NEGLIGIBLE_COST = 0.02  # of a constant model's cost: halving what is this small gains little
AUTOMATIC_DOUBLING_PRICE = 0.005  # of the cost: a smaller gain is not worth twice the reading
FAMILY_MARGIN = 1.7  # standard errors: a family puts forward the luckiest of many candidates
# Shares of a constant model's cost. Up to the first, the smaller model wins a tie. Between the
# middle two, neither does. From the last, the earlier family does.
BORDER_COSTS = (0.05, 0.08, 0.4, 0.6)
DOUBLING_PRICE = 0.0005  # where the user has allowed the size, this only breaks ties

# Rounding ordered rules

ROUNDING_ERRORS = 0.3  # standard errors that a weight may move; the others make up for it
ROUNDING_SHARPNESS = 2  # of the loss whose Hessian gives those errors
ROUNDING_EVIDENCE = (5, 200)  # clean data would allow too much, and a million rows too little
FINE_ROUNDING = 0.003  # of the sum: the slack where no standard errors are at hand
ROUND_NUMBER_SLACK, ROUND_NUMBER_DIGITS = 10, 3  # so round a number is seldom that near by chance
NEGLIGIBLE_WEIGHT, NEGLIGIBLE_SHARES = 0.1, (1 / 250, 1 / 100)  # only a long table could tell it
LARGEST_ROUNDING = 0.25  # of a weight, however uncertain it is
CUT_SLACK = 0.3  # of the gap between two rows, on each side of its middle

# Prediction intervals

INTERVAL_QUANTILES = 201  # a 99% interval still has its own two
INTERVAL_TERMS = 3  # the spread needs only a rough model
INTERVAL_TERM_EVIDENCE = 16  # a squared t of 4: the best of many inputs is then no fluke
INTERVAL_FLOOR = 0.25  # of the mean absolute residual, where a straight line would reach zero

# Sums: the penalty. Weights are for one scale of a covariate.

LOG_ODDS_RIDGE = 0.3  # a prior of about 2 in log-odds, which keeps a clean border finite
NUMBER_RIDGE = 9.0  # a prior of a third of the target's standard deviation
LASSO = 2.0  # times the Laplace rate that fits the z-scores, which selection has inflated
LASSO_CORNER = 1.5  # in z-scores: a weight below this is shrunk as by a ridge
NEW_RAMP_CORNERS = 8.0  # the weight, in corners, at which a proposed ramp's penalty is judged
PRIOR_Z = 3.0  # stands in for one more link of each kind
STRENGTHS = (0.03, 8.0)  # bounds on what the held-out rows may multiply the penalty by

# Sums: what a part must gain to be kept. More is asked of the best of many tries.

OUTPUT_PRICE = 0.25
PLANE_TERM_PRICE = 0.6
OBLIQUE_PRICE = 4.5  # once for a plane that has been fitted: a bend is much easier to read
AVERAGING_THRIFT, MANY_CLASS_THRIFT, WHOLE_POINTS_THRIFT = 0.15, 0.4, 0.2  # times all these prices
KNOT_PRICE = 1.2
TEST_PRICE = 3.5  # a step fits noise more easily than a bend does
ODD_TERM_PRICE = 2.0  # on top, for what is hard to read: twins' gap, or a level within a ramp

# Sums: Newton steps

HESSIAN_ROWS, HESSIAN_ROWS_PER_LINK = 1_500, 4  # the gradient is exact, so this may be rough
SQUARED_GRADIENT_SHARE = 0.15  # see `Objective.factor_weights`
SAMPLING_DAMPING = 0.2  # sampled rows: a rare level that the sample missed still has curvature
FIRST_DAMPING = 0.05  # sampled rows
TRUSTED_GAIN = 0.4  # of the promised gain; after less, the damping rises
DAMPING_RISE, DAMPING_FALL = 4, 0.5  # it rises faster, since a step too far wastes a cycle
FIRST_BFGS_STEPS, BFGS_STEPS = 3, 8  # the structure changes before more steps would pay
BFGS_TOLERANCE, BFGS_TOLERANCE_PER_ROW = 0.03, 1e-5  # far below any price, and above float32 noise

# Sums: growing and pruning

OVERGROWTH = 1.4  # times the size: pruning needs a choice
FREE_GROWTH = 128  # past this, a cycle at most doubles a net: its time grows as the room cubed
LEAST_ROOM = 12  # even the smallest net needs a few rivals for its parts
NEW_LEAD_WEIGHT = 2  # times the lead's: smaller swaps would go to and fro
PRUNED_AT_ONCE = 0.35  # of the size, while the quadratic model holds
SHORTLIST, ROOM_PER_SHORTLISTED = 14, 6  # cuts of each kind whose gain is worked out exactly
GATE_DEPTH = 3  # a longer rule is hard to read
PARENT_GATES = 11  # gates in which a cycle looks for cuts; later cycles draw others
SCANNED_NUMBERS, SCANNED_OUTPUTS = 48, 32  # likewise for a wide table, and for many classes
SLIDE_ROWS = 128  # that a cut may pass in one cycle; the histograms place it about this well
LEAST_SLIDE_GAIN = 1.0  # a cut that follows smaller gains fits noise
IDLE_KNOT_SHARE = 0.03  # of the rows; a bend so near the end restarts as a term, and may come back
CUT_MARKS = 512  # rows whose quantiles are the cuts to try
LEAST_CUT_ROWS = 12  # on each side, so that a cut cannot single out an outlier
DIRECTION_COVARIATES = 24  # among which a cycle looks for oblique planes
DIRECTION_PAIRS, KNOWN_DIRECTIONS = 3, 3
DIRECTION_TERMS = (3, 8)  # a plane starts short, and gains terms in later cycles
OBLIQUE_SHORTLIST = 8  # for each output that is searched
SHORTLISTED_PER_DIRECTION_SET = 8  # more outputs are searched when there is more room

# Sums: climbing through the sizes

SUM_FOLDS_BY_ROWS = ((3_000, 4),)  # more folds where noise is large and they are cheap
THOROUGH_SUM_FOLDS_BY_ROWS = ((3_000, 5), (10_000, 3))  # where each teacher adds more
FEWEST_SUM_FOLDS = 2
THREADED_SUM_SIZE, THREADED_SUM_CELLS = 128, 500_000  # below both, threads only wait for each other
LEAST_SUM_CLIMB = 32  # parts that work only together need this much room to show
LEAST_SUM_CLIMB_PER_OUTPUT = 4  # and each of many classes needs a constant and a few terms
LEAST_DOUBLING_GAIN = 0.01  # of the cost: the next doubling would gain less than its price
LARGEST_SUM, LARGEST_AUTOMATIC_SUM = 4_096, 1_024  # a cycle's time grows as the size cubed
DOUBLING_SIZES_BELOW = 19.2  # 16 and a margin; such sizes are only passed on the way up
STEEP_GAIN = 0.05  # of the cost: after a doubling that gained less, every other size is skipped...
SKIPPING_BELOW = 64  # ...while a cycle costs about the same whatever its size
REFIT_GAIN, REFIT_PATIENCE = 0.002, 2  # nats a row; so many cycles that gain less end the refit
LEAST_SUM_CYCLES = 3  # a small size is tried again, so that its cuts can settle
SPREAD_SIGNAL_NATS, SPREAD_SIGNAL_SHARE = 8, 0.05  # four standard errors, and of the held-out loss
FIRST_ROOM = 5  # beside the constants; the prices keep a simple model smaller than its room
REFIT_SUM_BUDGET, REFIT_SUM_CYCLES = 256, (2, 8)  # size times cycles, and bounds on the cycles
REFIT_SIZE_PRICE = 0.4  # of a doubling's price, shared among the numbers; more varies with the seed
REFIT_GROWTH = 1.2  # times the folds' size, since all the rows support more than a part does
AVERAGING_SIZE = 256  # who allows this much wants accuracy, so spare room holds the teachers too
TEACHER_SHARE = 0.7  # of the refit's target; the rest lets it learn from having all the rows
TAUGHT_NOISE = 0.35  # of the noise's variance is reckoned to be left in that target
ONE_SCREEN = 32  # held-out rows can seldom tell the sizes up to this apart, so all of them teach
TEACHER_COST = 1.03  # times a candidate's: the next sizes up and down teach it if they do as well
LOOSENING_STEP = 0.1  # of the way to no penalty: small enough to measure a slope
SUM_CLASSES = 200  # with more, the constants alone fill a screen and a pass is slow
TREE_SIZE_PER_LEAF = 2  # a model tree's size is this times its leaves squared
LEAST_LEAF_ROWS = 10  # fewer cannot fit a slope
WHOLE_POINTS_LINES = 10  # what can be added up at a bedside
WHOLE_POINTS_STRENGTH = 0.3  # so few lines cannot overfit a teacher
MOST_WHOLE_POINTS = 9  # one digit
WHOLE_POINT_PRICE = 0.2  # for each point of the largest line, since small numbers add up faster

# Sums: rounding

SUM_ROUNDING_ERRORS = 0.35  # standard errors that a weight may move; the others make up for it
SUM_ROUNDING_EVIDENCE = 5_000  # rows: more would justify digits that change nothing
SUM_ROUNDING_RARE_ROWS = 250  # as many as those hold of a class of one in twenty
POOLING_SLACK = 2  # times the usual slack is allowed for a level to share another's line
ROUNDING_LOSS_PER_LINK = 0.1  # several times what that should cost; past it, more digits are kept
CUT_ROUNDING_LOSS = 1.0  # nats that a shorter threshold may cost
LIMIT_SLACK = 0.05  # scales by which a limit may lie outside the training range
DRIFTING_GAP = 0.02  # scales: columns this close are two readings of one clock or meter
LEAST_SIZE_FOR_ENDS = 16  # the two ramps that bound such a gap would crowd out a smaller net
