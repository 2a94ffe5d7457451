# shellcheck shell=bash
# What every script in tools/ starts with.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export BASTION_CACHE=${BASTION_CACHE:-/var/cache/bastion-dev}
export PATH=$PATH:/usr/sbin:/sbin

# These scripts run as root, so they write nothing into the source tree.
build=$BASTION_CACHE/build-$(cksum <<<"$root" | cut -d ' ' -f 1)
# shellcheck disable=SC2034  # for the scripts that source this
python=python$(<"$root/.python-version")
export PYTHONPYCACHEPREFIX=$BASTION_CACHE/pycache

say() {
    echo "${0##*/}: $*" >&2
}

die() {
    say "$@"
    exit 2
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

require_root() {
    ((EUID == 0)) || die "needs root $1; run it with sudo"
}

# configure DIR [CMAKE_OPTION...]
configure() {
    cmake -S "$root" -B "$1" "${@:2}" --log-level=WARNING >/dev/null
}

# compile DIR [TARGET...]
compile() {
    cmake --build "$1" --parallel "$(nproc)" --target "${@:2}"
}

# Sets BASTION_BUILD to the folder given, or without one builds the product.
use_build() {
    if [[ -z $1 ]]; then
        "$root/tools/deps"
        say "building in $build"
        configure "$build"
        compile "$build" bastiond bastionctl >/dev/null
    fi
    BASTION_BUILD=$(realpath "${1:-$build}")
    export BASTION_BUILD
}
