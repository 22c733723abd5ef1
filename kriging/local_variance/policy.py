"""The thresholds and penalties of the local variance, each with its evidence.

Read them as `policy.NAME`, so that a test or a benchmark can change one. The figures are from some
35 tasks: satellite, float, ship-track and terrain data thinned to between 200 and 100,000 samples,
and simulated fields. Those in per cent are changes in the geometric mean of their CRPS.
`python -m benchmarks.calibration` scores a change on some of them. A value that is called a
judgement has not been measured.
"""

# ---- Whether there is a local variance at all ----

# With fewer places, a field of roughness would have only a handful of centres. A judgement.
MIN_PLACES = 50
# Under "auto", the held-out errors must tell as much as so many evenly spread ones. With fewer, the
# factor's noise moved the totals of skewed values, such as a day's rain, by up to a half.
MIN_EFFECTIVE_ERRORS = 60
# The log-likelihood that it must gain on the held-out errors, under "auto". The second part allows
# for the errors of one block being alike. None of eight stationary fields, of 150 to 20,000
# samples, gained as much. At 5 it also came on for the four Jura tasks, and cost them 0.35%.
MIN_GAIN = 8.0
MIN_GAIN_PER_ERROR = 0.002
# Under "auto", at most this share of the samples may tie at the least value. Errors among zeros
# are all but zero, and no measure of a normal field's roughness: on counts of seabirds, the factor
# fell to 0.002 there, and the map's total doubled.
MAX_SHARE_AT_THE_FLOOR = 1 / 3

# ---- The fields of roughness ----

# For each field: how many times the samples are thinned, and how many errors a centre stands for.
# Finer, coarser and more fields each changed the CRPS by under 0.2%, and two fields cost 0.5% on
# the largest tasks.
ROUGHNESS_SCALES = ((1, 3), (1, 16), (8, 3), (64, 3))
# A centre reaches as far as so many others. From 5 to 12, the CRPS moves by under 0.3%.
CENTRES_WITHIN_REACH = 6
# On a map, the fields follow the kernel's anisotropy only up to this ratio. A field that is smooth
# along one direction may well be rougher at one end of it. At 1 the largest tasks lost 0.9%, and
# with no limit, simulated fields of that kind lost 0.02 of their mean log score.
MAX_ANISOTROPY = 4.0
MIN_CENTRES = 8  # of a field; a judgement
NEIGHBOURS = 15  # from which each sample is kriged; from 7 to 19 the CRPS is the same
MAX_SAMPLES_FOR_ROUGHNESS = 120_000  # an even cover; a judgement that trades detail for time
# Larger errors count as this quantile of them all. At 0.97 and at 0.9995, the largest tasks lost
# 0.3% to 0.4%.
LARGEST_ERROR_QUANTILE = 0.995

# ---- The held-out errors ----

# The side of the widest blocks, in typical distances from a place to its nearest sample, and the
# limit to that side, in extents. At 4 and 0.1, the largest tasks lost 0.5%.
BLOCK_SIDE_IN_GAPS = 7.0
MAX_BLOCK_SIDE = 1 / 7
# The blocks' sides, as shares of the widest. With two sides, the largest tasks lost 0.9%.
BLOCK_SIDES = (1.0, 0.4, 0.15)
# Where the samples lie on lines, those take the place of the smallest blocks, with so many times a
# size's share of the samples. On ship tracks, the intervals of other tracks held too few at 2, and
# too many with lines alone.
LINE_SHARES = 3
# With 5, the samples that are left are too sparse: the coverage by fifths was 6% farther off.
FOLDS = 10
# A solver that starts afresh for each fold predicts enough of them for so many errors, within these
# bounds, or fewer where their samples would add up to more than the next number. These and the last
# are judgements that trade precision for time.
WANTED_ERRORS = 4000
FOLDS_OF_PATCHES = (3, 5)
MAX_SAMPLES_IN_ALL_FOLDS = 800_000
MAX_ERRORS = 10_000

# ---- The regression, whose coefficients act on the logarithm of the variance ----

# The knots, as quantiles of the held-out variances, and the two of them between which a field's
# coefficient changes. A third knot for the fields gained nothing.
KNOT_QUANTILES = (0.02, 0.1, 0.35, 0.65, 0.9, 0.98)
ROUGHNESS_KNOTS = (1, 4)
# The priors' standard deviations: of the level, of its step from knot to knot, and of a field's
# coefficient. Halving the second or moving the third by half changes the CRPS by under 0.1%.
# The first is a judgement.
LEVEL_SPREAD = 0.45
LEVEL_STEP_SPREAD = 0.3
ROUGHNESS_SPREAD = 1.0
# The errors of one block are alike, so many errors say less than their number. A judgement.
ERRORS_THAT_DOUBLE_THE_PENALTIES = 10_000
# A factor below 1 has returned to 1 at so many times the largest held-out variance. A judgement.
FAR_VARIANCE_RATIO = 4.0
# The factor is multiplied by the first plus the second over the number of errors. It is fitted to
# those same errors, and is too small just inside the edge of rough ground. With neither, 95%
# intervals held 94.3% of fresh samples. At 1.04 they held 95.1%, and at 1.12 they hold 95.7% for
# 0.1% more CRPS. The larger value is for the worst regions, which it lifts by about a point.
INFLATION = 1.12
INFLATION_TIMES_ERRORS = 10.0
# Under a curved transform, the factor is raised to the first of these powers at which the held-out
# RMSE grows by no more than the ratio, and the bias by no more than that share of it. Judgements.
STRENGTHS = (1.0, 0.75, 0.5, 0.25)
MAX_RMSE_RATIO = 1.02
MAX_ADDED_BIAS = 0.03

# ---- The tails. These are judgements. ----

# The central intervals whose shares of the held-out errors are matched.
MATCHED_INTERVALS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.995)
MAX_TAIL_RATIO = 8.0
TAIL_PENALTY = 1.0  # the log-likelihood that any tails must gain over the normal's
# Under a curved transform, heavy tails move the mean, and with it a map's totals. They may move the
# map's mean, and that of a target far from all samples, by so many of the values' mean deviations.
MAX_SHIFT_OF_MAP = 0.015
MAX_FAR_SHIFT = 0.2

# With a larger share of non-detects and samples at a limit, no local variance is learnt. The error
# at such a sample is not seen, and its pseudo-observation's is too small. A judgement.
MAX_SHARE_OF_BOUNDS = 0.1
