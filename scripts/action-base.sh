#!/usr/bin/env bash
# Writes the files of the commit that the workflow's change starts from into the folder $1.
# Exits 0 if it has, 3 if the event has no such commit, and otherwise says on standard error why it could not.
set -euo pipefail

event() { node -p "JSON.parse(fs.readFileSync(process.env.GITHUB_EVENT_PATH, 'utf8')).$1 ?? ''"; }

fetch() {
  git cat-file -e "$1^{commit}" 2>/dev/null && return
  local depth=()
  # --depth would make a whole clone shallow.
  [[ $(git rev-parse --is-shallow-repository) == false ]] || depth=(--depth=1)
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags "${depth[@]}" origin "$1"
}

case ${GITHUB_EVENT_NAME:-} in
pull_request | pull_request_target)
  # A shallow commit still names its parents.
  mapfile -t parents < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p')
  if [[ ${parents[1]:-} == "$(event 'pull_request.head.sha')" ]]; then
    commit=${parents[0]}
  else
    # What the target branch has gained since the fork would look like a deletion.
    target=$(event 'pull_request.base.sha')
    fetch "$target"
    commit=$(git merge-base HEAD "$target") || { echo 'Check out with fetch-depth: 0.' >&2 && exit 1; }
  fi
  ;;
merge_group) commit=$(event 'merge_group.base_sha') ;;
push) commit=$(event 'before') ;;
*) exit 3 ;;
esac
# A new branch comes from the commit 000…0.
[[ $commit =~ ^[0-9a-f]*[1-9a-f][0-9a-f]*$ ]] || exit 3

fetch "$commit"
# An index of its own leaves the checkout as it is.
export GIT_INDEX_FILE=$1.index
cd "$(git rev-parse --show-toplevel)"
git -c core.sparseCheckout=false read-tree "$commit"
git checkout-index --all --prefix="$1/"

# Git seldom has a chart's dependencies. Those that the workflow has built serve the base too, if they are the same.
git ls-files -z -- Chart.yaml '*/Chart.yaml' | while IFS= read -rd '' file; do
  chart=$(dirname -- "$file")
  [[ -d $chart/charts && -f $1/$file ]] || continue
  [[ ! -f $1/$chart/Chart.lock ]] || file=$chart/Chart.lock
  if cmp -s -- "$file" "$1/$file"; then
    mkdir -p "$1/$chart/charts"
    find "./$chart/charts" -maxdepth 1 -name '*.tgz' -exec cp -- {} "$1/$chart/charts/" ';'
  fi
done
