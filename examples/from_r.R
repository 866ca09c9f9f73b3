# Export a cohort, call survsel, read its results and refit with coxph. Run with: Rscript examples/from_r.R
# survsel must be on PATH. Where it is not, as often in RStudio, put its full path here.
program <- "survsel"
library(survival)

folder <- file.path("results", "from-r")
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
path <- function(...) file.path(folder, ...)

survsel <- function(...) {
  if (system2(program, shQuote(c(...))) != 0) stop("survsel failed; its message is above")
}

# Simulated patients stand in for yours. The first three genes and age affect survival.
simulate <- function(numbers) {
  n <- length(numbers)
  ids <- sprintf("%03d", numbers)
  genes <- c("HLA-A", "NKX2-1", "SEPT2", paste0("GENE", 4:300))
  expression <- matrix(rnorm(length(genes) * n, mean = 8), ncol = n, dimnames = list(genes, ids))
  age <- sample(40:85, n, replace = TRUE)
  death <- rexp(n, exp(colSums((expression[1:3, ] - 8) * c(0.8, -0.8, 0.7)) + 0.03 * (age - 60)) / 4)
  last_seen <- runif(n, 1, 10)
  # The name os_years states the endpoint and the time unit.
  clinical <- data.frame(patient = ids, os_years = pmin(death, last_seen), os_event = death <= last_seen, age)
  list(expression = expression, clinical = clinical)
}

# Writes the two files, and returns the options that name them.
export <- function(cohort, name) {
  files <- path(paste0(name, c("_expression.csv", "_clinical.csv")))
  write.csv(cohort$expression, files[1])
  write.csv(cohort$clinical, files[2], row.names = FALSE)
  c("--expression", files[1], "--clinical", files[2])
}

set.seed(1)
discovery <- simulate(1:200)
external <- simulate(201:350)
survsel("select", export(discovery, "discovery"), "--covariates", "age", "--out", path("selected"), "--overwrite")

# colClasses keeps an ID such as 007 from becoming 7, and check.names = FALSE keeps HLA-A from becoming HLA.A.
genes <- read.csv(path("selected", "genes.csv"), colClasses = c(gene = "character"))
model_data <- read.csv(path("selected", "model_data.csv"), colClasses = c(sample = "character"), check.names = FALSE)
stopifnot(setequal(model_data$sample, discovery$clinical$patient), genes$gene %in% names(model_data))
print(subset(read.csv(path("selected", "validation.csv")), metric == "harrell_c", method:upper), row.names = FALSE)

# An unpenalised refit. Its p-values and concordance are no evidence: these patients chose the genes.
refit <- coxph(Surv(time, event) ~ ., data = model_data[c("time", "event", "age", genes$gene)])
per_sd <- unname(coef(refit)[-1]) * genes$scale
print(data.frame(gene = genes$gene, survsel = genes$coefficient, coxph_apparent = per_sd), row.names = FALSE)

# In new patients the score is fixed beforehand, so coxph's test and interval hold.
survsel("apply", path("selected"), export(external, "external"), "--out", path("applied"), "--overwrite")
scores <- read.csv(path("applied", "risk_scores.csv"), colClasses = c(sample = "character"))
scores$age <- external$clinical$age[match(scores$sample, external$clinical$patient)]
print(summary(coxph(Surv(time, event) ~ gene_score + age, data = scores)))
