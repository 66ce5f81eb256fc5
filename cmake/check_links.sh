#!/usr/bin/env bash
# Checks that each relative link of a Markdown page leads to a file, and to a heading if it names one.
# Usage: check_links.sh PAGE...
# shellcheck disable=SC2016 # The backquotes are the pages'
set -euo pipefail

# Empties the lines of code blocks, so that the others keep their numbers.
prose() { sed '/^```/,/^```/ s/.*//' "$1"; }

# As GitHub makes them, with a count behind a heading that repeats.
anchors() {
    prose "$1" | sed -nE 's/^#+ +//p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' |
        awk '{ print seen[$0] ? $0 "-" seen[$0] : $0; seen[$0]++ }'
}

# LINE:TARGET for each link that has no scheme.
links() { prose "$1" | sed 's/`[^`]*`//g' | grep -noP '\]\(\K[^):]+(?=\))'; }

status=0
for page in "$@"; do
    test -r "$page"
    while IFS=: read -r line link; do
        file=${link%%#*}
        target=${file:+$(dirname "$page")/$file}
        if [[ ! -e ${target:=$page} ]]; then
            echo "$page:$line: there is no file $file"
            status=1
        elif [[ $link == *'#'* ]] && ! anchors "$target" | grep -xF -- "${link#*#}" >/dev/null; then
            echo "$page:$line: there is no heading $link"
            status=1
        fi
    done < <(links "$page")
done
exit "$status"
