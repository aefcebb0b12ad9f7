package cache

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const blockSize = 4096

// ledger is the shared count that saves looking at every file before each fetch.
type ledger struct {
	cache *Cache
	// used is at least the bytes on disk plus those promised to fetches under way.
	used int64
	// allPinned says that the last eviction left nothing to remove, and that nothing has been freed since.
	allPinned bool
}

// withLedger runs do under the folder's exclusive lock, and saves its changes.
func (c *Cache) withLedger(do func(*ledger) error) error {
	return c.locked(syscall.LOCK_EX, func(file *os.File) error {
		saved := make([]byte, recordSize)
		n, _ := file.ReadAt(saved, 0)
		used, allPinned, ok := parseRecord(saved[:n], plainSeed)
		book := &ledger{cache: c, used: used, allPinned: allPinned != 0}
		if !ok {
			if err := book.evict(0); err != nil {
				return err
			}
		}
		err := do(book)
		if allPinned = 0; book.allPinned {
			allPinned = 1
		}
		_, saveErr := file.WriteAt(appendRecord(nil, plainSeed, book.used, allPinned), 0)
		return cmp.Or(err, saveErr)
	})
}

func (l *ledger) fits(need int64) bool { return need <= l.cache.limit-l.used }

// makeRoom evicts until need more bytes fit, or only pinned entries are left.
func (l *ledger) makeRoom(need int64) error {
	if l.fits(need) {
		return nil
	}
	if l.allPinned {
		if _, swept, err := l.cache.sweep(leasesFolder); err != nil || !swept {
			return err
		}
	}
	return l.evict(need)
}

// evict counts afresh, and frees a tenth of the limit beyond need so that it runs seldom.
func (l *ledger) evict(need int64) error {
	pins, err := l.cache.pins()
	if err != nil {
		return err
	}
	holdings, err := l.cache.holdings()
	if err != nil {
		return err
	}
	l.used = 0
	for id, held := range holdings {
		if promised, pinned := pins[id]; pinned {
			l.used += max(held.bytes, min(promised, held.length+bookkeeping))
			delete(holdings, id)
		} else {
			l.used += held.bytes
		}
	}
	free := slices.SortedFunc(maps.Values(holdings), func(a, b *holding) int { return a.used.Compare(b.used) })
	for ; len(free) > 0 && !l.fits(need+l.cache.limit/10); free = free[1:] {
		for _, path := range free[0].paths {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		l.used -= free[0].bytes
	}
	l.allPinned = len(free) == 0
	return nil
}

// holding is the files of one entry.
type holding struct {
	paths  []string
	bytes  int64 // on disk
	length int64 // on disk once no holes are left
	used   time.Time
}

func (c *Cache) holdings() (map[string]*holding, error) {
	files, err := os.ReadDir(c.path(filesFolder, ""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	holdings := map[string]*holding{}
	for _, file := range files {
		id, _, _ := strings.Cut(file.Name(), ".")
		extension := file.Name()[strings.LastIndex(file.Name(), ".")+1:]
		if !isID(id) || extension != "index" && extension != "data" && extension != "whole" {
			continue
		}
		stat, err := file.Info()
		if err != nil {
			continue
		}
		held := holdings[id]
		if held == nil {
			held = &holding{}
			holdings[id] = held
		}
		held.paths = append(held.paths, c.path(filesFolder, file.Name()))
		held.bytes += allocated(stat)
		held.length += wholeBlocks(stat.Size())
		if stat.ModTime().After(held.used) {
			held.used = stat.ModTime()
		}
	}
	return holdings, nil
}

// allocated returns the bytes that a file takes on disk, holes left out.
func allocated(stat fs.FileInfo) int64 {
	if sys, ok := stat.Sys().(*syscall.Stat_t); ok {
		return sys.Blocks * 512
	}
	return stat.Size()
}

func wholeBlocks(bytes int64) int64 { return (bytes + blockSize - 1) / blockSize * blockSize }

// A record is two numbers and a checksum. Indexes and the ledger are made of
// them, so that what a crash leaves half written is never believed.
const recordSize = 8 + 8 + 4

// plainSeed is not zero, so that a run of zeros is no record.
const plainSeed = 0xe1de7001

func appendRecord(data []byte, seed uint32, a, b int64) []byte {
	start := len(data)
	data = binary.LittleEndian.AppendUint64(data, uint64(a))
	data = binary.LittleEndian.AppendUint64(data, uint64(b))
	return binary.LittleEndian.AppendUint32(data, crc32.Update(seed, crc32.IEEETable, data[start:]))
}

// parseRecord reads the record at the start of data.
func parseRecord(data []byte, seed uint32) (a, b int64, ok bool) {
	if len(data) < recordSize || binary.LittleEndian.Uint32(data[16:]) != crc32.Update(seed, crc32.IEEETable, data[:16]) {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:])), true
}

// Clear removes every entry but those that a live lease pins, and counts them.
func (c *Cache) Clear() (pinned int, err error) {
	err = c.withLedger(func(book *ledger) error {
		if _, _, err := c.sweep(scratchFolder); err != nil {
			return err
		} else if err := book.evict(c.limit); err != nil {
			return err
		}
		left, err := c.holdings()
		pinned = len(left)
		return err
	})
	return pinned, c.diskError(err)
}
