WITH files AS (
    -- Of several entries for one setting, the server takes the last.
    SELECT * FROM (SELECT *, max(seqno) OVER (PARTITION BY lower(name)) AS last FROM {files} AS f) AS f
    WHERE (seqno = last OR error IS NOT NULL)
      AND NOT EXISTS (SELECT FROM pg_settings s WHERE lower(s.name) = lower(f.name) AND source = 'command line')
), uses AS (
    SELECT name, setting AS value, format('in line %s of %s', sourceline, sourcefile) AS place, error FROM files
    UNION ALL
    SELECT name, reset_val, CASE source WHEN 'command line' THEN 'on the command line' ELSE 'in the configuration' END, NULL
    FROM pg_settings
    WHERE source IN ('command line', 'environment variable')
       OR (source IN ('configuration file', 'session') AND NOT EXISTS (SELECT FROM files))
    UNION ALL
    SELECT split_part(entry, '=', 1), substr(entry, strpos(entry, '=') + 1),
           'for ' || coalesce(nullif(concat_ws(' in ', 'role ' || r.rolname, 'database ' || d.datname), ''), 'all roles'),
           NULL
    FROM pg_db_role_setting s
    CROSS JOIN unnest(s.setconfig) AS entry
    LEFT JOIN pg_roles r ON r.oid = s.setrole
    LEFT JOIN pg_database d ON d.oid = s.setdatabase
)
SELECT coalesce(lower(u.name), '') AS name, coalesce(u.value, '')::varchar AS value, u.place::varchar, u.error,
       s.name IS NOT NULL AS is_known,
       coalesce(lower(u.value) = ANY (lower(s.enumvals::text)::text[]), false) AS is_choice,
       s.context IS NOT DISTINCT FROM 'postmaster' AS needs_restart
FROM uses u
LEFT JOIN pg_settings s ON lower(s.name) = lower(u.name)
