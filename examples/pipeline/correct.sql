-- A row was rejected, and another is 100 times too large.
SELECT line, cause FROM "orders$loads" WHERE status = 'REJECTED';

-- Write the day anew on a branch, audit it, and publish it. A failed check stops the script.
USE BRANCH correction;
INSERT INTO orders REPLACE WHERE day = '2026-01-02'
  SELECT * REPLACE (iff(id = 6, 12.00, amount) AS amount) FROM orders WHERE day = '2026-01-02';
SELECT iff(max(amount) < 1000, 'passed', error('an amount is too large')) AS audit FROM orders;
USE BRANCH main;
OPTIMIZE orders;
CALL publish_branch('correction');
