package testenv

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Topic is a new one at the broker that KAFKA_BROKER names.
type Topic struct {
	t             testing.TB
	Name, Address string
	Admin         *kadm.Client
	producer      *kgo.Client
}

// NewTopic makes one, which is deleted when the test ends.
func NewTopic(t testing.TB, partitions int32) *Topic {
	t.Helper()
	topic := &Topic{t: t, Name: "test-" + rand.Text()}
	topic.Address, topic.producer = "kafka://"+Need(t, "KAFKA_BROKER")+"/"+topic.Name, topic.Producer()
	topic.Admin = kadm.NewClient(topic.producer)
	if _, err := topic.Admin.CreateTopic(t.Context(), partitions, 1, nil, topic.Name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = topic.Admin.DeleteTopic(context.Background(), topic.Name) })
	topic.Await(partitions)
	return topic
}

// Await returns once the topic has so many partitions, each with a leader.
func (topic *Topic) Await(partitions int32) {
	for range 200 {
		if ends, err := topic.Admin.ListEndOffsets(topic.t.Context(), topic.Name); err == nil && ends.Error() == nil && len(ends[topic.Name]) == int(partitions) {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	topic.t.Fatalf("topic %s has no %d partitions", topic.Name, partitions)
}

// Producer returns a client that writes to the partition which each record names.
func (topic *Topic) Producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(Need(topic.t, "KAFKA_BROKER")), kgo.DisableClientMetrics(), kgo.DefaultProduceTopic(topic.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond))...)
	if err != nil {
		topic.t.Fatal(err)
	}
	topic.t.Cleanup(client.Close)
	return client
}

// Send returns once the broker has the messages.
func (topic *Topic) Send(partition int32, messages ...string) {
	topic.SendBy(topic.producer, partition, messages...)
}

// SendBy is Send through another producer.
func (topic *Topic) SendBy(producer *kgo.Client, partition int32, messages ...string) {
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(message)}
	}
	if err := producer.ProduceSync(topic.t.Context(), records...).FirstErr(); err != nil && topic.t.Context().Err() == nil {
		topic.t.Error(err)
	}
}
