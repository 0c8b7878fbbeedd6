SELECT statement_timestamp() AS at, p.*,
       (SELECT json_agg(w) FROM pgvac.apply_workers() w WHERE w.subid = p.subid) AS members,
       (SELECT json_agg(f ORDER BY f.xacts DESC) FROM pgvac.apply_fallbacks() f WHERE f.subid = p.subid) AS fallbacks
FROM pgvac.apply_pools() p
