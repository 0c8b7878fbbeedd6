SELECT quote_ident(n.nspname) AS schema,
       has_schema_privilege(n.oid, 'USAGE') AND bool_and(has_function_privilege(p.oid, 'EXECUTE')) AS allowed
FROM pg_extension e
JOIN pg_namespace n ON n.oid = e.extnamespace
JOIN pg_depend d ON (d.refclassid, d.refobjid, d.classid, d.deptype) = ('pg_extension'::regclass, e.oid, 'pg_proc'::regclass, 'e')
JOIN pg_proc p ON p.oid = d.objid
WHERE e.extname = 'pgstattuple' AND p.proname IN ('pgstattuple', 'pgstattuple_approx', 'pgstatindex')
  AND p.pronargs = 1 AND p.proargtypes[0] = 'regclass'::regtype
GROUP BY n.oid, n.nspname
-- All three must belong to the extension. Otherwise a call could reach anyone's function of the same name.
HAVING count(*) = 3
