WITH build AS (
    SELECT max(setting) FILTER (WHERE name = 'CONFIGURE') AS configure,
           max(setting) FILTER (WHERE name = 'PKGLIBDIR') AS library_folder,
           max(setting) FILTER (WHERE name = 'SHAREDIR') AS shared_folder
    FROM pg_config
), page AS (
    SELECT coalesce(
        nullif((SELECT setting::bigint FROM pg_settings WHERE name = 'huge_page_size'), 0),
        substring(pg_read_file('/proc/meminfo', true) FROM 'Hugepagesize: *(\d+)')::bigint
    ) AS kb
), pool AS (
    SELECT CASE count(pages) WHEN 4 THEN sum(pages * sign) END::bigint AS available
    FROM page,
         (VALUES ('free', 1), ('resv', -1), ('nr_overcommit', 1), ('surplus', -1)) AS counter (name, sign),
         LATERAL (
             SELECT pg_read_file(format('/sys/kernel/mm/hugepages/hugepages-%skB/%s_hugepages', kb, name), true)::bigint
         ) AS file (pages)
)
SELECT configure, library_folder, kb * 1024 AS page_bytes, available,
       (pg_stat_file(library_folder || '/llvmjit.so', true)).size IS NOT NULL AS has_jit,
       (SELECT coalesce(jsonb_object_agg(path, md5(pg_read_binary_file(shared_folder || '/' || path, true))), '{}')
        FROM unnest('{tsearch_data,timezonesets}'::text[]) AS folder,
             pg_ls_dir(shared_folder || '/' || folder, true, false) AS file,
             concat(folder, '/', file) AS path
        WHERE NOT (pg_stat_file(shared_folder || '/' || path, true)).isdir) AS shared_files
FROM build, page, pool
