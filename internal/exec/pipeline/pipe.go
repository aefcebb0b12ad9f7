package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/source/kafka"
	"github.com/eider-lake/eider/internal/syntax"
)

// definePipe makes sure that the topic can be read, and the table written.
func definePipe(st *query.Statement, l *lake.Lake, f *flow.Feed, into syntax.Name) error {
	address, err := kafka.Parse(f.From)
	if err != nil {
		return err
	}
	o, err := st.Need(into)
	if err != nil {
		return err
	} else if f.Into = o.Ident; o.Lake != l || o.Ref != "" || o.Part != "" {
		return failure.Invalid.Errorf("a pipe loads the main branch of a table in its own catalog, which %s is not", into.Quoted())
	} else if _, err := write.Editable(st, o); err != nil {
		return err
	}
	topic, err := address.Open()
	if err == nil {
		defer topic.Close()
		_, err = topic.Extent(st.Ctx)
	}
	return err
}

// pipe follows a topic. The offsets are in its table, under the topic's id, so no other pipe loads the same messages there again.
type pipe struct {
	*Follower
	topic *kafka.Topic
	// goal is the extent that it is to reach next.
	goal *kafka.Extent
	// stored is the cursor as the table has it, and offsets where the next batch starts.
	cursor, stored string
	offsets        kafka.Offsets
}

func (p *pipe) follow(ctx context.Context) error {
	const batchBytes, quietLimit = 128 << 20, 10 * time.Second
	address, err := kafka.Parse(p.From)
	if err == nil {
		p.topic, err = address.Open()
	}
	if err != nil {
		return err
	}
	defer p.topic.Close()
	var status catalog.FeedStatus
	p.offsets = nil
	for lastMessage := time.Now(); ; {
		now, err := p.survey(ctx)
		if err != nil {
			return err
		}
		// Compaction may have taken the last messages of a partition.
		if status.Behind = p.offsets.Before(now.Ends); p.offsets.Before(p.goal.Ends) == 0 || time.Since(lastMessage) > quietLimit && !p.Forever {
			if status.Behind == 0 {
				p.goal = now
			}
			if status.Current, p.goal = p.goal.At, now; !p.Forever {
				return cmp.Or(p.load(ctx, nil), p.hear(ctx, status))
			}
		}
		if err := p.hear(ctx, status); err != nil {
			return err
		}
		messages, err := p.topic.Read(ctx, batchTime, batchBytes, map[bool]kafka.Offsets{false: p.goal.Ends}[p.Forever])
		if err == nil && messages != nil {
			err, lastMessage = p.load(ctx, messages), time.Now()
		}
		if err != nil {
			return err
		}
	}
}

// survey asks what the topic holds now, and starts reading the partitions that are new to the follower.
func (p *pipe) survey(ctx context.Context) (*kafka.Extent, error) {
	now, err := p.topic.Extent(ctx)
	if err != nil {
		return nil, err
	} else if p.goal == nil || p.goal.ID != now.ID && p.offsets == nil {
		p.goal = now
	}
	if p.offsets == nil {
		p.cursor, p.offsets = catalog.TopicCursor+now.ID, kafka.Offsets{}
		err = p.step(ctx, func(st *query.Statement, l *lake.Lake) error {
			t, err := st.Described(l.Object(p.Into.Namespace, p.Into.Name))
			if err != nil {
				return err
			} else if p.stored = t.Metadata.Properties[p.cursor]; p.stored == "" {
				p.offsets = maps.Clone(now.Starts)
				return nil
			}
			return json.Unmarshal([]byte(p.stored), &p.offsets)
		})
	} else if p.goal.ID != now.ID {
		err = errStartOver
	} else { // The table may have been replaced while the topic was quiet.
		err = p.step(ctx, p.checkCursor)
	}
	for partition, start := range now.Starts {
		switch offset := p.offsets[partition]; {
		case err != nil:
		case offset < start && !p.force:
			err = failure.NotFound.Errorf("the offsets %d to %d of partition %d were deleted from %s before they were loaded; REFRESH PIPE %s FORCE goes on without them",
				offset, start-1, partition, p.topic, flow.Named(p.ID))
		default:
			p.offsets[partition] = max(offset, start)
		}
	}
	if err == nil {
		p.topic.Begin(p.offsets)
	}
	return now, err
}

func (p *pipe) checkCursor(st *query.Statement, l *lake.Lake) error {
	t, err := st.Described(l.Object(p.Into.Namespace, p.Into.Name))
	if err == nil && t.Metadata.Properties[p.cursor] != p.stored {
		return errStartOver
	}
	return err
}

// load commits messages with the offsets after them. If a fault is found only as the rows are written, it tries them in halves to find whose it is.
func (p *pipe) load(ctx context.Context, messages []kafka.Message) error {
	err := p.commit(ctx, messages, nil)
	if _, inRows := errors.AsType[dml.FaultInRows](err); !inRows {
		return err
	} else if len(messages) == 1 {
		return p.commit(ctx, messages, err)
	}
	if err := p.load(ctx, messages[:len(messages)/2]); err != nil {
		return err
	}
	return p.load(ctx, messages[len(messages)/2:])
}

// commit rejects all the messages if it is given a fault.
func (p *pipe) commit(ctx context.Context, messages []kafka.Message, fault error) error {
	after, records := maps.Clone(p.offsets), make([]dml.Record, 0, len(messages))
	for _, m := range messages {
		if after[m.Partition] = m.Offset + 1; !m.Marker {
			records = append(records, dml.Record{Part: m.Partition, Offset: m.Offset, JSON: m.Value, Fault: fault})
		}
	}
	cursor := catalog.Encode(after)
	if cursor == p.stored {
		return nil
	}
	var loaded int64
	err := p.step(table.Live(ctx), func(st *query.Statement, l *lake.Lake) error {
		o := l.Object(p.Into.Namespace, p.Into.Name)
		t, err := write.Maintained(st, o)
		if err != nil {
			return err
		} else if err := p.checkCursor(st, l); err != nil {
			return err
		} else if loaded, err = dml.LoadRecords(st, o, p.topic.String(), records); err != nil {
			return err
		}
		return t.Upkeep.Advance(st.Ctx, o.Ident, p.cursor, cursor)
	})
	if err == nil {
		p.stored, p.offsets, p.added, p.removed = cursor, after, p.added+loaded, p.removed+int64(len(records))-loaded
	}
	return err
}
