// Package gcs is the store of Google Cloud Storage, by its JSON API. Google's OAuth library finds the credentials.
//
// Google's own client would bring in gRPC and some forty modules, for the four calls that are here. Every upload carries a checksum. No error repeats a token.
package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

func (s *Store) objects(api, bucket string) string {
	return s.endpoint.String() + api + "/storage/v1/b/" + url.PathEscape(bucket) + "/o"
}

func (s *Store) download(ctx context.Context, path, byteRange string, consume func(storage.Download) error) error {
	bucket, name := storage.SplitBucket(path)
	if name == "" {
		return storage.FolderError(path)
	}
	header := http.Header{"Accept-Encoding": {"gzip"}} // Otherwise a compressed object is unpacked, and the range is ignored.
	if byteRange != "" {
		header.Set("Range", byteRange)
	}
	return s.call(ctx, request{verb: "read", path: path, method: http.MethodGet, url: s.objects("/download", bucket) + "/" + url.PathEscape(name) + "?alt=media", header: header}, func(answer *http.Response) error {
		return storage.ConsumeAnswer(path, answer, answer.Header.Get("X-Goog-Generation"), consume)
	})
}

// Delete implements storage.Store.
func (s *Store) Delete(ctx context.Context, path string) error {
	bucket, name := storage.SplitBucket(path)
	if name == "" {
		return nil
	}
	err := s.call(ctx, request{verb: "delete", path: path, method: http.MethodDelete, url: s.objects("", bucket) + "/" + url.PathEscape(name)}, nil)
	if errors.Is(err, failure.NotFound) {
		return nil
	}
	return err
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[storage.Info, error] {
	return s.ListPrefix(ctx, folder, storage.WithSlash(folder))
}

// ListPrefix yields the files whose paths start with prefix, which may end in mid-name. A page may be empty, and not be the last.
func (s *Store) ListPrefix(ctx context.Context, _, prefix string) iter.Seq2[storage.Info, error] {
	bucket, start := storage.SplitBucket(prefix)
	root := strings.TrimSuffix(prefix, start)
	return storage.Pages(func(token string) (files []storage.Info, next string, err error) {
		query := url.Values{"prefix": {start}, "maxResults": {"1000"}, "fields": {"items(name,size,generation,updated),nextPageToken"}}
		if token != "" {
			query.Set("pageToken", token)
		}
		err = s.call(ctx, request{verb: "list", path: prefix, method: http.MethodGet, url: s.objects("", bucket) + "?" + query.Encode()}, func(answer *http.Response) error {
			var page struct {
				NextPageToken string
				Items         []struct {
					Name, Generation string
					Size             int64 `json:",string"`
					Updated          time.Time
				}
			}
			err := json.NewDecoder(answer.Body).Decode(&page)
			files, next = nil, page.NextPageToken
			for _, item := range page.Items {
				if !strings.HasSuffix(item.Name, "/") { // Some tools mark folders so.
					files = append(files, storage.Info{Path: root + item.Name, Size: item.Size, ETag: item.Generation, Modified: item.Updated})
				}
			}
			return err
		})
		return files, next, err
	})
}

// Identity implements storage.Store.
func (s *Store) Identity(path string) string {
	bucket, name := storage.SplitBucket(path)
	return "gs://" + s.endpoint.Host + s.endpoint.Path + "/" + bucket + "/" + name
}
