#!/usr/bin/env bash
# Plants one link at a time in a page, and checks the verdict of check_links.sh.
# shellcheck disable=SC2016 # The backquotes are the pages'
set -euo pipefail
check=$(dirname "$0")/check_links.sh
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir "$tree/docs"
printf '%s\n' '## Limits' "### RoCE's \`result.json\`" '## Limits' '```' '# comment' '```' >"$tree/b.md"

# expect EXIT_CODE LINE
expect() {
    local output code=0
    printf '# Own\n%s\n' "$2" >"$tree/docs/a.md"
    output=$("$check" "$tree/docs/a.md") || code=$?
    if ((code != $1)) || { ((code != 0)) && [[ $output != *a.md:2:* ]]; }; then
        echo "expected exit $1 for '$2', got $code: $output"
        exit 1
    fi
}

expect 0 '[a](#own), [b](../b.md) and [c](..)'
expect 0 '[a](../b.md#roces-resultjson) and [b](../b.md#limits-1)'
expect 0 '[a](https://example.com/c.md) and `f[0](x)`'

expect 1 '[a](b.md)'
expect 1 '[a](#own) and ![b](c.svg)'
expect 1 '[`a`](#limits)'
expect 1 '[a](../b.md#limit)'
expect 1 '[a](../b.md#limits-2)'
expect 1 '[a](../b.md#comment)'
