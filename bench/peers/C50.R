# Argument: a CSV file. Prints the seconds to fit ten trials.
table <- read.csv(commandArgs(trailingOnly = TRUE)[1])
features <- table[names(table) != "y"]
suppressMessages(library(C50))
cat(system.time(C5.0(features, factor(table$y), trials = 10))[["elapsed"]])
