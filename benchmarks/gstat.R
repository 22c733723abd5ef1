# Times gstat. Arguments: a folder of inputs, family, range, nugget, neighbours, job, cutoff, draws,
# and the side of a block.
suppressMessages({
  library(sp)
  library(gstat)
})
arguments <- commandArgs(trailingOnly = TRUE)

read_points <- function(name, columns) {
  path <- file.path(arguments[1], name)
  numbers <- readBin(path, "double", file.size(path) / 8)
  table <- as.data.frame(matrix(numbers, ncol = length(columns), byrow = TRUE))
  names(table) <- columns
  coordinates(table) <- ~ x + y
  table
}

samples <- read_points("samples", c("x", "y", "value"))
job <- arguments[6]
cutoff <- as.numeric(arguments[7])
block <- if (as.numeric(arguments[9]) > 0) rep(as.numeric(arguments[9]), 2) else numeric(0)
draws <- as.numeric(arguments[8])
if (job %in% c("krige", "simulate")) targets <- read_points("targets", c("x", "y"))
model <- vgm(1, arguments[2], as.numeric(arguments[3]), as.numeric(arguments[4]))
most <- if (arguments[5] == "all") Inf else as.numeric(arguments[5])

seconds <- c()
while (sum(seconds) < 1) {
  start <- Sys.time()
  result <- switch(job,
    krige = krige(value ~ 1, samples, targets, model, nmax = most, block = block, debug.level = 0),
    simulate = krige(value ~ 1, samples, targets, model, nmax = most, nsim = draws, debug.level = 0),
    validate = krige.cv(value ~ 1, samples, model, nmax = most, verbose = FALSE),
    variogram = variogram(value ~ 1, samples, cutoff = cutoff, width = cutoff / 15)
  )
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
answer <- switch(job,
  variogram = result$gamma,
  simulate = unlist(result@data, use.names = FALSE),
  c(result$var1.pred, result$var1.var)
)
writeBin(c(min(seconds), answer), file.path(arguments[1], "results"))
