-- has_parameter_privilege() came with PostgreSQL 15, so the caller fills in a test that the server supports.
SELECT pg_postmaster_start_time() AS server_started_at,
       current_user::varchar AS role,
       coalesce(current_setting('allow_alter_system', true)::bool, true) AS alter_system_allowed,
       has_function_privilege('pg_reload_conf()', 'EXECUTE') AS may_reload,
       ARRAY(SELECT name FROM unnest(%(names)s::text[]) name WHERE NOT {may_alter}) AS forbidden
