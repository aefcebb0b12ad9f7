package pipeline_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eider-lake/eider/internal/source/kafka"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

func newPipe(t *testing.T, columns string) (*scripted.Lake, *testenv.Topic) {
	topic, l := testenv.NewTopic(t, 2), scripted.New(t)
	l.Must("CREATE TABLE t ("+columns+")", "CREATE PIPE p FROM "+syntax.Quote(topic.Address)+" INTO t")
	return l, topic
}

func TestABadMessageIsKeptAndStopsNothing(t *testing.T) {
	l, topic := newPipe(t, "id INTEGER PRIMARY KEY, day DATE, x DOUBLE")
	topic.Send(0, "oops", `{"id": 1}`, "{\n  \"ID\": 2,\n  \"x\": NaN\n}\n", `{"id": 1.5}`, `{"id": 3} {"id": 4}`, "", `[{"id": 5}]`, "{\"id\": 6, \"day\": \"\xff\"}", `{"id": 7`)
	topic.Send(1, `{"id": 8, "more": 1}`, `{"day": "2026-01-31"}`, `{"id": 9, "day": "soon"}`, `{"id": 10, "day": "2026-01-31"}`)
	l.Expect("REFRESH PIPE p", "3 | 10")
	topic.Send(1, `{"id": 11}`, `{"id": 1}`, `{"id": 12, "day": "infinity"}`, `{"id": 13}`)
	l.Expect("REFRESH PIPE p", "2 | 2")
	l.Expect("REFRESH PIPE p", "0 | 0")
	l.Expect("SELECT list(id ORDER BY id) FROM t", "[1, 2, 10, 11, 13]")
	l.Expect(`SELECT count(*) FROM "t$loads" WHERE cause LIKE '%COPY%'`, "0")
	for place, want := range map[string][2]string{
		"0:0": {"oops", "not a JSON object"}, "0:3": {`{"id": 1.5}`, "would round"}, "0:4": {`{"id": 3} {"id": 4}`, "more than one"}, "0:5": {"", "empty"}, "0:7": {`{"id": 6`, "UTF-8"},
		"0:8": {`{"id": 7`, "ends inside"}, "1:0": {"more", "matches no column"}, "1:1": {"2026", "NOT NULL"}, "1:2": {"soon", "cannot hold"}, "1:5": {`{"id": 1}`, "key"}, "1:6": {"infinity", "no such value"},
	} {
		expectText(t, l.Must(`SELECT rejected_row, cause FROM "t$loads" WHERE file || ':' || line = `+syntax.Quote(topic.Address+"/"+place)), want[:]...)
	}
}

func TestAPipeLoadsEachCommittedMessageOnce(t *testing.T) {
	l, topic := newPipe(t, "id INTEGER")
	l.Expect("REFRESH PIPE p", "0 | 0")
	producer := topic.Producer(kgo.TransactionalID(topic.Name))
	for id, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		check(t, producer.BeginTransaction())
		topic.SendBy(producer, 0, fmt.Sprintf(`{"id": %d}`, id))
		check(t, producer.EndTransaction(t.Context(), end))
	}
	_, err := topic.Admin.CreatePartitions(t.Context(), 1, topic.Name)
	check(t, err)
	topic.Await(3)
	topic.SendBy(topic.Producer(), 2, `{"id": 2, "name": "new"}`)
	l.Must("ALTER TABLE t SET ('write.spark.accept-any-schema' = 'true')")
	l.Expect("REFRESH PIPE p", "2 | 0")
	l.Must("CREATE PIPE twin FROM "+syntax.Quote(topic.Address)+" INTO TABLE t", "REFRESH PIPE twin", "DROP PIPE twin")
	l.Expect("FROM t ORDER BY id", "0 | NULL\n2 | new")
	l.Expect("SELECT name, state, lag_messages, target FROM (SHOW PIPES)", "p | started | 0 | default.t")

	topic.Send(1, `{"id": 3}`, `{"id": 4}`)
	_, err = topic.Admin.DeleteRecords(t.Context(), kadm.Offsets{topic.Name: {1: {Topic: topic.Name, Partition: 1, At: 1}}})
	check(t, err)
	expectText(t, l.Run("REFRESH PIPE p"), "the offsets 0 to 0 of partition 1 were deleted", "REFRESH PIPE default.p FORCE")
	l.Expect("REFRESH PIPE p FORCE", "1 | 0")
	l.Expect("REFRESH PIPE p", "0 | 0")
}

func TestAPipeSignsInOverTLS(t *testing.T) {
	topic, l := testenv.NewTopic(t, 1), scripted.New(t)
	topic.Send(0, `{"id": 1}`)
	secure, secret := "kafka://"+testenv.Need(t, "KAFKA_SECURE_BROKER")+"/"+topic.Name, testenv.Need(t, "KAFKA_SECRET")
	trusting := secure + "?ca=" + url.QueryEscape(testenv.Need(t, "KAFKA_CA"))
	load := func(address string) string {
		l.Must("CREATE OR REPLACE TABLE t (id INTEGER)")
		return l.Run("CREATE OR REPLACE PIPE p FROM "+syntax.Quote(address)+" INTO t") + l.Run("REFRESH PIPE p")
	}
	t.Setenv(kafka.PasswordVariable, "")
	expectText(t, load(trusting), "error denied", kafka.PasswordVariable)
	t.Setenv(kafka.PasswordVariable, "wrong")
	expectText(t, load(trusting), "error denied", "SASL_AUTHENTICATION_FAILED", kafka.PasswordVariable)
	t.Setenv(kafka.PasswordVariable, secret)
	expectText(t, load(secure), "error io", "certificate", "?ca=")
	expectText(t, load(secure+"?tls=false"), "error io", "?tls=true")
	expectText(t, load(strings.Replace(trusting, "@", ":"+secret+"@", 1)), "would put a password in the catalog")
	expectText(t, load(topic.Address+"-not"), "error not_found", "no such topic")
	for _, address := range []string{trusting, trusting + "&sasl=plain"} {
		if got := load(address); !strings.HasSuffix(got, "1 | 0") {
			t.Errorf("%s: got %s", address, got)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMessageGetsDefaultsWhateverItsNeighboursHave(t *testing.T) {
	topic, l := testenv.NewTopic(t, 1), scripted.New(t)
	l.Must("CREATE TABLE t (id INTEGER, kind VARCHAR NOT NULL DEFAULT 'plain', n INTEGER DEFAULT 7)", "CREATE PIPE p FROM '"+topic.Address+"' INTO t")
	topic.Send(0, `{"id": 1}`, `{"id": 2, "kind": "x", "n": null}`)
	l.Expect("REFRESH PIPE p", "2 | 0")
	topic.Send(0, `{"id": 3, "n": 1}`, `{"id": 4, "kind": null}`)
	l.Expect("REFRESH PIPE p", "1 | 1")
	l.Expect("SELECT list((id, kind, n) ORDER BY id) FROM t", "[(1, plain, 7), (2, x, NULL), (3, plain, 1)]")
}
