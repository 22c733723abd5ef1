# Makes the answers for the circular and pentaspherical models. Run it in this folder.
suppressMessages(library(gstat))
save_case <- function(name, site, locations, model, ...) {
  samples <- read.csv(paste0(site, "_samples.csv"))
  targets <- read.csv(paste0(site, "_targets.csv"))
  result <- krige(value ~ 1, locations, samples, targets, model, debug.level = 0, ...)
  answers <- data.frame(prediction = result$var1.pred, variance = result$var1.var)
  write.csv(answers, paste0(name, ".csv"), row.names = FALSE)
}

save_case("circular", "meuse", ~ x + y, vgm(0.57, "Cir", 800, 0.06))
save_case("circular_nearest_anisotropic", "meuse", ~ x + y,
          vgm(0.57, "Cir", 1100, 0.06, anis = c(35, 0.5)), nmax = 20)
save_case("pentaspherical", "meuse", ~ x + y, vgm(0.6, "Pen", 1100, 0.04))
save_case("pentaspherical_three_d", "cube", ~ x + y + z,
          vgm(1, "Pen", 80, 0.04, anis = c(30, 20, 0, 0.6, 0.25)))
