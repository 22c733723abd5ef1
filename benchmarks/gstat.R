# Times gstat. The arguments are NAME=VALUE, as peers.py gives them.
suppressMessages({
  library(sp)
  library(gstat)
})
pairs <- do.call(rbind, strsplit(commandArgs(trailingOnly = TRUE), "="))
given <- lapply(setNames(as.list(pairs[, 2]), pairs[, 1]), type.convert, as.is = TRUE)
job <- given$job

read_points <- function(name, columns) {
  path <- file.path(given$folder, name)
  numbers <- readBin(path, "double", file.size(path) / 8)
  table <- as.data.frame(matrix(numbers, ncol = length(columns), byrow = TRUE))
  names(table) <- columns
  coordinates(table) <- ~ x + y
  table
}

timed <- job == "space_time"
samples <- read_points("samples", c("x", "y", if (timed) "day", "value", if (job == "cokrige") "other"))
if (!job %in% c("validate", "variogram")) targets <- read_points("targets", c("x", "y", if (timed) "day"))
block <- if (given$block > 0) rep(given$block, 2) else numeric(0)
most <- if (given$neighbors == "all") Inf else given$neighbors

if (timed) {
  suppressMessages(library(spacetime))
  as_dates <- function(days) as.POSIXct("2020-01-01", tz = "UTC") + 86400 * days
  samples <- STIDF(geometry(samples), as_dates(samples$day), data.frame(value = samples$value))
  targets <- STF(geometry(targets[targets$day == targets$day[1], ]), as_dates(unique(targets$day)))
  space <- vgm(1, "Exp", given$range)
  time <- vgm(1, "Exp", 5)
  model <- switch(given$family,
    metric = vgmST("metric", joint = vgm(1, "Exp", given$range, given$nugget), stAni = 30),
    separable = vgmST("separable", space = space, time = time, sill = 1),
    productSum = vgmST("productSum", space = space, time = time, k = 2)
  )
  attr(model, "temporal unit") <- "days"
} else {
  model <- vgm(1, substr(given$family, 1, 3), given$range, given$nugget)
}

cokrige <- function() {
  g <- gstat(NULL, "var1", value ~ 1, samples[!is.na(samples$value), ], model = model, nmax = most)
  g <- gstat(g, "b", other ~ 1, samples, model = vgm(0.5, "Exp", given$range, 0.2), nmax = most)
  g <- gstat(g, c("var1", "b"), model = vgm(0.6, "Exp", given$range, 0.06))
  predict(g, targets, debug.level = 0)
}

seconds <- c()
while (sum(seconds) < 1) {
  start <- Sys.time()
  result <- switch(job,
    krige = krige(value ~ 1, samples, targets, model, nmax = most, block = block, debug.level = 0),
    simulate = krige(value ~ 1, samples, targets, model, nmax = most, nsim = given$draws, debug.level = 0),
    validate = krige.cv(value ~ 1, samples, model, nmax = most, verbose = FALSE),
    variogram = variogram(value ~ 1, samples, cutoff = given$cutoff, width = given$cutoff / 15),
    cokrige = cokrige(),
    space_time = krigeST(value ~ 1, samples, targets, model, nmax = most, stAni = 30 / 86400,
                         computeVar = TRUE, progress = FALSE)
  )
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
answer <- switch(job,
  variogram = result$gamma,
  simulate = unlist(result@data, use.names = FALSE),
  c(result$var1.pred, result$var1.var)
)
writeBin(c(min(seconds), answer), file.path(given$folder, "results"))
