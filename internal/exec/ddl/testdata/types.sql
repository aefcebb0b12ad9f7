CREATE TABLE t AS SELECT true AS b, 1::TINYINT AS i8, 65535::USMALLINT AS u16, 4294967295::UINTEGER AS u32, 18446744073709551615::UBIGINT AS u64,
  10::HUGEINT AS h, 1.5::FLOAT AS f, 'nan'::DOUBLE AS d, 'a'::ENUM('a') AS e, '{"a": 1}'::JSON AS j, '\x00\xFF'::BLOB AS bytes,
  '1969-12-31'::DATE AS day, TIME '23:59:59.999999' AS at, TIMESTAMP_S '2024-01-01 01:02:03' AS ts, TIMESTAMPTZ '2024-01-01 00:00:00+02' AS tz,
  'f79c3e09-677c-4bbd-a479-3f349cb785e7'::UUID AS u, [1, NULL]::INTEGER[2] AS l, {'x': [{'y': 1::SMALLINT}]} AS s, MAP {'k': 1.5} AS m;
--> 1
SELECT string_agg(column_type, ', ') FROM (DESCRIBE t);
--> BOOLEAN, INTEGER, INTEGER, BIGINT, DECIMAL(20,0), DECIMAL(38,0), FLOAT, DOUBLE, VARCHAR, VARCHAR, BLOB, DATE, TIME, TIMESTAMP, TIMESTAMP WITH TIME ZONE, UUID, INTEGER[], STRUCT(x STRUCT(y INTEGER)[]), MAP(VARCHAR, DECIMAL(2,1))
FROM t;
--> true | 1 | 65535 | 4294967295 | 18446744073709551615 | 10 | 1.5 | nan | a | {"a": 1} | \x00\xFF | 1969-12-31 | 23:59:59.999999 | 2024-01-01 01:02:03 | 2023-12-31 22:00:00+00 | f79c3e09-677c-4bbd-a479-3f349cb785e7 | [1, NULL] | {'x': [{'y': 1}]} | {k=1.5}

CREATE TABLE bad AS SELECT INTERVAL 1 DAY AS i;
--> error unsupported: column i cannot be stored: Iceberg has no INTERVAL; cast it to VARCHAR, or store epoch_us() of it
CREATE TABLE bad (t TIMETZ);
--> error unsupported: column t cannot be stored: Iceberg has no TIMETZ; cast it to TIME or VARCHAR
CREATE TABLE bad AS SELECT [union_value(a := 1)] AS u;
--> error unsupported: column u cannot be stored: Iceberg has no UNION; cast it to VARCHAR or JSON
CREATE TABLE bad AS SELECT (1, 2) AS pair;
--> error unsupported: column pair cannot be stored: Iceberg has no such type; cast it to a STRUCT with named fields, or to VARCHAR
CREATE TABLE bad AS SELECT '1'::BIT AS b;
--> error unsupported: column b cannot be stored: Iceberg has no BIT; cast it to VARCHAR
CREATE TABLE bad AS SELECT 170141183460469231731687303715884105727::HUGEINT AS h;
--> error invalid: Conversion Error: Could not cast value 170141183460469231731687303715884105727 to DECIMAL(38,0) when casting from source column h
CREATE TABLE bad (n TIMESTAMP_NS);
--> error unsupported: column n has the type TIMESTAMP_NS, which needs 'format-version' = '3'; set that property, or cast the column to TIMESTAMP
CREATE TABLE bad (n INTEGR);
--> error not_found: Catalog Error: Type with name INTEGR does not exist!
--> Did you mean "main.INTEGER"?
-->
--> LINE 1: CREATE TABLE bad (n INTEGR);
-->                             ^^^^^^
CREATE TABLE bad AS SELECT 'infinity'::DATE AS d;
--> error invalid: column d of table lake.default.bad cannot hold infinity: Iceberg has no such value
CREATE TABLE bad AS SELECT ['-infinity'::TIMESTAMP] AS l;
--> error invalid: column l.element of table lake.default.bad cannot hold infinity: Iceberg has no such value
CREATE TABLE bad PARTITIONED BY (day(t)) AS SELECT 'infinity'::TIMESTAMPTZ AS t;
--> error invalid: column t of table lake.default.bad cannot hold infinity: Iceberg has no such value
CREATE TABLE bad AS SELECT TIME '24:00:00' AS t;
--> error invalid: column t of table lake.default.bad cannot hold 24:00:00: Iceberg has no such value
CREATE TABLE bad (t TIMESTAMP DEFAULT now());
--> error unsupported: the DEFAULT of column t must be a constant, since the table stores its value
CREATE TABLE bad (i INTEGER UNIQUE);
--> error unsupported: UNIQUE is not supported on Iceberg or DuckLake tables, which can enforce only NOT NULL and a PRIMARY KEY
CREATE TABLE bad (s VARCHAR) PARTITIONED BY (day(s));
--> error invalid: cannot partition or sort by day of column s, whose type is string
CREATE TABLE bad (s VARCHAR) PARTITIONED BY (bucket(s));
--> error invalid: bucket needs a number too, as in bucket(16, s)
CREATE TABLE bad (s VARCHAR) PARTITIONED BY (lower(s));
--> error unsupported: lower is not a transform; use year, month, day, hour, bucket or truncate
CREATE TABLE bad (s VARCHAR) WITH ('write.delete.mode' = 'fast');
--> error invalid: the property write.delete.mode must be copy-on-write or merge-on-read, not 'fast'
CREATE TABLE bad (s VARCHAR) WITH ('format-version' = 4);
--> error unsupported: table lake.default.bad: format version 4 is not supported; eider writes versions 1 to 3

CREATE TABLE three WITH ('format-version' = 3) AS SELECT TIMESTAMP_NS '2024-01-01 00:00:00.123456789' AS n,
  '2024-01-01 00:00:00.123456789+00'::TIMESTAMPTZ_NS AS z, {'a': [1, 2]}::VARIANT AS v, 'POINT (1 2)'::GEOMETRY AS g, NULL AS nothing;
--> 1
INSERT INTO three (v) VALUES (1), ('text');
--> 2
UPDATE three SET n = n WHERE n IS NOT NULL;
--> 1
FROM three ORDER BY n, v::VARCHAR;
--> 2024-01-01 00:00:00.123456789 | 2024-01-01 00:00:00.123456789+00 | {'a': [1, 2]} | POINT (1 2) | NULL
--> NULL | NULL | 1 | NULL | NULL
--> NULL | NULL | text | NULL | NULL

CREATE TABLE fixed (a FIXED(2), n INTEGER) PARTITIONED BY (bucket(2, a));
INSERT INTO fixed SELECT CASE WHEN range % 5 > 0 THEN unhex(printf('%04x', range)) END, range FROM range(60000);
--> 60000
INSERT INTO fixed VALUES ('abc', 1);
--> error invalid: column a of table lake.default.fixed holds values of 2 bytes, but one has 3
SELECT count(*), count(a), bool_and(a = unhex(printf('%04x', n))) FROM fixed;
--> 60000 | 48000 | true
SELECT DISTINCT type, type_length FROM parquet_schema('lake/default/fixed/data/*.parquet') WHERE name = 'a';
--> FIXED_LEN_BYTE_ARRAY | 2
SELECT n FROM fixed WHERE a = '\x01\x02';
--> 258

-- Snowflake's and Spark's spellings.
CREATE EXTERNAL VOLUME vol STORAGE_LOCATIONS = ((NAME = 'x' STORAGE_PROVIDER = 'LOCAL' STORAGE_BASE_URL = 'volume/'));
CREATE OR REPLACE ICEBERG TABLE snow (a NUMBER, b NUMBER(10, 2), c TIMESTAMP_NTZ(6), d TIMESTAMP_LTZ, e long, f string, g ARRAY(int), h OBJECT(number int), i map<string, array<int>>)
  PARTITION BY (day(c)) CLUSTER BY (a) CATALOG = 'SNOWFLAKE' EXTERNAL_VOLUME = 'VOL' BASE_LOCATION = 'some/dir/' TARGET_FILE_SIZE = '16MB' DATA_RETENTION_TIME_IN_DAYS = 2;
SHOW CREATE TABLE snow;
--> CREATE TABLE lake.default.snow (
-->   a DECIMAL(38,0),
-->   b DECIMAL(10,2),
-->   c TIMESTAMP,
-->   d TIMESTAMP WITH TIME ZONE,
-->   e BIGINT,
-->   f VARCHAR,
-->   g INTEGER[],
-->   h STRUCT(number INTEGER),
-->   i MAP(VARCHAR, INTEGER[])
--> )
--> PARTITIONED BY (day(c))
--> SORTED BY (a)
--> WITH (
-->   'format-version' = '2',
-->   'history.expire.max-snapshot-age-ms' = '172800000',
-->   'write.delete.mode' = 'copy-on-write',
-->   'write.merge.mode' = 'copy-on-write',
-->   'write.metadata.delete-after-commit.enabled' = 'true',
-->   'write.metadata.previous-versions-max' = '100',
-->   'write.parquet.compression-codec' = 'zstd',
-->   'write.target-file-size-bytes' = '16777216',
-->   'write.update.mode' = 'copy-on-write'
--> );
SELECT parse_dirpath(SYSTEM$GET_ICEBERG_TABLE_INFORMATION('snow') ->> 'metadataLocation');
--> ./volume/some/dir/metadata
SHOW EXTERNAL VOLUMES;
--> vol | ./volume | true
CREATE ICEBERG TABLE bad (s string WITH MASKING POLICY p);
--> error unsupported: MASKING POLICY is not supported here; make the table, and then add it with ALTER TABLE
CREATE ICEBERG TABLE bad (s string) WITH ROW ACCESS POLICY p ON (s);
--> error unsupported: ROW ACCESS POLICY is not supported here; make the table, and then add it with ALTER TABLE
CREATE ICEBERG TABLE bad (s string) EXTERNAL_VOLUME = 'vole';
--> error not_found: external volume vole does not exist; did you mean vol?
CREATE ICEBERG TABLE bad (s string) EXTERNAL_VOLUME = 'vol' BASE_LOCATION = '../out';
--> error invalid: BASE_LOCATION must be a folder inside the volume, not '../out'
CREATE EXTERNAL VOLUME keys STORAGE_LOCATIONS = ((NAME = 'x' STORAGE_PROVIDER = 'S3COMPAT' STORAGE_BASE_URL = 's3compat://b/' CREDENTIALS = (AWS_KEY_ID = 'k' AWS_SECRET_KEY = 'hush')));
--> error unsupported: a volume is stored in the catalog, so it takes no keys or endpoint; give those with CREATE SECRET or SET s3_…
SHOW TABLES;
--> fixed
--> snow
--> t
--> three
