# shellcheck shell=bash
# A stock publisher with a backlog, and a subscriber that catches up with it. Sourced after bench.sh.

on_publisher() { query --port=5433 --dbname="${workload:?}" "$@"; }

# with_publisher COMMAND...
# The publisher starts as a copy of the cluster "data".
with_publisher() (
  cp -a data publisher
  as_tester "${stock:?}/pg_ctl" start --silent --pgdata=publisher --log=publisher.log \
    --options='-c port=5433 -c wal_level=logical -c autovacuum=off -c shared_buffers=512MB'
  trap 'as_tester "$stock/pg_ctl" stop --silent --mode=immediate --pgdata=publisher' EXIT
  "$@"
)

# Runs the statements that the view "changes" of $workload lists, behind a slot. A row in "done" marks the end.
make_backlog() {
  on_publisher --command='CREATE TABLE done ()' --command='CREATE PUBLICATION p FOR ALL TABLES' \
    --command="SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots" \
    --command="SELECT pg_create_logical_replication_slot('backlog', 'pgoutput')" >/dev/null
  on_publisher <<<'TABLE changes \gexec'
  before_done=$(on_publisher --command='SELECT pg_current_wal_insert_lsn()')
  on_publisher --command='INSERT INTO done DEFAULT VALUES' --command=CHECKPOINT
  expected=$(on_publisher --command="$checksum")
}
checksum='SELECT count(*), sum(hashtext(t::text)) FROM t'

# catch_up [unwatched]
# Applies the backlog to the database "copy", and prints the milliseconds that took. With "unwatched" it waits in another
# database, since the waiting session's snapshots vary how often pages are pruned, and so the instructions by 1 or 2%.
catch_up() {
  local from=copy ended='EXISTS (TABLE done)'
  if [[ ${1:-} == unwatched ]]; then
    from=postgres ended="EXISTS (SELECT FROM pg_replication_origin_status WHERE remote_lsn > '$before_done')"
  fi
  on_publisher --command="SELECT pg_copy_logical_replication_slot('backlog', 's')" >/dev/null
  query --dbname=copy <<END
CREATE TABLE done ();
CREATE SUBSCRIPTION s CONNECTION 'host=${work:?} port=5433 dbname=$workload' PUBLICATION p
  WITH (create_slot = false, copy_data = false, disable_on_error = true);
SELECT clock_timestamp() AS began \gset
\connect $from
DO \$\$ BEGIN
  WHILE NOT $ended LOOP
    ASSERT (SELECT subenabled FROM pg_subscription), 'the subscription failed';
    COMMIT;
    PERFORM pg_sleep(0.01);
  END LOOP;
END \$\$;
SELECT round(extract(epoch FROM clock_timestamp() - :'began') * 1000);
\connect copy
SET client_min_messages = warning;
DROP SUBSCRIPTION s;
END
  [[ $(query --dbname=copy --command="$checksum") == "$expected" ]] || die "the subscriber differs from the publisher"
}
