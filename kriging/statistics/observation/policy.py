"""The thresholds of the pseudo-observations, each with its evidence.

Read them as `policy.NAME` at the time of use, so that a test which changes one reaches every user.
"""

# ---- Expectation propagation ----

# A sweep moves each pseudo-observation by this share of the way to its new value. All of them move
# at once, so whole steps overshoot where many neighbours say the same.
DAMPING = 0.8
# The sweeps end when the posterior means move by less than this many standard deviations, in the
# root mean square. The rough tolerance serves while a kernel is estimated.
FINE_TOLERANCE = 2e-3
TOLERANCE_WITH_NEIGHBOURS = 1e-2  # whose cavities are off by more than that
ROUGH_TOLERANCE = 3e-2
MAX_SWEEPS = 60
# The noise of a pseudo-observation lies between these multiples of its cavity's variance.
MIN_NOISE_RATIO = 1e-8
MAX_NOISE_RATIO = 1e4

# Up to so many samples, the cavities are exact. With more, each is kriged from its nearest samples.
MAX_SAMPLES_FOR_EXACT_CAVITIES = 300
CAVITY_NEIGHBOURS = 31  # with the sample itself, whole blocks of four
SAMPLES_FOR_THE_TREND = 1500  # unless the bounds are many; a judgement

# From this share of the samples on, non-detects and ties are many. Fewer ties are taken for exact
# values while a model is chosen, which saves time. The chosen model takes them for bounds.
MANY_BOUNDS = 0.05

# The prior variance of a covariate's or a class's effect, in variances of the whole field. A
# judgement: much more would let a class with one zero have a larger mean than all the samples.
TREND_PRIOR_VARIANCE = 2.0

# ---- Estimating a kernel ----

# The kernel and the pseudo-observations are updated in turn, until no parameter's logarithm moves
# by more than this, or for so many rounds. Judgements.
SETTLED_STEP = 0.05
MAX_ROUNDS = 8
MAX_SAMPLES_FOR_THE_MARGINAL = 5000  # which only gives a start, and the unit of the sills

# ---- Student's errors ----

FREEDOM = 2.0  # of a bad reading's error. So few allow for slips of any size in one table
MIN_SCALE_OF_BAD_READINGS = 5.0  # in standard deviations of a typical cavity
MAX_SHARE_OF_BAD_READINGS = 0.3

# A reading is compared with the median of so many neighbours. It is a suspect if it lies so many
# robust standard deviations from that. Among normal values, 1 in 150,000 would.
COMPARED_NEIGHBOURS = 8
SUSPECT_SCORE = 4.5
# Below this score it is never taken for bad. Otherwise the bad share swallows the tails of a real
# field: 76 of Jura's nickel values were, with 18 spoiled.
DOUBTFUL_SCORE = 2.5
# Of more samples, only an even cover of so many and the most extreme ones are screened at first.
MAX_SCREENED_SAMPLES = 4000
SCREENED_EXTREMES = 200
# A reading stands off if it lies so many robust standard deviations from the median of so many
# neighbours. One of its nearest neighbours supports it if that stands off on the same side, by at
# least one of the shares of its own distance. It is safe if bad readings, which meet by chance,
# would give no more than so many of a table's readings as much support. These are judgements.
BACKGROUND_NEIGHBOURS = 24
STANDING_OFF_SCORE = 3.0
SUPPORTING_NEIGHBOURS = 6
SUPPORTING_SHARES = 0.1, 0.5
MAX_SUPPORTED_BY_CHANCE = 0.02
# Student's errors are tried if the suspects add this share to the others' squared differences. On
# 30 sets of real data, some of them spoiled, they won only where it was over 1.2.
MIN_EXCESS_OF_SUSPECTS = 0.4
# They are not if so many readings on rough ground differ as much, for each suspect. Ocean floats
# have 2.8 and gain nothing. With 2% of their readings spoiled, they have 1.8.
MAX_ROUGH_PER_SUSPECT = 2.5
# They are also tried if some scores pass the first, and all the others by the second. Judgements.
GROSS_SCORE = 7.0
GROSS_RATIO = 1.6
MIN_SAMPLES_FOR_OUTLIERS = 8  # and for each far value
# Values count as an amount, whose powers are compared, if no more than this share is negative.
MAX_SHARE_OF_NEGATIVE_SLIPS = 0.02

# ---- Far values. These are judgements, held by the showers and the slips in the tests. ----

MAX_FAR_VALUES = 3  # at either end. More are a population of their own
FAR_GAP = 3.0  # between them and the others, in the range of those others
# Amounts whose logarithms have a larger standard deviation span orders of magnitude, as in a plume,
# and no value is far from them.
WIDE_LOG_SPREAD = 1.0
# Where a third of the values are zero, the others' range says less of what is possible: on a day of
# drizzle up to 1 mm, one gauge may catch 50 mm. With few distinct amounts it says next to nothing,
# as a trace of 0.01 mm may be the only other reading. The gaps must then be so many times as wide.
DRY_SHARE = 1 / 3
MANY_AMOUNTS = 10
GAP_FACTOR_WITH_MANY_AMOUNTS = 8.0
GAP_FACTOR_WITH_FEW_AMOUNTS = 4000.0
