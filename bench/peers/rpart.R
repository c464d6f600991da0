# Arguments: a CSV file, then its categorical columns. Prints the seconds to fit and to predict.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
for (name in c("y", arguments[-1])) table[[name]] <- factor(table[[name]])
control <- rpart::rpart.control(
  minsplit = 20, minbucket = 7, cp = 0, maxcompete = 0, maxsurrogate = 5, xval = 10, maxdepth = 12
)
fitting <- system.time(tree <- rpart::rpart(y ~ ., table, control = control))[["elapsed"]]
scoring <- min(replicate(3, system.time(predict(tree, table, type = "vector"))[["elapsed"]]))
cat(fitting, scoring)
