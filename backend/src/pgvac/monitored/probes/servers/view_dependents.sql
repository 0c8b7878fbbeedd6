-- A view depends on others through its rule. Temporary views are left out, since they are dropped when the server stops.
WITH workers AS (
  SELECT c.oid, c.reltype, t.typarray
  FROM pg_class c
  JOIN pg_type t ON t.oid = c.reltype
  WHERE c.oid = to_regclass('pg_catalog.pg_stat_progress_vacuum_workers')
), used AS (
  SELECT d.classid, d.objid, d.objsubid FROM pg_depend d, workers w
  WHERE d.deptype = 'n' AND (d.refclassid, d.refobjid) IN (
    ('pg_class'::regclass, w.oid), ('pg_type'::regclass, w.reltype), ('pg_type'::regclass, w.typarray))
  UNION
  SELECT d.classid, d.objid, d.objsubid FROM pg_depend d
  JOIN pg_attribute a ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
  WHERE a.attrelid = 'pg_catalog.pg_stat_progress_vacuum'::regclass AND a.attname = ANY (%(columns)s)
)
SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
  ELSE pg_describe_object(u.classid, u.objid, u.objsubid) END AS object
FROM used u
LEFT JOIN pg_rewrite r ON (u.classid, u.objid) = ('pg_rewrite'::regclass, r.oid)
LEFT JOIN pg_class c ON c.oid = r.ev_class
WHERE c.oid IS NULL OR (c.relpersistence <> 't' AND c.relnamespace <> 'pg_catalog'::regnamespace)
ORDER BY 1
