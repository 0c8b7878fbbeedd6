# shellcheck shell=bash
# How PostgreSQL is configured and compiled. Sourced after common.sh.

# Every build has this prefix and is installed elsewhere with DESTDIR. PostgreSQL finds its files relative to
# its binaries, and a prefix that never changes lets ccache share objects between builds.
prefix=/pgsql

# Fills the array "flags" with configure's arguments for a flavor.
read_flags() {
  flags=("--prefix=$prefix" --with-icu --with-ssl=openssl --with-lz4 --with-zstd)
  if [[ $1 == checked ]]; then
    flags+=(--enable-cassert --enable-injection-points --enable-tap-tests CFLAGS=-O1)
  fi
}

# Runs a command free of the caller's make state and compiler options, which the cache key does not cover.
in_build_environment() {
  env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS -u COPT -u PROFILE -u DESTDIR \
    CCACHE_DIR="${cache_dir:?}/ccache" CCACHE_MAXSIZE=1G CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1 "$@"
}

# configure_tree DIR FLAG...
configure_tree() {
  local tree=$1
  shift
  (cd "$tree" && in_build_environment ./configure "$@")
}

# make_in DIR ARGUMENT...
make_in() {
  local tree=$1
  shift
  # ccache is named here and not to configure, so that building an extension later does not need it.
  # With -MD it learns a file's headers from the compiler, and need not preprocess the file a second time.
  # Libraries that system-packages unpacked for an ordinary user must be found without its exports.
  in_build_environment make --silent --jobs="$(nproc)" --directory="$tree" CC="ccache gcc -MD -pipe" \
    rpath="-Wl,-rpath,'\$\$ORIGIN/../lib${PGVAC_PRIVATE_LIBS:+:$PGVAC_PRIVATE_LIBS}',--disable-new-dtags" "$@"
}
