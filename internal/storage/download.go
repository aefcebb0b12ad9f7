package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// ErrBadRange is a server's answer to a range that starts beyond a file's end.
var ErrBadRange = failure.Corrupt.Errorf("the range is outside the file")

// Download is the answer to a GET.
type Download struct {
	Body         io.Reader
	Length       int64  // of the body; negative if unknown
	ContentRange string // empty if the body is the whole file
	ETag         string
	Modified     time.Time
}

// ConsumeAnswer gives consume the Download in a server's own answer. Servers differ in where they put the ETag.
func ConsumeAnswer(path string, answer *http.Response, etag string, consume func(Download) error) error {
	got := Download{Body: answer.Body, Length: answer.ContentLength, ETag: etag}
	got.Modified, _ = http.ParseTime(answer.Header.Get("Last-Modified"))
	if answer.StatusCode == http.StatusPartialContent {
		if got.ContentRange = answer.Header.Get("Content-Range"); got.ContentRange == "" {
			return wrongRangeError(path)
		}
	}
	return consume(got)
}

// Downloader makes a Store's reading methods out of GET requests, for servers
// that honour the Range header and for those that ignore it.
type Downloader struct {
	// Get calls consume for each attempt, and retries those of its errors that have no kind.
	Get func(ctx context.Context, path, byteRange string, consume func(Download) error) error
}

// Stat asks for one byte: unlike HEAD's, the errors of GET say what is wrong.
func (d Downloader) Stat(ctx context.Context, path string) (info Info, err error) {
	err = d.getOrEmpty(ctx, path, "bytes=0-0", func(got Download) error {
		_, size, err := got.position(path)
		if err != nil {
			return err
		}
		if got.ContentRange != "" {
			_, err = io.Copy(io.Discard, got.Body) // frees the connection for reuse
		} else if size < 0 {
			size, err = io.Copy(io.Discard, got.Body)
		}
		info = got.info(path, size)
		return err
	})
	return info, err
}

// Read implements Store.
func (d Downloader) Read(ctx context.Context, path string, limit int64) (data []byte, err error) {
	err = d.Get(ctx, path, "", func(got Download) error {
		if got.Length > limit {
			return TooLargeError(Redact(path), limit)
		}
		var err error
		if data, err = got.read(min(limit, math.MaxInt64-1) + 1); int64(len(data)) > limit {
			return TooLargeError(Redact(path), limit)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// ReadAt implements Store.
func (d Downloader) ReadAt(ctx context.Context, path string, offset, length int64) (data []byte, err error) {
	if length == 0 {
		return nil, nil
	}
	err = d.Get(ctx, path, fmt.Sprintf("bytes=%d-%d", offset, offset+length-1), func(got Download) error {
		start, size, err := got.position(path)
		switch {
		case err != nil:
			return err
		case size >= 0 && offset+length > size:
			return ErrBadRange
		case start > offset:
			return wrongRangeError(path)
		}
		if _, err := io.CopyN(io.Discard, got.Body, offset-start); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if data, err = got.readInto(newBuffer(got.room(length)), length); err == nil && int64(len(data)) < length {
			if size >= 0 {
				return wrongRangeError(path)
			}
			return ErrBadRange
		}
		return err
	})
	if errors.Is(err, ErrBadRange) {
		err = CutShortError(Redact(path), offset, length)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// ReadTail implements Store.
func (d Downloader) ReadTail(ctx context.Context, path string, length int64) (data []byte, info Info, err error) {
	err = d.getOrEmpty(ctx, path, fmt.Sprintf("bytes=-%d", length), func(got Download) error {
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
			return wrongRangeError(path)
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
func (d Downloader) getOrEmpty(ctx context.Context, path, byteRange string, consume func(Download) error) error {
	if err := d.Get(ctx, path, byteRange, consume); !errors.Is(err, ErrBadRange) {
		return err
	}
	return d.Get(ctx, path, "", consume)
}

// position returns where the body starts in the file, and the file's size, negative if unknown.
func (d Download) position(path string) (start, size int64, err error) {
	if d.ContentRange == "" || d.Length == 0 {
		return 0, d.Length, nil
	}
	var last int64
	if _, err := fmt.Sscanf(d.ContentRange, "bytes %d-%d/%d", &start, &last, &size); err != nil || start < 0 || size < 0 {
		return 0, 0, wrongRangeError(path)
	}
	return start, size, nil
}

// read returns the body's next bytes, fewer than most only at its end.
func (d Download) read(most int64) ([]byte, error) {
	return d.readInto(make([]byte, 0, d.room(most)+bytes.MinRead), most)
}

// room is the memory to start with. The length is only a claim, so it does not get any amount at once.
func (d Download) room(most int64) int64 {
	const mostAtOnce = 64 << 20
	return min(max(d.Length, 0), most, mostAtOnce)
}

func (d Download) readInto(empty []byte, most int64) ([]byte, error) {
	buffer := bytes.NewBuffer(empty)
	_, err := buffer.ReadFrom(io.LimitReader(d.Body, most))
	return buffer.Bytes(), err
}

// tail reads the whole body, and returns its last bytes and its length.
func (d Download) tail(length int64) (data []byte, count int64, err error) {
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
		if int64(len(more)) < step || count == d.Length {
			return data, count, nil
		}
	}
}

func (d Download) info(path string, size int64) Info {
	return Info{Path: path, Size: size, ETag: strings.Trim(d.ETag, `"`), Modified: d.Modified}
}

// wrongRangeError says that a server sent the wrong part of a file.
func wrongRangeError(path string) error {
	return failure.IO.Errorf("cannot read %s: the server sent other bytes than those asked for", Redact(path))
}

// IsExplained reports whether err already has a kind, and so is fit to show.
func IsExplained(err error) bool { return errors.Is(err, failure.KindOf(err)) }
