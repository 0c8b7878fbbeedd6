-- Whatever sorts its text, a database takes no connection unless the C library has both of its locales.
SELECT d.datname::varchar AS database, use.*
FROM pg_database d
CROSS JOIN LATERAL (
    VALUES (
        'The default collation',
        CASE datlocprovider WHEN 'i' THEN 'icu' ELSE 'libc' END,
        CASE datlocprovider WHEN 'i' THEN datlocale ELSE datcollate END,
        -- template0 records no version, and has no index that depends on one.
        CASE WHEN datlocprovider <> 'b' AND datname <> 'template0' THEN pg_database_collation_actual_version(d.oid) END,
        datcollversion
    ),
    (CASE datlocprovider WHEN 'i' THEN 'LC_COLLATE' END, 'libc', datcollate, NULL, NULL),
    (CASE WHEN datctype <> datcollate THEN 'LC_CTYPE' END, 'libc', datctype, NULL, NULL)
) AS use ("user", provider, locale, version, recorded_version)
WHERE use."user" IS NOT NULL AND datconnlimit <> -2
ORDER BY datname
