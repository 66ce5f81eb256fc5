#!/usr/bin/env bash
# Installs a build with CMake and from its package, and uses each as someone who has no checkout.
# Usage, as root: check_install.sh BUILD_DIR
# It works in a mount namespace of its own, and leaves the machine as it was.
set -euo pipefail
source=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$(readlink -f "$1")

fail() {
    echo "check_install: $1" >&2
    exit 1
}

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || { cat "$work/log" && fail "failed: $*"; }
}

# The build then stands for one of a clone, which would take minutes to make.
check_against_clone() {
    git clone --quiet "file://$source" "$work/clone"
    local differences
    differences=$(git --git-dir="$work/clone/.git" --work-tree="$source" status --porcelain)
    [[ -z $differences ]] || fail "the sources are not what a clone gets; commit these first:"$'\n'"$differences"
    rm -rf "$work/clone"
}

# Into the real /usr, as far as this namespace can tell.
install_package() {
    local folder
    for folder in /usr /var /etc; do
        mkdir -p "$work/upper$folder" "$work/overlay$folder"
        mount -t overlay overlay -o "lowerdir=$folder,upperdir=$work/upper$folder,workdir=$work/overlay$folder" "$folder"
    done
    quietly dpkg --install "$work"/deb/stormsim_*.deb
    [[ $(dpkg-query --showformat='${Depends}' --show stormsim) == *libsystemc* ]] || fail "the package does not need SystemC"
}

# use NAME PREFIX
use() {
    local name=$1 prefix=$2
    local stormsim=$prefix/bin/stormsim data=$prefix/share/stormsim
    mkdir "$work/$name"
    cd "$work/$name"
    export STORMSIM_CACHE_DIR=$PWD/cache

    echo "{\"extends\": \"$data/vectors/presets/100g.json\", \"workload\": {\"messages\": 100}}" >my.json
    quietly "$stormsim" run my.json
    quietly "$stormsim" cosim "$data/vectors/scenarios/demo.json"
    quietly "$stormsim" exec -- ibv_devinfo -d storm1
    [[ ! -e cache ]] || fail "$name: the bundled RTL had to be built"

    # Another name makes it a design that no plug-in was shipped for.
    cp -r "$data/rtl/crc" rtl
    sed -i 's/^module crc$/module my_crc/' rtl/crc.sv
    sed -i 's/"top": "crc"/"top": "my_crc"/' rtl/manifest.json
    quietly "$stormsim" cosim my.json --rtl-manifest rtl/manifest.json
    quietly "$stormsim" run my.json --rtl-manifest rtl/manifest.json
    compgen -G 'cache/*/crc-*.so' >/dev/null || fail "$name: the user's RTL was not built"

    cp -r "$prefix/share/doc/stormsim/examples/platform" platform
    quietly cmake -S platform -B platform/build -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Werror"
    grep -qx "stormsim_DIR:PATH=$prefix/lib/cmake/stormsim" platform/build/CMakeCache.txt ||
        fail "$name: CMake found another installation"
    quietly cmake --build platform/build
    quietly ctest --test-dir platform/build --no-tests=error --output-on-failure
    echo "check_install: $name: run, cosim, a user's RTL and the example platform work"
}

if (($# == 1)); then
    ((EUID == 0)) || fail "it needs root, to mount and to run dpkg"
    work=$(mktemp -d)
    trap 'rmdir "$work"' EXIT
    unshare --mount "$0" "$build" "$work"
    exit
fi

work=$2
mount -t tmpfs tmpfs "$work"
cd "$work"
check_against_clone
quietly cpack --config "$build/CPackConfig.cmake" -B deb
quietly cmake --install "$build" --prefix "$work/first_place"
mv first_place prefix
! grep -rlF -e "$source/" -e "$build/" -e first_place prefix || fail "those files hold a path of this build"

mount -t tmpfs tmpfs "$build"
mount -t tmpfs tmpfs "$source"
use install "$work/prefix"
rm -rf "$work/prefix"
install_package
use package /usr
