#!/usr/bin/env bash
# The images' entry point: makes a cluster in PGDATA on the first start, then becomes the server.
# Arguments are for postgres if they begin with a dash or with "postgres"; anything else is run as a command.
# The variables are those of the official postgres image, and docs/packages.md lists them.

set -euo pipefail
shopt -s nullglob

[[ ${1:--} != -* ]] || set -- postgres "$@"
[[ $1 == postgres && ! ${2:-} =~ ^(-\?|-V|--help|--version|--describe-config)$ ]] || exec "$@"

home=/var/lib/postgresql

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Prints the data directory that postgres will use with these arguments.
data_directory() {
  local argument previous='' folder=$PGDATA config='' named=''
  for argument in "$@"; do
    case $previous$argument in
      -D?*) folder=$previous$argument && folder=${folder#-D} ;;
      *data[-_]directory=*) named=${argument#*=} ;;
      *config[-_]file=*) config=${argument#*=} ;;
    esac
    [[ $argument == -D ]] && previous=-D || previous=''
  done
  config=${config:-$folder/postgresql.conf}
  if [[ -z $named && -r $config ]]; then
    named=$(sed -nE "s/^\s*data_directory\s*=?\s*'([^']+)'.*/\1/p" "$config" | tail -n 1)
  fi
  realpath --canonicalize-missing --no-symlinks "${named:-$folder}"
}

given_pgdata=$PGDATA
PGDATA=$(data_directory "$@")
# The server keeps the given PGDATA if that is the folder of its configuration.
[[ -e $given_pgdata/postgresql.conf ]] || given_pgdata=$PGDATA
# Present from the first write until the last script has run, so that a half-made cluster is never started.
unfinished=$PGDATA/initializing
staging=$unfinished/cluster
parents=() folder=$PGDATA
while folder=${folder%/*} && [[ -n $folder ]]; do
  parents=("$folder" "${parents[@]}")
done

needs_cluster() { [[ ! -e $PGDATA/PG_VERSION ]]; }

# An empty server beside the real data would look like the loss of that data, and take writes that belong there.
refuse_misplaced_data() {
  local found parent
  # A loop of links is an error to find, which goes on with the rest.
  found=$(find -L "$home" \( -name lost+found -o -path "$unfinished" \) -prune -o \
    \( -type d ! -readable -o -path '*/global/pg_control' \) -print -quit 2>/dev/null) || true
  for parent in "${parents[@]}"; do
    [[ ! -e $parent/global/pg_control ]] || found=$parent/global/pg_control
  done
  if [[ $found == */global/pg_control ]]; then
    found=${found%/global/pg_control}
    [[ $(<"$found/PG_VERSION") == "$PG_MAJOR" ]] ||
      die "$PGDATA has no cluster, but $found has one of PostgreSQL $(<"$found/PG_VERSION"). Nothing was changed." \
        "Upgrade it with pg_upgrade, or with a dump."
    die "$PGDATA has no cluster, but $found has one. Nothing was changed." "To use it, set PGDATA=$found."
  elif [[ -n $found ]]; then
    die "User $EUID cannot see whether $found has a cluster. Nothing was changed." \
      "Start the container as that folder's owner, or as root."
  elif mountpoint --quiet "$home/data" && [[ $PGDATA/ != "$home/data/"* ]]; then
    die "A volume is mounted at $home/data, but the cluster would be made outside it, in $PGDATA." \
      "Mount the volume at $home, or set PGDATA=$home/data."
  elif [[ -d $PGDATA && -n $(find "$PGDATA/" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name initializing -print -quit) ]]; then
    die "$PGDATA holds files, but no PostgreSQL cluster. Nothing was changed." "Mount an empty volume there."
  fi
}

# Each variable may instead name a file that holds its value, as Docker's secrets do.
read_secrets() {
  local name file
  for name in POSTGRES_{USER,PASSWORD,DB,INITDB_ARGS}; do
    file=${name}_FILE
    [[ -n ${!file:-} ]] || continue
    [[ -z ${!name:-} ]] || die "Set $name or $file, not both."
    [[ -r ${!file} ]] || die "$file names ${!file}, which user $EUID cannot read."
    export "$name=$(<"${!file}")"
    unset "$file"
  done
}

# initdb insists on a name for its user, which one that is given with --user may lack.
with_user_name() {
  if getent passwd "$EUID" >/dev/null; then
    "$@"
  else
    echo "postgres:x:$EUID:$(id -g)::$home:/bin/false" >"$unfinished/passwd"
    LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$unfinished/passwd NSS_WRAPPER_GROUP=/etc/group "$@"
  fi
}

make_cluster() {
  local method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256} loopback=scram-sha-256 arguments
  [[ ! $method =~ ^(trust|md5|password)$ ]] || loopback=$method
  [[ -n ${POSTGRES_PASSWORD:-} || $method == trust ]] ||
    die "The first start needs a password: set POSTGRES_PASSWORD or POSTGRES_PASSWORD_FILE."
  eval "arguments=(${POSTGRES_INITDB_ARGS:-})"
  [[ -z ${POSTGRES_INITDB_WALDIR:-} ]] || arguments+=(--waldir="$POSTGRES_INITDB_WALDIR")

  rm -rf "$unfinished"
  mkdir "$unfinished"
  if [[ -n ${POSTGRES_PASSWORD:-} ]]; then
    exec 3<<<"$POSTGRES_PASSWORD"
    arguments+=(--pwfile=/dev/fd/3)
  fi
  # initdb refuses the root of a file system, which a volume often is.
  with_user_name initdb --pgdata="$staging" --username="$POSTGRES_USER" --no-instructions \
    --auth-local=trust --auth-host="$loopback" --set=pgvac.parallel_heap=on "${arguments[@]}"
  exec 3<&-
  echo "host all all all $method" >>"$staging/pg_hba.conf"
  find "$staging" -mindepth 1 -maxdepth 1 ! -name PG_VERSION -exec mv --target-directory="$PGDATA" {} +
  mv "$staging/PG_VERSION" "$PGDATA"
}

# --dbname would take a name with "=" for a connection string.
run_sql() { PGDATABASE=$POSTGRES_DB psql --no-psqlrc --no-password --set=ON_ERROR_STOP=1 --username="$POSTGRES_USER" "$@"; }

run_script() {
  echo "Running $1"
  # shellcheck disable=SC1090  # the user's own script
  case $1 in
    *.sh) if [[ -x $1 ]]; then "$1"; else source "$1"; fi ;;
    *.sql) run_sql --file="$1" ;;
    *.sql.gz) gzip --decompress --stdout "$1" | run_sql ;;
    *.sql.xz) xz --decompress --stdout "$1" | run_sql ;;
    *.sql.zst) zstd --decompress --stdout "$1" | run_sql ;;
    *) echo "Ignored: its name does not end in .sh, .sql, .sql.gz, .sql.xz or .sql.zst." ;;
  esac
}

# The server listens only on its socket meanwhile, so that no application meets it half filled.
fill_cluster() (
  export PGPASSWORD=${PGPASSWORD:-${POSTGRES_PASSWORD:-}} PGPORT=${PGPORT:-5432}
  unset PGHOST PGHOSTADDR
  trap '! pg_ctl status >/dev/null || pg_ctl stop --mode=fast --silent' EXIT
  PGUSER=$POSTGRES_USER pg_ctl start --timeout=600 --options="$(printf '%q ' "${@:2}" --listen_addresses= --port="$PGPORT")"
  run_sql --dbname=postgres --set=name="$POSTGRES_DB" <<'END'
SELECT format('CREATE DATABASE %I', :'name') WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
END
  # Scripts written for the official image may read variables that are not set.
  set +u
  for script in /docker-entrypoint-initdb.d/*; do
    run_script "$script"
  done
  rm -rf "$unfinished"
)

# Root has seen more than the server's user can.
if needs_cluster && [[ -z ${POSTGRES_CHECKED_BY_ROOT:-} ]]; then
  refuse_misplaced_data
  read_secrets
fi

if ((EUID == 0)); then
  for folder in "$PGDATA" /var/run/postgresql ${POSTGRES_INITDB_WALDIR:+"$POSTGRES_INITDB_WALDIR"}; do
    mkdir -p "$folder"
    find "$folder/" ! -user postgres -exec chown --no-dereference postgres: {} +
  done
  for folder in "${parents[@]}"; do
    gosu postgres test -x "$folder" || chown postgres: "$folder"
  done
  PGDATA=$given_pgdata POSTGRES_CHECKED_BY_ROOT=yes exec gosu postgres "$0" "$@"
fi

mkdir -p "$PGDATA" || die "User $EUID cannot make $PGDATA." "Give it the volume, or start the container as root."
# Kubernetes gives a volume's group write access, which PostgreSQL refuses.
[[ ! -O $PGDATA || $(stat --dereference --format=%a "$PGDATA") == 7[05]0 ]] || chmod 00700 "$PGDATA"

if needs_cluster; then
  export POSTGRES_USER=${POSTGRES_USER:-postgres}
  export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
  [[ -r /docker-entrypoint-initdb.d ]] || die "User $EUID cannot read /docker-entrypoint-initdb.d."
  make_cluster
  fill_cluster "$@"
fi
# A sourced script that calls "exit" also ends up here.
[[ ! -e $unfinished ]] ||
  die "The first start did not finish, so the cluster may lack POSTGRES_DB or the work of /docker-entrypoint-initdb.d." \
    "Empty $PGDATA to begin again, or remove $unfinished to use the cluster as it is."
unset "${!POSTGRES_@}"
PGDATA=$given_pgdata exec "$@"
