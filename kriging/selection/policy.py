"""The thresholds and penalties of the automatic selection, each with its evidence.

Read them as `policy.NAME` at the time of use, and never import one by name or make it a default
argument: a test or a benchmark that changes a value here must reach every user of it. The numbers
of samples at which a cheaper method takes over are in `statistics.limits`.

`python -m benchmarks.selection` scores any change; docs/automatic.md says how. The figures below
are its CRPS after a change over the CRPS before, so a ratio above 1 speaks for the present value.
"Public" is the geometric mean over 8 tasks, and "simulated" over 90. "Tracks and clusters" (50)
and "hot spots" (8) are those of `--uneven --seeds 1`. A value that is called a judgement has not
been measured in that way.
"""

from typing import NamedTuple

# ---- The loss on held-out blocks ----

# The loss is a weighted mean of log CRPS and log RMSE, so a difference of 0.01 is about 1%.
# The CRPS scores the intervals too, and so counts for more. Without the RMSE: public 1.011 ±
# 0.011, and simulated 0.999 ± 0.001.
CRPS_WEIGHT = 2.0
RMSE_WEIGHT = 1.0
# The RMSE also guards the mean. A further term for the held-out total's bias moved none of 18
# skewed and mostly dry tasks' totals by over 1.5%, and cost 9% of CRPS on one public task.


class Penalty(NamedTuple):
    """What an addition to the simplest model must take off the loss, to be chosen.

    Attributes
    ----------
    small_data : float
        This is divided by the number of informative samples, as a chance gain shrinks with it.
    large_data : float
        This is added past `LARGE_DATA` samples, where the blocks' scores are sure but the blocks
        are smaller than the gaps that the map must fill.
    """

    small_data: float
    large_data: float


# With one penalty at zero:
#
#                  small_data                           large_data
#                  public  simulated  worst task        Heaton  Baja   Argo
#   smoothness     1.000   1.001      1.054             1.019   1      1
#   anisotropy     1.000   0.999      1.004
#   nested         1.001   1.000      1.054             1.185   0.988  1.000
#   spherical      1.000   1.003      1.066
#   linear         1.001   1.001      1.030             1.104   1      1.000
#   power          1.006   0.999      1.089             1       1      1
#   normal_score   1.011   1.002      1.089             0.984   1.093  1
#
# A bare 1 means that no choice changed. The small-data penalties move the means by 0.3% or less on
# simulated tasks: they keep the simpler model where the scores all but tie, and prevent some bad
# choices. Those for large data prevent losses of 2% to 18%, but for the power's, which decides
# none of these tasks and is a judgement. The large tasks were scored without the area weights.
PENALTIES = {
    # A Matérn with a free ν, or a Spherical, in place of the Exponential.
    "smoothness": Penalty(small_data=0.5, large_data=0.005),
    "anisotropy": Penalty(small_data=0.5, large_data=0.0),
    "nested": Penalty(small_data=0.5, large_data=0.05),
    # The Spherical is not tried on large data.
    "spherical": Penalty(small_data=2.0, large_data=0.0),
    "linear": Penalty(small_data=3.0, large_data=0.05),
    # A Box-Cox power below 1 gets a bonus, as it is tried only if the likelihood asks for it.
    "power": Penalty(small_data=-3.0, large_data=0.005),
    "normal_score": Penalty(small_data=2.0, large_data=0.1),
}

# What a curved transform must gain besides, where covariates or a slope carry the field beyond the
# samples' values. The curve is a guess there.
PENALTY_FOR_EXTRAPOLATED_CURVE = {"power": 0.02, "normal_score": 0.1}

# Past this many informative samples, the large-data penalties apply and fewer kernels are tried.
# A judgement: there each candidate takes seconds.
LARGE_DATA = 10_000
# The share of the large-data penalties that applies where the samples leave no wide gaps, so that
# the blocks are like what the map must fill. A judgement.
PENALTY_SHARE_WITHOUT_GAPS = 0.1
# Samples that hold the commonest value, such as the zeros of a rare event, say little of the
# structure. At most so many samples count as informative for each of the others. A judgement.
INFORMATIVE_PER_UNCOMMON_VALUE = 2

# ---- The held-out blocks ----

# The side of the larger blocks, in typical distances from a place to its nearest sample, and the
# limit to that side, in extents. Judgements.
BLOCK_SIDE_IN_GAPS = 5.0
MAX_BLOCK_SIDE = 1 / 12
# How many times smaller the smaller blocks are. At 1: public 1.011 ± 0.011, and simulated 1.000.
BLOCK_SIDE_RATIO = 3.0
# The samples leave wide gaps if the larger blocks are wider than so many spacings of an even
# layout. A judgement.
WIDE_GAP_IN_SPACINGS = 5.0
# Where the holdout is not exact, the blocks are dealt into folds, and only some are predicted.
# These and the next three are judgements that trade the scores' precision for time.
FOLDS = 5
SCORED_FOLDS = 2
MAX_HOLDOUT_SAMPLES = 150_000  # that take part
MAX_TARGETS_PER_FOLD = 4000
GAP_PROBES = 1000  # places from which the gaps are measured

# Each held-out sample is weighed by its area, and the sparsest samples, which stand for the area
# above this quantile, all count in full. At 1, which leaves the areas as they are, the weights of
# an even layout are noise: public 1.001, with 1.012 on one task. At 0, which makes all weights
# equal: public 1.001, simulated 1.000, and hot spots 1.19 ± 0.13.
FULL_WEIGHT_QUANTILE = 0.5
# At least so many count in full, so that a few strays do not decide. A judgement.
MIN_SAMPLES_AT_FULL_WEIGHT = 10

# ---- Which candidates are tried ----

# The fewest informative samples for a Spherical, nested structures, normal scores, and a kernel of
# a nugget alone. In cokriging, nesting takes as many for each variable. At 1000, which turns all
# four off: public 1.008 ± 0.005, and simulated 1.001 ± 0.001.
MIN_SAMPLES_FOR_ADDITIONS = 30
# The fewest samples for each axis of an anisotropy, and for each term of a linear trend. The most
# axes that get a length scale each. Judgements.
MIN_SAMPLES_PER_AXIS = 5
MIN_SAMPLES_PER_TREND_TERM = 4
MAX_SCALED_AXES = 40
# Past this many informative samples, the closest pairs rule the likelihood, and one candidate is
# fitted with equal weight on all scales. Without it: Argo 1.004, and Heaton and Baja unchanged.
MIN_SAMPLES_FOR_BALANCED_FIT = 2000
# The Exponential, whose ν is 0.5, is tried if the Matérn's ν is between these. A judgement.
MIN_NU_FOR_EXPONENTIAL = 0.3
MAX_NU_FOR_EXPONENTIAL = 1.0
# The ν of the long structure that is nested with the first one, and that of the short structure
# that is nested with an Exponential. Both have closed forms, which are quick.
NESTED_LONG_NU = 1.5
NESTED_SHORT_NU = 2.5
# The trend is linear from the start if a plane explains this share of the variance. A long range
# mimics such a slope only among the samples. A judgement.
MIN_VARIANCE_EXPLAINED_BY_SLOPE = 0.85
# An anisotropy also starts from the shape of the samples' box, if its longest side over its
# shortest is between these. A thinner box is taken for a plane or a line. Judgements.
MIN_BOX_ELONGATION = 4.0
MAX_BOX_ELONGATION = 1e5

# ---- The verdict on spatial structure ----

# The log-likelihood that the first Matérn must gain over a nugget alone. It is half of 6.0, the 95%
# point of χ² for a sill and a range. An anisotropic Matérn must gain twice as much.
MIN_LIKELIHOOD_GAIN = 3.0
# Failing that, what the best candidate must take off the nugget's loss, times the number of
# informative samples. A judgement.
MIN_HOLDOUT_GAIN = 12.0
# Where both fail, a nugget alone is chosen from so many samples on. Fewer often fail to prove a
# real structure, so there it must also have the lowest loss. At 0: public 1, and simulated 1.015 ±
# 0.006. On white noise, a kernel with a range costs 3% to 4% among 30 or 60, and 0.7% among 300.
MIN_SAMPLES_TO_OVERRULE_LOSS = 300

# ---- The transform ----

# The Box-Cox powers that are compared. Zeros allow no power of 0, and would lie far below all the
# other values under one near it. Judgements.
POWERS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
MIN_POWER_WITH_ZEROS = 0.2
# In the Jacobian, a zero stands for this share of the least positive value, as is the custom for
# values below a detection limit.
ZERO_AS_SHARE_OF_LEAST = 0.5
# The log-likelihood that it takes to move the power from 1 to 0, under transform="auto" and where
# the user has asked for a Box-Cox transform. With the first at 0: public 1.008 ± 0.008, and
# simulated 1.000. The second is a judgement.
POWER_CAUTION = 3.0
POWER_CAUTION_IF_REQUESTED = 0.5
# The most turns of fitting the kernel and the power, each given the other. A judgement.
MAX_POWER_ROUNDS = 3
# Values are an amount, whose map is kept from passing below zero, if they are skewed by so much or
# have so many zeros, and if their mean is within FLOOR_REACH of zero. Judgements.
AMOUNT_SKEWNESS = 0.3
AMOUNT_ZEROS = 2

# ---- Fitting a candidate. These are judgements that trade the estimates' precision for time. ----


class Start(NamedTuple):
    """A point from which a likelihood is climbed.

    Attributes
    ----------
    reach : float
        The longest range, in extents.
    nugget : float
        The nugget, as a share of the samples' variance.
    """

    reach: float
    nugget: float


LONG_START = Start(reach=0.2, nugget=0.2)
SHORT_START = Start(reach=0.03, nugget=0.05)
# For the parameters that a candidate cannot take over from the one that it varies.
VARIATION_START = Start(reach=0.3, nugget=0.1)
# The short one of two nested structures starts at the samples' spacing, or at most at this reach.
MAX_NESTED_START_REACH = 0.075
MAX_VECCHIA_TERMS = 8000
MAX_TERMS_ACROSS_LINES = 4000  # an even cover of the samples
# A climb ends when a step promises less log-likelihood than these add up to.
TOLERANCE = 0.02
TOLERANCE_PER_TERM = 2e-5
# Vecchia's neighbours are found afresh for an anisotropy whose ranges differ by this factor.
MIN_ANISOTROPY_FOR_NEW_NEIGHBORS = 4.0

# ---- Calibrating the chosen kernel's sills ----

# The sills are raised by this much times the parameters per sample, as those are only estimates.
# At 0 the CRPS hardly moves, but on the simulated tasks the 95% intervals cover 93.2%, not 94.6%.
INFLATION_PER_PARAMETER = 1.5
# With so many held-out errors, by their effective number, the sills are also scaled until the 95%
# intervals cover at least MIN_COVERAGE of each group of errors, from the surest predictions to the
# least sure. As far as that allows, they cover at most MAX_COVERAGE of all. In a group of 400,
# chance alone moves the coverage by 1.1 percentage points, so a shortfall of 3 is seldom chance.
MIN_ERRORS_FOR_CALIBRATION = 1200
CALIBRATION_GROUPS = 3
MIN_COVERAGE = 0.92
MAX_COVERAGE = 0.97
# Among clusters, the sills move towards the size of the held-out errors over the whole area. A
# squared standardised error counts as at most the first, and the likelihood's sills count as so
# many errors as the second. Judgements.
MAX_SQUARED_ERROR = 4.0
SILL_PRIOR_COUNT = 10
# The sills are scaled by no more than this, up or down. A judgement.
MAX_CALIBRATION_FACTOR = 4.0

# ---- Samples that leave most of their box empty ----

# They do so if the median distance from the box's places to the nearest sample is above so many
# extents, and so many median distances from a sample to the next. On tracks and clusters it was at
# least 0.09 extents, and on 30 to 200 samples at random at most 0.08, and 2 of those distances.
# At 1, which turns the allowance off: tracks and clusters 1.035 ± 0.022, and the 95% intervals
# cover 85.3%, not 92.9%.
FAR_GAP_IN_EXTENTS = 0.08
FAR_GAP_IN_SPACINGS = 3.0
# The range of the long structure that is then added. Its sill has a lognormal prior about the
# samples' variance, with this deviation of the logarithm. A range of 0.25 gives 0.992, but
# covers 91.8%, and half the deviation gives 1.003.
LONG_RANGE_IN_EXTENTS = 0.1
LONG_SILL_LOG_DEVIATION = 1.5
# The likelihood of that sill is taken from so many samples. A judgement.
MAX_SAMPLES_FOR_LONG_SILL = 200
# Such samples get no linear trend, except in a volume with so many separate sites. In simulated
# boreholes with a slope in depth, the trend gained with five holes, and could go wrong with three.
MIN_BOREHOLES_FOR_TREND = 5

# ---- Values that are not normal ----

# Single trials cannot tell the sill of a nugget alone. This one keeps the chance about constant.
SILL_OF_A_CONSTANT_CHANCE = 1e-4
# The powers that are tried as the link of a Poisson rate, unless the pilot's is about the same.
POISSON_POWERS = (0.0, 0.5, 1.0)
MIN_POWER_DIFFERENCE = 0.15
# Among many bounds, this power is tried beside any lower one. A judgement.
MILDER_POWER = 0.3
# What Student's errors must take off the pilot's loss at the readings that are no suspects. On
# real data with heavy tails, such as lead in soil, they take off up to 0.08, and would drop true
# peaks. On data with 2% to 10% of the readings spoiled, they mostly take off 0.13 to 0.77.
MIN_GAIN_FROM_STUDENT = 0.1
# Where over this share of the outliers are high, under a power up to the second, they may well be
# the amount's real tail, which holds much of its total. They are set aside only if they are gross,
# and no more than so many come within that factor of the worst one's score. Judgements.
ONE_SIDED_SHARE = 0.8
MAX_POWER_OF_A_TAIL = 0.3
MAX_SLIPS = 3
SLIP_OVER_TAIL = 4.0
# Fewer samples cannot tell a slip from a peak, and nor can those with non-detects, among which the
# few high values are what was looked for. Such readings are kept, with a note. A judgement.
MIN_SAMPLES_FOR_STUDENT = 20
# Some outlier must also be so far off that normal errors would give it in so few tables.
CHANCE_OF_A_FALSE_OUTLIER = 1e-4

# Samples pile up at their least or largest value if at least so many, and such a share, have it,
# and so many times as many as have any of the next three values. Judgements.
MIN_SAMPLES_IN_A_PILE = 3
MIN_SHARE_IN_A_PILE = 0.05
PILE_RATIO = 3.0
# Fewer show the ceiling of a percentage or a proportion. Many other amounts are rounded to 1.
MIN_SAMPLES_AT_A_WHOLE = {100.0: 2, 1.0: 4}
# A map of values that are never negative gets a floor if their mean is within so many standard
# deviations of zero. Farther off, the floor would change nothing, and only cost time.
FLOOR_REACH = 6.0
# With covariates, only values that are skewed by so much, and whose residuals are too, get the
# floor. Temperatures that fall with the height are not. A judgement.
AMOUNT_SKEWNESS_WITH_COVARIATES = 1.0
