package storage

import (
	"errors"
	"io"
	"os"
)

// PutBy makes a Store's Put out of a function that uploads.
func PutBy(localFile string, upload func(content io.ReaderAt, size int64) error) error {
	file, err := os.Open(localFile)
	if err != nil {
		return ReadError(localFile, err)
	}
	stat, err := file.Stat()
	if err != nil {
		return errors.Join(ReadError(localFile, err), file.Close())
	}
	if err := errors.Join(upload(file, stat.Size()), file.Close()); err != nil {
		return err
	}
	if err := os.Remove(localFile); err != nil {
		return DiskError("delete", localFile, err)
	}
	return nil
}
