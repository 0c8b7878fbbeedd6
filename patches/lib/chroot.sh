# shellcheck shell=bash
# A clean Debian system that lasts for one command. Sourced after common.sh.

# in_clean_root DISTRIBUTION INPUT COMMAND [MMDEBSTRAP_OPTION...]
# The shell command runs as that system's root, with a copy of the folder INPUT at /input.
# An ordinary user needs user namespaces and a range in /etc/subuid, as for rootless containers.
in_clean_root() {
  local distribution=$1 input=$2 command=$3 mirror=${PGVAC_MIRROR:-} setting options=()
  shift 3
  # shellcheck disable=SC2016  # apt expands it
  [[ -n $mirror ]] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') || true
  # The new system reaches the mirror as this one does.
  while read -r setting; do
    options+=(--aptopt="$setting")
  done < <(apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Valid-Until Acquire::Check-Date)
  # "auto" would fall back to fakechroot, where a server cannot run.
  env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u LD_LIBRARY_PATH mmdebstrap --mode=unshare --variant=apt --format=null "${options[@]}" \
    --customize-hook='mkdir "$1/input"' --customize-hook="sync-in ${input@Q} /input" \
    --customize-hook="chroot \"\$1\" env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 $command" \
    "$@" "$distribution" /dev/null ${mirror:+"$mirror"}
}
