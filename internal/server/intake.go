package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/storage"
)

// The backlog is what has been received, and is yet to be committed.
const (
	maxBacklogBytes    = 256 << 20
	maxBacklogRequests = 4096
)

// intake holds the rows that come over HTTP until they are committed.
type intake struct {
	lake.Queue[*batch]

	mutex           sync.Mutex
	bytes, requests int
	// idle has, by user, the sessions that have loaded rows before. Each closes its DuckDB when it has had none for a while.
	idle map[string][]*Session
}

// batch is one request's rows.
type batch struct {
	*call
	table     catalog.Ident
	extension string
	reply     rowsReply
}

// add waits for a batch to be committed. Only those of one user with the same roles share a commit, which is made with their rights.
func (in *intake) add(b *batch) error {
	fits := in.hold(len(b.body), 1)
	defer in.hold(-len(b.body), -1)
	if !fits {
		b.Header().Set("Retry-After", "1")
		return refuse(http.StatusTooManyRequests, denialTypes[http.StatusTooManyRequests], "more than %d requests or %d bytes of rows are waiting to be committed; send these again later", maxBacklogRequests, maxBacklogBytes)
	}
	return in.Join(b.ctx, fmt.Sprintf("%q %q %q %s", b.who.Name, b.who.Roles, b.table, b.extension), b, len(b.body))
}

func (in *intake) hold(bytes, requests int) (fits bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.bytes, in.requests = in.bytes+bytes, in.requests+requests
	return in.bytes <= maxBacklogBytes && in.requests <= maxBacklogRequests
}

// session lends one with a request's rights.
func (in *intake) session(c *clerk) (s *Session, giveBack func()) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if idle := in.idle[c.who.Name]; len(idle) > 0 {
		s, in.idle[c.who.Name] = idle[len(idle)-1], idle[:len(idle)-1]
	} else if s = c.newSession(c.caller, ""); in.idle == nil {
		in.idle = map[string][]*Session{}
	}
	s.sender, s.host.caller = c.who, c.caller
	return s, func() {
		in.mutex.Lock()
		defer in.mutex.Unlock()
		in.idle[c.who.Name] = append(in.idle[c.who.Name], s)
	}
}

func (in *intake) close() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for _, sessions := range in.idle {
		for _, s := range sessions {
			s.Reset()
		}
	}
}

// errWhose keeps a group from being committed when the loader has something to tell one of its senders.
var errWhose = errors.New("it is not known whose rows a notice is for")

func (s *Server) commitBatches(ctx context.Context, group []*batch) error {
	folder, remove, err := s.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	files := make([]storage.Info, len(group))
	for i, b := range group {
		files[i] = storage.Info{Path: filepath.Join(folder, fmt.Sprint(i, b.extension)), Size: int64(len(b.body))}
		if err := os.WriteFile(files[i].Path, b.body, 0o600); err != nil {
			return failure.IO.Errorf("cannot hold the rows of a request: %w", err)
		}
	}
	session, giveBack := s.intake.session(group[len(group)-1].clerk) // The last has the newest grants.
	defer giveBack()
	ctx, cancel := session.limited(ctx)
	defer cancel()
	if err := session.begin(ctx, Statement{}); err != nil {
		return err
	}
	defer session.end()
	defer session.host.record(nil)
	return session.engine.Receive(ctx, group[0].table, files, func(r *engine.Received) error {
		if r.Notices != nil && len(group) > 1 {
			return errWhose
		}
		for i, b := range group {
			b.reply = rowsReply{r.Rows[i], map[bool]*int64{true: &r.Snapshot}[r.Rows[i] > 0], r.Notices}
		}
		session.host.record(func(w *sqlcat.Writer) {
			for _, b := range group {
				entry := b.actor().Did(b.action, b.table.String())
				entry.SnapshotID = b.reply.Snapshot
				w.Audit(entry)
				b.remember(w, http.StatusOK, outcome{Body: b.reply, Filled: &filled{b.table, r.UUID}})
			}
		})
		return nil
	})
}
