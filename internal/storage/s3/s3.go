// Package s3 is the store of S3 and of the servers that speak its protocol. It
// also signs requests to AWS's other services, with the same credentials.
//
// Every upload carries a checksum, and an upload in parts that fails is aborted.
// The SDK retries nothing: storage.Retrier repeats the whole exchange. No error
// repeats a key or a token.
package s3

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

func (s *Store) download(ctx context.Context, path, byteRange string, consume func(storage.Download) error) error {
	bucket, key := storage.SplitBucket(path)
	if key == "" {
		return storage.FolderError(path)
	}
	input := &sdk.GetObjectInput{
		Bucket: &bucket, Key: &key, RequestPayer: s.payer,
		SSECustomerAlgorithm: s.encryption.algorithm, SSECustomerKey: s.encryption.ownKey, SSECustomerKeyMD5: s.encryption.ownKeyMD5,
	}
	if byteRange != "" {
		input.Range = &byteRange
	}
	return s.call(ctx, "read", path, func(option callOption) error {
		object, err := s.client.GetObject(ctx, input, option)
		if err != nil {
			return err
		}
		defer object.Body.Close()
		got := storage.Download{
			Body:         object.Body,
			Length:       -1,
			ContentRange: aws.ToString(object.ContentRange),
			ETag:         aws.ToString(object.ETag),
			Modified:     aws.ToTime(object.LastModified),
		}
		if object.ContentLength != nil {
			got.Length = *object.ContentLength
		}
		return consume(got)
	})
}

// Delete implements storage.Store.
func (s *Store) Delete(ctx context.Context, path string) error {
	bucket, key := storage.SplitBucket(path)
	if key == "" {
		return nil
	}
	err := s.call(ctx, "delete", path, func(option callOption) error {
		_, err := s.client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &bucket, Key: &key, RequestPayer: s.payer}, option)
		return err
	})
	if failure.Is(err, failure.NotFound) && !errors.Is(err, errNoBucket) {
		return nil
	}
	return err
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[storage.Info, error] {
	return s.ListPrefix(ctx, folder, storage.WithSlash(folder))
}

// ListPrefix yields the files whose paths start with prefix, which may end in mid-name.
func (s *Store) ListPrefix(ctx context.Context, _, prefix string) iter.Seq2[storage.Info, error] {
	bucket, keyPrefix := storage.SplitBucket(prefix)
	root := strings.TrimSuffix(prefix, keyPrefix)
	return storage.Pages(func(token string) (files []storage.Info, next string, err error) {
		// Keys are asked for encoded, since XML cannot carry every character.
		input := &sdk.ListObjectsV2Input{Bucket: &bucket, Prefix: &keyPrefix, EncodingType: types.EncodingTypeUrl, RequestPayer: s.payer}
		if token != "" {
			input.ContinuationToken = &token
		}
		err = s.call(ctx, "list", prefix, func(option callOption) error {
			page, err := s.client.ListObjectsV2(ctx, input, option)
			if err == nil {
				files, next, err = readPage(root, page)
			}
			return err
		})
		return files, next, err
	})
}

// readPage returns a page's files, and the token for the next page if there is one.
func readPage(root string, page *sdk.ListObjectsV2Output) (files []storage.Info, next string, err error) {
	for _, object := range page.Contents {
		key := aws.ToString(object.Key)
		if page.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return nil, "", failure.IO.Errorf("cannot list %s: the server sent a badly encoded key", root)
			}
		}
		if strings.HasSuffix(key, "/") {
			continue // some tools mark folders so
		}
		etag := strings.Trim(aws.ToString(object.ETag), `"`)
		files = append(files, storage.Info{Path: root + key, Size: aws.ToInt64(object.Size), ETag: etag, Modified: aws.ToTime(object.LastModified)})
	}
	if !aws.ToBool(page.IsTruncated) {
		return files, "", nil
	}
	if aws.ToString(page.NextContinuationToken) == "" {
		return nil, "", failure.IO.Errorf("cannot list %s: the server cut the list short and gave no way to go on", root)
	}
	return files, *page.NextContinuationToken, nil
}

// Identity implements storage.Store.
func (s *Store) Identity(path string) string {
	bucket, key := storage.SplitBucket(path)
	return "s3://" + s.endpoint + "/" + bucket + "/" + key
}
