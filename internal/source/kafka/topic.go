// Package kafka reads the committed messages of a topic from given offsets. It joins no group, and stores nothing at the brokers.
package kafka

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eider-lake/eider/internal/failure"
)

// Offsets has one for each partition.
type Offsets map[int32]int64

// Before counts the offsets that lie between these and later ones.
func (o Offsets) Before(later Offsets) (n int64) {
	for partition, offset := range later {
		n += max(0, offset-o[partition])
	}
	return n
}

// Extent is what a topic holds.
type Extent struct {
	// ID differs from that of an earlier topic of the same name.
	ID string
	// Ends follow the last messages that no open transaction holds up.
	Starts, Ends Offsets
	At           time.Time
}

// Message is one of a partition's. The end of a transaction takes an offset too, and is a Marker.
type Message struct {
	Partition int32
	Marker    bool
	Offset    int64
	Value     []byte
}

// Topic is a connection to one.
type Topic struct {
	*Address
	client *kgo.Client
	next   Offsets // of the partitions that are being read
}

const patience = 15 * time.Second

// Open does not connect yet.
func (a *Address) Open() (*Topic, error) {
	options, err := a.security()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(a.brokers...), kgo.ClientID("eider"), kgo.DisableClientMetrics(), kgo.RetryTimeout(patience/5),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxPartitionBytes(8<<20), kgo.FetchMaxBytes(16<<20), kgo.FetchMaxWait(time.Second/2), kgo.MetadataMinAge(time.Second))...)
	if err != nil {
		return nil, failure.Invalid.Errorf("%s: %w", a, err)
	}
	return &Topic{a, client, Offsets{}}, nil
}

// Close ends the connection.
func (t *Topic) Close() { t.client.Close() }

// Extent asks the brokers.
func (t *Topic) Extent(ctx context.Context) (*Extent, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	admin, e := kadm.NewClient(t.client), &Extent{Starts: Offsets{}, Ends: Offsets{}, At: time.Now()}
	described, err := admin.Metadata(limited, t.Topic)
	if err = cmp.Or(err, described.Topics[t.Topic].Err); err != nil {
		return nil, t.explain(ctx, err)
	}
	if e.ID = described.Cluster + "." + t.Topic; described.Topics[t.Topic].ID != (kadm.TopicID{}) { // Brokers before 2.8 give none.
		e.ID = fmt.Sprintf("%x", [16]byte(described.Topics[t.Topic].ID))
	}
	starts, errStarts := admin.ListStartOffsets(limited, t.Topic)
	ends, errEnds := admin.ListCommittedOffsets(limited, t.Topic)
	for partition, start := range starts[t.Topic] {
		e.Starts[partition], e.Ends[partition] = start.Offset, ends[t.Topic][partition].Offset
	}
	return e, t.explain(ctx, cmp.Or(errStarts, errEnds, starts.Error(), ends.Error()))
}

// Begin starts reading the partitions that are not being read yet.
func (t *Topic) Begin(from Offsets) {
	fresh := map[int32]kgo.Offset{}
	for partition, offset := range from {
		if _, begun := t.next[partition]; !begun {
			fresh[partition], t.next[partition] = kgo.NewOffset().At(offset), offset
		}
	}
	if len(fresh) > 0 {
		t.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.Topic: fresh})
	}
}

// Read returns the next messages, each partition's in order. It ends after a time, with about so many bytes, or at some offsets unless those are nil.
func (t *Topic) Read(ctx context.Context, span time.Duration, bytes int, until Offsets) (messages []Message, err error) {
	const overhead = 100 // of a message in memory
	limited, cancel := context.WithTimeout(ctx, span)
	defer cancel()
	for bytes > 0 && limited.Err() == nil && (until == nil || t.next.Before(until) > 0) {
		fetches := t.client.PollFetches(limited)
		for _, failed := range fetches.Errors() {
			if !errors.Is(failed.Err, context.DeadlineExceeded) || limited.Err() == nil {
				return nil, t.explain(ctx, fmt.Errorf("partition %d: %w", failed.Partition, failed.Err))
			}
		}
		messages = slices.Grow(messages, fetches.NumRecords())
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for _, r := range p.Records {
				messages, bytes = append(messages, Message{r.Partition, r.Attrs.IsControl(), r.Offset, r.Value}), bytes-len(r.Value)-overhead
			}
			if n := len(p.Records); n > 0 {
				t.next[p.Partition] = p.Records[n-1].Offset + 1
			}
		})
	}
	return messages, ctx.Err()
}

func (t *Topic) explain(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch _, unauthorized := errors.AsType[*kadm.AuthError](err); {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return failure.NotFound.Errorf("%s: there is no such topic", t)
	case untrusted:
		return failure.IO.Errorf("%s: the broker's certificate is signed by an unknown authority; name that authority's file with ?ca=PATH", t)
	case strings.Contains(err.Error(), "appear to be a tls alert"): // The client has no type for it.
		return failure.IO.Errorf("%s: the broker speaks TLS; add ?tls=true to the address", t)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return failure.Denied.Errorf("%s: the broker refuses the user or the password, which comes from %s of the process that connects: %v", t, PasswordVariable, err)
	case unauthorized || errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism):
		return failure.Denied.Errorf("%s: %v", t, err) // Only its words are needed.
	}
	return failure.IO.Errorf("%s: %v", t, err) // A time limit of ours is no cancellation.
}
