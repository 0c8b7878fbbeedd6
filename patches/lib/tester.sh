# shellcheck shell=bash
# A scratch folder, and a user who may run PostgreSQL in it. Sourced after common.sh.

# Sets "work" to a new folder that is removed on success and kept, for its logs, on failure.
make_work_folder() {
  work=$(mktemp -d "${TMPDIR:-/tmp}/pgvac-$1.XXXXXX")
  chmod 755 "$work"
  trap 'if (($? == 0)); then rm -rf "$work"; else say "Logs are in $work"; fi' EXIT
}

give_to_tester() {
  ((EUID != 0)) || chown -R nobody: "$@"
}

# Runs a command as nobody if we are root, which PostgreSQL refuses. Either way, the caller's own PG* variables
# must not lead it to a real server.
as_tester() {
  local name command=(env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u LANGUAGE)
  for name in "${!PG@}"; do
    command+=(-u "$name")
  done
  ((EUID != 0)) || command=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "${command[@]}")
  "${command[@]}" HOME="$work" LC_ALL=C.UTF-8 "$@"
}
