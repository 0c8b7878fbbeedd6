# shellcheck shell=bash
# What every script here shares: the base release, the series and the cache.

set -euo pipefail
shopt -s inherit_errexit

patches_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
base_version=$(sed -n 's/^version=//p' "$patches_dir/base")
base_sha256=$(sed -n 's/^sha256=//p' "$patches_dir/base")
export base_version base_sha256

# PostgreSQL refuses to run as root, so root's builds must lie where others can read them.
if [[ -n ${PGVAC_CACHE:-} ]]; then
  cache_dir=$(realpath -m "$PGVAC_CACHE")
elif ((EUID == 0)); then
  cache_dir=/var/cache/pgvac
else
  cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/pgvac
fi
export cache_dir
umask 022

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${0##*/}: $1"
  shift
  (($# == 0)) || printf '  %s\n' "$@" >&2
  exit 1
}

# Prints the calling script's opening comment.
usage() {
  sed -n '2,/^$/s/^# \?//p' "$0" >&2
  exit 2
}

need_packages() {
  local exports
  exports=$("$patches_dir/../scripts/system-packages" "$@")
  eval "$exports"
}

# Fills the array "series" with the paths of the patches, in order.
read_series() {
  local name
  series=()
  while read -r name || [[ -n $name ]]; do
    [[ -n $name ]] || continue
    [[ -f $patches_dir/$name ]] || die "the series lists $name, which does not exist"
    series+=("$patches_dir/$name")
  done <"$patches_dir/series"
}

# Copies these scripts and the series to a folder, where they may be changed.
copy_patches() {
  mkdir -p "$1/patches" "$1/scripts"
  cp "$patches_dir/../scripts/system-packages" "$1/scripts"
  cp -r "$patches_dir"/{base,series,*.patch,bindir,export,fetch,rebase,worktree,lib} "$1/patches"
}

# bindir_of_first COUNT
# Prints the bin folder of a build with only the first patches of the series. Works in the current folder.
bindir_of_first() {
  copy_patches "first-$1"
  head -n "$1" "$patches_dir/series" >"first-$1/patches/series"
  "first-$1/patches/bindir" patched
}

# unpack TARBALL DIR
unpack() {
  mkdir -p "$2"
  tar -xjf "$1" -C "$2" --strip-components=1 --no-same-owner --no-same-permissions
}

# apply_patch DIR PATCH
apply_patch() {
  patch --directory="$1" --strip=1 --fuzz=0 --forward --batch --silent --no-backup-if-mismatch <"$2" >&2
}
