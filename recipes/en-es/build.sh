#!/usr/bin/env bash
# Trains the built-in model in WORK, and puts it into the package. Run it again to resume.
#
#   recipes/en-es/build.sh DATA WORK
#
# DATA holds train/*.tsv.gz and eval/*.tsv; see README.md.
set -euo pipefail
export LC_COLLATE=C
recipe=$(dirname "$0") data=$1 work=$2
root=$recipe/../..

if [[ ! -d $work/parent ]]; then
  mkdir -p "$work/released"
  git -C "$root" archive 0f39b0b:nmt_model/pretrained/en-es | tar -x -C "$work/released"
  python "$recipe/corpora.py" "$data" "$work/corpora"
  python "$recipe/parent.py" "$work/released" "$work/parent"
fi

# A pair that is in two corpora stays in the first, so ours go first.
corpora=(
  "$work"/corpora/model-labelled-{daily,everyday,labels,messages,prose,shops,support}.tsv
  "$work"/corpora/generated-{dates,names-alone,numbers,people,steps}.tsv
)
for corpus in "$data"/train/*.tsv.gz; do
  corpora+=("$work/corpora/$(basename "$corpus" .gz)")
done

[[ -f $work/general/run.json ]] || nmt train "${corpora[@]}" --from "$work/parent" \
  --config "$recipe/general.toml" -o "$work/general" --dev "$data/eval/tatoeba-dev.tsv" \
  --dev "$data/eval/pud-dev.tsv" --dev "$data/eval/interface-dev.tsv"

cp "$work"/general/{model.json,model.weights.h5,tokenizer.json,conventions.json} \
  "$work"/general/{word-forms.txt,shortlist.npz} "$root/nmt_model/pretrained/en-es"
cp "$work/general/curves.png" "$root/docs/en-es-curves.png"
