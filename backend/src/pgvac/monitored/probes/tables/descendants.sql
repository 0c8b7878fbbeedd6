WITH RECURSIVE family (oid) AS (
    SELECT %(oid)s::int8::oid
    UNION
    SELECT i.inhrelid FROM family JOIN pg_inherits i ON i.inhparent = family.oid
)
SELECT member.oid
FROM family JOIN pg_class c USING (oid), unnest(ARRAY[c.oid, c.reltoastrelid]) AS member (oid)
WHERE member.oid <> 0
