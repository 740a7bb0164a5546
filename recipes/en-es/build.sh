#!/usr/bin/env bash
# Trains an English-Spanish model into WORK/student. Run it again to resume.
#
#   recipes/en-es/build.sh DATA WORK
#
# DATA holds train/*.tsv.gz and eval/*.tsv; see README.md. To train on JAX, name a Python
# with recipes/jax-requirements.txt in TRAINING_PYTHON.
set -euo pipefail
export LC_COLLATE=C
recipe=$(dirname "$0") data=$1 work=$2

if [[ ! -d $work/data ]]; then
  python "$recipe/corpora.py" "$data" "$work/corpora"
  # A pair that is in two corpora stays in the first, so ours go first.
  own=("$work"/corpora/{model-labelled,generated}-*.tsv) public=()
  for corpus in "$data"/train/*.tsv.gz; do
    public+=("$work/corpora/$(basename "$corpus" .gz)")
  done
  nmt prepare "${own[@]}" "${public[@]}" --config "$recipe/data.toml" -o "$work/data" \
    --dev "$data/eval/tatoeba-dev.tsv" --dev "$data/eval/pud-dev.tsv" \
    --dev "$data/eval/interface-dev.tsv"
fi

train() {
  [[ -f $work/$1/run.json ]] || "${TRAINING_PYTHON:-python}" -m nmt_model train "$work/data" \
    --config "$recipe/$1.toml" -o "$work/$1" "${@:2}"
}
train teacher
train student --teacher "$work/teacher"
