package postgres

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Stream is the changes of a slot, which it holds until Close.
type Stream struct {
	// Reached is the position up to which every transaction has been read, and CommittedAt the time of the last.
	Reached     Position
	CommittedAt time.Time
	// Urged says that somebody waits for Reached to be stored: the caller of Mark, or a server that is shutting down.
	Urged bool

	slot          Slot
	relations     map[uint32]*pglogrepl.RelationMessage
	inTransaction bool
	enough        time.Time // when a Read is to end
	stop          func()

	mutex  sync.Mutex // held while the connection is in use
	stored Position
}

// Open starts at a position, or with 0 where the slot is.
func (s Slot) Open(ctx context.Context, from Position) (*Stream, error) {
	c, err := s.db.replicate(ctx)
	if err != nil {
		return nil, err
	}
	options := pglogrepl.StartReplicationOptions{Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names '" + s.Name + "'", "messages 'true'"}}
	if err := pglogrepl.StartReplication(ctx, c.conn, s.Name, from, options); err != nil {
		c.Close()
		return nil, busy(s.db.explain(ctx, err))
	}
	stream := &Stream{Reached: from, slot: Slot{c, s.Name}, relations: map[uint32]*pglogrepl.RelationMessage{}, stored: from}
	living, stop := context.WithCancel(ctx)
	stream.stop = stop
	go func() { // The server ends a stream that is silent, as this is while its changes are stored.
		for living.Err() == nil {
			select {
			case <-living.Done():
			case <-time.After(10 * time.Second):
				_ = stream.Confirm(living, 0) // The next Read meets the same error.
			}
		}
	}()
	return stream, nil
}

// Close lets go of the slot.
func (s *Stream) Close() {
	s.stop()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// The server then takes in the last Confirm before it sees the connection end.
	s.slot.conn.Frontend().Send(&pgproto3.CopyDone{})
	for err := s.slot.conn.Frontend().Flush(); err == nil; {
		var message pgproto3.BackendMessage
		if message, err = s.slot.conn.ReceiveMessage(ctx); reflect.TypeOf(message) == reflect.TypeFor[*pgproto3.ReadyForQuery]() {
			break
		}
	}
	s.slot.Close()
}

// Confirm lets the server forget what lies before a position, which must have been stored.
func (s *Stream) Confirm(ctx context.Context, stored Position) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.stored = max(s.stored, stored); ctx.Err() != nil {
		return ctx.Err()
	}
	return s.slot.db.explain(ctx, pglogrepl.SendStandbyStatusUpdate(ctx, s.slot.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: s.stored, ReplyRequested: true}))
}

// Read gives whole transactions to the logs of their tables, by OID, until a time has passed or somebody urges.
// With a position, it goes on instead until it has read just those before that.
func (s *Stream) Read(ctx context.Context, span time.Duration, until Position, logs map[uint32]*Log) error {
	s.Urged, s.enough = false, time.Now().Add(span)
	for done := false; !done; {
		if err := s.Confirm(ctx, 0); err != nil { // Its answer says how far the server is.
			return err
		}
		var err error
		if done, err = s.readAWhile(ctx, until, logs); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) readAWhile(ctx context.Context, until Position, logs map[uint32]*Log) (done bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	limited, cancel := context.WithTimeout(ctx, time.Second/4)
	defer cancel()
	for until == 0 || s.Reached < until {
		if until == 0 && !s.inTransaction && (s.Urged || time.Now().After(s.enough)) {
			return true, nil
		}
		message, err := s.slot.conn.ReceiveMessage(limited)
		if pgconn.Timeout(err) && ctx.Err() == nil && !s.slot.conn.IsClosed() {
			return false, nil
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			if err := s.take(message.Data, until, logs); err != nil {
				return false, err
			}
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the server has ended the stream of changes")
		}
		if err != nil {
			return false, s.slot.db.explain(ctx, err)
		}
	}
	s.Reached = until
	return true, nil
}

func (s *Stream) take(data []byte, until Position, logs map[uint32]*Log) error {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		alive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if s.Urged = s.Urged || alive.ReplyRequested; !s.inTransaction {
			s.Reached = max(s.Reached, alive.ServerWALEnd)
		}
		return err
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		if s.inTransaction = true; until != 0 && m.FinalLSN >= until { // Its changes are for the next Read.
			s.Reached = until
		}
	case *pglogrepl.CommitMessage:
		s.inTransaction, s.Reached, s.CommittedAt = false, m.TransactionEndLSN, m.CommitTime
	case *pglogrepl.LogicalDecodingMessage:
		s.Urged = s.Urged || m.Prefix == s.slot.Name
	case *pglogrepl.RelationMessage:
		s.relations[m.RelationID] = m
	case *pglogrepl.InsertMessage:
		return logs[m.RelationID].add(s.relations[m.RelationID], inserted, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return logs[m.RelationID].add(s.relations[m.RelationID], updated, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return logs[m.RelationID].add(s.relations[m.RelationID], deleted, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		for _, id := range m.RelationIDs {
			logs[id].truncate()
		}
	}
	return err
}
