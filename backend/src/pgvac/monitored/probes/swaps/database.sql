SELECT pg_postmaster_start_time() AS server_started_at,
       (SELECT coalesce(jsonb_agg(e ORDER BY name), '[]') FROM (
            SELECT extname AS name, extversion AS version, default_version
            FROM pg_extension LEFT JOIN pg_available_extensions ON name = extname
        ) AS e) AS extensions,
       (SELECT coalesce(jsonb_object_agg(probin, example), '{}') FROM (
            SELECT probin, min(oid)::regproc AS example FROM pg_proc WHERE probin IS NOT NULL GROUP BY probin
        ) AS p) AS libraries,
       (SELECT coalesce(jsonb_object_agg(option[2] || '.' || suffix, d.oid::regdictionary), '{}')
        FROM pg_ts_dict d
        CROSS JOIN regexp_matches(dictinitoption, '(\w+) = ''(\w+)''', 'g') AS option
        JOIN (
            VALUES ('dictfile', 'dict'), ('afffile', 'affix'), ('stopwords', 'stop'), ('synonyms', 'syn'), ('rules', 'rules')
        ) AS kind (name, ending) ON name = lower(option[1])
        JOIN pg_ts_template t ON t.oid = dicttemplate
        CROSS JOIN LATERAL (SELECT CASE tmplname WHEN 'thesaurus' THEN 'ths' ELSE ending END) AS file (suffix)
       ) AS text_search_files,
       (SELECT min(name) FROM (
            SELECT '"default"', datctype FROM pg_database WHERE datname = current_database() AND datlocprovider = 'c'
            UNION ALL
            SELECT oid::regcollation::text, collctype FROM pg_collation
            WHERE oid IN (SELECT refobjid FROM pg_depend WHERE refclassid = 'pg_collation'::regclass)
        ) AS c (name, ctype) WHERE ctype ~* '^c\.utf-?8$' AND getdatabaseencoding() = 'UTF8') AS c_utf8_collation
