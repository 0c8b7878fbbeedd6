-- pg_depend leaves out what initdb pinned. Of those collations, only "unicode" depends on a library.
SELECT 'Collation ' || c.oid::regcollation AS "user", use.*, collversion AS recorded_version
FROM pg_collation c
CROSS JOIN LATERAL (
    VALUES (
        CASE collprovider WHEN 'i' THEN 'icu' ELSE 'libc' END,
        coalesce(colllocale, collcollate),
        pg_collation_actual_version(c.oid)
    ),
    ('libc', nullif(collctype, collcollate), NULL)
) AS use (provider, locale, version)
WHERE collprovider IN ('c', 'i') AND use.locale IS NOT NULL AND c.oid IN (
    SELECT refobjid FROM pg_depend WHERE refclassid = 'pg_collation'::regclass
    UNION SELECT attcollation FROM pg_attribute
    UNION SELECT typcollation FROM pg_type
    UNION SELECT rngcollation FROM pg_range
    UNION SELECT unnest(partcollation) FROM pg_partitioned_table
    UNION SELECT oid FROM pg_collation WHERE oid >= 16384
)
ORDER BY 1, 2, 3
