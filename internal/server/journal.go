package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
)

// journal writes the sessions' rows of the audit log and the query history. Those that come during one transaction share the next.
type journal struct {
	catalog *sqlcat.Catalog
	log     *slog.Logger

	writing sync.Mutex
	mutex   sync.Mutex
	open    *page // nil if no row waits
}

type page struct {
	rows []func(*sqlcat.Writer)
	err  error // known once it has been written
}

func (j *journal) add(rows func(*sqlcat.Writer)) (p *page, first bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if first = j.open == nil; first {
		j.open = &page{}
	}
	j.open.rows = append(j.open.rows, rows)
	return j.open, first
}

// write returns once the rows are durable.
func (j *journal) write(rows func(*sqlcat.Writer)) error {
	p, _ := j.add(rows)
	return j.settle(p)
}

// writeSoon does not wait. The rows go with the next that are waited for, or within a second.
func (j *journal) writeSoon(rows func(*sqlcat.Writer)) {
	if p, first := j.add(rows); first {
		time.AfterFunc(time.Second, func() {
			if err := j.settle(p); err != nil {
				j.log.Error("cannot write the query history", "error", err.Error())
			}
		})
	}
}

// flush writes all that waits.
func (j *journal) flush() error {
	j.mutex.Lock()
	p := j.open
	j.mutex.Unlock()
	return j.settle(p)
}

// settle writes a page, unless that has been done. It waits for an earlier one even if p is nil.
func (j *journal) settle(p *page) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if p == nil {
		return nil
	}
	j.mutex.Lock()
	unwritten := j.open == p
	if unwritten {
		j.open = nil
	}
	j.mutex.Unlock()
	if unwritten {
		p.err = j.catalog.Write(context.Background(), func(w *sqlcat.Writer) {
			for _, rows := range p.rows {
				rows(w)
			}
		})
	}
	return p.err
}
