SELECT oid, datname::varchar AS name
FROM pg_database
WHERE datallowconn
  -- Templates are left out: a connection to one, however brief, holds up CREATE DATABASE.
  AND (NOT datistemplate OR datname = current_database())
