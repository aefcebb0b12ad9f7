-- Try a change on a clone, and put it in place.
CREATE TABLE ledger_new CLONE ledger;
INSERT OVERWRITE ledger_new SELECT id, sum(amount) FROM ledger GROUP BY id;
ALTER TABLE ledger SWAP WITH ledger_new;

DROP TABLE ledger;
UNDROP TABLE ledger;
DROP TABLE ledger_new;
