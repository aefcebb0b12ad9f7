package azure

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

const (
	inBlocksAbove  = 16 << 20
	leastBlockSize = 8 << 20
	mostBlocks     = 50_000
	parallelBlocks = 8
)

// Write implements storage.Store.
func (s *Store) Write(ctx context.Context, path string, data []byte) error {
	return s.upload(ctx, path, bytes.NewReader(data), int64(len(data)))
}

// Put implements storage.Store.
func (s *Store) Put(ctx context.Context, path, localFile string) error {
	return storage.PutBy(localFile, func(content io.ReaderAt, size int64) error { return s.upload(ctx, path, content, size) })
}

// upload leaves the blocks of one that fails to Azure, which shows them to nobody and drops them after a week.
func (s *Store) upload(ctx context.Context, path string, content io.ReaderAt, size int64) error {
	b, _ := storage.SplitAzure(path)
	if b.Name == "" {
		return failure.Invalid.Errorf("cannot write %s: it is a container, not a file", path)
	}
	send := func(ctx context.Context, offset, length int64, by func(*blockblob.Client, io.ReadSeekCloser, blob.TransferValidationType) error) error {
		sum := md5.New()
		if _, err := io.Copy(sum, io.NewSectionReader(content, offset, length)); err != nil {
			return failure.IO.Errorf("cannot write %s: %w", path, err)
		}
		return s.call(ctx, "write", path, func(c *container.Client) error {
			return by(c.NewBlockBlobClient(b.Name), streaming.NopCloser(io.NewSectionReader(content, offset, length)), blob.TransferValidationTypeMD5(sum.Sum(nil)))
		})
	}
	if size <= inBlocksAbove {
		return send(ctx, 0, size, func(c *blockblob.Client, body io.ReadSeekCloser, sum blob.TransferValidationType) error {
			_, err := c.Upload(ctx, body, &blockblob.UploadOptions{TransactionalValidation: sum})
			return err
		})
	}
	blockSize, upload := max(leastBlockSize, size/mostBlocks+1), rand.Text()
	var ids []string
	group, blockCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelBlocks)
	for offset := int64(0); offset < size && blockCtx.Err() == nil; offset += blockSize {
		id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%05d", upload, len(ids))) // All of a blob's must be of one length.
		ids = append(ids, id)
		group.Go(func() error {
			return send(blockCtx, offset, min(blockSize, size-offset), func(c *blockblob.Client, body io.ReadSeekCloser, sum blob.TransferValidationType) error {
				_, err := c.StageBlock(blockCtx, id, body, &blockblob.StageBlockOptions{TransactionalValidation: sum})
				return err
			})
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	return s.call(ctx, "write", path, func(c *container.Client) error {
		_, err := c.NewBlockBlobClient(b.Name).CommitBlockList(ctx, ids, nil)
		return err
	})
}
