-- The privilege is checked first, because a refused call would leave an error in the server's log.
SELECT pg_stat_get_tuples_deleted(%(oid)s::oid) AS deleted_rows,
       has_function_privilege('pg_control_checkpoint()', 'EXECUTE') AS may_read_checkpoint,
       ARRAY(
           SELECT c.oid::int8
           FROM pg_index i
           JOIN pg_class c ON c.oid = i.indexrelid
           JOIN pg_am am ON am.oid = c.relam AND am.amname = 'gin'
           WHERE i.indrelid = %(oid)s::oid
             AND (SELECT option_value FROM pg_options_to_table(c.reloptions) WHERE option_name = 'fastupdate')::bool IS NOT FALSE
       ) AS pending_list_oids
