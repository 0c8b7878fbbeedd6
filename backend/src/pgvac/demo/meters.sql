-- Both ends of the demo's subscription have these tables.
CREATE TABLE meters (id int PRIMARY KEY, watts int NOT NULL);
CREATE TABLE alarms (meter int PRIMARY KEY, level int NOT NULL);
CREATE TABLE readings (meter int, kilowatt_hours int, raw text) WITH (fillfactor = 70);
ALTER TABLE readings REPLICA IDENTITY FULL;
