package duck

import "sync"

// memo keeps values that never go stale, up to a total weight. When that is
// reached, the half that has gone longer unused is dropped.
type memo[K comparable, V any] struct {
	mutex         sync.Mutex
	recent, older map[K]weighed[V]
	weight        int64
}

type weighed[V any] struct {
	value  V
	weight int64
}

const memoGeneration = 64 << 20

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mutex.Lock()
	entry, recent := m.recent[key]
	older, found := m.older[key]
	m.mutex.Unlock()
	if !recent && found {
		m.put(key, older.value, older.weight)
		return older.value, true
	}
	return entry.value, recent
}

func (m *memo[K, V]) put(key K, value V, weight int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.recent == nil || m.weight+weight > memoGeneration {
		m.older, m.recent, m.weight = m.recent, map[K]weighed[V]{}, 0
	}
	m.recent[key], m.weight = weighed[V]{value, weight}, m.weight+weight
}
