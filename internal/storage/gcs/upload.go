package gcs

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// chunkSize is the most that one request carries. A resumable upload wants a multiple of 256 KiB.
const chunkSize = 16 << 20

// Write implements storage.Store.
func (s *Store) Write(ctx context.Context, path string, data []byte) error {
	return s.upload(ctx, path, bytes.NewReader(data), int64(len(data)))
}

// Put implements storage.Store.
func (s *Store) Put(ctx context.Context, path, localFile string) error {
	return storage.PutBy(localFile, func(content io.ReaderAt, size int64) error { return s.upload(ctx, path, content, size) })
}

func (s *Store) upload(ctx context.Context, path string, content io.ReaderAt, size int64) error {
	bucket, name := storage.SplitBucket(path)
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if name == "" {
		return failure.Invalid.Errorf("cannot write %s: it is a bucket, not a file", path)
	} else if _, err := io.Copy(sum, io.NewSectionReader(content, 0, size)); err != nil {
		return failure.IO.Errorf("cannot write %s: %w", path, err)
	}
	object, _ := json.Marshal(map[string]string{"name": name, "crc32c": base64.StdEncoding.EncodeToString(sum.Sum(nil))}) // Strings always encode.
	r := request{verb: "write", path: path, method: http.MethodPost}
	if size <= chunkSize {
		boundary := rand.Text()
		head := fmt.Sprintf("--%s\r\nContent-Type: application/json\r\n\r\n%s\r\n--%[1]s\r\nContent-Type: application/octet-stream\r\n\r\n", boundary, object)
		tail := "\r\n--" + boundary + "--\r\n"
		r.url, r.header, r.size = s.objects("/upload", bucket)+"?uploadType=multipart", http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}}, int64(len(head)+len(tail))+size
		r.body = func() io.Reader {
			return io.MultiReader(strings.NewReader(head), io.NewSectionReader(content, 0, size), strings.NewReader(tail))
		}
		return s.call(ctx, r, nil)
	}
	r.url, r.header, r.size = s.objects("/upload", bucket)+"?uploadType=resumable", http.Header{"Content-Type": {"application/json"}}, int64(len(object))
	r.body = func() io.Reader { return bytes.NewReader(object) }
	return s.retry.Do(ctx, func() error {
		session := request{verb: "write", path: path, method: http.MethodPut, isSession: true}
		err := s.call(ctx, r, func(answer *http.Response) error {
			session.url = answer.Header.Get("Location")
			return nil
		})
		if err != nil {
			return err
		}
		stored, err := s.resume(ctx, session, content, size)
		if err == nil && stored != size {
			return storage.Transient(failure.IO.Errorf("cannot write %s: %s has stored %d of its %d bytes", path, s.endpoint.Host, stored, size), 0)
		}
		return err
	})
}

// resume sends the chunks of an upload, which nobody sees before the last, and which Google drops after a week if that never comes.
// After a failure it asks how much has arrived. It returns the size of the object.
func (s *Store) resume(ctx context.Context, r request, content io.ReaderAt, size int64) (offset int64, err error) {
	done, sure := false, true
	take := func(answer *http.Response) error {
		if answer.StatusCode != http.StatusPermanentRedirect {
			var object struct {
				Size int64 `json:",string"`
			}
			err := json.NewDecoder(answer.Body).Decode(&object)
			done, offset = err == nil, object.Size
			return err
		}
		var last int64
		if _, err := fmt.Sscanf(answer.Header.Get("Range"), "bytes=0-%d", &last); err != nil {
			last = -1
		}
		offset = min(last+1, size)
		return nil
	}
	for !done && err == nil {
		before := offset
		err = s.retry.Do(ctx, func() (err error) {
			if !sure {
				r.header, r.size, r.body = http.Header{"Content-Range": {fmt.Sprint("bytes */", size)}}, 0, nil
				err = s.send(ctx, r, take)
			}
			if from := offset; err == nil && !done {
				r.size, r.body = min(chunkSize, size-from), func() io.Reader { return io.NewSectionReader(content, from, min(chunkSize, size-from)) }
				r.header = http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/%d", from, from+r.size-1, size)}}
				err = s.send(ctx, r, take)
			}
			if sure = err == nil; sure && !done && offset <= before {
				return storage.Transient(failure.IO.Errorf("cannot write %s: %s keeps none of the bytes after %d", r.path, s.endpoint.Host, offset), 0)
			}
			return err
		})
	}
	return offset, err
}
