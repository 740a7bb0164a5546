#!/usr/bin/env bash
# Translates the lines of standard input over the REST API. Needs curl 7.76 or later, and jq.
#
#   translate.sh [http://localhost:8501/v1/models/nmt]
set -euo pipefail
model_url=${1:-http://localhost:8501/v1/models/nmt}
batch_rows=64 # so that each request ends well within the server's 30 seconds

# jq writes the JSON, so quotes and backslashes in the text are safe.
jq --raw-input --null-input --compact-output --argjson rows "$batch_rows" \
  '[inputs | rtrimstr("\r")] | range(0; length; $rows) as $i | {instances: .[$i:$i + $rows]}' |
  {
    line=1
    while read -r request; do
      reply=$(curl --silent --show-error --fail-with-body --max-time 40 \
        --header 'Content-Type: application/json' --data-binary @- \
        --url "$model_url:predict" <<<"$request") || {
        echo "$reply" >&2
        exit 1
      }
      jq --raw-output '.predictions[].translation' <<<"$reply"
      jq --raw-output --argjson first "$line" '.predictions | to_entries[]
        | select(.value.status != "ok") | "line \($first + .key): \(.value.status)"' <<<"$reply" >&2
      line=$((line + batch_rows))
    done
  }
