#!/usr/bin/env bash
# The GitHub Action: builds this checkout if need be, and runs `stowage check` with the inputs that action.yml lists.
set -euo pipefail

home=$(cd "$(dirname "$0")/.." && pwd)

annotate() {
  local message=${2//'%'/%25}
  message=${message//$'\r'/%0D}
  echo "::$1 title=Stowage::${message//$'\n'/%0A}"
}

fail() {
  annotate error "$1"
  exit 2
}

is_on() {
  [[ ${2:-false} == true || ${2:-false} == false ]] || fail "The input $1 must be true or false."
  [[ ${2:-} == true ]]
}

paths=()
while read -r path; do
  [[ -z $path ]] || paths+=("$path")
done <<<"${INPUT_PATH:-}"
input=${INPUT_STDIN_FILE:-/dev/null}
[[ -z ${INPUT_STDIN_FILE:-} ]] || paths+=(-)
[[ ${#paths[@]} -gt 0 ]] || fail 'Set the input path or stdin-file.'
[[ -r $input && ! -d $input ]] || fail "The stdin-file $input cannot be read."

if is_on no-cluster "${INPUT_NO_CLUSTER:-}"; then
  [[ -z ${INPUT_CLUSTER:-} ]] || fail 'Set the input cluster or no-cluster, but not both.'
  flags=(--no-cluster)
else
  [[ -n ${INPUT_CLUSTER:-} ]] || fail 'Set the input cluster to a snapshot, or no-cluster to true.'
  flags=("--cluster=$INPUT_CLUSTER")
fi
[[ -z ${INPUT_MAX_AGE:-} ]] || flags+=("--max-age=$INPUT_MAX_AGE")
[[ -z ${INPUT_CONFIG:-} ]] || flags+=("--config=$INPUT_CONFIG")
[[ -z ${INPUT_NAMESPACE:-} ]] || flags+=("--namespace=$INPUT_NAMESPACE")
[[ -z ${INPUT_MODE:-} ]] || flags+=("--mode=$INPUT_MODE")
[[ -z ${INPUT_IGNORE:-} ]] || flags+=("--ignore=$INPUT_IGNORE")
[[ -z ${INPUT_STDIN_NAME:-} ]] || flags+=("--stdin-name=$INPUT_STDIN_NAME")
! is_on strict "${INPUT_STRICT:-}" || flags+=(--strict)
while read -r glob; do
  [[ -z $glob ]] || flags+=("--exclude=$glob")
done <<<"${INPUT_EXCLUDE:-}"

stowage() { bash "$home/scripts/stowage" "$@"; }
stowage --version >/dev/null || fail 'Stowage could not be built. It needs Node 20.19 or later, and npm.'

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

find_base() {
  local path status=0
  # The commit has nothing to compare rendered text, or a path outside the working directory, with.
  for path in "${paths[@]}"; do [[ $path != - && $path != /* && $path != ..* ]] || return 0; done
  bash "$home/scripts/action-base.sh" "$scratch/base" 2>"$scratch/messages" || status=$?
  if ((status == 0)); then
    path=$scratch/base/$(git rev-parse --show-prefix)
    # It tells Stowage that the folder is a whole checkout, in which a path may be missing.
    mkdir -p "$path/.git"
    flags+=("--base=$path")
  elif ((status != 3)); then
    annotate warning "The base was not found, so every finding counts as new. $(<"$scratch/messages")"
  fi
}

case ${INPUT_BASE:-auto} in
auto) find_base ;;
none) ;;
*) flags+=("--base=$INPUT_BASE") ;;
esac

check() { stowage check "${flags[@]}" --output "$1" -- "${paths[@]}" <"$input" 2>"$scratch/messages"; }

status=0
check github >"$scratch/annotations" || status=$?
# Only a check that could not run prints nothing.
[[ -s $scratch/annotations ]] || fail "$(<"$scratch/messages")"
# These may quote the user's text, in which the runner would obey ##[.
sed 's/##\[/## [/g' "$scratch/messages"
! grep -q 'the base cannot be checked' "$scratch/messages" ||
  annotate warning 'A part of the base cannot be checked, so its changes and deletions are not seen. The log says which.'
cat "$scratch/annotations"

if [[ -n ${INPUT_SARIF_FILE:-} ]]; then
  check sarif >"$scratch/sarif" || [[ -s $scratch/sarif ]] || fail "$(<"$scratch/messages")"
  cp -- "$scratch/sarif" "$INPUT_SARIF_FILE" 2>/dev/null || fail "The sarif-file $INPUT_SARIF_FILE cannot be written."
fi
exit "$status"
