// Package worksheet keeps what lies behind each browser tab of the SQL page: a session, and its last result.
//
// It decides nothing about access: every statement runs in one of the server's sessions.
// A result is read to its end at once and kept, so a reader who pages through it holds no seat, and nothing is run twice.
package worksheet

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

// Session runs one user's statements, one at a time.
type Session interface {
	Run(ctx context.Context, text string) (Answer, error)
	// Progress may be called while a statement runs.
	Progress() (phase string, fraction float64)
	InTransaction() bool
	// Keeps reports whether it may have temporary objects.
	Keeps() bool
	Habits() engine.Habits
	Reset()
}

// Answer is a statement's result, until End.
type Answer interface {
	Columns() []engine.Column
	NextText() ([]*string, error)
	RowsAffected() (n int64, isCount bool)
	Notices() []string
	End(rows, bytes int64, err error) error
}

// Limits bound the sheets of a server.
type Limits struct {
	Sheets, SheetsOfAUser int
	// A result is cut off at Rows or Bytes, or once all results together have AllBytes.
	Rows, Bytes, AllBytes int64
	// A sheet is closed once it has been unused for IdleTime, or in a transaction for IdleInTransaction.
	IdleTime, IdleInTransaction time.Duration
}

// DefaultLimits lack those that a server has for all its sessions.
var DefaultLimits = Limits{SheetsOfAUser: 20, Rows: 1_000_000, Bytes: 256 << 20, AllBytes: 4 << 30, IdleTime: time.Hour}

// Owner is who may use a sheet: one sign-in of a user.
type Owner struct{ User, Token string }

// Desk holds the open sheets.
type Desk struct {
	Limits
	// Scratch makes a working folder.
	Scratch func() (folder string, remove func(), err error)

	kept    atomic.Int64 // bytes, of all results
	closing sync.WaitGroup
	mutex   sync.Mutex
	sheets  map[string]*Sheet
}

// Find returns a sheet, or nil if the owner has none of that id.
func (d *Desk) Find(owner Owner, id string) *Sheet {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if s := d.sheets[id]; s != nil && s.owner == owner {
		s.used = time.Now()
		return s
	}
	return nil
}

// Open begins a sheet on a new session. A user who has too many loses the one that has been unused for longest.
func (d *Desk) Open(owner Owner, session Session) (*Sheet, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var stalest *Sheet
	own := 0
	for _, s := range d.sheets {
		if s.owner.User != owner.User {
			continue
		}
		if own++; s.cancel == nil && (stalest == nil || s.used.Before(stalest.used)) {
			stalest = s
		}
	}
	switch {
	case own >= d.SheetsOfAUser && stalest == nil:
		return nil, failure.Invalid.Errorf("you have statements running in %d tabs, which is the limit; cancel one", own)
	case own >= d.SheetsOfAUser:
		stalest.close()
	case len(d.sheets) >= d.Sheets:
		return nil, failure.Invalid.Errorf("the server has its limit of %d SQL pages open; close one, or raise --sql-connections", d.Sheets)
	case d.sheets == nil:
		d.sheets = map[string]*Sheet{}
	}
	s := &Sheet{ID: rand.Text(), desk: d, owner: owner, session: session, used: time.Now()}
	s.timer, d.sheets[s.ID] = time.AfterFunc(d.IdleTime, s.expire), s
	return s, nil
}

// Leave closes the sheets of a sign-in.
func (d *Desk) Leave(token string) { d.closeIf(func(s *Sheet) bool { return s.owner.Token == token }) }

// Close closes all, and returns once their statements have stopped.
func (d *Desk) Close() {
	d.closeIf(func(*Sheet) bool { return true })
	d.closing.Wait()
}

func (d *Desk) closeIf(chosen func(*Sheet) bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, s := range d.sheets {
		if chosen(s) {
			s.close()
		}
	}
}
