// Package azure is the store of Azure Blob Storage, and of Data Lake Storage through the same interface.
//
// Every upload carries a checksum. The SDK retries nothing: storage.Retrier repeats the whole exchange. No error repeats a key or a token.
package azure

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/eider-lake/eider/internal/storage"
)

func (s *Store) download(ctx context.Context, path, byteRange string, consume func(storage.Download) error) error {
	b, _ := storage.SplitAzure(path)
	if b.Name == "" {
		return storage.FolderError(path)
	}
	return s.call(ctx, "read", path, func(c *container.Client) error {
		client, options := c.NewBlobClient(b.Name), &blob.DownloadStreamOptions{}
		var first, last int64
		if _, err := fmt.Sscanf(byteRange, "bytes=-%d", &last); err == nil { // Azure has no ranges from the end.
			properties, err := client.GetProperties(ctx, nil)
			if err != nil {
				return err
			}
			options.Range.Offset = max(0, value(properties.ContentLength)-last)
			options.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: properties.ETag}}
		} else if _, err := fmt.Sscanf(byteRange, "bytes=%d-%d", &first, &last); err == nil {
			options.Range = blob.HTTPRange{Offset: first, Count: last - first + 1}
		}
		got, err := client.DownloadStream(ctx, options)
		if err != nil {
			return err
		}
		defer got.Body.Close()
		if isFolder(got.Metadata) {
			return storage.FolderError(path)
		}
		length := int64(-1)
		if got.ContentLength != nil {
			length = *got.ContentLength
		}
		return consume(storage.Download{Body: got.Body, Length: length, ContentRange: value(got.ContentRange), ETag: string(value(got.ETag)), Modified: value(got.LastModified).UTC()})
	})
}

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}

// isFolder recognises the empty blob that stands for one in Data Lake Storage.
func isFolder(metadata map[string]*string) bool {
	for key, flag := range metadata {
		if strings.EqualFold(key, "hdi_isfolder") && strings.EqualFold(value(flag), "true") {
			return true
		}
	}
	return false
}

// Delete implements storage.Store.
func (s *Store) Delete(ctx context.Context, path string) error {
	b, _ := storage.SplitAzure(path)
	if b.Name == "" {
		return nil
	}
	return s.call(ctx, "delete", path, func(c *container.Client) error {
		if _, err := c.NewBlobClient(b.Name).Delete(ctx, nil); !bloberror.HasCode(err, bloberror.BlobNotFound) {
			return err
		}
		return nil
	})
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[storage.Info, error] {
	return s.ListPrefix(ctx, folder, storage.WithSlash(folder))
}

// ListPrefix yields the files whose paths start with prefix, which may end in mid-name. A page may be empty, and not be the last.
func (s *Store) ListPrefix(ctx context.Context, _, prefix string) iter.Seq2[storage.Info, error] {
	b, _ := storage.SplitAzure(prefix)
	root := strings.TrimSuffix(prefix, b.Name)
	return storage.Pages(func(token string) (files []storage.Info, next string, err error) {
		options := &container.ListBlobsFlatOptions{Prefix: &b.Name, Include: container.ListBlobsInclude{Metadata: true}}
		if token != "" {
			options.Marker = &token
		}
		var page container.ListBlobsFlatResponse
		err = s.call(ctx, "list", prefix, func(c *container.Client) (err error) {
			page, err = c.NewListBlobsFlatPager(options).NextPage(ctx)
			return err
		})
		for _, item := range value(page.Segment).BlobItems {
			if name, p := value(item.Name), value(item.Properties); !strings.HasSuffix(name, "/") && !isFolder(item.Metadata) {
				files = append(files, storage.Info{Path: root + name, Size: value(p.ContentLength), ETag: strings.Trim(string(value(p.ETag)), `"`), Modified: value(p.LastModified).UTC()})
			}
		}
		return files, value(page.NextMarker), err
	})
}

// Identity implements storage.Store.
func (s *Store) Identity(path string) string {
	b, _ := storage.SplitAzure(path)
	return "az://" + s.endpoint.Host + s.endpoint.Path + "/" + b.Container + "/" + b.Name
}
