package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

const (
	multipartAbove = 16 << 20
	leastPartSize  = 8 << 20
	mostParts      = 10000
	parallelParts  = 8
	abortPatience  = 5 * time.Second
)

// Write implements storage.Store.
func (s *Store) Write(ctx context.Context, path string, data []byte) error {
	return s.upload(ctx, path, bytes.NewReader(data), int64(len(data)))
}

// Put implements storage.Store.
func (s *Store) Put(ctx context.Context, path, localFile string) error {
	return storage.PutBy(localFile, func(content io.ReaderAt, size int64) error { return s.upload(ctx, path, content, size) })
}

func (s *Store) upload(ctx context.Context, path string, content io.ReaderAt, size int64) error {
	bucket, key := storage.SplitBucket(path)
	if key == "" {
		return failure.Invalid.Errorf("cannot write %s: it is a bucket, not a file", path)
	}
	if size > multipartAbove {
		return (&multipart{Store: s, path: path, bucket: &bucket, key: &key}).run(ctx, content, size)
	}
	sum, err := contentMD5(path, io.NewSectionReader(content, 0, size))
	if err != nil {
		return err
	}
	return s.call(ctx, "write", path, func(option callOption) error {
		_, err := s.client.PutObject(ctx, &sdk.PutObjectInput{
			Bucket: &bucket, Key: &key, Body: io.NewSectionReader(content, 0, size), ContentLength: &size, ContentMD5: sum,
			RequestPayer: s.payer, ServerSideEncryption: s.encryption.method, SSEKMSKeyId: s.encryption.kmsKey,
			SSECustomerAlgorithm: s.encryption.algorithm, SSECustomerKey: s.encryption.ownKey, SSECustomerKeyMD5: s.encryption.ownKeyMD5,
		}, option)
		return err
	})
}

// contentMD5 is the one checksum that every look-alike of S3 knows. A bucket with Object Lock refuses an upload that has none.
func contentMD5(path string, content io.Reader) (*string, error) {
	hash := md5.New()
	if _, err := io.Copy(hash, content); err != nil {
		return nil, failure.IO.Errorf("cannot write %s: %w", path, err)
	}
	return new(base64.StdEncoding.EncodeToString(hash.Sum(nil))), nil
}

// multipart is one upload in parts.
type multipart struct {
	*Store
	path            string
	bucket, key, id *string
}

func (m *multipart) run(ctx context.Context, content io.ReaderAt, size int64) error {
	if err := m.begin(ctx); err != nil {
		return err
	}
	parts, err := m.sendParts(ctx, content, size)
	if err == nil {
		err = m.complete(ctx, parts, size)
	}
	if err != nil {
		m.abort(ctx)
	}
	return err
}

func (m *multipart) begin(ctx context.Context) error {
	return m.call(ctx, "write", m.path, func(option callOption) error {
		begun, err := m.client.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{
			Bucket: m.bucket, Key: m.key,
			RequestPayer: m.payer, ServerSideEncryption: m.encryption.method, SSEKMSKeyId: m.encryption.kmsKey,
			SSECustomerAlgorithm: m.encryption.algorithm, SSECustomerKey: m.encryption.ownKey, SSECustomerKeyMD5: m.encryption.ownKeyMD5,
		}, option)
		if err == nil {
			m.id = begun.UploadId
		}
		return err
	})
}

func (m *multipart) sendParts(ctx context.Context, content io.ReaderAt, size int64) ([]types.CompletedPart, error) {
	partSize := max(leastPartSize, size/mostParts+1)
	parts := make([]types.CompletedPart, (size+partSize-1)/partSize)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for i := range parts {
		offset := int64(i) * partSize
		length := min(partSize, size-offset)
		number := new(int32(i + 1))
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			sum, err := contentMD5(m.path, io.NewSectionReader(content, offset, length))
			if err != nil {
				return err
			}
			return m.call(ctx, "write", m.path, func(option callOption) error {
				sent, err := m.client.UploadPart(ctx, &sdk.UploadPartInput{
					Bucket: m.bucket, Key: m.key, UploadId: m.id, PartNumber: number, RequestPayer: m.payer,
					Body: io.NewSectionReader(content, offset, length), ContentLength: &length, ContentMD5: sum,
					SSECustomerAlgorithm: m.encryption.algorithm, SSECustomerKey: m.encryption.ownKey, SSECustomerKeyMD5: m.encryption.ownKeyMD5,
				}, option)
				if err == nil {
					parts[i] = types.CompletedPart{ETag: sent.ETag, PartNumber: number}
				}
				return err
			})
		})
	}
	return parts, group.Wait()
}

func (m *multipart) complete(ctx context.Context, parts []types.CompletedPart, size int64) error {
	repeated := false
	return m.call(ctx, "write", m.path, func(option callOption) error {
		_, err := m.client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
			Bucket: m.bucket, Key: m.key, UploadId: m.id, RequestPayer: m.payer,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}, option)
		// An earlier attempt may have succeeded, and only its answer been lost.
		if _, code := answerOf(err); code == "NoSuchUpload" && repeated {
			info, statErr := m.Stat(ctx, m.path)
			if statErr == nil && info.Size == size && strings.HasSuffix(info.ETag, fmt.Sprint("-", len(parts))) {
				return nil
			}
		}
		repeated = true
		return err
	})
}

// abort frees the parts, which are billed though no listing shows them. It runs even after a cancellation.
func (m *multipart) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
	defer cancel()
	_ = m.call(ctx, "write", m.path, func(option callOption) error {
		_, err := m.client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{
			Bucket: m.bucket, Key: m.key, UploadId: m.id, RequestPayer: m.payer,
		}, option)
		return err
	})
}
