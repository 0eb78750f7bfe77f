"""Names for the rows of the arrays that kernels hand to each other."""

# What a loss's `terms` kernel fills, for each example: f = ψ(score), ψ′, ψ″, and the loss q with q′ and q″ in f.
OUTPUT, OUTPUT_SLOPE, OUTPUT_CURVATURE, LOSS, LOSS_SLOPE, LOSS_CURVATURE = range(TERM_ROWS := 6)
# An optimiser's weights for one stride of leave-one-out: Δ ← KEPT · Δ + J (ON_OLD · old slope + ON_NEW · new slope).
KEPT, ON_OLD, ON_NEW = range(STRIDE_ROWS := 3)
# The numbers that an optimiser may keep for each parameter.
MEMORY_ROWS = 4
