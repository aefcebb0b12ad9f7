-- Users, roles and grants, on the lake itself.
SELECT count(*) FROM eider_audit_log();
--> 0
SHOW GRANTS;
CREATE SCHEMA sales;
CREATE TABLE sales.orders (id INT);
CREATE ROLE analysts;
CREATE ROLE "o'hara; --";
CREATE ROLE ANALYSTS;
--> error already_exists: role analysts already exists
CREATE ROLE IF NOT EXISTS Analysts;
CREATE USER analysts;
--> error already_exists: role analysts already exists
CREATE USER ana PASSWORD 'x';
--> error unsupported: a user has no password; CREATE USER makes a client id and a secret
CREATE ROLE '';
--> error invalid: the name of a user or role has 1 to 128 characters, and no control characters
GRANT SELECT ON SCHEMA Sales TO analysts;
GRANT SELECT, MODIFY ON TABLE sales.ORDERS TO ROLE analysts, "o'hara; --";
GRANT ALL PRIVILEGES ON CATALOG lake TO "o'hara; --";
GRANT CREATE ON SCHEMA default TO analysts;
GRANT ROLE analysts TO "o'hara; --";
-- restart
SHOW GRANTS;
--> analysts | CREATE | SCHEMA | default
--> analysts | MODIFY | TABLE | sales.orders
--> analysts | SELECT | SCHEMA | sales
--> analysts | SELECT | TABLE | sales.orders
--> o'hara; -- | ALL | CATALOG |
--> o'hara; -- | MEMBER | ROLE | analysts
--> o'hara; -- | MODIFY | TABLE | sales.orders
--> o'hara; -- | SELECT | TABLE | sales.orders
SHOW ROLES;
--> analysts
--> o'hara; --
SHOW USERS;

-- Mistakes are named.
GRANT ROLE "o'hara; --" TO analysts;
--> error invalid: role "o'hara; --" cannot be granted to analysts, which it holds itself
GRANT ROLE analysts TO analysts;
--> error invalid: role analysts cannot be granted to analysts, which it holds itself
GRANT INSERT ON sales.orders TO analysts;
--> error syntax: syntax error at or near "INSERT": expected ROLE, or one of the privileges SELECT, MODIFY, CREATE and ALL
GRANT CREATE ON TABLE sales.orders TO analysts;
--> error invalid: CREATE is granted on a schema or on the catalog, not on table sales.orders
GRANT SELECT ON TABLE sales.ordrs TO analysts;
--> error not_found: table lake.sales.ordrs does not exist; did you mean orders?
GRANT SELECT ON TABLE sales."orders$files" TO analysts;
--> error unsupported: a grant covers a whole table, so name lake.sales.orders and not sales.orders$files
GRANT SELECT ON SCHEMA absent TO analysts;
--> error not_found: schema "absent" does not exist in an Iceberg catalog
GRANT SELECT ON CATALOG memory TO analysts;
--> error not_found: there is no Iceberg catalog memory
GRANT MODIFY ON SCHEMA sales TO analysts, nobody;
--> error not_found: user or role nobody does not exist
DROP USER analysts;
--> error invalid: analysts is a role, not a user
DROP USER nobody;
--> error not_found: user nobody does not exist
DROP USER IF EXISTS nobody;
ALTER USER nobody RESET SECRET;
--> error not_found: user nobody does not exist
BEGIN;
DROP ROLE analysts;
--> error unsupported: users, roles, grants and policies cannot be changed inside a transaction
ROLLBACK;

-- Taking part of ALL leaves the rest; a revoke that could not take effect says so.
REVOKE MODIFY ON CATALOG FROM "o'hara; --";
REVOKE ALL ON sales.orders FROM analysts;
REVOKE SELECT ON sales.orders FROM analysts;
--> error not_found: analysts has SELECT on table sales.orders only through a role or a wider grant, so this would change nothing; see SHOW GRANTS TO analysts
REVOKE MODIFY ON sales.orders FROM analysts;
ALTER TABLE sales.orders RENAME TO sold;
SHOW GRANTS TO "O'HARA; --";
--> analysts | CREATE | SCHEMA | default
--> analysts | SELECT | SCHEMA | sales
--> o'hara; -- | CREATE | CATALOG |
--> o'hara; -- | MEMBER | ROLE | analysts
--> o'hara; -- | MODIFY | TABLE | sales.sold
--> o'hara; -- | SELECT | CATALOG |
--> o'hara; -- | SELECT | TABLE | sales.sold
DROP SCHEMA sales CASCADE;
DROP ROLE analysts;
SHOW GRANTS;
--> o'hara; -- | CREATE | CATALOG |
--> o'hara; -- | SELECT | CATALOG |
SELECT client, action, object FROM eider_audit_log() OFFSET 9;
--> eider (direct) | grant_role | analysts TO "o'hara; --"
--> eider (direct) | revoke | MODIFY ON CATALOG FROM "o'hara; --"
--> eider (direct) | revoke | ALL ON TABLE sales.orders FROM analysts
--> eider (direct) | rename_table | sales.orders to sales.sold
--> eider (direct) | drop_schema | sales
--> eider (direct) | drop_table | sales.sold
--> eider (direct) | drop_role | analysts

-- Deleting files is no commit, and is logged all the same.
CREATE TABLE gone AS SELECT 1 AS id;
--> 1
DROP TABLE gone PURGE;
SELECT action FROM eider_audit_log() WHERE object = 'default.gone';
--> create_table
--> drop_table
--> delete_files

-- SHOW still describes a table that has such a name.
CREATE TABLE users (name VARCHAR);
SHOW users;
--> name | VARCHAR | YES | NULL | NULL | NULL
CREATE TEMP TABLE grants (n INT);
SHOW grants;
--> n | INTEGER | YES | NULL | NULL | NULL
