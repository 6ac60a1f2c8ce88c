#!/bin/sh
# The JSON API with curl. Start `palace serve`, then run:
#   TOKEN=$(palace token create my-app --app) sh examples/service/curl.sh
set -eu
ada="${URL:-http://127.0.0.1:8765}/v1/users/ada"
call() {
  curl --silent --show-error --fail-with-body --write-out '\n' \
    -H "Authorization: Bearer $TOKEN" -H 'Content-Type: application/json' "$@"
}

call "$ada/turns" -d '{"session": "monday", "messages": [
  {"role": "user", "text": "I am allergic to peanuts."},
  {"role": "assistant", "text": "I will keep that in mind."}]}'
call "$ada/context" -d '{"session": "friday", "prompt": "Order me some Thai food"}'
call "$ada/search" -d '{"query": "peanuts", "limit": 1}'
call "$ada/settings" -X PATCH -d '{"timezone": "Asia/Tokyo"}'
call "$ada" -X DELETE
