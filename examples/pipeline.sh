#!/usr/bin/env bash
# Choose genes in one lymphoma cohort and test them in another.
# For your own data, replace --dataset NAME with --expression FILE --clinical FILE,
# and add --time-unit unless the time column's name shows it. Here the times are in years.
set -euo pipefail
out=results/pipeline

survsel select --dataset chop --out "$out/chop" --overwrite
survsel apply "$out/chop/signature.json" --dataset rchop --times 1,3,5 --rival lasso --out "$out/rchop" --overwrite

echo
echo "The five genes with most weight:"
sed -n 2,6p "$out/chop/genes.csv" | cut -d, -f1

echo "Harrell's C, with its 95% interval:"
awk -F, '$1 == "survsel" && $2 == "harrell_c" { printf "%-16s %.3f (%.3f to %.3f)\n", $7, $3, $4, $5 }' \
  "$out/chop/validation.csv" "$out/rchop/validation.csv"
