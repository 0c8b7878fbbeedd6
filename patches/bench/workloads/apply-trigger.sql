-- Inserts into a table with a trigger that fires on the subscriber, so that the leader applies them all.
CREATE TABLE t (id int PRIMARY KEY, value float8);
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER pass BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION pass();
ALTER TABLE t ENABLE REPLICA TRIGGER pass;
CREATE VIEW changes AS
  SELECT format('INSERT INTO t SELECT id, random() FROM generate_series(%s, %s) id', n * 1000 - 999, n * 1000)
  FROM generate_series(1, ceil(400 * :scale)::int) n;
