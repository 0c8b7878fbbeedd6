# shellcheck shell=bash
# The git work tree of the series: a commit tagged "base" that holds the release, then a commit per patch.
# Sourced after common.sh.

# Runs git without the user's configuration or hooks, so that everyone's export is the same byte for byte.
plain_git() {
  env -u GIT_DIR -u GIT_WORK_TREE -u GIT_INDEX_FILE GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
    git -c gc.auto=0 -c user.name=pgvac -c user.email=pgvac@localhost "$@"
}

# commit_release DIR VERSION SHA256
# Moves the tag "base" to a new commit of that release, leaving the checked-out files alone.
# The commit's body is what export writes to patches/base.
commit_release() (
  tarball=$("${patches_dir:?}/fetch" "$2" "$3")
  files=$(mktemp -d)
  trap 'rm -rf "$files"' EXIT
  unpack "$tarball" "$files/tree"
  plain_git -C "$files/tree" --git-dir="$1/.git" --work-tree=. -c core.looseCompression=1 add --all --force
  commit=$(printf 'PostgreSQL %s\n\nversion=%s\nsha256=%s\n' "$2" "$2" "$3" |
    plain_git -C "$1" commit-tree "$(plain_git -C "$1" write-tree)")
  plain_git -C "$1" tag --force base "$commit" >/dev/null
)
