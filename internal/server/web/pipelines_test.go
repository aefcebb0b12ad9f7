package web_test

import "testing"

func TestThePipelinesPageShowsWhatFeedsWhat(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.get("/ui/pipelines").expect(200, "There is no task, pipe, mirror, stream or materialized view yet.")
	s.run("CREATE TABLE hidden AS SELECT 1 AS n", "CREATE TABLE log (n INTEGER)", "CREATE STREAM fresh ON TABLE hidden",
		`CREATE MATERIALIZED VIEW "<b>" TARGET_LAG = '5 minutes' AS FROM hidden`, "CREATE MATERIALIZED VIEW counted AS SELECT count(*) AS n FROM log",
		"CREATE TASK nightly SCHEDULE = '1 day' AS INSERT INTO log SELECT n FROM fresh", "CREATE TASK later AFTER nightly AS REFRESH MATERIALIZED VIEW counted",
		"INSERT INTO hidden VALUES (2)", "EXECUTE TASK nightly")
	s.get("/ui/pipelines").expect(200, "stream fresh, fed by hidden", "task nightly, fed by fresh", "table log, fed by nightly", "materialized view counted, fed by log, later",
		"nightly 1 day", "later after nightly succeeded", `"<b>" materialized view hidden 5 minutes`, "!5 minutes up to date", "counted materialized view log, later up to date")

	cookies := s.request("POST", "/ui/sign-in", s.user("reader", `SELECT ON "<b>"`)).cookies
	s.get("/ui/pipelines", cookies...).expect(200, `"<b>"`, "!hidden", "!nightly", "!counted")
}
