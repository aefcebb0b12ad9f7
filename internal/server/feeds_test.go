package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestAServerRunsPipesAndMirrorsForAdministrators(t *testing.T) {
	t.Parallel()
	topic, source := testenv.NewTopic(t, 1), testenv.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	pipe, mirror := "CREATE PIPE p FROM "+syntax.Quote(topic.Address)+" INTO events", "CREATE MIRROR m FROM "+syntax.Quote(source.Address)+" TABLES (t) INTO SCHEMA copy"
	f := newFixture(t, Options{})
	f.sql("CREATE TABLE events (id INTEGER)")
	admin, user := f.sqlUser("admin", "ALL ON CATALOG"), f.sqlUser("user", `ALL ON SCHEMA "default"`)
	f.serve(nil)
	f.another().serve(nil)
	user.refused(pipe, mirror)
	admin.run(mirror)
	f.sql(pipe)
	user.refused("REFRESH PIPE p", "REFRESH MIRROR m", "ALTER MIRROR m SUSPEND", "DROP MIRROR m")

	has := func(want string) func() bool {
		return func() bool { return f.sql("SELECT (SELECT count(*) FROM events), count(*) FROM copy.t")[0] == want }
	}
	topic.Send(0, `{"id": 1}`)
	source.Run("INSERT INTO t VALUES (2)")
	eventually(t, "both have brought their rows", has("1|2"))
	f.sql("CREATE OR REPLACE TABLE events (id INTEGER)")
	eventually(t, "the new table has the quiet topic's message", has("1|2"))
	source.Run("INSERT INTO t VALUES (3)")
	admin.run("REFRESH MIRROR m")
	admin.expect("SELECT count(*) FROM copy.t", "3")

	source.Run("ALTER TABLE t ADD COLUMN at point")
	eventually(t, "the mirror has stopped", func() bool { return user.run("SELECT error FROM (SHOW MIRRORS)") == "only administrators are told why" })
	watcher := f.as("watcher", "ALL ON CATALOG")
	if metrics := string(watcher.call(http.StatusOK, "GET /metrics").body); !strings.Contains(metrics, `eider_feeds_stopped{kind="mirror"} 1`) || strings.Contains(metrics, `eider_feed_lag_seconds{kind="mirror"} 0`+"\n") {
		t.Errorf("got %s", metrics)
	}
	nodes, _, err := viewer{c: &clerk{Server: f.server, ctx: t.Context(), who: access.Anonymous}}.Pipelines(t.Context())
	if n := nodes[catalog.Ident{Namespace: "copy", Name: "t"}]; err != nil || n == nil || !strings.Contains(nodes[n.Inputs[0]].Status.Error, "point") {
		t.Errorf("got %v, %v", n, err)
	}
	admin.run("DROP MIRROR m")
	if slots := source.Run("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"); slots != nil {
		t.Errorf("left: %v", slots)
	}
}
