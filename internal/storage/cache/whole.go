package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"

	"github.com/eider-lake/eider/internal/storage"
)

const checksumSize = 4

// ReadFile is s.Read for a small file that never changes, such as a manifest.
// Local files are not cached, a nil Cache keeps nothing, and no trouble with the cache folder is an error.
func (c *Cache) ReadFile(ctx context.Context, s storage.Store, path string, limit int64) ([]byte, error) {
	return c.ReadVersion(ctx, s, path, "", limit)
}

// ReadVersion is ReadFile for a file that can change, with a text that then does too.
func (c *Cache) ReadVersion(ctx context.Context, s storage.Store, path, version string, limit int64) ([]byte, error) {
	if c == nil || !storage.IsRemote(path) {
		return s.Read(ctx, path, limit)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	id := idOf("whole " + s.Identity(path) + version)
	local := c.path(filesFolder, id+".whole")
	if data, ok := readWhole(local, id); ok && int64(len(data)) <= limit {
		touch(local)
		return data, nil
	}
	data, err := s.Read(ctx, path, limit)
	if err != nil {
		return nil, err
	}
	// One file is not worth most of the cache.
	if need := wholeBlocks(int64(len(data)) + checksumSize); need <= c.limit/2 {
		_ = c.withLedger(func(book *ledger) error {
			if err := book.makeRoom(need); err != nil || !book.fits(need) {
				return err
			}
			book.used, book.allPinned = book.used+need, false
			return writeWhole(local, id, data)
		})
	}
	return data, nil
}

func readWhole(local, id string) ([]byte, bool) {
	stored, err := os.ReadFile(local)
	end := len(stored) - checksumSize
	if err != nil || end < 0 {
		return nil, false
	}
	return stored[:end], binary.LittleEndian.Uint32(stored[end:]) == checksum(id, stored[:end])
}

// writeWhole needs neither a rename nor a sync: the checksum exposes a partial file.
func writeWhole(local, id string, data []byte) error {
	file, err := create(local, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		_, err = file.Write(binary.LittleEndian.AppendUint32(nil, checksum(id, data)))
	}
	touch(local)
	return errors.Join(err, file.Close())
}

func checksum(id string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(id)), crc32.IEEETable, data)
}
