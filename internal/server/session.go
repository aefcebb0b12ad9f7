package server

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Session runs one user's SQL: under its grants, within the server's limits, and on the record. It runs one statement at a time.
type Session struct {
	// TimeLimit, if not zero, shortens that of its statements.
	TimeLimit time.Duration
	// Watched must be set before the first statement, if Progress is to tell how far one is.
	Watched bool

	server     *Server
	host       *host
	credential access.Credential
	maker      string            // of the task that it runs, in the place of a credential
	sender     *access.Principal // of the rows that it loads, likewise

	mutex  sync.Mutex      // held from a statement's start to its end
	engine *engine.Session // nil while it sleeps
	habits engine.Habits
	nap    *time.Timer
	shrunk bool

	watching sync.Mutex
	watched  *engine.Session // the engine, while a statement has its seat
}

func (s *Server) newSession(from Caller, credential access.Credential) *Session {
	return &Session{server: s, host: newHost(s, from), credential: credential}
}

// Statement is one that a client has sent.
type Statement struct {
	Text string
	Args []engine.Arg
	// Shown, if not empty, is what the client wrote, where that differs.
	Shown string
	// File is one in a folder from Scratch that the statement may read.
	File string
}

// ErrTooLong is in the chain of the error for a statement beyond MaxStatementBytes.
var ErrTooLong = errors.New("the statement is longer than the limit of 16 MiB")

// Answer is a statement's result. The statement keeps its place among those that run until End.
type Answer struct {
	*engine.Result
	session *Session
	ctx     context.Context
	cancel  func()
	record  access.Query
	seated  bool // it was not run with others
}

// Run runs a statement. It gives no rows until the audit log has it.
func (s *Session) Run(ctx context.Context, st Statement) (*Answer, error) {
	a := &Answer{session: s, record: access.Query{Start: time.Now(), Text: cmp.Or(st.Shown, st.Text)}}
	a.ctx, a.cancel = s.limited(ctx)
	err := a.start(st)
	if err == nil && !a.seated { // Its commit has logged it.
		return a, nil
	}
	if err != nil && st.File != "" {
		err = failure.Reworded(err, strings.ReplaceAll(err.Error(), st.File, "STDIN"))
	}
	unlogged := s.audit(a.record.Text, err)
	switch {
	case err != nil:
		return nil, a.finish(err)
	case unlogged != nil && len(a.Columns()) > 0 && isQuery(st.Text): // A change has been made, and has rows of its own in the log.
		return nil, a.End(0, 0, unlogged)
	}
	return a, nil
}

func (a *Answer) start(st Statement) (err error) {
	s := a.session
	if a.Result, err = s.share(a.ctx, st); a.Result != nil || err != nil {
		return err
	} else if err := s.begin(a.ctx, st); err != nil {
		return err
	}
	a.Result, err = s.engine.Run(a.ctx, st.Text, st.Args...)
	if a.seated = err == nil; !a.seated {
		s.end()
	}
	return err
}

func isQuery(text string) bool {
	tokens, _ := syntax.Tokenize(text)
	parsed, _ := syntax.Parse(tokens)
	return parsed == nil || tokens[0].Is("EXECUTE", "EXPLAIN")
}

// Err is not nil once the statement has been canceled, or has run out of time.
func (a *Answer) Err() error { return a.ctx.Err() }

// End closes the result, of which so much was sent, and returns the error as the client is to see it.
func (a *Answer) End(rows, bytes int64, err error) error {
	if failure.IsEnd(err) {
		err = nil
	}
	if n, isCount := a.RowsAffected(); isCount {
		rows = n
	}
	if _ = a.Close(); a.seated { // Closing reports nothing.
		if err != nil {
			a.session.engine.FailTransaction()
		}
		a.session.end()
	}
	a.record.Rows, a.record.Bytes = rows, bytes
	return a.finish(err)
}

func (a *Answer) finish(err error) error {
	err = explained(a.ctx, err)
	a.cancel()
	a.session.remember(a.record, err)
	return err
}

// Record logs a statement that the client's protocol has answered by itself.
func (s *Session) Record(text string, err error) {
	s.server.journal.writeSoon(s.auditRows(text, err))
	s.remember(access.Query{Start: time.Now(), Text: text}, err)
}

// Shape says what a statement takes or gives. Only a failure is on the record, since the statement is yet to run.
func (s *Session) Shape(ctx context.Context, st Statement) (shape engine.Shape, err error) {
	ctx, cancel := s.limited(ctx)
	defer cancel()
	if err = s.begin(ctx, st); err == nil {
		shape, err = s.engine.Shape(ctx, st.Text)
		s.end()
	}
	if err = explained(ctx, err); err != nil {
		s.Record(cmp.Or(st.Shown, st.Text), err)
	}
	return shape, err
}

func (s *Session) limited(ctx context.Context) (context.Context, func()) {
	limit := min(s.server.room.StatementTime, cmp.Or(s.TimeLimit, s.server.room.StatementTime))
	return context.WithTimeoutCause(ctx, limit, failure.Canceled.Errorf("the statement took longer than the limit of %v", limit))
}

// explained says why a statement was canceled.
func explained(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); failure.Is(err, failure.Canceled) && cause != nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return err
}

// begin waits for a seat, and readies the session's DuckDB. Unless it fails, end must follow.
func (s *Session) begin(ctx context.Context, st Statement) error {
	if len(st.Text) > MaxStatementBytes {
		return failure.Invalid.Errorf("%w", ErrTooLong)
	}
	if err := s.server.room.enter(ctx); err != nil {
		return err
	}
	s.mutex.Lock()
	s.host.mutex.Lock()
	if s.host.lent = st.File; s.engine == nil || !s.engine.InTransaction() {
		s.host.staged = nil
	}
	s.host.mutex.Unlock()
	err := s.identify(ctx)
	if err == nil {
		err = s.wake(ctx)
	}
	if s.watch(s.engine); err != nil {
		s.end()
	}
	return err
}

func (s *Session) watch(e *engine.Session) {
	s.watching.Lock()
	defer s.watching.Unlock()
	s.watched = e
}

// Progress says what the statement that has been sent is doing, and how far it is: negative if that is not known. Any goroutine may call it.
func (s *Session) Progress() (phase string, fraction float64) {
	s.watching.Lock()
	defer s.watching.Unlock()
	if s.watched != nil {
		return s.watched.Progress()
	} else if s.server.Crowded() {
		phase = "waiting for other statements to end"
	}
	return phase, -1
}

func (s *Session) wake(ctx context.Context) error {
	if s.shrunk {
		s.shrunk = false
		return s.engine.LimitMemory(context.WithoutCancel(ctx), s.server.room.share)
	} else if s.engine != nil {
		return nil
	}
	volumes, err := s.server.catalog.Volumes(ctx)
	if err != nil {
		return err
	}
	guest := engine.Guest{Host: s.host, Memory: s.server.room.share, Threads: s.server.options.Engine.Threads, Habits: s.habits, Watched: s.Watched}
	places := []string{s.server.catalog.Warehouse()}
	for _, v := range volumes {
		places = append(places, v.Location)
	}
	for _, place := range places {
		if folder, isLocal := storage.LocalPath(place); isLocal {
			guest.Folders = append(guest.Folders, folder)
		}
	}
	if s.engine, err = s.server.engine.Guest(ctx, guest); err == nil {
		s.server.room.awake.Add(1)
	}
	return err
}

// end gives up the seat, and what memory the session can do without.
func (s *Session) end() {
	defer s.server.room.leave()
	defer s.mutex.Unlock()
	if s.watch(nil); s.engine == nil {
		return
	}
	switch s.habits = s.engine.Habits(); {
	case s.engine.Keeps():
		s.shrunk = s.engine.LimitMemory(context.Background(), restingMemory) == nil
	case s.server.room.awake.Load() > mostAwake:
		s.sleep()
	case s.nap != nil:
		s.nap.Reset(napAfter)
	default:
		s.nap = time.AfterFunc(napAfter, func() {
			if s.mutex.TryLock() {
				defer s.mutex.Unlock()
				s.sleep()
			}
		})
	}
}

// sleep closes the session's DuckDB, unless something would be lost.
func (s *Session) sleep() {
	if s.engine != nil && !s.engine.Keeps() && !s.engine.InTransaction() {
		s.closeEngine()
	}
}

func (s *Session) closeEngine() {
	if err := s.engine.Close(); err != nil {
		s.server.log.Error("cannot close a session", "error", err.Error())
	}
	s.engine, s.shrunk = nil, false
	s.server.room.awake.Add(-1)
}

// Reset rolls back the session's transaction, and drops all that it has made and set. A session that is reset holds nothing.
func (s *Session) Reset() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.habits = (engine.Habits{}); s.engine != nil {
		s.closeEngine()
	}
}

// InTransaction reports whether BEGIN has run, and neither COMMIT nor ROLLBACK.
func (s *Session) InTransaction() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine != nil && s.engine.InTransaction()
}

// Keeps reports whether the session may have temporary objects.
func (s *Session) Keeps() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine != nil && s.engine.Keeps()
}

// IsTemporary reports whether a name meant a temporary table to the last statement.
func (s *Session) IsTemporary(name syntax.Name) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine != nil && s.engine.IsTemporary(name.Last()) && (len(name) == 1 || strings.EqualFold(name[0], "temp"))
}

// User is the name of the session's.
func (s *Session) User() string { return s.host.User().Name }

// Habits returns what the session had set when its last statement ended.
func (s *Session) Habits() engine.Habits {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.habits
}

func (s *Session) auditRows(text string, err error) func(*sqlcat.Writer) {
	c := s.host.clerk(context.Background())
	entries := append([]access.Entry{{Actor: c.actor(), Action: "query", Object: scrubbed(text), Allowed: !failure.Is(err, failure.Denied)}}, s.host.takeReads(c)...)
	return func(w *sqlcat.Writer) {
		for _, entry := range entries {
			w.Audit(entry)
		}
	}
}

func (s *Session) audit(text string, outcome error) error {
	err := s.server.journal.write(s.auditRows(text, outcome))
	if err != nil {
		s.server.log.Error("cannot write the audit log", "error", err.Error())
	}
	return err
}

func (s *Session) remember(q access.Query, err error) {
	q.Actor, q.Text, q.Time, q.Outcome = s.host.clerk(context.Background()).actor(), scrubbed(q.Text), time.Since(q.Start), "ok"
	if err != nil {
		q.Outcome, q.Error = string(failure.KindOf(err)), err.Error()
	}
	s.server.journal.writeSoon(func(w *sqlcat.Writer) { w.RecordQuery(q) })
	s.server.log.Info("statement", "principal", q.Principal, "client", q.Client, "outcome", q.Outcome, "rows", q.Rows, "ms", float64(q.Time.Microseconds())/1000)
}

// scrubbed is a statement as it may be kept. One that may hold a secret loses all its strings.
func scrubbed(text string) string {
	if text = text[:min(len(text), sqlcat.MaxQueryBytes)]; !syntax.HoldsSecret(text) {
		return text
	}
	tokens, _ := syntax.Tokenize(text)
	for i, t := range tokens {
		if t.Kind == syntax.String {
			tokens[i].Text = "'***'"
		}
	}
	return tokens.String()
}
