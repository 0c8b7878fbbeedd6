-- A store of pgvac 0.1.0: rows that it wrote in tests, with paths replaced. Never edit this.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE alert_routes (
	id TEXT NOT NULL,
	document TEXT NOT NULL,
	sealed_receiver TEXT NOT NULL,
	CONSTRAINT alert_routes_pkey PRIMARY KEY (id)
);
INSERT INTO "alert_routes" VALUES('b54ffd5aca3ec7d8','{"id":"b54ffd5aca3ec7d8","name":"webhook","kind":"webhook","to":"127.0.0.1","rules":["held_horizon"],"least_severity":"warning","server_ids":[],"configured":false}','gAAAAABrNmPCEFIyc_CaChkJ1qaw0LG_T745zsai1b8l1jnlc958_PK_B49Uv8JAtBehrZA1CRxOKGB1hHXMtghuOkBMiN-DwEyBj6Lj8_IrlnaTE9XV3GSuFYKxknSWlYUFDJb9RzuVhWTj1c_vSBwbz8fvOihKVGCfBGuWIp0UhY2ZZAqZwS8DRRdKJH8SLq1OF-WWz3E5');
INSERT INTO "alert_routes" VALUES('be0d253f3f4c2835','{"id":"be0d253f3f4c2835","name":"webhook","kind":"webhook","to":"127.0.0.1","rules":["lock_chain","failed_job"],"least_severity":"warning","server_ids":[],"configured":false}','gAAAAABrNmOlu4KWGIaMmhseT2WvQPko7EVmlTMnsu8zfx6AMToYOIHO_BiRlJFsqk2yBylcO3bfTsuOBn6_s0BVRDt8uDHWOhQCxNWJdOKhwNS1ph2r_8uR9onmtek5yrsxnp0Fbx_uA81MnBx8qtQx11rQxVKRTbiKmsk97P0NpbwTK2ISADzCtosr07NahpBQnsraNwH0');
CREATE TABLE alerts (
	id TEXT NOT NULL,
	server_id TEXT NOT NULL,
	"key" TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	ended_at DATETIME,
	document TEXT NOT NULL,
	CONSTRAINT alerts_pkey PRIMARY KEY (id),
	CONSTRAINT alerts_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "alerts" VALUES('fe767e30a3ed49dd','58abbfcaf63ef836','66822639022f6e4e','2026-12-31 14:16:06.566379','2026-12-31 14:16:06.566379','{"key":"66822639022f6e4e","rule":"failed_job","severity":"warning","title":"ANALYZE failed on public.bad in database app","details":["division by zero","The job was started by PGVAC_ADMIN_TOKEN."],"path":"/servers/58abbfcaf63ef836/jobs/66822639022f6e4e","snoozed":false,"id":"fe767e30a3ed49dd","server_id":"58abbfcaf63ef836","server_name":"/data:37399","started_at":"2026-12-31T14:16:06.566379Z","ended_at":"2026-12-31T14:16:06.566379Z","silenced":false}');
CREATE TABLE blackouts (
	server_id TEXT NOT NULL,
	database_oid BIGINT NOT NULL,
	started_at DATETIME NOT NULL,
	ended_at DATETIME NOT NULL,
	CONSTRAINT blackouts_pkey PRIMARY KEY (server_id, database_oid, started_at),
	CONSTRAINT blackouts_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "blackouts" VALUES('bb911f422261d725',5,'2026-12-31 14:21:36.567000','2026-12-31 14:21:38.009000');
CREATE TABLE changes (
	id TEXT NOT NULL,
	server_id TEXT,
	kind TEXT NOT NULL,
	summary TEXT NOT NULL,
	"database" TEXT,
	table_id TEXT,
	table_schema TEXT,
	table_name TEXT,
	run_id TEXT,
	actor TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	state TEXT NOT NULL,
	sql TEXT,
	"before" TEXT NOT NULL,
	"after" TEXT NOT NULL,
	error TEXT,
	may_cancel_autovacuum BOOLEAN NOT NULL,
	note TEXT,
	job_id TEXT,
	batch_id TEXT,
	undoes TEXT,
	undone_by TEXT,
	expires_at DATETIME,
	search_text TEXT NOT NULL,
	CONSTRAINT changes_pkey PRIMARY KEY (id),
	CONSTRAINT changes_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "changes" VALUES('20151a6661f7dc21','f6c3d07db3f1d7d0','throttle','Change the speed of the vacuum in pid 4555','app','16387-16425','public','one','421431e70585869672e68fd7','PGVAC_ADMIN_TOKEN','2026-12-31 14:34:12.369133','failed','SELECT pgvac.set_vacuum_cost(4555, 0.0::float8, NULL::int, 852042850622463::bigint);','{"cost_delay_ms":"100","cost_limit":"1"}','{"cost_delay_ms":"0","cost_limit":null}','{"detail":"That vacuum has ended.","hint":"Nothing was changed."}',0,NULL,NULL,NULL,NULL,NULL,NULL,'failed pgvac_admin_token change the speed of the vacuum in pid 4555 app public.one select pgvac.set_vacuum_cost(4555, 0.0::float8, null::int, 852042850622463::bigint); that vacuum has ended.');
CREATE TABLE consoles (
	id TEXT NOT NULL,
	expires_s DOUBLE NOT NULL,
	CONSTRAINT consoles_pkey PRIMARY KEY (id)
);
INSERT INTO "consoles" VALUES('c',1.79872696380299091343e+09);
CREATE TABLE databases (
	server_id TEXT NOT NULL,
	oid BIGINT NOT NULL,
	name TEXT NOT NULL,
	reading TEXT,
	error TEXT,
	table_count INTEGER NOT NULL,
	due_count INTEGER NOT NULL,
	oldest_xid_age BIGINT,
	claimed_at DATETIME,
	CONSTRAINT databases_pkey PRIMARY KEY (server_id, oid),
	CONSTRAINT databases_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "databases" VALUES('06c9b020d8339c3f',16387,'app','{"at":"2026-12-31T14:34:56.765583Z","next_xid":767,"next_multixact":1,"settings":{"autovacuum":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"log_timezone":{"text":"Etc/UTC","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"track_counts":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"shared_buffers":{"text":"16384","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"vacuum_truncate":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_delay":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_limit":{"text":"200","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_naptime":{"text":"1","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"autovacuum_work_mem":{"text":"-1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"pgvac.parallel_heap":{"text":"off","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_failsafe_age":{"text":"1600000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"maintenance_work_mem":{"text":"65536","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_parallel_workers":{"text":"16","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"max_worker_processes":{"text":"16","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"vacuum_cost_page_hit":{"text":"1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_page_miss":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_freeze_min_age":{"text":"50000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_max_workers":{"text":"3","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_page_dirty":{"text":"20","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_worker_slots":{"text":"16","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"pgvac.max_apply_workers":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"track_cost_delay_timing":{"text":"off","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_freeze_table_age":{"text":"150000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_freeze_max_age":{"text":"200000000","source":"default","file":null,"needs_restart":true,"pending_restart":false},"autovacuum_vacuum_threshold":{"text":"50","source":"default","file":null,"needs_restart":false,"pending_restart":false},"log_autovacuum_min_duration":{"text":"600000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_analyze_threshold":{"text":"50","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_cost_delay":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_cost_limit":{"text":"-1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"min_parallel_index_scan_size":{"text":"64","source":"default","file":null,"needs_restart":false,"pending_restart":false},"min_parallel_table_scan_size":{"text":"1024","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_multixact_failsafe_age":{"text":"1600000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_scale_factor":{"text":"0.2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_analyze_scale_factor":{"text":"0.1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_max_parallel_workers":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_max_threshold":{"text":"100000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_logical_replication_workers":{"text":"4","source":"default","file":null,"needs_restart":true,"pending_restart":false},"vacuum_multixact_freeze_min_age":{"text":"5000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_parallel_maintenance_workers":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_multixact_freeze_table_age":{"text":"150000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_insert_threshold":{"text":"1000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_multixact_freeze_max_age":{"text":"400000000","source":"default","file":null,"needs_restart":true,"pending_restart":false},"vacuum_max_eager_freeze_failure_rate":{"text":"0.03","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_insert_scale_factor":{"text":"0.2","source":"default","file":null,"needs_restart":false,"pending_restart":false}},"block_size":8192,"has_extension":false}','{"detail":"The stored secret was encrypted with a different key.","hint":"Restore secret.key or PGVAC_SECRET_KEY, or enter the connection string or receiver again."}',0,0,22,'2026-12-31 14:34:56.765583');
INSERT INTO "databases" VALUES('e83d50dcfa1dbb05',16387,'app','{"at":"2026-12-31T14:19:44.283284Z","next_xid":7335837706,"next_multixact":1,"settings":{"autovacuum":{"text":"off","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"log_timezone":{"text":"Etc/UTC","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"track_counts":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"shared_buffers":{"text":"16384","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"vacuum_truncate":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_delay":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_limit":{"text":"200","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_naptime":{"text":"1","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"autovacuum_work_mem":{"text":"-1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_failsafe_age":{"text":"1600000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"maintenance_work_mem":{"text":"65536","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_parallel_workers":{"text":"16","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"max_worker_processes":{"text":"16","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"vacuum_cost_page_hit":{"text":"1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_page_miss":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_freeze_min_age":{"text":"50000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_max_workers":{"text":"3","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_page_dirty":{"text":"20","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_worker_slots":{"text":"16","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"track_cost_delay_timing":{"text":"off","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_freeze_table_age":{"text":"150000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_freeze_max_age":{"text":"200000000","source":"default","file":null,"needs_restart":true,"pending_restart":false},"autovacuum_vacuum_threshold":{"text":"50","source":"default","file":null,"needs_restart":false,"pending_restart":false},"log_autovacuum_min_duration":{"text":"600000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_analyze_threshold":{"text":"50","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_cost_delay":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_cost_limit":{"text":"-1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"min_parallel_index_scan_size":{"text":"64","source":"default","file":null,"needs_restart":false,"pending_restart":false},"min_parallel_table_scan_size":{"text":"1024","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_multixact_failsafe_age":{"text":"1600000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_scale_factor":{"text":"0.2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_analyze_scale_factor":{"text":"0.1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_max_threshold":{"text":"100000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_logical_replication_workers":{"text":"4","source":"default","file":null,"needs_restart":true,"pending_restart":false},"vacuum_multixact_freeze_min_age":{"text":"5000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_parallel_maintenance_workers":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_multixact_freeze_table_age":{"text":"150000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_insert_threshold":{"text":"1000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_multixact_freeze_max_age":{"text":"400000000","source":"default","file":null,"needs_restart":true,"pending_restart":false},"vacuum_max_eager_freeze_failure_rate":{"text":"0.03","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_insert_scale_factor":{"text":"0.2","source":"default","file":null,"needs_restart":false,"pending_restart":false}},"block_size":8192,"has_extension":false}',NULL,1,0,10,'2026-12-31 14:19:44.283284');
INSERT INTO "databases" VALUES('a145c363fdd016da',16387,'app','{"at":"2026-12-31T14:29:27.374914Z","next_xid":775,"next_multixact":1,"settings":{"autovacuum":{"text":"off","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"log_timezone":{"text":"Etc/UTC","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"track_counts":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"shared_buffers":{"text":"16384","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"vacuum_truncate":{"text":"on","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_delay":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_limit":{"text":"200","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_naptime":{"text":"1","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"autovacuum_work_mem":{"text":"-1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"pgvac.parallel_heap":{"text":"off","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_failsafe_age":{"text":"1600000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"maintenance_work_mem":{"text":"65536","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_parallel_workers":{"text":"16","source":"configuration file","file":"/data","needs_restart":false,"pending_restart":false},"max_worker_processes":{"text":"16","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"vacuum_cost_page_hit":{"text":"1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_page_miss":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_freeze_min_age":{"text":"50000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_max_workers":{"text":"3","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_cost_page_dirty":{"text":"20","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_worker_slots":{"text":"16","source":"configuration file","file":"/data","needs_restart":true,"pending_restart":false},"pgvac.max_apply_workers":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"track_cost_delay_timing":{"text":"off","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_freeze_table_age":{"text":"150000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_freeze_max_age":{"text":"200000000","source":"default","file":null,"needs_restart":true,"pending_restart":false},"autovacuum_vacuum_threshold":{"text":"50","source":"default","file":null,"needs_restart":false,"pending_restart":false},"log_autovacuum_min_duration":{"text":"600000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_analyze_threshold":{"text":"50","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_cost_delay":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_cost_limit":{"text":"-1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"min_parallel_index_scan_size":{"text":"64","source":"default","file":null,"needs_restart":false,"pending_restart":false},"min_parallel_table_scan_size":{"text":"1024","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_multixact_failsafe_age":{"text":"1600000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_scale_factor":{"text":"0.2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_analyze_scale_factor":{"text":"0.1","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_max_parallel_workers":{"text":"0","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_max_threshold":{"text":"100000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_logical_replication_workers":{"text":"4","source":"default","file":null,"needs_restart":true,"pending_restart":false},"vacuum_multixact_freeze_min_age":{"text":"5000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"max_parallel_maintenance_workers":{"text":"2","source":"default","file":null,"needs_restart":false,"pending_restart":false},"vacuum_multixact_freeze_table_age":{"text":"150000000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_insert_threshold":{"text":"1000","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_multixact_freeze_max_age":{"text":"400000000","source":"default","file":null,"needs_restart":true,"pending_restart":false},"vacuum_max_eager_freeze_failure_rate":{"text":"0.03","source":"default","file":null,"needs_restart":false,"pending_restart":false},"autovacuum_vacuum_insert_scale_factor":{"text":"0.2","source":"default","file":null,"needs_restart":false,"pending_restart":false}},"block_size":8192,"has_extension":false}',NULL,4,0,30,'2026-12-31 14:29:27.374914');
CREATE TABLE diagnoses (
	server_id TEXT NOT NULL,
	standing TEXT NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT diagnoses_pkey PRIMARY KEY (server_id),
	CONSTRAINT diagnoses_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "diagnoses" VALUES('9193951bd2d230d1','{"critical":0,"warning":2,"advice":0,"worst":"Autovacuum has no free slot"}','{"at":"2026-12-31T14:20:10.105479Z","findings":[{"id":"slots_saturated","rule":"slots_saturated","severity":"warning","title":"Autovacuum has no free slot","evidence":["Its 1 worker has been busy for 7 s.","Waiting longest is public.starved, for at least 1 s."],"consequence":"Small, busy tables swell while they wait for large ones.","fix":"Add workers, and raise the cost limit with them, since they share it. Above autovacuum_worker_slots, they need a restart.","sql":"ALTER SYSTEM SET autovacuum_max_workers = ''2'';\nALTER SYSTEM SET autovacuum_vacuum_cost_limit = ''400'';\nSELECT pg_reload_conf();","database":null,"table":null,"reloptions":null,"settings":{"autovacuum_max_workers":"2","autovacuum_vacuum_cost_limit":"400"},"job":null,"clearances":[],"weight":0.0},{"id":"cost_limit-16387-16388","rule":"cost_limit","severity":"warning","title":"The cost limit is too low for public.slow","evidence":["Its autovacuum will take about 35 min, 100% of it asleep.","It sleeps 100 ms after every 1 units of work."],"consequence":"It keeps a slot all that time, and rows that die meanwhile wait for the next one.","fix":"Give it 10 times the budget, if the disks can take it: about 4 min. That counts from its next vacuum.","sql":"ALTER TABLE \"public\".\"slow\" SET (autovacuum_vacuum_cost_limit = 10, autovacuum_vacuum_cost_delay = 100);","database":"app","table":{"id":"16387-16388","schema":"public","name":"slow"},"reloptions":{"autovacuum_vacuum_cost_limit":"10","autovacuum_vacuum_cost_delay":"100"},"settings":null,"job":null,"clearances":[],"weight":2115.634737206887}],"first_seen":{"slots_saturated":"2026-12-31T14:20:10.105479Z","cost_limit-16387-16388":"2026-12-31T14:20:10.105479Z"},"overdue":[{"table":{"id":"16387-16391","schema":"public","name":"starved"},"toast_of":null,"database":"app","forced":false,"reason":"it has 1,000 dead rows, and 251 are enough","share":4.0,"due_since":"2026-12-31T14:20:02.817467Z","verdict":{"kind":"waiting_for_slot","detail":"It is due, but autovacuum''s only slot is taken.","hint":"Speed up the running ones, or add workers.","expected_at":null}}],"overdue_count":1,"wraparound":{"runways":[{"counter":"xid","used":29,"unknown":null,"database":"postgres","state":"routine","rate":{"per_second":1.8909585079580988,"measured_seconds":11.105479},"milestones":[{"name":"forced","limit":200000000,"seconds":105766451.330529},{"name":"failsafe","limit":1600000000,"seconds":846131717.9971957},{"name":"stop","limit":2144483647,"seconds":1134072275.5020487}],"freezing":null},{"counter":"multixact","used":0,"unknown":null,"database":"postgres","state":"routine","rate":{"per_second":0.0,"measured_seconds":11.105479},"milestones":[{"name":"forced","limit":400000000,"seconds":null},{"name":"failsafe","limit":1600000000,"seconds":null},{"name":"stop","limit":2144483647,"seconds":null}],"freezing":null},{"counter":"members","used":null,"unknown":{"detail":"This role may not list the files that hold multixact members.","hint":"GRANT EXECUTE ON FUNCTION pg_ls_dir(text) TO \"watcher\";"},"database":null,"state":null,"rate":null,"milestones":[{"name":"forced","limit":2147483648,"seconds":null},{"name":"stop","limit":4294862592,"seconds":null}],"freezing":null}],"databases":[{"oid":5,"name":"postgres","connectable":true,"xid_age":29,"multixact_age":0},{"oid":16387,"name":"app","connectable":true,"xid_age":29,"multixact_age":0},{"oid":1,"name":"template1","connectable":true,"xid_age":29,"multixact_age":0},{"oid":4,"name":"template0","connectable":false,"xid_age":29,"multixact_age":0}],"oldest_by_xid":[{"table":{"id":"5-1255","schema":"pg_catalog","name":"pg_proc"},"database":"postgres","kind":"table","toast_of":null,"system":true,"temporary":false,"age":29,"forced_age":200000000,"size_bytes":835584,"freeze_seconds":0.06019935559066737,"running":false},{"table":{"id":"5-2838","schema":"pg_toast","name":"pg_toast_2618"},"database":"postgres","kind":"toast","toast_of":{"id":"5-2618","schema":"pg_catalog","name":"pg_rewrite"},"system":true,"temporary":false,"age":29,"forced_age":200000000,"size_bytes":524288,"freeze_seconds":0.01803469631189123,"running":false},{"table":{"id":"5-1249","schema":"pg_catalog","name":"pg_attribute"},"database":"postgres","kind":"table","toast_of":null,"system":true,"temporary":false,"age":29,"forced_age":200000000,"size_bytes":450560,"freeze_seconds":0.03340982085163549,"running":false},{"table":{"id":"5-2609","schema":"pg_catalog","name":"pg_description"},"database":"postgres","kind":"table","toast_of":null,"system":true,"temporary":false,"age":29,"forced_age":200000000,"size_bytes":376832,"freeze_seconds":0.029201747997924014,"running":false},{"table":{"id":"5-2619","schema":"pg_catalog","name":"pg_statistic"},"database":"postgres","kind":"table","toast_of":null,"system":true,"temporary":false,"age":29,"forced_age":200000000,"size_bytes":155648,"freeze_seconds":0.009240800967462314,"running":false},{"table":{"id":"16387-16388","schema":"public","name":"slow"},"database":"app","kind":"table","toast_of":null,"system":false,"temporary":false,"age":19,"forced_age":200000000,"size_bytes":53477376,"freeze_seconds":2107.389030206887,"running":true},{"table":{"id":"16387-16391","schema":"public","name":"starved"},"database":"app","kind":"table","toast_of":null,"system":false,"temporary":false,"age":16,"forced_age":200000000,"size_bytes":65536,"freeze_seconds":0.002013,"running":false}],"oldest_by_multixact":[],"calendar":[{"started_at":"2026-12-31T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-01T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-02T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-03T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-04T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-05T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-06T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-07T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-08T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-09T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-10T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-11T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-12T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-13T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-14T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-15T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-16T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-17T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-18T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-19T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-20T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-21T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-22T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-23T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-24T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-25T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-26T14:20:10.105479Z","relations":0,"size_bytes":0},{"started_at":"2027-01-27T14:20:10.105479Z","relations":0,"size_bytes":0}]}}');
CREATE TABLE gaps (
	server_id TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	cause TEXT NOT NULL,
	ended_at DATETIME NOT NULL,
	lost_runs BIGINT,
	CONSTRAINT gaps_pkey PRIMARY KEY (server_id, started_at, cause),
	CONSTRAINT gaps_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "gaps" VALUES('d0cb84c744881729','2026-12-31 14:32:23.178784','overwritten','2026-12-31 14:32:23.743408',10);
CREATE TABLE holds (
	server_id TEXT NOT NULL,
	holder_id TEXT NOT NULL,
	first_seen_at DATETIME NOT NULL,
	database_oid BIGINT,
	since DATETIME NOT NULL,
	seen_at DATETIME NOT NULL,
	seconds DOUBLE NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT holds_pkey PRIMARY KEY (server_id, holder_id, first_seen_at),
	CONSTRAINT holds_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "holds" VALUES('5894cb33ab2744f8','a4e1ed236b867687','2026-12-31 14:22:19.129320',5,'2026-12-31 14:22:13.281398','2026-12-31 14:22:22.267802',8.986404,'{"holder":{"id":"a4e1ed236b867687","kind":"session","via":"snapshot","pid":7350,"name":null,"database_oid":5,"database":"postgres","role":"postgres","application":"","state":"idle in transaction","query":"SELECT pg_current_xact_id()","xid":"757","xid_age":21,"since":"2026-12-31T14:22:13.281398Z","since_at_latest":false,"behind":null,"began_at":"2026-12-31T14:22:13.281398Z","fix":"End its transaction, or its session, which rolls that back.","sql":"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = 7350 AND backend_start = ''2026-12-31 14:22:13.274602+00:00'';","clearances":[{"action":"terminate","pid":7350,"name":null}]},"seen_at":"2026-12-31T14:22:22.267802Z"}');
CREATE TABLE job_backends (
	job_id TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	pid INTEGER NOT NULL,
	CONSTRAINT job_backends_pkey PRIMARY KEY (job_id, started_at),
	CONSTRAINT job_backends_job_id_fkey FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_backends" VALUES('266d0d616b6b9c24','2026-12-31 14:18:24.202288',625);
CREATE TABLE job_output (
	job_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	at DATETIME NOT NULL,
	severity TEXT NOT NULL,
	text TEXT NOT NULL,
	CONSTRAINT job_output_pkey PRIMARY KEY (job_id, position),
	CONSTRAINT job_output_job_id_fkey FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_output" VALUES('66132ff26ecad3e5',1,'2026-12-31 14:22:16.283375','INFO','finished vacuuming "app.public.t": index scans: 1
pages: 0 removed, 6 remain, 6 scanned (100.00% of total), 0 eagerly scanned
tuples: 200 removed, 800 remain, 0 are dead but not yet removable
removable cutoff: 773, which was 0 XIDs old when operation ended
frozen: 1 pages from table (16.67% of total) had 170 tuples frozen
visibility map: 2 pages set all-visible, 2 pages set all-frozen (0 were all-visible)
index scan needed: 2 pages from table (33.33% of total) had 200 dead item identifiers removed
index "t_id_idx": pages: 5 in total, 0 newly deleted, 0 currently deleted, 0 reusable
index "t_a_idx": pages: 5 in total, 0 newly deleted, 0 currently deleted, 0 reusable
index "t_b_idx": pages: 5 in total, 0 newly deleted, 0 currently deleted, 0 reusable
index "t_c_idx": pages: 5 in total, 0 newly deleted, 0 currently deleted, 0 reusable
avg read rate: 169.714 MB/s, avg write rate: 62.228 MB/s
buffer usage: 92 hits, 30 reads, 11 dirtied
WAL usage: 20 records, 11 full page images, 67416 bytes, 0 buffers full
system usage: CPU: user: 0.00 s, system: 0.00 s, elapsed: 0.00 s');
CREATE TABLE job_steps (
	job_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	table_id TEXT NOT NULL,
	state TEXT NOT NULL,
	weight DOUBLE NOT NULL,
	untidy BOOLEAN NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT job_steps_pkey PRIMARY KEY (job_id, position),
	CONSTRAINT job_steps_job_id_fkey FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_steps" VALUES('39d5ed434f3b093d',0,'16387-16581','succeeded',2.32134880864325598981e-02,0,'{"position":0,"table":{"id":"16387-16581","schema":"public","name":"t20x"},"database":"app","index":null,"sql":"SET lock_timeout = ''30000ms'';\nVACUUM (PARALLEL 3, VERBOSE, SKIP_LOCKED) \"public\".\"t20x\";","predicted_seconds":0.02321348808643256,"state":"succeeded","reason":null,"workers":{"asked":3,"planned":2,"launched":2,"shortfall":{"detail":"max_parallel_maintenance_workers is 2.","hint":"Raise it for this job or on the server."}},"rows_not_removable":0,"building":null,"most_lag_bytes":null,"attempt":{"pid":14071,"backend_started_at":"2026-12-31T14:38:27.310641Z","server_started_at":"2026-12-31T14:29:24.760737Z","sent_at":"2026-12-31T14:38:27.444986Z","files":[],"index_oid":null,"other_indexes":[],"terminated":false},"untidy":false,"started_at":"2026-12-31T14:38:27.486054Z","ended_at":"2026-12-31T14:38:27.766895Z"}');
CREATE TABLE jobs (
	id TEXT NOT NULL,
	server_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	state TEXT NOT NULL,
	options TEXT NOT NULL,
	priority INTEGER NOT NULL,
	lag_limit TEXT,
	deadline TEXT,
	after_job_id TEXT,
	purpose TEXT,
	idempotency_key TEXT,
	request_digest TEXT,
	created_by TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	started_at DATETIME,
	ended_at DATETIME,
	cancelled_by TEXT,
	lease_fence BIGINT,
	CONSTRAINT jobs_pkey PRIMARY KEY (id),
	CONSTRAINT jobs_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "jobs" VALUES('313520ad66d3a34b','65a25b2bb1312bf4','vacuum','succeeded','{"full":false,"freeze":false,"analyze":false,"disable_page_skipping":false,"skip_locked":false,"skip_database_stats":false,"only_database_stats":false,"only":false,"index_cleanup":"on","process_main":null,"process_toast":null,"truncate":false,"parallel":null,"parallel_heap":true,"buffer_usage_limit_kb":null,"cost_delay_ms":2.0,"cost_limit":200,"maintenance_work_mem_kb":null,"max_parallel_maintenance_workers":null,"cancel_autovacuum":false,"lock_wait_seconds":null}',0,NULL,NULL,'9f3754c6e52b74aa','After the wraparound emergency',NULL,NULL,'PGVAC_ADMIN_TOKEN','2026-12-31 14:18:08.514478','2026-12-31 14:18:43.677449','2026-12-31 14:18:43.947148',NULL,1);
INSERT INTO "jobs" VALUES('266d0d616b6b9c24','aaa634941d2a617a','vacuum','interrupted','{"full":false,"freeze":false,"analyze":false,"disable_page_skipping":true,"skip_locked":false,"skip_database_stats":false,"only_database_stats":false,"only":false,"index_cleanup":null,"process_main":null,"process_toast":null,"truncate":null,"parallel":null,"parallel_heap":true,"buffer_usage_limit_kb":null,"cost_delay_ms":100.0,"cost_limit":1,"maintenance_work_mem_kb":null,"max_parallel_maintenance_workers":null,"cancel_autovacuum":false,"lock_wait_seconds":null}',0,NULL,NULL,NULL,NULL,NULL,NULL,'PGVAC_ADMIN_TOKEN','2026-12-31 14:18:24.047329','2026-12-31 14:18:24.121948','2026-12-31 14:18:26.158883',NULL,1);
INSERT INTO "jobs" VALUES('66132ff26ecad3e5','2cde071b3d48ec93','vacuum','succeeded','{"full":false,"freeze":false,"analyze":false,"disable_page_skipping":false,"skip_locked":false,"skip_database_stats":false,"only_database_stats":false,"only":false,"index_cleanup":null,"process_main":null,"process_toast":null,"truncate":null,"parallel":null,"parallel_heap":null,"buffer_usage_limit_kb":null,"cost_delay_ms":null,"cost_limit":null,"maintenance_work_mem_kb":null,"max_parallel_maintenance_workers":null,"cancel_autovacuum":false,"lock_wait_seconds":null}',0,NULL,NULL,NULL,NULL,NULL,NULL,'PGVAC_ADMIN_TOKEN','2026-12-31 14:22:16.191725','2026-12-31 14:22:16.229445','2026-12-31 14:22:16.397914',NULL,1);
INSERT INTO "jobs" VALUES('39d5ed434f3b093d','9fc45dca4a04840e','vacuum','succeeded','{"full":false,"freeze":false,"analyze":false,"disable_page_skipping":false,"skip_locked":false,"skip_database_stats":false,"only_database_stats":false,"only":false,"index_cleanup":null,"process_main":null,"process_toast":null,"truncate":null,"parallel":3,"parallel_heap":null,"buffer_usage_limit_kb":null,"cost_delay_ms":null,"cost_limit":null,"maintenance_work_mem_kb":null,"max_parallel_maintenance_workers":null,"cancel_autovacuum":false,"lock_wait_seconds":null}',0,NULL,NULL,NULL,NULL,NULL,NULL,'PGVAC_ADMIN_TOKEN','2026-12-31 14:38:27.190850','2026-12-31 14:38:27.228713','2026-12-31 14:38:28.801426',NULL,1);
CREATE TABLE log_files (
	server_id TEXT NOT NULL,
	fingerprint TEXT NOT NULL,
	bytes_read BIGINT NOT NULL,
	CONSTRAINT log_files_pkey PRIMARY KEY (server_id, fingerprint),
	CONSTRAINT log_files_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "log_files" VALUES('7aa22391ed18cc65','705d40f75393daab407c61c6',1551);
CREATE TABLE openings (
	window_id TEXT NOT NULL,
	opens_at DATETIME NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT openings_pkey PRIMARY KEY (window_id, opens_at),
	CONSTRAINT openings_window_id_fkey FOREIGN KEY(window_id) REFERENCES windows (id) ON DELETE CASCADE
);
INSERT INTO "openings" VALUES('2e05da3933b30565','2026-12-31 14:36:00.000000','{"window_id":"2e05da3933b30565","opens_at":"2026-12-31T14:36:00Z","closes_at":"2026-12-31T14:37:00Z","job_id":null,"missed":{"detail":"No console was running.","hint":null},"left_out_count":0,"left_out":[]}');
CREATE TABLE outbox (
	id TEXT NOT NULL,
	alert_id TEXT NOT NULL,
	route_id TEXT NOT NULL,
	step INTEGER NOT NULL,
	state TEXT NOT NULL,
	attempts INTEGER NOT NULL,
	created_at DATETIME NOT NULL,
	due_at DATETIME NOT NULL,
	claimed_until DATETIME,
	error TEXT,
	message TEXT NOT NULL,
	CONSTRAINT outbox_pkey PRIMARY KEY (id),
	CONSTRAINT outbox_alert_id_fkey FOREIGN KEY(alert_id) REFERENCES alerts (id) ON DELETE CASCADE,
	CONSTRAINT outbox_route_id_fkey FOREIGN KEY(route_id) REFERENCES alert_routes (id) ON DELETE CASCADE
);
INSERT INTO "outbox" VALUES('fe767e30a3ed49dd-be0d253f3f4c2835-warning','fe767e30a3ed49dd','be0d253f3f4c2835',0,'sent',1,'2026-12-31 14:16:06.566379','2026-12-31 14:16:06.566379',NULL,NULL,'{"id":"fe767e30a3ed49dd-be0d253f3f4c2835-warning","event":"warning","alert":{"key":"66822639022f6e4e","rule":"failed_job","severity":"warning","title":"ANALYZE failed on public.bad in database app","details":["division by zero","The job was started by PGVAC_ADMIN_TOKEN."],"path":"/servers/58abbfcaf63ef836/jobs/66822639022f6e4e","snoozed":false,"id":"fe767e30a3ed49dd","server_id":"58abbfcaf63ef836","server_name":"/data:37399","started_at":"2026-12-31T14:16:06.566379Z","ended_at":"2026-12-31T14:16:06.566379Z","silenced":false}}');
CREATE TABLE password_tries (
	id TEXT NOT NULL,
	name_digest TEXT NOT NULL,
	address TEXT NOT NULL,
	at DATETIME NOT NULL,
	CONSTRAINT password_tries_pkey PRIMARY KEY (id)
);
INSERT INTO "password_tries" VALUES('472e5c6956bdb6a3','cc967443070ab409a57a455dc8c2405a10b6ba96ca75f87bcf18ca368bb090a8','192.0.2.1','2026-12-31 14:15:38.385988');
CREATE TABLE points (
	server_id TEXT NOT NULL,
	database_oid BIGINT NOT NULL,
	oid BIGINT NOT NULL,
	at_ms BIGINT NOT NULL,
	step_s INTEGER NOT NULL,
	dead_rows BIGINT,
	most_dead_rows BIGINT,
	inserted_rows BIGINT,
	most_inserted_rows BIGINT,
	vacuum_threshold BIGINT,
	insert_threshold BIGINT,
	size_bytes BIGINT,
	xid BIGINT,
	visible_share SMALLINT,
	frozen_share SMALLINT,
	reloptions TEXT,
	live_rows BIGINT,
	inserts BIGINT,
	dead_made BIGINT,
	hot_updates BIGINT,
	vacuums BIGINT,
	CONSTRAINT points_pkey PRIMARY KEY (server_id, database_oid, oid, at_ms),
	CONSTRAINT points_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
)
 WITHOUT ROWID

;
INSERT INTO "points" VALUES('9fc45dca4a04840e',5,1214,1798727902421,0,0,0,1,1,50,1000,8192,744,0,0,NULL,5,55,51,0,2);
CREATE TABLE policies (
	id TEXT NOT NULL,
	server_id TEXT NOT NULL,
	name TEXT NOT NULL,
	selection TEXT NOT NULL,
	edits TEXT NOT NULL,
	enforce BOOLEAN NOT NULL,
	created_by TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	compliance TEXT,
	configured BOOLEAN NOT NULL,
	CONSTRAINT policies_pkey PRIMARY KEY (id),
	CONSTRAINT policies_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "policies" VALUES('d54c085e506e1a09','d3875419d712362d','p','{"tables":[],"database":null,"schema":null,"pattern":"t"}','{"autovacuum_freeze_min_age":"5"}',0,'PGVAC_ADMIN_TOKEN','2026-12-31 14:14:56.656448','{"checked_at":"2026-12-31T14:14:58.262678Z","covered":1,"drifted":0,"drift":[]}',0);
CREATE TABLE replications (
	server_id TEXT NOT NULL,
	slot_names TEXT NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT replications_pkey PRIMARY KEY (server_id),
	CONSTRAINT replications_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "replications" VALUES('af6ceb6462f85bb8','','{"sample":{"at":"2026-12-31T14:33:45.715599Z","wal_position":29815568,"slots":[],"subscriptions":[{"oid":16400,"name":"sub","database_oid":16387,"database":"app","enabled":true,"slot_name":"feed","received":29326544,"last_message_at":"2026-12-31T14:33:43.099266Z","applied":null,"apply_errors":0,"sync_errors":0,"conflicts":0,"processes":[{"pid":2855,"role":"leader","state":"idle","relid":null,"waiting_for_pid":null,"transaction":null,"spent_s":null},{"pid":3256,"role":"streaming","state":"lock wait","relid":null,"waiting_for_pid":null,"transaction":null,"spent_s":null},{"pid":3257,"role":"streaming","state":"idle","relid":null,"waiting_for_pid":null,"transaction":null,"spent_s":null}]}],"applied_unknown":{"detail":"This role may not read replication origins.","hint":"GRANT EXECUTE ON FUNCTION pg_show_replication_origin_status() TO \"watcher\";"},"max_apply_workers":3},"details":{"pools":{"16400":{"at":"2026-12-31T14:33:45.726378Z","pool":{"workers":2,"queued_transactions":2,"queued_bytes":326,"oldest_committed_at":"2026-12-31T14:33:42.212652Z","parallel_transactions":1,"dependent_transactions":0,"serial_transactions":1,"retries":0,"counted_since":"2026-12-31T14:33:40.535331Z"},"processes":[{"pid":2855,"role":"leader","state":"dispatching","relid":null,"waiting_for_pid":null,"transaction":null,"spent_s":null},{"pid":3256,"role":"pool","state":"applying","relid":16388,"waiting_for_pid":null,"transaction":{"remote_xid":"770","committed_at":"2026-12-31T14:33:42.212652Z","changes_done":0,"changes_total":1},"spent_s":{"applying":3.5140390000000004,"dependency wait":0.0,"commit wait":0.0,"idle":1.6383889999999999}},{"pid":3257,"role":"pool","state":"commit wait","relid":16388,"waiting_for_pid":3256,"transaction":{"remote_xid":"771","committed_at":"2026-12-31T14:33:42.215160Z","changes_done":1,"changes_total":1},"spent_s":{"applying":0.000912,"dependency wait":0.0,"commit wait":3.5091669999999997,"idle":1.633865}}],"fallbacks":[{"reason":"default","relid":16396,"serial":true,"transactions":1,"last_at":"2026-12-31T14:33:42.163475Z"}]}},"pools_unknown":null,"tables":{"16400":{"count":2,"unready":0,"scanned":[]}}},"trail":[],"first_seen_inactive":{},"lanes":{"16400":[{"process":{"pid":2855,"role":"leader","state":"idle","relid":null,"waiting_for_pid":null,"transaction":null,"spent_s":null},"seen_at":"2026-12-31T14:33:45.726378Z","slices":[{"started_at":"2026-12-31T14:33:32.138452Z","ended_at":"2026-12-31T14:33:35.335728Z","shares":{"idle":1.0}},{"started_at":"2026-12-31T14:33:35.335728Z","ended_at":"2026-12-31T14:33:38.329671Z","shares":{"idle":1.0}},{"started_at":"2026-12-31T14:33:38.329671Z","ended_at":"2026-12-31T14:33:41.733184Z","shares":{"idle":1.0}},{"started_at":"2026-12-31T14:33:41.733184Z","ended_at":"2026-12-31T14:33:44.645750Z","shares":{"idle":1.0}},{"started_at":"2026-12-31T14:33:44.645750Z","ended_at":"2026-12-31T14:33:45.726378Z","shares":{"idle":1.0}}]},{"process":{"pid":3256,"role":"pool","state":"lock wait","relid":16388,"waiting_for_pid":null,"transaction":{"remote_xid":"770","committed_at":"2026-12-31T14:33:42.212652Z","changes_done":0,"changes_total":1},"spent_s":{"applying":3.5140390000000004,"dependency wait":0.0,"commit wait":0.0,"idle":1.6383889999999999}},"seen_at":"2026-12-31T14:33:45.726378Z","slices":[{"started_at":"2026-12-31T14:33:41.733184Z","ended_at":"2026-12-31T14:33:44.645750Z","shares":{"applying":0.836,"idle":0.164}},{"started_at":"2026-12-31T14:33:44.645750Z","ended_at":"2026-12-31T14:33:45.726378Z","shares":{"applying":1.0}}]},{"process":{"pid":3257,"role":"pool","state":"commit wait","relid":16388,"waiting_for_pid":3256,"transaction":{"remote_xid":"771","committed_at":"2026-12-31T14:33:42.215160Z","changes_done":1,"changes_total":1},"spent_s":{"applying":0.000912,"dependency wait":0.0,"commit wait":3.5091669999999997,"idle":1.633865}},"seen_at":"2026-12-31T14:33:45.726378Z","slices":[{"started_at":"2026-12-31T14:33:41.733184Z","ended_at":"2026-12-31T14:33:44.645750Z","shares":{"applying":0.0,"commit wait":0.834,"idle":0.166}},{"started_at":"2026-12-31T14:33:44.645750Z","ended_at":"2026-12-31T14:33:45.726378Z","shares":{"commit wait":1.0}}]}]},"error":null}');
CREATE TABLE runs (
	id TEXT NOT NULL,
	server_id TEXT NOT NULL,
	table_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	job_id TEXT,
	outcome TEXT,
	started_at DATETIME NOT NULL,
	ended_at DATETIME,
	ended_s DOUBLE,
	seconds DOUBLE,
	automatic BOOLEAN NOT NULL,
	search_name TEXT NOT NULL,
	estimated BOOLEAN NOT NULL,
	score TEXT,
	log_key TEXT,
	kept_from DATETIME,
	document TEXT NOT NULL,
	CONSTRAINT runs_pkey PRIMARY KEY (id),
	CONSTRAINT runs_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "runs" VALUES('f3c56dae7ba0e529e2a55bf2','d2bc48df3047a68d','16387-16425','vacuum','daa64af2e4b49e92','succeeded','2026-12-31 14:31:13.028440','2026-12-31 14:31:14.534454',1.79872747453445410727e+09,1.506014,0,'app.public.t',0,NULL,NULL,'2026-12-31 14:31:14.534454','{"id":"f3c56dae7ba0e529e2a55bf2","progress":{"kind":"vacuum","table":{"database_oid":16387,"oid":16425},"database":"app","backend_started_at":"2026-12-31T14:31:12.969027Z","statement_started_at":"2026-12-31T14:31:13.028440Z","server_run_id":852042673028440,"started_at":"2026-12-31T14:31:13.028440Z","started_by":"manual","mode":"normal","phase":"performing final cleanup","counters":{"heap_blocks_total":325,"heap_blocks_scanned":null,"heap_blocks_vacuumed":null,"index_passes":1,"indexes_total":null,"indexes_processed":null,"dead_items":null,"memory_share":null,"delay_ms":2509.072318,"workers_planned":2,"workers_launched":2},"leader":{"pid":29671,"phase":"performing final cleanup","since":null,"index_oid":null,"blocks_done":null,"blocks_total":null,"delay_ms":null,"wait_event":null},"workers":[],"cost":null},"started_at":"2026-12-31T14:31:13.028440Z","start_uncertain":false,"observed_at":"2026-12-31T14:31:14.534454Z","ended_at":"2026-12-31T14:31:14.534454Z","lanes":[{"process":null,"spans":[{"pid":29671,"phase":"initializing","index_oid":null,"started_at":"2026-12-31T14:31:13.028440Z","ended_at":"2026-12-31T14:31:13.030055Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"scanning heap","index_oid":null,"started_at":"2026-12-31T14:31:13.030055Z","ended_at":"2026-12-31T14:31:13.996767Z","blocks_done":325,"blocks_total":null,"delay_ms":966.407809},{"pid":29671,"phase":"vacuuming indexes","index_oid":16428,"started_at":"2026-12-31T14:31:13.996767Z","ended_at":"2026-12-31T14:31:14.517819Z","blocks_done":166,"blocks_total":166,"delay_ms":517.902561},{"pid":29671,"phase":"vacuuming indexes","index_oid":null,"started_at":"2026-12-31T14:31:14.517819Z","ended_at":"2026-12-31T14:31:14.517825Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"waiting for workers","index_oid":null,"started_at":"2026-12-31T14:31:14.517825Z","ended_at":"2026-12-31T14:31:14.529874Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"vacuuming indexes","index_oid":null,"started_at":"2026-12-31T14:31:14.529874Z","ended_at":"2026-12-31T14:31:14.529882Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"vacuuming heap","index_oid":null,"started_at":"2026-12-31T14:31:14.529882Z","ended_at":"2026-12-31T14:31:14.530274Z","blocks_done":325,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"cleaning up indexes","index_oid":16428,"started_at":"2026-12-31T14:31:14.530274Z","ended_at":"2026-12-31T14:31:14.530280Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"cleaning up indexes","index_oid":16429,"started_at":"2026-12-31T14:31:14.530280Z","ended_at":"2026-12-31T14:31:14.530287Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"cleaning up indexes","index_oid":16430,"started_at":"2026-12-31T14:31:14.530287Z","ended_at":"2026-12-31T14:31:14.530299Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"cleaning up indexes","index_oid":16431,"started_at":"2026-12-31T14:31:14.530299Z","ended_at":"2026-12-31T14:31:14.530301Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"cleaning up indexes","index_oid":null,"started_at":"2026-12-31T14:31:14.530301Z","ended_at":"2026-12-31T14:31:14.534375Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29671,"phase":"performing final cleanup","index_oid":null,"started_at":"2026-12-31T14:31:14.534375Z","ended_at":"2026-12-31T14:31:14.534454Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0}]},{"process":null,"spans":[{"pid":29703,"phase":"initializing","index_oid":null,"started_at":"2026-12-31T14:31:14.006362Z","ended_at":"2026-12-31T14:31:14.006494Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29703,"phase":"vacuuming indexes","index_oid":16430,"started_at":"2026-12-31T14:31:14.006494Z","ended_at":"2026-12-31T14:31:14.514976Z","blocks_done":166,"blocks_total":166,"delay_ms":503.890001},{"pid":29703,"phase":"vacuuming indexes","index_oid":16431,"started_at":"2026-12-31T14:31:14.514976Z","ended_at":"2026-12-31T14:31:14.519323Z","blocks_done":166,"blocks_total":166,"delay_ms":0.0},{"pid":29703,"phase":"vacuuming indexes","index_oid":null,"started_at":"2026-12-31T14:31:14.519323Z","ended_at":"2026-12-31T14:31:14.519382Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0}]},{"process":null,"spans":[{"pid":29702,"phase":"initializing","index_oid":null,"started_at":"2026-12-31T14:31:14.005825Z","ended_at":"2026-12-31T14:31:14.005968Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0},{"pid":29702,"phase":"vacuuming indexes","index_oid":16429,"started_at":"2026-12-31T14:31:14.005968Z","ended_at":"2026-12-31T14:31:14.529637Z","blocks_done":166,"blocks_total":166,"delay_ms":520.871947},{"pid":29702,"phase":"vacuuming indexes","index_oid":null,"started_at":"2026-12-31T14:31:14.529637Z","ended_at":"2026-12-31T14:31:14.529786Z","blocks_done":null,"blocks_total":null,"delay_ms":0.0}]}],"working_s":2.5309459999999997,"asleep_s":2.509072318,"relation":{"schema":"public","name":"t","toast_of":null,"indexes":[{"oid":16428,"name":"t_id_idx","method":"btree","size_bytes":1359872,"scans":2,"valid":true,"required":false,"attached":false},{"oid":16429,"name":"t_a_idx","method":"btree","size_bytes":1359872,"scans":0,"valid":true,"required":false,"attached":false},{"oid":16430,"name":"t_b_idx","method":"btree","size_bytes":1359872,"scans":0,"valid":true,"required":false,"attached":false},{"oid":16431,"name":"t_c_idx","method":"btree","size_bytes":1359872,"scans":0,"valid":true,"required":false,"attached":false}],"shared":false},"job_id":"daa64af2e4b49e92","record":{"outcome":"succeeded","sqlstate":null,"reason":null,"triggers":null,"pages_total":325,"pages_removed":0,"pages_scanned":3,"pages_frozen":0,"tuples_removed":200,"tuples_remaining":60000,"tuples_frozen":0,"tuples_recently_dead":0,"tuples_missed_dead":0,"oldest_xmin":"764","index_passes":1,"buffer_hits":142,"buffer_reads":658,"buffer_dirtied":4,"wal_records":15,"wal_fpi":0,"wal_bytes":4293,"delay_ms":2509.072318,"workers_planned":2,"workers_launched":2,"cost_delay_ms":0.0,"cost_limit":1,"cost_overridden":true,"io_ms":null},"lanes_exact":true,"spent":{"caught":{"throttle":0.836932},"asleep_s":0.566306622,"repeated_s":0.0},"forecast":{"position":{"stage":"indexes","scanned":325,"skipped":0,"stride":325,"vacuumed":0,"rounds":0,"found":200,"round_from":0,"stretches":[{"start":0,"end":325,"rows":200.0,"pages":149.35927614187645}],"counted_to":325,"round_rows":null,"indexes_done":0,"index_shares":{"16428":0.012048192771084338,"16429":0.0,"16430":0.0},"workers":2,"truncating":false},"evidence":{"scan":{"effort":{"seconds":0.004128613856533358,"units":3136.544798979405},"time":{"awake_s":0.2381701104388416,"asleep_s":0.02938078375522831,"units":0.2935143232290541},"throttled_units":3136.544798979405,"pending":{"awake_s":0.0,"asleep_s":0.0,"units":0.0},"blind":false},"indexes":{"effort":{"seconds":0.000047434736506760805,"units":30.01015337550507},"time":{"awake_s":-0.22521573243884166,"asleep_s":0.5369258382447717,"units":5.363894487959757},"throttled_units":30.01015337550507,"pending":{"awake_s":0.257671,"asleep_s":0.0,"units":0.0},"blind":false}},"priced":true,"elapsed_s":1.31559,"slept_at_s":1.057919,"unslept_s":0.0,"outlook":{"remaining":{"low":462.69006346855656,"likely":643.680217688528,"high":895.4681661792538},"stage_seconds":{"scan":0.0,"indexes":364.193071527691,"heap":279.487146160837,"cleanup":0.0},"passes":1,"last_index_oid":null},"share":0.0011323801162926967,"workers":{"scan":0,"indexes":2},"earlier_runs":0,"kept":[{"elapsed_seconds":0.478658,"remaining_seconds":{"low":838.6338120088519,"likely":1126.6188751161624,"high":1513.497394920931},"share":0.0},{"elapsed_seconds":0.729152,"remaining_seconds":{"low":838.4051271992382,"likely":1126.3683811161623,"high":1513.2370841009295},"share":0.00022234138405871493},{"elapsed_seconds":1.057919,"remaining_seconds":{"low":462.92472528323015,"likely":643.9378886885281,"high":895.7309511496522},"share":0.000732524393823378}],"outdated":false},"sources":["record","samples"],"ended_between":null,"timed":true,"counted_as_done":false,"log_key":null,"allowance":{"memory_bytes":67108864,"throttle":{"delay_ms":100.0,"limit":1.0}}}');
CREATE TABLE servers (
	id TEXT NOT NULL,
	name TEXT NOT NULL,
	address TEXT NOT NULL,
	source TEXT NOT NULL,
	active BOOLEAN NOT NULL,
	sealed_dsn TEXT,
	sealed_action_dsn TEXT,
	allow_actions BOOLEAN NOT NULL,
	allow_actions_by_flag BOOLEAN NOT NULL,
	max_jobs INTEGER,
	status TEXT,
	ring_cursor TEXT,
	log_following TEXT,
	lease_owner TEXT,
	lease_expires_s DOUBLE NOT NULL,
	lease_fence BIGINT NOT NULL,
	CONSTRAINT servers_pkey PRIMARY KEY (id)
);
INSERT INTO "servers" VALUES('ba4a566616a3931a','/data:37655','/data:37655','configured',1,'gAAAAABrNmeHYdZtCgvjb5Ofa3hjrI9WKh7dx4CXpb8r6IKUjpOX4yKKt92vTCp_nB-t6C_GRMK4lMiDz8fiFgnf9xVvELVpU26hcvgrYFdwZoa4kMm-NpIPxmhcvA5tBxZv82GZE5AXZ57cs_vdpZv6J-kedCOXrIu43-9c2ZX_NsuZX5JLICg=','gAAAAABrNmeHK1saVkYCrMxi-fK-Zk6MrydXjlWlOb04hLxcS8ieDwnHAdNzMioZ1AjsB4tU6wPBkW0lXSrnXdA1HdsNdx1DLaCnHEqV0bzdvJ05jJ-9dUIV7E4KvVgRhb4Rx1m689GTUQvsG71Dbz5MFrZYeSC8xg==',0,1,NULL,'{"checked_at":"2026-12-31T14:32:56.026157Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:32:39.066400Z","role":"watcher","database":"postgres","has_extension":false,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":{"detail":"The server''s record cannot be read: Extension pgvac is gone from database \"other\".","hint":"Create it again."},"vitals_error":null,"watched_since":"2026-12-31T14:32:39.663591Z"}','{"epoch":"2026-12-31T14:32:39.062192Z","seq":3,"span_seq":15,"complete_until":"2026-12-31T14:32:47.584091Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('58abbfcaf63ef836','/data:37399','/data:37399','configured',1,'gAAAAABrNmOkjR1vR8mX1k2AUVEkz2ceipT-sOrkHj07T9AWx-bq4TYIc2A_c3nua-Q10_mnP0x8P2RBv16h3bpEwmPko2XVhE-wp2T5Ywn2CXSUL4fwFCSWwmLBv3Kd-R6knYtw3Ta5dQiGwxRLXbn3FQlK5aJL1JdefcAagh45NTcTc-Pvi5I=','gAAAAABrNmOkyWMAY1duo9rN0l9CoIGSx2Nplg3bfLf4O0hza0Wab_yNukkSWtUl1SvNk8-u0buAnLr50lo5Bh9Z-VUx0FCYKhXYLy_kQRWr3LSi3gxxr9fMyBUwRJ9Dq7-IqRPoHkUvh6XjnVMX5A6RiwDDE9NDDA==',0,1,NULL,'{"checked_at":"2026-12-31T14:16:13.372744Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:16:04.314769Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:16:05.123678Z"}','{"epoch":"2026-12-31T14:16:04.311070Z","seq":5,"span_seq":32,"complete_until":"2026-12-31T14:16:07.388773Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('bb911f422261d725','/data:35191','/data:35191','configured',1,'gAAAAABrNmTvoNEpQojk1NSR58u-UcZGKeMGgW-CXRCiR_3LjhpCQ10kQAMYF6mzkVHG2VNL4QshFGs0Za3KMOzbs258CoAR2-B4PHvRHkABhEOLCoESGC15TQKAe2nUQ8zHShulUL2Z7-FAxv0oiaNPmjRfsT_nNsvTt6hdx-Vqa8bjpJMc7r8=','gAAAAABrNmTxbjBjJBNQOqdJ-DaoM2Hcj8APvHGDVU4uFsg0_5qVh8nB_yL1nibwnVSlPtmy9dVisx0KS-LVULgWM0W3_KwP6AmEECWYWRr7PkTWQcA7RjB1rpbqnz2snkOZj8d24uVd0x-IcVkK8E7IMAmPAKCctQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:21:37.818176Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:21:35.157696Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:21:37.724790Z"}','{"epoch":"2026-12-31T14:21:35.149911Z","seq":1,"span_seq":4,"complete_until":"2026-12-31T14:21:38.920270Z"}',NULL,NULL,0.0,2);
INSERT INTO "servers" VALUES('f6c3d07db3f1d7d0','/data:35465','/data:35465','configured',1,'gAAAAABrNmfhBlxS_B8S8sQp6sbswiXl6RHmMB73lD-jd6TwHdrmT7V5quUTHqWL4xa8joW-gQEd-ri0NBljqTDNsD_fD1Ae351Oh37oC5Nz0kHxGfN52OuTxRkgottyP1XegGqgGw_pLr2flVg95_FLSWODfVN8rR2TXfIUOgZP2Z7iPLvelqs=','gAAAAABrNmfhQk9HW5kbAUtxoriz7STH1BIX48f0eeJAHuvw_x7h0H53IhB2s4_bgyDFsTMH7dICu4vQH9CuI0jhH_atyh3HDVM9uZucCiDgnWwF-ozaVZzFvq0vMr-XizhfEDczLpBsDTJI7ukxDfuGqQDogTASVA==',0,1,NULL,'{"checked_at":"2026-12-31T14:34:09.933241Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:34:07.101447Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:34:09.556322Z"}','{"epoch":"2026-12-31T14:34:07.087657Z","seq":3,"span_seq":45,"complete_until":"2026-12-31T14:34:13.017172Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('06c9b020d8339c3f','127.0.0.1:38413','127.0.0.1:38413','added',1,'gAAAAABrNmgQ95W3Jy0Jvh8bqvPJM1X1AgnCRHAXU3n12WpI2yc7mUKpGJrjYIYg5JTMdrp5VuA9OS0RqhTu9TaGrazfxLpoNm2NjP63WzWmM4rcuSSFfJ8h5jU8S30YBvWz4W8COK4bYzFk9NbQt7RE5k7io0WfvA==',NULL,0,0,NULL,'{"checked_at":"2026-12-31T14:34:57.785257Z","error":{"detail":"The stored secret was encrypted with a different key.","hint":"Restore secret.key or PGVAC_SECRET_KEY, or enter the connection string or receiver again."},"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:34:55.075654Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":null}','{"epoch":"2026-12-31T14:34:55.068771Z","seq":4,"span_seq":24,"complete_until":"2026-12-31T14:34:57.103011Z"}',NULL,NULL,0.0,2);
INSERT INTO "servers" VALUES('9193951bd2d230d1','/data:46723','/data:46723','configured',1,'gAAAAABrNmSQA31m8n8-DGD4jcln0mYgQwdIg9rOwpu4Heyvo4EonJKgCusMUZvEyHG0tkMy1DTTaoip5fEzqE8Di1pLqMPbHTBVZJyZwjUWssanrd0g1QgpMLumBYvqvoI1lO4FWUoBGIh25pHW41OdJguulI4XVD2DO2GxdXmFbC52dLTAP5c=','gAAAAABrNmSQEoLj2l20W27-1RmADqhJ-pjnccncmfXYHSoV8cVVW4AR9vu3PSiGZlG21zCsZedQnF6GFX0OJFezZpPPLvv8_b7rkL5RCeNDu7-ZZwwsheGQnnSofVCvIg4PO1be_WKn3KK4tVMovwUj6319uoYZsQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:20:09.093552Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":[],"started_at":"2026-12-31T14:19:59.187054Z","role":"watcher","database":"postgres","has_extension":false,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":1,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:20:00.962871Z"}',NULL,NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('d0cb84c744881729','/data:35815','/data:35815','configured',1,'gAAAAABrNmd1s6JkJQRHkA4aOjuSvKR7B1uBvQffY9AuTg_RDV3J7AmyOBpkoWZDcmBrFmhlmWmsSVCt7c6uOLaLg3ZRmnh17rMEW2Juia7qnV4FmQ7w5wUE-jAXXUe_5CmR2Se7627XZMexvszcLL9g46yHkqGU_RxpdVENx_N4TcdlEDzZnW0=','gAAAAABrNmd3cKxgenrA11Z_AnE5kCWB5vgOh4FTKPZtBIAfHjWDHJaIgnIHtbjP7DumVYeVFjrPs3RTc34qCvg019fV8Dy48NDrwzo4iFmFwF-3o9h3PTBvvIxADNWO1HfmQBNEAzY_FshuJhoPeGzgYVazeuFsrQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:32:26.075685Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:32:21.389215Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:32:25.941888Z"}','{"epoch":"2026-12-31T14:32:25.258375Z","seq":2,"span_seq":10,"complete_until":"2026-12-31T14:32:25.953249Z"}',NULL,NULL,0.0,2);
INSERT INTO "servers" VALUES('5894cb33ab2744f8','/data:44461','/data:44461','configured',1,'gAAAAABrNmUUIl4xZVC7pugMrjOkcts5u0ZHmleWuA30KU86RaIkUtvalXDbKLOiGJAvVun9VXEKVHSUzyXEyw9jipZACa42sBaRW5k7nq90QtWoMrZpgFx1YnD6E00Yi2ttPsH_2FGweslzCVRRPips2n_pJ-fxQ-kMVqM9tYgcoCcNTHc6wTk=','gAAAAABrNmUUX6WE5KyiR-Nk2yOe64AcTJwKCPH-8G_N5N0WT_Ve3tBzZERQ4gbvd8DTnS5G_1C5TMVDqNKiDIGw2IvjZPoB2FdTNb4e-eORXZx7TIP2icAhW2wxSMwjeg418dGV61bt5vYIACG3c-339LRQTJqW4g==',0,1,NULL,'{"checked_at":"2026-12-31T14:22:21.220374Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:22:11.978411Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:22:12.783235Z"}','{"epoch":"2026-12-31T14:22:11.974799Z","seq":9,"span_seq":45,"complete_until":"2026-12-31T14:22:22.210717Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('65a25b2bb1312bf4','/data:41381','/data:41381','configured',1,'gAAAAABrNmQcclt95YjM_M52rRxoxM6xjJtKQUyiE0t7IbL7LtCRy2Ni5I8O-a-zlxzpKwYpa0XHhIo78KGxxXCURru_z1qFXo-6676ukzECMt-kp9VdqYNnhXbz7N2WNzgpik0__c3fmB0gaPPO0UK_6GLY_Nc5zttaKaqSpXQgl__KliWtwUA=',NULL,0,1,NULL,'{"checked_at":"2026-12-31T14:18:45.565630Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:18:04.080485Z","role":"postgres","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:18:05.011672Z"}','{"epoch":"2026-12-31T14:18:04.075621Z","seq":537,"span_seq":1613,"complete_until":"2026-12-31T14:18:44.058629Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('7aa22391ed18cc65','/data:41303','/data:41303','configured',1,'gAAAAABrNmapzjtE7IqjRJSaN7o0sD9S5uQXppfKxoTPrcyZxsl5dieMTZ5zy19sqOiN6mNPP0iwu7kCgNEDQnuhNR4EhFjvWUNqc9DgkoxeOLH5Y3BDrP8nAoMPWOJKz1eQieBXxhWaPaA5W7j_7OhTWusTJe-C0IxNfLgN0qcUfAssvywidf0=','gAAAAABrNmaz1kcUeHlqte1S8Wlm5RAEuD9DlLs3ib1sNJnK8YFbk9APy3ex3ye9_7gwzd_yjqBHHYbCB5PbzA9hnYXI32IAv7Bdj-Mqg5KGo2A9n6FttNx5HWM-LaoAl-ZOZNBlfx_Zig2CEfnWi7FaiWE9tEWzkA==',0,1,NULL,'{"checked_at":"2026-12-31T14:29:11.869517Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":[],"started_at":"2026-12-31T14:28:56.905859Z","role":"watcher","database":"postgres","has_extension":false,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:29:07.715177Z"}',NULL,'{"folder":"/data","checked_at":"2026-12-31T14:29:11.693226Z","files":0,"error":{"detail":"Cannot read /data: No such file or directory.","hint":"Give pgvac''s user access; log_file_mode = 0640 helps."},"troubles":[]}',NULL,0.0,2);
INSERT INTO "servers" VALUES('9fc45dca4a04840e','/data:35425','/data:35425','configured',1,'gAAAAABrNmbF9BAA0wYbO_Yg2S9L2U1ZsE8VYXohKMAY3064FInlLryT861i8U9NTAuTvD4LQAWqu_TyWPRcK1CPXklxRSivIRybFkPi6cJAyBILkhslMM2TPDRCX_SzzE0qh1CHxBbRuNms0-uY4h8s3aYBWXK10Y_vumjtlf2EsnLIKg0iYeY=','gAAAAABrNmbFTjWDrtoryWm1fvzSKrsJmVlLYp0AyYD1jX7Pr1R7DGbZHWw2TgAytpRQyJH1o4hR1lthk3XQMPFX4Rcl87XBMjA08gdREYNu_fnk__2DbnbFOl8z3vs7JCIOobCVhd8XJbkJmZ9KGBXUsuAL4DRiNQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:38:42.304697Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":[],"started_at":"2026-12-31T14:29:24.760737Z","role":"watcher","database":"postgres","has_extension":false,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:29:26.121916Z"}',NULL,NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('d3875419d712362d','/data:43249','/data:43249','configured',1,'gAAAAABrNmNeV1R84DsCvoBYnhTDCEs_PnDjXahAZY4ty8LDFx68_nABaud-u7vaPpwYZABZ05UgQ-Tqa-MLPwgnGEDK6injID9tbn-ceSnGgG1N2DCHM3YXijl4Ph3uYN28433flG7Rs-XPCChzS42dqh38Yy0zwWjSo4n_upRLjF1LmCjS3Ek=','gAAAAABrNmNepZ4FUTPxrep_Z6GDblQBDqsaDRS0QJ6moxgSXstBHYsa05mmMkUrlOAaGhtU7R_8-X5nmhUg8WKPZ0vzn1Hn7zNgIDZRSpzsFiNhz0EccRKRBOZNIJfTd1bVdwH47nbu20xArxVhHXA51wmpT714IQ==',0,0,NULL,'{"checked_at":"2026-12-31T14:14:57.259269Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:14:54.503765Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:14:55.143210Z"}','{"epoch":"2026-12-31T14:14:54.500014Z","seq":6,"span_seq":37,"complete_until":"2026-12-31T14:14:57.200315Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('af6ceb6462f85bb8','/data:41739','/data:41739','configured',1,'gAAAAABrNme66-mVbPYHvpCge2kKYjM5_5AtlqbsD-PXtTmTg-pc69A4Lsh30unCOWLlf_ymRfdHhMxZoGcC_AUR0oMtg1aQnorLlO_n0aC_cNR3JyYuczagFdrf0-yFgo0A50DXB0RLkLiJaqgkP4QXQCuIC5net_vSvwaF-ismja0uXX1TNcI=','gAAAAABrNme6-XZX_-jnWKSEjM6tsLgy2Kg3SxgXMw6tT_sBvUJbglNT3X7dMe4UqHzznQOksmHO8slTBOXQYWHf1rDKuazAJ0Pf931j5aWKI6t5y_hFJK_eYdD2p0HLRJ5Tx1yaOJAa9X9G-lRRRAOL8VsmilsCOw==',0,1,NULL,'{"checked_at":"2026-12-31T14:33:45.197645Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:33:29.936480Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:33:31.907351Z"}','{"epoch":"2026-12-31T14:33:29.930212Z","seq":5,"span_seq":32,"complete_until":"2026-12-31T14:33:40.693589Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('d2bc48df3047a68d','/data:41207','/data:41207','configured',1,'gAAAAABrNmcujcdRNX37bRmW9l5agPlABYJGiYgsG5Ezz66_LkGzadVRknx7zmJ6dyC2WYq2mNs2Z2Nc2xIGGgkGXDD3B89r6ddrMeWA1-4vxyZ4ZjZDeVxr5e3xjWcSwNJhVA98uvPDw05lFhELZnHxSfhI9EHe2DnuPWYDAhXQRbi9FEXboyU=','gAAAAABrNmcufKev8ZQRoiF-orjBP3AZm2wcBjyj7dWHO9ovT-NZi6YfsfhvKowFPxT5quAMdf1fXdc-gOt1NJLT8DK7gJcuSvFI1FGCGcI53RJLB66iz76QC9Z7ygnppx245kDAsiaka-0PM_Ml4qstoqIwyoew2Q==',0,1,NULL,'{"checked_at":"2026-12-31T14:31:14.963242Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:31:08.759172Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:31:10.659392Z"}','{"epoch":"2026-12-31T14:31:08.752375Z","seq":2,"span_seq":33,"complete_until":"2026-12-31T14:31:14.647484Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('74b758320694bc63','/data:38273','/data:38273','configured',1,'gAAAAABrNmRU2xDTMyujKrqFeGfv1WgFCgzchEm9SbOGYH82mylF4O783oKW4Q1SHvuyTTAAbS35nUhyWHFp0Vnfy2JpmMqqVHugHoHR76MwfUtEaqjE6SWNyIBVcpmuinm4_guYmtHPAwn9AB4_-CoHvRnKWSRQ-Dc6kNLXES3REsYsiBofWC4=','gAAAAABrNmRUPhPFHjSclXGad-Gg74dvKgdVyAC54YA9vr-scplnuFoojcqq4_yEYnAw0FKjx39We18xJHcMMCvaoLHrULx8aALne0hmWyHV886YRFKapmsRsWN2bxZapsy0wTGY0qGk02rfNuAUshfU52oLFHsUQQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:19:08.784155Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:18:57.735871Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:19:00.676879Z"}','{"epoch":"2026-12-31T14:18:57.730331Z","seq":9,"span_seq":45,"complete_until":"2026-12-31T14:19:04.741442Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('5b73af18d45a12c9','/data:40571','/data:40571','configured',1,'gAAAAABrNmWbaTmtSvcOEsjwKnTZps0dBZGqXfYuqwIa3bVoz5MbuySAFxLtIC0QXG_8nVRML5QGL-aJc7sZRPgnTXdLE4yEXGV1cDQDg7fKs4Yn-pJ6NwR_jhTpbQtzvlwyVV8oTrCwNyorjaVpNVHeZE5jOSMDPKcxOsXvXMrLSuwgfNUoEG4=','gAAAAABrNmWbdsd-dALKyC_neQdljozjNfWbO0X0TChnCDHWVqxJANLURTgwfEASd3Sxuix4WzqN0sJGg2IgGVp972UTIKj8LaeolIdeezGTw6HeQENtBAVhc9Nyd0wNlFJjzTo-lIFJsE8p_NTsi5b8uqGQ9K5iCQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:24:36.199861Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:24:26.669915Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":300000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:24:27.978980Z"}','{"epoch":"2026-12-31T14:24:26.666106Z","seq":9,"span_seq":41,"complete_until":"2026-12-31T14:24:39.190063Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('aaa634941d2a617a','127.0.0.1,127.0.0.1:34441,37369','127.0.0.1,127.0.0.1:34441,37369','configured',1,'gAAAAABrNmQtIt9m6ZOmPjbPmI3-KGwM2ObroMGEedBkN5dJG-Syq7AiUnSdMUGcFQ7FFmXZJ59fxnqqkJL25862DQgeeJms6vnxnS6QfSyZfc_fXo70CAJgriA-yh-AU1y6KCSAgxPdcRMW1y_pnUNXDrWuUHQpdUfnxNI4xBsTRfwCLBg7vf6JsfB-TH4iM0bBgOvbrLyXr3dI_BdYEhnbZ6TaUB0-b0arB6J5Ua-gvlyK9STZSDQ=',NULL,0,1,NULL,'{"checked_at":"2026-12-31T14:18:25.142116Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:18:21.564959Z","role":"postgres","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:18:25.092098Z"}','{"epoch":"2026-12-31T14:18:21.561576Z","seq":1,"span_seq":3,"complete_until":"2026-12-31T14:18:26.107542Z"}',NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('2cde071b3d48ec93','127.0.0.1:33891','127.0.0.1:33891','configured',1,'gAAAAABrNmUWz3rdxI7NvQP9SOsg-soThEr1oeVPc9ZLewP7cMEhZO9LWX_3bgTUm-kK0efnfV671rt0RItqXQk-76MKcyNK3LTtE8hWAm7Rw83gOr4SS_ctQXeJKHOgZRWzgfZyQbfslnoXxUJD3EafI69HVj8BXH1dNE-KUglN_Zvnnkpx20WaUzRiQ1eR_BHqckVoL85NCipXN9sFDafJ6pm6HRia-o4EPjVF2ZflzFVrddZwi-5F8iGMCnoxJjT2i7XyHh7zG2A6WynrLgNAGAlO1XRoRvHBiEAmyVXp8j-uUZ8TTOaALXgA8ayqxyW7nfpIY6PwEkl_lehr5gPaUBnpl2anbvAgaI3Doth_1WZjPYEpvR4R_a4EW5hSDu3kjn2klMBplVLFp1jfBSq6nWGi-pBlmal0b0lNMXTmdJUgexMUcQFLNRY8u9k1FjlViEdihNEF4-3dl5yj63T9lHSyk76x0A==','gAAAAABrNmUWWujL7fzsijHfZ8HsbG6JJvSMC2eWoAm5MpEfskqnaxe37-mibgyOQ7vhyHuk2aNkbI8SvZiP4Wrlp7gm14w9f_kstUZ7TjrbyoMgU1ZX0YDGNiUA3_rqpzf7ml2xCRIb2CbbBdlAh8dSACVA7Vz7pAoqrfZbOOND6QxgEd9SugkYFfx9QJA6M4BYZI4GIMB85uD9gBD8dbn3e5PrNl-GIx-48oFU1BtHJr3a06mB-N2P-kRH12aPAcfPhH8aqclWQgqHOC9kiLDTa5xylwsFNW76GfGibeI-bKQlLPn4iwlQKgXa025iwYYI_8jWTw_1QvXD1qZw89X3m9tS5Y-9fAolgjfdiB2OynNM9yKsKfW5Q7_DU2lLplkxgeK4F9u5mNwBrZ_WBiwWIs9SylC4F8OZuZ2GidnwjxII-E_9hxUP1tzMXtS6pX2c6-CMO5t3',0,1,NULL,'{"checked_at":"2026-12-31T14:22:14.910528Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":[],"started_at":"2026-12-31T14:22:14.139760Z","role":"watcher","database":"postgres","has_extension":false,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:22:14.818053Z"}',NULL,NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('31c6d2d255d172f6','/data:34587','/data:34587','configured',1,'gAAAAABrNmgGAc0se80TsprsCYHDc1PpDJzJ5S1UxCWVCPdNENok1_cU5vvgqGUp94rv-dMsO8Izo44Rbh6Qhhy5KTIyGSyewRiF3iy7BqyRwP9cFUiFex2O5hYhWsEQWBUleoqq4snVgnja-Bm_URW94_AP4ODQLRMRpqPoIgjrV2rcI0QA9j8=','gAAAAABrNmiNJrLqfREyhikKhDiaXFc7Pa4bGS8KuctbR2UHy-fZysJcc0wfIKJtwypan4750hXnCXCkPeytxwn2jSyDkwtOXiSUqG_zenRU9XDX3CDLfpuA2IXXgMazJ2H-qqiDgk0JOt4abK-osdngzGq-cjUxNg==',0,1,NULL,'{"checked_at":"2026-12-31T14:37:07.048502Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:34:45.165920Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":true,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:37:02.761440Z"}','{"epoch":"2026-12-31T14:34:45.160957Z","seq":7,"span_seq":38,"complete_until":"2026-12-31T14:37:02.773452Z"}',NULL,NULL,0.0,2);
INSERT INTO "servers" VALUES('e83d50dcfa1dbb05','/data:37111','/data:37111','configured',1,'gAAAAABrNmR9--NlbPF9lDVuJiB2eZTOXEpnFuH6KJ55EWFcIaRnxLjlZc4OS3v6XPJ6JgxqbGw5llQGLirhkOEYnlfv06tEPUp078Hw0e119tSM9f0YDmmV89NNWeC6doG3r1E6Xczq9IfveaangRqSQy7lOj_Uuj3TwYUck3NJUfgjXJkVgJo=','gAAAAABrNmR9LrEc02DFfTL6rooH1uRCjBC9WhXMfzNBOPK-sF2SbewfHkQD7XutGOmjxM59JM3IvJTnUFVVh7Kt7L1tfb3TvBByyOkpz6GG61GzQe8vT9orI33JojAfoWeezt1CcVPCjLvgpgol_AkhgGfmL2pTOg==',0,1,NULL,'{"checked_at":"2026-12-31T14:19:41.818595Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":[],"started_at":"2026-12-31T14:19:40.471771Z","role":"watcher","database":"postgres","has_extension":false,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:19:41.716586Z"}',NULL,NULL,NULL,0.0,1);
INSERT INTO "servers" VALUES('a145c363fdd016da','/data:34163','/data:34163','configured',1,'gAAAAABrNma-p4wrDw7eVxOt9h84exlx7v0wbq5yNMhuVvMMag4AQY9MsadYF1QXIi5x7GjgN1Oyqu81HEbEAnbVM2yl0E_GCweFdTZOJ2rS1nalDYDViiBAJ9337VkJlGZxchylhlikNMO8SEt3myR7aVsW5ctQhjkNIVk-ZEBy5e-XZ9bYl8I=','gAAAAABrNma-QKq9EZ4Yz9Vk-8luDzBszcFNLl9-D7B0wwZCtF060Zln453oseD7UrbBRKoEPo8pf5sYfcqm9Y8pfHbylqU7MGY0_l--e88zIqM2cGOk6xf4n4wXetWYwc8zg8ZJxSbKiX2wJuynhzMVd2wra3ZNwQ==',0,1,NULL,'{"checked_at":"2026-12-31T14:29:27.926754Z","error":null,"capabilities":{"version":"18.6","version_num":180006,"features":["worker_progress","run_history","live_throttle","parallel_autovacuum","flat_dead_items","parallel_heap","fast_paths","parallel_apply"],"started_at":"2026-12-31T14:29:16.068919Z","role":"watcher","database":"postgres","has_extension":true,"standby":false,"pooled":false,"sees_all_activity":true,"tracks_activities":true,"tracks_delay":false,"autovacuum":false,"autovacuum_max_workers":3,"deadlock_timeout_ms":1000},"hidden_vacuums":0,"record_error":null,"vitals_error":null,"watched_since":"2026-12-31T14:29:19.314541Z"}','{"epoch":"2026-12-31T14:29:16.060615Z","seq":7,"span_seq":58,"complete_until":"2026-12-31T14:29:25.649757Z"}',NULL,NULL,0.0,1);
CREATE TABLE sessions (
	digest TEXT NOT NULL,
	user_id TEXT NOT NULL,
	expires_at DATETIME NOT NULL,
	CONSTRAINT sessions_pkey PRIMARY KEY (digest),
	CONSTRAINT sessions_user_id_fkey FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);
INSERT INTO "sessions" VALUES('cd790065264d9a5b668ea3d73e49f7a065d88dded365b697426e9a48e528ed9e','4663a8194fa7a5ac','2027-01-14 14:14:52.495688');
CREATE TABLE setup_links (
	digest TEXT NOT NULL,
	expires_at DATETIME NOT NULL,
	CONSTRAINT setup_links_pkey PRIMARY KEY (digest)
);
INSERT INTO "setup_links" VALUES('92e296620c246f1b10bfc98b5e5d77b68a2214f22f24ee52dea56c73d460bab0','2027-01-01 14:14:33.687726');
CREATE TABLE silences (
	id TEXT NOT NULL,
	server_id TEXT,
	rule TEXT,
	reason TEXT NOT NULL,
	until DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	CONSTRAINT silences_pkey PRIMARY KEY (id),
	CONSTRAINT silences_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "silences" VALUES('9fa4c2f13b755542',NULL,'held_horizon','dump','2026-12-31 15:16:42.460979','PGVAC_ADMIN_TOKEN');
CREATE TABLE snoozes (
	server_id TEXT NOT NULL,
	finding_id TEXT NOT NULL,
	severity TEXT NOT NULL,
	reason TEXT NOT NULL,
	until DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	CONSTRAINT snoozes_pkey PRIMARY KEY (server_id, finding_id),
	CONSTRAINT snoozes_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "snoozes" VALUES('74b758320694bc63','rare_vacuum-16387-16425','warning','briefly','2026-12-31 14:19:03.947905','PGVAC_ADMIN_TOKEN');
CREATE TABLE spaces (
	server_id TEXT NOT NULL,
	database_oid BIGINT NOT NULL,
	oid BIGINT NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT spaces_pkey PRIMARY KEY (server_id, database_oid, oid),
	CONSTRAINT spaces_server_id_database_oid_oid_fkey FOREIGN KEY(server_id, database_oid, oid) REFERENCES tables (server_id, database_oid, oid) ON DELETE CASCADE
);
INSERT INTO "spaces" VALUES('a145c363fdd016da',16387,16425,'{"measured_at":"2026-12-31T14:29:25.059243Z","heaps":[{"toast":false,"size_bytes":15204352,"dead_bytes":3768750,"reusable_bytes":7626322,"exact":false,"doubt":null}],"indexes":[{"name":"by_id","method":"btree","size_bytes":3391488,"bloat_bytes":2531328,"exact":false,"doubt":null},{"name":"by_few","method":"btree","size_bytes":1056768,"bloat_bytes":196608,"exact":false,"doubt":{"detail":"Equal keys are stored once, so a fresh index may be far smaller than this takes it to be.","hint":"Measure it exactly."}},{"name":"hashed","method":"hash","size_bytes":5259264,"bloat_bytes":null,"exact":false,"doubt":{"detail":"pgvac judges B-tree indexes only, and this is hash.","hint":null}}],"remedies":[{"action":"vacuum","detail":"VACUUM makes 3.6 MB of dead rows reusable. The file shrinks only if its end is empty.","lock":"SHARE UPDATE EXCLUSIVE: reads and writes go on.","disk_bytes":0,"sql":"VACUUM \"public\".\"t\";","index":null},{"action":"reindex","detail":"Rebuilding by_id gives back 2.4 MB. No vacuum shrinks an index.","lock":"SHARE UPDATE EXCLUSIVE: reads and writes go on, and it waits for older transactions.","disk_bytes":860160,"sql":"REINDEX INDEX CONCURRENTLY \"public\".\"by_id\";","index":"by_id"},{"action":"rewrite","detail":"A rewrite gives back 11 MB to the disk. It is worth it only if the table will not grow again.","lock":"ACCESS EXCLUSIVE throughout: no reads and no writes. pg_repack and pg_squeeze avoid most of that.","disk_bytes":10788864,"sql":"VACUUM FULL \"public\".\"t\";","index":null}],"why_no_exact":{"detail":"This role may not run pgstattuple, or use its schema.","hint":"GRANT pg_stat_scan_tables TO \"owner\";"}}');
CREATE TABLE tables (
	server_id TEXT NOT NULL,
	database_oid BIGINT NOT NULL,
	oid BIGINT NOT NULL,
	parent_id TEXT,
	search_name TEXT NOT NULL,
	kind TEXT NOT NULL,
	system BOOLEAN NOT NULL,
	due BOOLEAN NOT NULL,
	trigger_share DOUBLE,
	size_bytes BIGINT,
	row_count BIGINT,
	dead_rows BIGINT,
	frozen_xid BIGINT,
	last_vacuum_at DATETIME,
	due_since DATETIME,
	needs_vacuum BOOLEAN NOT NULL,
	forced BOOLEAN NOT NULL,
	neglected BOOLEAN NOT NULL,
	forced_xid BIGINT,
	min_multixact BIGINT,
	multixact_freeze_max_age BIGINT,
	visible_share DOUBLE,
	frozen_share DOUBLE,
	statistics TEXT NOT NULL,
	unused BOOLEAN NOT NULL,
	fingerprint BIGINT NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT tables_pkey PRIMARY KEY (server_id, database_oid, oid),
	CONSTRAINT tables_server_id_database_oid_fkey FOREIGN KEY(server_id, database_oid) REFERENCES databases (server_id, oid) ON DELETE CASCADE
);
INSERT INTO "tables" VALUES('e83d50dcfa1dbb05',16387,2836,'16387-1255','pg_toast.pg_toast_1255','toast',1,0,0.0,8192,3,0,8589935346,'2026-12-31 14:19:40.143928',NULL,0,0,0,8789935346,1,400000000,1.0,1.0,'counted',0,8284792582723782483,'{"key":{"database_oid":16387,"oid":2836},"schema":"pg_toast","name":"pg_toast_1255","kind":"toast","persistence":"permanent","system":true,"parent":{"id":"16387-1255","schema":"pg_catalog","name":"pg_proc"},"toast_oid":null,"size_bytes":8192,"rows":3,"dead_rows":0,"visible_share":1.0,"frozen_share":1.0,"frozen_xid":8589935346,"min_multixact":1,"freeze_max_age":200000000,"statistics":"counted","vacuums":{"last_manual_at":"2026-12-31T14:19:40.143928Z","last_auto_at":null,"manual_count":1,"auto_count":0},"analyzes":{"last_manual_at":null,"last_auto_at":null,"manual_count":0,"auto_count":0},"reloptions":{},"autovacuum_off":{"detail":"Autovacuum is off on this server (autovacuum = off).","hint":"Turn autovacuum on and reload."},"triggers":{"vacuum":{"value":0,"threshold":50.599998474121094},"insert":{"value":0,"threshold":1000.0},"analyze":{"value":null,"threshold":null}},"indexes":[{"oid":2837,"name":"pg_toast_1255_index","method":"btree","size_bytes":8192,"scans":0,"valid":true,"required":true,"attached":false}],"shared":false,"forced":false,"counts":{"live_rows":3,"inserts":0,"dead_made":0,"hot_updates":0},"analyzed_rows":null,"multixact_freeze_max_age":400000000}');
INSERT INTO "tables" VALUES('a145c363fdd016da',16387,16425,NULL,'public.t','table',0,0,0.0,3792896,37500,0,770,'2026-12-31 14:29:25.367144',NULL,0,0,0,200000770,1,400000000,0.0,0.0,'counted',0,-6275158799746404061,'{"key":{"database_oid":16387,"oid":16425},"schema":"public","name":"t","kind":"table","persistence":"permanent","system":false,"parent":null,"toast_oid":16428,"size_bytes":3792896,"rows":37500,"dead_rows":0,"visible_share":0.0,"frozen_share":0.0,"frozen_xid":770,"min_multixact":1,"freeze_max_age":200000000,"statistics":"counted","vacuums":{"last_manual_at":"2026-12-31T14:29:25.367144Z","last_auto_at":null,"manual_count":3,"auto_count":0},"analyzes":{"last_manual_at":"2026-12-31T14:29:24.247049Z","last_auto_at":null,"manual_count":2,"auto_count":0},"reloptions":{},"autovacuum_off":{"detail":"Autovacuum is off on this server (autovacuum = off).","hint":"Turn autovacuum on and reload."},"triggers":{"vacuum":{"value":0,"threshold":7550.0},"insert":{"value":0,"threshold":8500.0},"analyze":{"value":0,"threshold":3800.0}},"indexes":[{"oid":16431,"name":"by_few","method":"btree","size_bytes":278528,"scans":0,"valid":true,"required":false,"attached":false},{"oid":16432,"name":"hashed","method":"hash","size_bytes":1064960,"scans":0,"valid":true,"required":false,"attached":false},{"oid":16446,"name":"by_id","method":"btree","size_bytes":860160,"scans":0,"valid":true,"required":true,"attached":false}],"shared":false,"forced":false,"counts":{"live_rows":37500,"inserts":150000,"dead_made":112500,"hot_updates":0},"analyzed_rows":null,"multixact_freeze_max_age":400000000}');
CREATE TABLE tokens (
	id TEXT NOT NULL,
	digest TEXT NOT NULL,
	user_id TEXT NOT NULL,
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	expires_at DATETIME,
	CONSTRAINT tokens_pkey PRIMARY KEY (id),
	CONSTRAINT tokens_user_id_fkey FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT tokens_digest_key UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('e4ffdaabc79dc16e','9d2f5b425344fdfc017d67bb2f27e73eaef877e03f83da34ef88565fbf260d91','a24d620cad21a9c9','ci','admin','2026-12-31 14:15:45.096082',NULL);
CREATE TABLE users (
	id TEXT NOT NULL,
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	password_hash TEXT,
	subject TEXT,
	created_at DATETIME NOT NULL,
	CONSTRAINT users_pkey PRIMARY KEY (id),
	CONSTRAINT users_name_key UNIQUE (name),
	CONSTRAINT users_subject_key UNIQUE (subject)
);
INSERT INTO "users" VALUES('69e74e2e12306157','eve','viewer',NULL,'Q0YptC0eUdZ1OAuZIdaledCFZID2yW7OywIAvtE8iNM','2026-12-31 14:35:59.289011');
INSERT INTO "users" VALUES('4663a8194fa7a5ac','vera','viewer','$argon2id$v=19$m=65536,t=3,p=4$jIOqUtcOI0TpTjuEEkul5A$w4Ktdh7IXoOeOWQ2LiXPk0nwMH6Y9fxEQ28TF00F8DQ',NULL,'2026-12-31 14:14:51.661604');
INSERT INTO "users" VALUES('a24d620cad21a9c9','root','admin','$argon2id$v=19$m=65536,t=3,p=4$YggW1arSO1LyHrMmFTn2Fg$76B074G/6G/S/T6bk1VMay7/DBRD+oOnx6AUQlIziOA',NULL,'2026-12-31 14:15:43.710895');
CREATE TABLE watches (
	server_id TEXT NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT watches_pkey PRIMARY KEY (server_id),
	CONSTRAINT watches_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "watches" VALUES('5b73af18d45a12c9','{"vitals":{"at":"2026-12-31T14:24:37.486129Z","standby":false,"next_xid":784,"completed_xid":783,"next_multixact":1,"members":{"used":null,"unknown":{"detail":"This role may not list the files that hold multixact members.","hint":"GRANT EXECUTE ON FUNCTION pg_ls_dir(text) TO \"watcher\";"}},"limits":{"freeze_max_age":200000000,"failsafe_age":1600000000,"multixact_freeze_max_age":400000000,"multixact_failsafe_age":1600000000,"defer_cleanup_age":0,"naptime_s":1,"max_workers":3},"databases":[{"oid":5,"name":"postgres","connectable":true,"xid_age":39,"multixact_age":0},{"oid":16387,"name":"app","connectable":true,"xid_age":39,"multixact_age":0},{"oid":1,"name":"template1","connectable":true,"xid_age":39,"multixact_age":0},{"oid":4,"name":"template0","connectable":false,"xid_age":39,"multixact_age":0}],"backends":[{"pid":12348,"leader_pid":null,"database_oid":16387,"database":"app","role":null,"application":"","type":"autovacuum worker","state":"active","started_at":"2026-12-31T14:24:29.295445Z","transaction_at":"2026-12-31T14:24:29.297553Z","query_at":"2026-12-31T14:24:29.297553Z","query":"autovacuum: VACUUM ANALYZE public.t","xid":null,"xmin":779,"command":"vacuum","table":{"database_oid":16387,"oid":16426},"phase":"scanning heap"},{"pid":12605,"leader_pid":null,"database_oid":16387,"database":"app","role":"owner","application":"","type":"client backend","state":"idle in transaction","started_at":"2026-12-31T14:24:34.658397Z","transaction_at":"2026-12-31T14:24:34.669388Z","query_at":"2026-12-31T14:24:34.671240Z","query":"LOCK u IN ACCESS SHARE MODE","xid":null,"xmin":null,"command":null,"table":null,"phase":null},{"pid":12610,"leader_pid":null,"database_oid":16387,"database":"app","role":"owner","application":"","type":"client backend","state":"active","started_at":"2026-12-31T14:24:34.704454Z","transaction_at":"2026-12-31T14:24:34.709136Z","query_at":"2026-12-31T14:24:34.709136Z","query":"SELECT FROM u","xid":null,"xmin":783,"command":null,"table":null,"phase":null},{"pid":12607,"leader_pid":null,"database_oid":16387,"database":"app","role":"owner","application":"","type":"client backend","state":"active","started_at":"2026-12-31T14:24:34.673234Z","transaction_at":"2026-12-31T14:24:34.677680Z","query_at":"2026-12-31T14:24:34.677680Z","query":"VACUUM FULL u","xid":783,"xmin":783,"command":null,"table":null,"phase":null}],"prepared":[],"slots":[],"waits":[{"pid":12607,"mode":"AccessExclusiveLock","table":{"database_oid":16387,"oid":16436},"since":"2026-12-31T14:24:34.678056Z","blockers":[12605]},{"pid":12610,"mode":"AccessShareLock","table":{"database_oid":16387,"oid":16436},"since":"2026-12-31T14:24:34.709432Z","blockers":[12607]}]},"marks":[{"at":"2026-12-31T14:24:26Z","xid":753,"multixact":1,"members":null},{"at":"2026-12-31T14:24:28.007744Z","xid":756,"multixact":1,"members":null},{"at":"2026-12-31T14:24:31.150058Z","xid":783,"multixact":1,"members":null},{"at":"2026-12-31T14:24:34.333669Z","xid":783,"multixact":1,"members":null},{"at":"2026-12-31T14:24:37.486129Z","xid":784,"multixact":1,"members":null}],"saturated_since":null,"truncations":[]}');
CREATE TABLE windows (
	id TEXT NOT NULL,
	server_id TEXT NOT NULL,
	document TEXT NOT NULL,
	CONSTRAINT windows_pkey PRIMARY KEY (id),
	CONSTRAINT windows_server_id_fkey FOREIGN KEY(server_id) REFERENCES servers (id)
);
INSERT INTO "windows" VALUES('1317151f015f06ff','d3875419d712362d','{"id":"1317151f015f06ff","server_id":"d3875419d712362d","name":"w","schedule":{"cron":"0 0 29 2 *","time_zone":"UTC","minutes":1},"choose":"age","min_share":0.5,"selection":{"tables":[],"database":null,"schema":null,"pattern":null},"options":{"full":false,"freeze":false,"analyze":false,"disable_page_skipping":false,"skip_locked":false,"skip_database_stats":false,"only_database_stats":false,"only":false,"index_cleanup":null,"process_main":null,"process_toast":null,"truncate":null,"parallel":null,"parallel_heap":null,"buffer_usage_limit_kb":null,"cost_delay_ms":null,"cost_limit":null,"maintenance_work_mem_kb":null,"max_parallel_maintenance_workers":null,"cancel_autovacuum":false,"lock_wait_seconds":null},"lag_limit":null,"at_deadline":"cancel","enabled":true,"edited_by":"PGVAC_ADMIN_TOKEN","edited_at":"2026-12-31T14:14:56.862531Z"}');
INSERT INTO "windows" VALUES('2e05da3933b30565','31c6d2d255d172f6','{"id":"2e05da3933b30565","server_id":"31c6d2d255d172f6","name":"w","schedule":{"cron":"* * * * *","time_zone":"UTC","minutes":1},"choose":"dead_rows","min_share":0.5,"selection":{"tables":[],"database":null,"schema":null,"pattern":null},"options":{"full":false,"freeze":false,"analyze":false,"disable_page_skipping":false,"skip_locked":false,"skip_database_stats":false,"only_database_stats":false,"only":false,"index_cleanup":null,"process_main":null,"process_toast":null,"truncate":null,"parallel":null,"parallel_heap":null,"buffer_usage_limit_kb":null,"cost_delay_ms":null,"cost_limit":null,"maintenance_work_mem_kb":null,"max_parallel_maintenance_workers":null,"cancel_autovacuum":false,"lock_wait_seconds":null},"lag_limit":null,"at_deadline":"cancel","enabled":true,"edited_by":"PGVAC_ADMIN_TOKEN","edited_at":"2026-12-31T14:34:50.570965Z"}');
CREATE INDEX password_tries_address_at_idx ON password_tries (address, at);
CREATE INDEX password_tries_name_digest_at_idx ON password_tries (name_digest, at);
CREATE INDEX changes_batch_id_idx ON changes (batch_id) WHERE batch_id IS NOT NULL;
CREATE INDEX changes_job_id_idx ON changes (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX changes_actor_created_at_idx ON changes (actor, created_at);
CREATE INDEX changes_server_id_created_at_idx ON changes (server_id, created_at);
CREATE INDEX changes_server_id_expires_at_idx ON changes (server_id, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX changes_server_id_state_created_at_idx ON changes (server_id, state, created_at);
CREATE INDEX holds_server_id_seen_at_idx ON holds (server_id, seen_at);
CREATE INDEX jobs_after_job_id_idx ON jobs (after_job_id) WHERE after_job_id IS NOT NULL;
CREATE INDEX jobs_server_id_created_at_idx ON jobs (server_id, created_at);
CREATE UNIQUE INDEX jobs_server_id_idempotency_key_idx ON jobs (server_id, idempotency_key);
CREATE INDEX jobs_server_id_state_idx ON jobs (server_id, state);
CREATE INDEX points_step_s_at_ms_idx ON points (step_s, at_ms);
CREATE INDEX runs_job_id_idx ON runs (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX runs_log_key_idx ON runs (log_key) WHERE log_key IS NOT NULL;
CREATE INDEX runs_server_id_ended_at_table_id_idx ON runs (server_id, ended_at, table_id) WHERE estimated = 1;
CREATE INDEX runs_server_id_table_id_ended_at_idx ON runs (server_id, table_id, ended_at);
CREATE INDEX runs_timeline_idx ON runs (server_id, ended_at, kind, outcome, automatic, ended_s, seconds, search_name);
CREATE INDEX job_backends_started_at_idx ON job_backends (started_at);
CREATE INDEX job_steps_job_id_idx ON job_steps (job_id) WHERE untidy = 1;
CREATE INDEX job_steps_job_id_state_position_weight_idx ON job_steps (job_id, state, position, weight);
CREATE INDEX job_steps_table_id_idx ON job_steps (table_id);
CREATE INDEX tables_figures_idx ON tables (server_id, database_oid, oid, system, kind, due, search_name, parent_id, trigger_share, size_bytes, row_count, dead_rows, frozen_xid, last_vacuum_at, needs_vacuum, forced, neglected, forced_xid, min_multixact, multixact_freeze_max_age, visible_share, frozen_share, statistics, unused, fingerprint);
CREATE INDEX alerts_ended_at_server_id_idx ON alerts (ended_at, server_id);
CREATE INDEX alerts_server_id_key_idx ON alerts (server_id, "key");
CREATE INDEX alerts_started_at_idx ON alerts (started_at);
CREATE INDEX outbox_alert_id_idx ON outbox (alert_id);
CREATE INDEX outbox_state_due_at_idx ON outbox (state, due_at);
COMMIT;
