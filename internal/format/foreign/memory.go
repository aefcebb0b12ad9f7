package foreign

import (
	"sync"
)

// Memory keeps, for each table that a process has read, what spares the next statement work. Its zero value is ready, and safe for concurrent use.
type Memory struct {
	mutex sync.Mutex
	kept  map[string]memo
	files int
}

type memo struct {
	value any
	files int
}

// Recall returns what was last kept under a key, or nil.
func (m *Memory) Recall(key string) any {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.kept[key].value
}

// Keep takes a value that describes so many files, and must never change. It forgets others to stay within its limit.
func (m *Memory) Keep(key string, value any, files int) {
	const mostFiles, overhead = 500_000, 100
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.kept == nil {
		m.kept = map[string]memo{}
	}
	m.files += files + overhead - m.kept[key].files
	m.kept[key] = memo{value, files + overhead}
	for other, kept := range m.kept {
		if m.files > mostFiles && other != key {
			m.files -= kept.files
			delete(m.kept, other)
		}
	}
}
