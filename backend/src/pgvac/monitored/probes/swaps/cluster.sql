-- reset_val is the value without what pgvac's session has set for itself.
SELECT pg_postmaster_start_time() AS server_started_at,
       current_setting('server_version') AS version,
       substring(version() FROM ' on ([^-, ]+)') AS architecture,
       (SELECT to_jsonb(i) || to_jsonb(s) FROM pg_control_init() i, pg_control_system() s)
           - '{system_identifier,pg_control_last_modified}'::text[] AS storage,
       (SELECT jsonb_object_agg(lower(name), CASE source WHEN 'session' THEN reset_val ELSE setting END)
        FROM pg_settings) AS "values",
       (SELECT coalesce(jsonb_object_agg(slot_name, plugin), '{}') FROM pg_replication_slots WHERE plugin IS NOT NULL)
           AS slot_plugins
