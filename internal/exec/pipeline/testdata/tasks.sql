CREATE TABLE t (n INTEGER);
CREATE TABLE seen (n INTEGER);
CREATE STREAM s ON TABLE t;
CREATE TASK first SCHEDULE = 'USING CRON 0 6 * * * UTC' AS INSERT INTO t VALUES (1);
CREATE TASK second AFTER first WHEN system$stream_has_data('s') AS INSERT INTO seen SELECT n FROM s;
CREATE TASK third AFTER second AS $$ BEGIN; INSERT INTO seen VALUES (-1); DELETE FROM seen WHERE n < 0; COMMIT $$;
EXECUTE TASK first;
--> first | SUCCEEDED | NULL
--> second | SUCCEEDED | NULL
--> third | SUCCEEDED | NULL
FROM seen;
--> 1
EXECUTE TASK second;
--> second | SUCCEEDED | skipped: its condition is false
ALTER TASK second SUSPEND;
EXECUTE TASK first;
--> first | SUCCEEDED | NULL
SELECT name, schedule, after, state, hour(next_run) FROM (SHOW TASKS);
--> first | USING CRON 0 6 * * * UTC | NULL | started | 6
--> second | NULL | first | suspended | NULL
--> third | NULL | second | started | NULL
SHOW TABLES;
--> s
--> seen
--> t
SHOW CREATE TASK second;
--> CREATE TASK lake.default.second AFTER first WHEN system$stream_has_data('s') AS INSERT INTO seen SELECT n FROM s;
CREATE TASK broken SCHEDULE = '5 MINUTES' AS INSERT INTO missing VALUES (1);
EXECUTE TASK broken;
--> error not_found: task default.broken failed: table lake.default.missing does not exist
SELECT name, state, error, outcome FROM eider_task_history() ORDER BY start_time;
--> first | SUCCEEDED | NULL | NULL
--> second | SUCCEEDED | NULL | NULL
--> third | SUCCEEDED | NULL | NULL
--> second | SUCCEEDED | NULL | skipped: its condition is false
--> first | SUCCEEDED | NULL | NULL
--> broken | FAILED | table lake.default.missing does not exist | NULL

CREATE TASK first AS SELECT 1;
--> error already_exists: task lake.default.first already exists
CREATE OR REPLACE TASK first AFTER third AS SELECT 1;
--> error invalid: task default.first would run after itself
CREATE TASK x SCHEDULE = 'USING CRON 0 6 * * *' AS SELECT 1;
--> error invalid: the schedule 'USING CRON 0 6 * * *' needs five fields and a time zone, as in 'USING CRON 0 6 * * * UTC'
CREATE TASK x SCHEDULE = 'USING CRON 0 6 30 2 * UTC' AS SELECT 1;
--> error invalid: the schedule 'USING CRON 0 6 30 2 * UTC' names no day that ever comes
CREATE TASK x SCHEDULE = '0 6 * * *' AS SELECT 1;
--> error invalid: a schedule in cron's notation is written with a time zone, as in 'USING CRON 0 6 * * * UTC'
CREATE TASK x SCHEDULE = 'daily' AS SELECT 1;
--> error invalid: 'daily' is not a length of time from a second to a year, such as '30 seconds', '5 minutes', '1 hour' or '2 days'
CREATE TASK x AS INSRT INTO t VALUES (1);
--> error syntax: syntax error at or near "INSRT"
CREATE TASK x AFTER nobody AS SELECT 1;
--> error not_found: task lake.default.nobody does not exist
CREATE ROLE r;
GRANT MODIFY ON TASK first TO r;
GRANT SELECT ON STREAM s TO r;
SHOW GRANTS TO r;
--> r | MODIFY | TABLE | default."first$task"
--> r | SELECT | TABLE | default.s
DROP TASK broken;
EXECUTE TASK broken;
--> error not_found: task broken does not exist
