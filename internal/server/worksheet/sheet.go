package worksheet

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// Sheet is one tab's session.
type Sheet struct {
	ID string

	desk    *Desk
	owner   Owner
	session Session
	running sync.WaitGroup
	result  atomic.Pointer[Result]
	results int  // how many there have been
	habits  bool // a statement has set something

	// The desk's mutex guards these.
	cancel        context.CancelCauseFunc // nil unless a script runs
	used          time.Time
	inTransaction bool
	timer         *time.Timer
}

// ErrEnded says that a sheet has been closed.
var ErrEnded = failure.NotFound.Errorf("this tab's session has ended, and with it any transaction, temporary table and setting; the next run begins a new one")

// take reserves the sheet for a script. Unless it fails, release must follow.
func (s *Sheet) take(cancel context.CancelCauseFunc) error {
	s.desk.mutex.Lock()
	defer s.desk.mutex.Unlock()
	if s.desk.sheets[s.ID] != s {
		return ErrEnded
	} else if s.cancel != nil {
		return failure.Conflict.Errorf("this tab's last statement is still running")
	}
	s.cancel = cancel
	s.running.Add(1)
	return nil
}

func (s *Sheet) release(inTransaction bool) {
	s.desk.mutex.Lock()
	defer s.desk.mutex.Unlock()
	if s.cancel, s.used, s.inTransaction = nil, time.Now(), inTransaction; s.desk.sheets[s.ID] == s {
		s.timer.Reset(s.patience())
	}
	s.running.Done()
}

func (s *Sheet) patience() time.Duration {
	if s.inTransaction {
		return s.desk.IdleInTransaction
	}
	return s.desk.IdleTime
}

func (s *Sheet) expire() {
	s.desk.mutex.Lock()
	defer s.desk.mutex.Unlock()
	if left := s.patience() - time.Since(s.used); left > 0 {
		s.timer.Reset(left)
	} else if s.cancel == nil {
		s.close()
	}
}

// Cancel stops the script that is running.
func (s *Sheet) Cancel() {
	s.desk.mutex.Lock()
	defer s.desk.mutex.Unlock()
	if s.cancel != nil {
		s.cancel(failure.Canceled.Errorf("the statement was canceled"))
	}
}

// Close ends the session, and rolls back its transaction.
func (s *Sheet) Close() { s.desk.closeIf(func(other *Sheet) bool { return other == s }) }

// close needs the desk's mutex, and so leaves the waiting to a goroutine.
func (s *Sheet) close() {
	if s.desk.sheets[s.ID] != s {
		return
	}
	delete(s.desk.sheets, s.ID)
	if s.timer.Stop(); s.cancel != nil {
		s.cancel(ErrEnded)
	}
	s.desk.closing.Go(func() {
		s.running.Wait()
		s.session.Reset()
		s.show(nil)
	})
}

// show has a result take the place of the last one.
func (s *Sheet) show(r *Result) {
	if last := s.result.Swap(r); last != nil {
		last.drop()
	}
}

// Result returns the one of that number, which must be the sheet's last. The sheet may be nil.
func (s *Sheet) Result(number int) (*Result, error) {
	if s != nil {
		if r := s.result.Load(); r != nil && r.number == number {
			return r, nil
		}
	}
	return nil, errDropped
}
