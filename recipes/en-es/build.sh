#!/usr/bin/env bash
# Trains an English-Spanish model into WORK/focused. Run it again to resume.
#
#   recipes/en-es/build.sh DATA WORK
#
# DATA holds train/*.tsv.gz and eval/*.tsv; see README.md.
set -euo pipefail
export LC_COLLATE=C
recipe=$(dirname "$0") data=$1 work=$2

if [[ ! -d $work/parent ]]; then
  mkdir -p "$work/released"
  git -C "$recipe/../.." archive 0f39b0b:nmt_model/pretrained/en-es | tar -x -C "$work/released"
  python "$recipe/corpora.py" "$data" "$work/corpora"
  python "$recipe/parent.py" "$work/released" "$work/parent"
fi

# A pair that is in two corpora stays in the first, so ours go first.
corpora=(
  "$work"/corpora/model-labelled-{daily,everyday,labels,prose,support}.tsv
  "$work"/corpora/generated-{dates,names-alone,numbers,people}.tsv
)
for corpus in "$data"/train/*.tsv.gz; do
  corpora+=("$work/corpora/$(basename "$corpus" .gz)")
done

train() {
  [[ -f $work/$1/run.json ]] || nmt train "${@:3}" "${corpora[@]}" --from "$work/$2" \
    --config "$recipe/$1.toml" -o "$work/$1" --dev "$data/eval/tatoeba-dev.tsv" \
    --dev "$data/eval/pud-dev.tsv" --dev "$data/eval/interface-dev.tsv"
}
train general parent
train focused general "$work"/corpora/model-labelled-{messages,shops}.tsv \
  "$work/corpora/generated-steps.tsv"
