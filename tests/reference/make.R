# Makes the answers for cokriging in a window, the cross-variogram and space-time kriging.
# Run it in this folder.
suppressMessages({
  library(sp)
  library(spacetime)
  library(gstat)
})
save_as <- function(name, ...) write.csv(data.frame(...), name, row.names = FALSE)

meuse <- read.csv("meuse_samples.csv")
targets <- read.csv("meuse_targets.csv")
coordinates(meuse) <- ~ x + y
coordinates(targets) <- ~ x + y
cokriging <- function(formula, ...) {
  g <- gstat(NULL, "a", update(formula, value ~ .), meuse[seq(1, 155, 3), ],
             model = vgm(0.59, "Sph", 900, 0.05), ...)
  g <- gstat(g, "b", update(formula, log_copper ~ .), meuse, model = vgm(0.24, "Sph", 900, 0.06), ...)
  gstat(g, c("a", "b"), model = vgm(0.35, "Sph", 900, 0.04))
}
found <- predict(cokriging(~1, nmax = 12), targets, debug.level = 0)
save_as("cokriging_nearest_12.csv", prediction = found$a.pred, variance = found$a.var)
found <- predict(cokriging(~ x + y), targets, debug.level = 0)
save_as("cokriging_linear_trend.csv", prediction = found$a.pred, variance = found$a.var)
found <- predict(cokriging(~1), targets, block = c(100, 100), debug.level = 0)
save_as("cokriging_block.csv", prediction = found$a.pred, variance = found$a.var)

both <- gstat(gstat(NULL, "a", value ~ 1, meuse), "b", log_copper ~ 1, meuse)
found <- subset(variogram(both), id == "a.b")
save_as("variogram_cross.csv", pairs = found$np / 2, distance = found$dist, gamma = found$gamma)

set.seed(1)
stations <- round(matrix(runif(30, 0, 1000), ncol = 2))
rows <- expand.grid(station = 1:15, day = c(0:6, 9))[-sample(120, 20), ]
as_points <- function(xy, days) {
  STI(SpatialPoints(xy), as.POSIXct("2020-02-25", tz = "UTC") + 86400 * days)
}
xy <- stations[rows$station, ]
value <- round(sin(xy[, 1] / 200 + rows$day / 3) + xy[, 2] / 900 + rnorm(100, 0, 0.2), 3)
where <- as_points(xy, rows$day)
samples <- STIDF(where@sp, where@time, data.frame(value))
days <- rep(c(1, 2.5, 7, 9), each = 10)
at <- round(matrix(runif(80, 0, 1000), ncol = 2))
at[seq(11, 30, 4), ] <- stations[1:5, ]
stamp <- function(points) format(index(points@time), "%Y-%m-%d %H:%M")
save_as("time_samples.csv", x = xy[, 1], y = xy[, 2], date = stamp(where), value)
save_as("time_targets.csv", x = at[, 1], y = at[, 2], date = stamp(as_points(at, days)))
models <- list(
  metric = vgmST("metric", joint = vgm(0.8, "Exp", 400, 0.1), stAni = 120),
  separable = vgmST("separable", space = vgm(0.9, "Sph", 700, 0.1), time = vgm(0.8, "Exp", 3, 0.2),
                    sill = 1.5),
  product_sum = vgmST("productSum", space = vgm(0.4, "Exp", 300, 0.05),
                      time = vgm(0.3, "Sph", 6, 0.02), k = 2)
)
for (name in names(models)) {
  model <- models[[name]]
  attr(model, "temporal unit") <- "days"
  found <- krigeST(value ~ 1, samples, as_points(at, days), model, computeVar = TRUE)
  save_as(paste0("time_", name, ".csv"), prediction = found$var1.pred, variance = found$var1.var)
}
