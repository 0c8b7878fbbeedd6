# shellcheck shell=bash
# Counting the instructions of a VACUUM with callgrind. Sourced after bench.sh.

# prepare WORKLOAD SCALE WORKERS
# Reads stay in the vacuuming process, so that all of its work is counted.
prepare() {
  rm -rf template
  as_tester "${stock:?}/initdb" --no-sync --auth=trust --pgdata=template >/dev/null
  cat >>template/postgresql.conf <<END
listen_addresses = ''
unix_socket_directories = '${work:?}'
autovacuum = off
fsync = off
io_method = sync
pgvac.parallel_heap = on
shared_buffers = 512MB
maintenance_work_mem = 1GB
max_wal_size = 30GB
max_worker_processes = $(($3 + 8))
max_parallel_workers = $3
max_parallel_maintenance_workers = $3
END
  with_server template "$stock" -- sql --set=scale="$2" <"${patches_dir:?}/bench/workloads/$1.sql" >/dev/null
}

# vacuum_once BINDIR OPTIONS
vacuum_once() {
  sql --command="VACUUM (VERBOSE, $2) t" 2>vacuum.log
  [[ $1 == "$stock" || $(query --command='CREATE EXTENSION pgvac' \
    --command="SELECT bool_and(span_count > 0) FROM pgvac.vacuum_runs") == t ]] ||
    die "the patched server did not record the vacuum"
}

# measure BINDIR OPTIONS
# Vacuums a fresh copy of the template, and prints the instructions, the rows removed and the workers launched.
measure() {
  rm -rf copy callgrind.*
  cp -a template copy
  with_server copy "$1" valgrind --tool=callgrind --callgrind-out-file="$work/callgrind.%p" \
    --collect-atstart=no --toggle-collect=ExecVacuum --toggle-collect=parallel_vacuum_main \
    -- vacuum_once "$1" "$2"
  awk '/^totals:/ { instructions += $2 }
       /^tuples: / { removed += $2 }
       /launched .* parallel vacuum worker/ { launched = $3 }
       END { printf "%.0f %.0f %d\n", instructions, removed, launched }' callgrind.* vacuum.log
}
