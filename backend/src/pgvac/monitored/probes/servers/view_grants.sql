-- pg_dump writes out how a system view's privileges differ from those that initdb gave it.
WITH workers AS (
  SELECT c.oid, c.relowner, c.relacl, i.initprivs
  FROM pg_class c
  JOIN pg_init_privs i ON (i.classoid, i.objoid, i.objsubid) = ('pg_class'::regclass, c.oid, 0)
  WHERE c.oid = to_regclass('pg_catalog.pg_stat_progress_vacuum_workers')
), granted AS (
  SELECT true AS on_workers, x.grantee FROM workers, aclexplode(relacl) x WHERE NOT (relacl @> initprivs AND relacl <@ initprivs)
  UNION
  SELECT true, 0::oid FROM workers WHERE NOT (relacl @> initprivs AND relacl <@ initprivs)
  UNION
  SELECT true, x.grantee FROM workers JOIN pg_attribute a ON a.attrelid = workers.oid, aclexplode(a.attacl) x
  UNION
  SELECT false, x.grantee FROM pg_attribute a, aclexplode(a.attacl) x
  WHERE a.attrelid = 'pg_catalog.pg_stat_progress_vacuum'::regclass AND a.attname = ANY (%(columns)s)
)
SELECT g.on_workers, r.rolname::varchar AS grantee,
  (SELECT rolname::varchar FROM pg_roles WHERE oid = 10) AS first_owner
FROM granted g
LEFT JOIN pg_roles r ON r.oid = g.grantee
ORDER BY 1, 2
