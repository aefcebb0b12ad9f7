package postgres

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/server"
)

const (
	chunkBytes  = 64 << 10
	chunksAhead = 4
	// patience is how long a statement waits for its client before it looks whether another needs its seat.
	patience      = 50 * time.Millisecond
	maxSpoolBytes = 1 << 30
)

// stream is a result on its way out, as runs of whole messages. It is made no faster than the client takes it,
// until its seat or its session is needed. Then the rest goes to a file.
type stream struct {
	answer  *server.Answer
	encoder *encoder
	cancel  context.CancelCauseFunc

	chunks      chan []byte
	spare       chan []byte // those that have been sent: new ones would keep the collector at work, on a core that the client may need
	hurry, stop atomic.Bool
	done        chan struct{} // is closed when the statement has ended; err and spool are then settled
	err         error
	spool       *os.File
	remove      func()

	read   int64  // of the spool
	latest []byte // the chunk of which unsent is the rest
	unsent []byte
}

// startRows makes a portal's first rows, and leaves any others to a goroutine.
func (c *conn) startRows(p *portal, answer *server.Answer, cancel context.CancelCauseFunc) error {
	p.columns = columnsOf(answer.Columns(), p.formats)
	if p.described && p.copying == nil && !slices.EqualFunc(p.columns, p.statement.columns, func(a, b column) bool { return a.oid == b.oid }) {
		defer cancel(nil)
		return answer.End(0, 0, coded("0A000", "cached plan must not change result type")) // Drivers know these words, and prepare anew.
	}
	s := &stream{
		answer: answer, cancel: cancel, encoder: &encoder{columns: p.columns, copying: p.copying, zone: c.zone},
		chunks: make(chan []byte, chunksAhead), spare: make(chan []byte, chunksAhead+2), done: make(chan struct{}),
	}
	p.rows = s
	first, err := s.encoder.chunk(answer, nil)
	if s.unsent = first; err != nil {
		s.end(err)
		return nil
	}
	c.streaming = s
	go s.produce(c.service.Server)
	return nil
}

func (s *stream) end(err error) {
	s.err = s.answer.End(s.encoder.rows, s.encoder.bytes, err)
	close(s.chunks)
	close(s.done)
}

func (s *stream) produce(host *server.Server) {
	var err error
	defer func() {
		if problem := recover(); problem != nil {
			err = coded("XX000", "internal error: %v", problem)
		}
		s.end(err)
	}()
	for spooled := 0; err == nil && !s.stop.Load(); {
		var chunk []byte
		select {
		case chunk = <-s.spare:
		default:
			chunk = make([]byte, 0, chunkBytes+chunkBytes/4)
		}
		chunk, err = s.encoder.chunk(s.answer, chunk[:0])
		if s.spool == nil && s.offer(chunk, host) || s.answer.Err() != nil || s.stop.Load() {
			continue
		}
		if spooled += len(chunk); spooled > maxSpoolBytes {
			err = coded("54000", "the client has left more than %d GiB of the result unread, while other statements were waiting", maxSpoolBytes>>30)
		} else if unkept := s.keep(chunk, host); unkept != nil {
			err = failure.IO.Errorf("cannot hold a result for its client: %w", unkept)
		}
	}
	if failure.IsEnd(err) && s.answer.Err() != nil { // A chunk may have been dropped.
		err = s.answer.Err()
	}
}

// offer reports whether the client has taken the chunk.
func (s *stream) offer(chunk []byte, host *server.Server) bool {
	for !s.hurry.Load() && s.answer.Err() == nil {
		select {
		case s.chunks <- chunk:
			return true
		case <-time.After(patience):
			if host.Crowded() {
				return false
			}
		}
	}
	return false
}

func (s *stream) keep(chunk []byte, host *server.Server) error {
	if s.spool == nil {
		folder, remove, err := host.Scratch()
		if err != nil {
			return err
		}
		s.remove = remove
		if s.spool, err = os.Create(filepath.Join(folder, "rows")); err != nil {
			return err
		}
	}
	_, err := s.spool.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(chunk))), chunk...))
	return err
}

// next returns io.EOF after the last chunk.
func (s *stream) next() ([]byte, error) {
	if s.latest != nil && len(s.spare) < cap(s.spare) {
		s.spare <- s.latest
	}
	var more bool
	if s.latest, more = <-s.chunks; more {
		return s.latest, nil
	}
	switch <-s.done; {
	case s.err != nil:
		return nil, s.err
	case s.spool == nil:
		return nil, io.EOF
	}
	var length [4]byte
	if _, err := s.spool.ReadAt(length[:], s.read); err != nil {
		return nil, err
	}
	chunk := make([]byte, binary.BigEndian.Uint32(length[:]))
	_, err := s.spool.ReadAt(chunk, s.read+4)
	s.read += 4 + int64(len(chunk))
	return chunk, err
}

// close lets the statement stop by itself, since a cancel would fail its transaction.
func (s *stream) close() {
	s.stop.Store(true)
	for range s.chunks {
		continue
	}
	s.cancel(nil)
	if s.spool != nil {
		s.spool.Close()
	}
	if s.remove != nil {
		s.remove()
	}
}

// freeSession lets the statement whose rows are still being made come to its end.
func (c *conn) freeSession() {
	if s := c.streaming; s != nil {
		c.interrupt.Store(&s.cancel)
		s.hurry.Store(true)
		<-s.done
		c.streaming = nil
	}
}

// deliver sends a launched portal's rows, or no more than limit if that is not 0, and then says how it stands.
func (c *conn) deliver(p *portal, limit int64) error {
	s := p.rows
	switch {
	case len(p.tokens) == 0:
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case s == nil:
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(p.tag)})
		return nil
	case p.copying != nil:
		limit = 0
		c.startCopyOut(p)
	}
	c.interrupt.Store(&s.cancel)
	for sent := int64(0); ; {
		end := 0
		for ; end < len(s.unsent) && (limit <= 0 || sent < limit); sent++ {
			end += 1 + int(binary.BigEndian.Uint32(s.unsent[end+1:]))
		}
		if c.out, s.unsent = append(c.out, s.unsent[:end]...), s.unsent[end:]; limit > 0 && sent == limit {
			c.send(&pgproto3.PortalSuspended{})
			return nil
		}
		var err error
		if len(c.out) >= chunkBytes {
			err = c.flush()
		}
		if err == nil {
			s.unsent, err = s.next()
		}
		if err == nil {
			continue
		}
		if c.closePortal(p); !failure.IsEnd(err) {
			return err
		}
		if p.copying != nil {
			c.endCopyOut(p, sent)
		}
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(p.statement.tag(sent, true))})
		return nil
	}
}
