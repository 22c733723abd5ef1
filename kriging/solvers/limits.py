"""The sizes at which one method takes over from another.

Read them as `limits.NAME`, and never import one by name: a test that changes a limit must reach
every user of it. Only `MAX_EXACT_SAMPLES` and `MAX_PATCH_DIMS` choose a model's method. They are
read when the model is fitted, and changing them does not alter a model that has its method.
"""

# Up to this many samples, neighbors="auto" is exact kriging. Their factor takes 0.4 GB and some
# seconds, and both grow much faster than the number of samples.
MAX_EXACT_SAMPLES = 10_000

# Patches serve up to this many dimensions. In more, neighbouring patches would hardly overlap.
MAX_PATCH_DIMS = 3

# Patches validate at most this many folds, as each fold takes a new tree and a new trend.
# The number is a judgement.
MAX_PATCH_FOLDS = 25

# With errors of groups, a local solver validates at most this many folds, as each takes a new
# estimate of those errors. The number is a judgement.
MAX_LEVELLED_FOLDS = 25

# A moving window may hold this many samples. Each target can need a factor of its own, which at
# this size takes over a billion multiply-adds. The number is a judgement.
MAX_WINDOW_SAMPLES = 2000

# A local solver has no joint covariance, and a moving window has no global trend. Those come from
# a dense system of at most this many samples, whose factor takes 0.4 GB.
MAX_DENSE_POSTERIOR_SAMPLES = 10_000

# Up to this many candidate sites, a sampling design computes their whole covariance, which takes
# 72 MB. With more, it computes one column for each pick. The number is a judgement.
MAX_SITES_FOR_WHOLE_COVARIANCE = 3000

# Up to this many targets, exact kriging draws from their joint covariance, whose cost grows as the
# cube of their number. With more, it conditions draws from the prior. The number is a judgement.
MAX_JOINT_DRAW_TARGETS = 1500

# Up to this many places, draws from the prior factor the whole covariance, which takes 72 MB. With
# more, they go in sequence or by a product's factors. The number is a judgement.
MAX_EXACT_DRAW_PLACES = 3000
