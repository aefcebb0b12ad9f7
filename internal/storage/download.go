package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// errBadRange is a server's answer to a range that starts beyond a file's end.
var errBadRange = failure.Corrupt.Errorf("the range is outside the file")

// download is the answer to a GET.
type download struct {
	body         io.Reader
	length       int64  // of the body; negative if unknown
	contentRange string // empty if the body is the whole file
	etag         string
	modified     time.Time
}

// downloader makes a Store's reading methods out of GET requests, for servers
// that honour the Range header and for those that ignore it.
type downloader struct {
	// get calls consume for each attempt, and retries those of its errors that have no kind.
	get func(ctx context.Context, path, byteRange string, consume func(download) error) error
}

// Stat asks for one byte: unlike HEAD's, the errors of GET say what is wrong.
func (d downloader) Stat(ctx context.Context, path string) (info Info, err error) {
	err = d.getOrEmpty(ctx, path, "bytes=0-0", func(got download) error {
		_, size, err := got.position(path)
		if err != nil {
			return err
		}
		if got.contentRange != "" {
			_, err = io.Copy(io.Discard, got.body) // frees the connection for reuse
		} else if size < 0 {
			size, err = io.Copy(io.Discard, got.body)
		}
		info = got.info(path, size)
		return err
	})
	return info, err
}

func (d downloader) Read(ctx context.Context, path string, limit int64) (data []byte, err error) {
	err = d.get(ctx, path, "", func(got download) error {
		if got.length > limit {
			return errTooLarge(Redact(path), limit)
		}
		var err error
		if data, err = got.read(min(limit, math.MaxInt64-1) + 1); int64(len(data)) > limit {
			return errTooLarge(Redact(path), limit)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (d downloader) ReadAt(ctx context.Context, path string, offset, length int64) (data []byte, err error) {
	if length == 0 {
		return nil, nil
	}
	err = d.get(ctx, path, fmt.Sprintf("bytes=%d-%d", offset, offset+length-1), func(got download) error {
		start, size, err := got.position(path)
		switch {
		case err != nil:
			return err
		case size >= 0 && offset+length > size:
			return errBadRange
		case start > offset:
			return errWrongRange(path)
		}
		if _, err := io.CopyN(io.Discard, got.body, offset-start); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if data, err = got.read(length); err == nil && int64(len(data)) < length {
			if size >= 0 {
				return errWrongRange(path)
			}
			return errBadRange
		}
		return err
	})
	if errors.Is(err, errBadRange) {
		err = errCutShort(Redact(path), offset, length)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (d downloader) ReadTail(ctx context.Context, path string, length int64) (data []byte, info Info, err error) {
	err = d.getOrEmpty(ctx, path, fmt.Sprintf("bytes=-%d", length), func(got download) error {
		start, size, err := got.position(path)
		if err != nil {
			return err
		}
		var count int64
		if data, count, err = got.tail(length); err != nil {
			return err
		}
		if size < 0 {
			size = count
		}
		if start+count != size || int64(len(data)) != min(length, size) {
			return errWrongRange(path)
		}
		info = got.info(path, size)
		return nil
	})
	if err != nil {
		return nil, Info{}, err
	}
	return data, info, nil
}

// getOrEmpty allows for an empty file, of which no range can be had.
func (d downloader) getOrEmpty(ctx context.Context, path, byteRange string, consume func(download) error) error {
	if err := d.get(ctx, path, byteRange, consume); !errors.Is(err, errBadRange) {
		return err
	}
	return d.get(ctx, path, "", consume)
}

// position returns where the body starts in the file, and the file's size, negative if unknown.
func (d download) position(path string) (start, size int64, err error) {
	if d.contentRange == "" || d.length == 0 {
		return 0, d.length, nil
	}
	var last int64
	if _, err := fmt.Sscanf(d.contentRange, "bytes %d-%d/%d", &start, &last, &size); err != nil || start < 0 || size < 0 {
		return 0, 0, errWrongRange(path)
	}
	return start, size, nil
}

// read returns the body's next bytes, fewer than most only at its end.
func (d download) read(most int64) ([]byte, error) {
	// The length is only a claim, so it does not get any amount of memory at once.
	const mostAtOnce = 64 << 20
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(d.length, 0), most, mostAtOnce)+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(d.body, most))
	return buffer.Bytes(), err
}

// tail reads the whole body, and returns its last bytes and its length.
func (d download) tail(length int64) (data []byte, count int64, err error) {
	step := max(length, 1<<20)
	for {
		more, err := d.read(step)
		if err != nil {
			return nil, 0, err
		}
		count += int64(len(more))
		if data == nil {
			data = more
		} else {
			data = append(data, more...)
		}
		data = data[max(int64(len(data))-length, 0):]
		if int64(len(more)) < step || count == d.length {
			return data, count, nil
		}
	}
}

func (d download) info(path string, size int64) Info {
	return Info{Path: path, Size: size, ETag: strings.Trim(d.etag, `"`), Modified: d.modified}
}

func errWrongRange(path string) error {
	return failure.IO.Errorf("cannot read %s: the server sent other bytes than those asked for", Redact(path))
}

// isExplained reports whether err already has a kind, and so is fit to show.
func isExplained(err error) bool { return errors.Is(err, failure.KindOf(err)) }
