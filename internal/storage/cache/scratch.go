package cache

import (
	"os"
	"sync"
	"syscall"
)

// Scratch makes a private folder for staging and spilling, which does not count
// against the limit. It lasts until cleanup is called or, if its process dies
// first, until the next call of Scratch in any process.
func (c *Cache) Scratch() (dir string, cleanup func(), err error) {
	dir = c.path(scratchFolder, randomID())
	var held *os.File
	err = c.locked(syscall.LOCK_EX, func(*os.File) (err error) {
		if _, _, err := c.sweep(scratchFolder); err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if held, err = os.Open(dir); err != nil {
			return err
		}
		if err = flock(held, syscall.LOCK_EX); err != nil {
			unlock(held)
		}
		return err
	})
	if err != nil {
		return "", nil, c.diskError(err)
	}
	return dir, sync.OnceFunc(func() {
		_ = os.RemoveAll(dir)
		unlock(held)
	}), nil
}
