# config/studies/noise_by_target.yaml in SimDesign, on two cores. Usage: Rscript factorial.R REPLICATES OUTPUT.csv
suppressPackageStartupMessages(library(SimDesign))
given <- commandArgs(trailingOnly = TRUE)
largest <- 8
folds <- 5

target_at <- function(name, x) if (name == "sine") sinpi(x) else 2 * abs(x - 0.3)

orthonormal_legendre <- function(x) {
  columns <- matrix(1, length(x), largest)
  columns[, 2] <- sqrt(3) * x
  for (k in 2:(largest - 1)) {
    columns[, k + 1] <- (x * columns[, k] - coupling[k - 1] * columns[, k - 1]) / coupling[k]
  }
  columns
}
coupling <- seq_len(largest) / sqrt(4 * seq_len(largest)^2 - 1)

# The basis is orthonormal, so a fit's excess error is its squared distance from the target's projection.
midpoints <- seq(-1 + 5e-5, 1, by = 1e-4)
projections <- sapply(c("sine", "kink"), function(name) {
  crossprod(orthonormal_legendre(midpoints), target_at(name, midpoints)) / length(midpoints)
})

# One decomposition serves every size: column d of the result is the fit with d terms.
triangle <- 1 * (row(diag(largest)) <= col(diag(largest)))
fit_every_size <- function(design, y) {
  fit <- .lm.fit(design, y)
  backsolve(fit$qr, triangle * fit$effects[seq_len(largest)], k = largest)
}

Generate <- function(condition, fixed_objects) {
  x <- runif(condition$n, -1, 1)
  list(design = orthonormal_legendre(x), y = rnorm(condition$n, target_at(condition$target, x), condition$sd))
}

Analyse <- function(condition, dat, fixed_objects) {
  n <- condition$n
  fits <- fit_every_size(dat$design, dat$y)
  misfit <- n * log(colSums((dat$design %*% fits - dat$y)^2))
  held_out <- numeric(largest)
  for (k in seq_len(folds)) {
    rows <- ((k - 1) * n / folds + 1):(k * n / folds)
    without <- fit_every_size(dat$design[-rows, ], dat$y[-rows])
    held_out <- held_out + colSums((dat$design[rows, ] %*% without - dat$y[rows])^2)
  }
  sizes <- seq_len(largest)
  chosen <- c(which.min(misfit + 2 * sizes), which.min(misfit + log(n) * sizes), which.min(held_out))
  setNames(colSums((fits[, chosen] - projections[, condition$target])^2), c("aic", "bic", "cv"))
}

Summarise <- function(condition, results, fixed_objects) {
  c(mean = colMeans(results), se = sapply(results, sd) / sqrt(nrow(results)))
}

conditions <- createDesign(target = c("sine", "kink"), sd = c(0.1, 0.2, 0.5, 1, 2), n = c(100, 400, 1600))
estimates <- runSimulation(
  design = conditions, replications = as.integer(given[1]), generate = Generate, analyse = Analyse,
  summarise = Summarise, parallel = TRUE, ncores = 2, save = FALSE, verbose = FALSE
)
write.csv(estimates, given[2], row.names = FALSE)
