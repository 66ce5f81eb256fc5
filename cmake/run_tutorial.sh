#!/usr/bin/env bash
# Runs the `sh` blocks of a page in order, in an empty folder, as a reader would.
# Usage: run_tutorial.sh PAGE PROGRAM
# shellcheck disable=SC2016 # The dollar signs and backquotes are the page's
set -euo pipefail
page=$(readlink -f "$1")
PATH=$(dirname "$(readlink -f "$2")"):$PATH

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
ln -s "$(dirname "$page")/../vectors" vectors

sed -n '/^```sh$/,/^```$/ { /^```/d; p }' "$page" >.commands
grep -q stormsim .commands
# A command that the page expects to fail must fail.
sed -i -E 's/^(.*) \|\| test \$\? = 1$/status=0; \1 || status=$?; test $status = 1/' .commands
# A sanitizer's usual exit code, 1, would pass for a failed check.
ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 bash -eux -o pipefail .commands
