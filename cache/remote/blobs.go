package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	re "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Sizes that keep a message within gRPC's usual 4 MiB.
const (
	chunkSize    = 1 << 20
	batchSize    = 1 << 20
	batchDigests = 4000
)

// errDamaged says that the bytes which the server gave are not those that their digest names.
var errDamaged = errors.New("it gave a blob that does not match its digest")

// blob is content under its digest. It is opened only if the server lacks it.
type blob struct {
	digest *re.Digest
	open   func() (io.ReadCloser, error)
}

func blobOf(data []byte) blob {
	return blob{&re.Digest{Hash: fmt.Sprintf("%x", sha256.Sum256(data)), SizeBytes: int64(len(data))}, func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

func (c *Client) resource(kind string, d *re.Digest) string {
	return strings.TrimPrefix(fmt.Sprintf("%s/%sblobs/%s/%d", c.server.Instance, kind, d.GetHash(), d.GetSizeBytes()), "/")
}

// upload sends the blobs that the server lacks.
func (c *Client) upload(ctx context.Context, blobs []blob) error {
	caps, err := c.capabilities()
	if err != nil {
		return err
	}
	missing, err := c.missing(ctx, blobs)
	if err != nil {
		return err
	}
	const perBlob = 128 // its digest and framing
	limit := min(batchSize, cmp.Or(caps.GetCacheCapabilities().GetMaxBatchTotalSizeBytes(), batchSize))
	for len(missing) > 0 {
		n, size := 0, int64(0)
		for ; n < len(missing) && size+missing[n].digest.GetSizeBytes()+perBlob <= limit; n++ {
			size += missing[n].digest.GetSizeBytes() + perBlob
		}
		if n == 0 {
			n, err = 1, c.call(ctx, func(ctx context.Context, progress func()) error { return c.stream(ctx, missing[0], progress) })
		} else {
			err = c.uploadBatch(ctx, missing[:n])
		}
		if missing = missing[n:]; err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) missing(ctx context.Context, blobs []blob) (missing []blob, err error) {
	byHash := map[string]blob{}
	var digests []*re.Digest
	for _, b := range blobs {
		if _, listed := byHash[b.digest.GetHash()]; !listed {
			byHash[b.digest.GetHash()], digests = b, append(digests, b.digest)
		}
	}
	for some := range slices.Chunk(digests, batchDigests) {
		err = c.call(ctx, func(ctx context.Context, _ func()) error {
			reply, err := c.blobs.FindMissingBlobs(ctx, &re.FindMissingBlobsRequest{InstanceName: c.server.Instance, BlobDigests: some})
			for _, d := range reply.GetMissingBlobDigests() {
				if b, asked := byHash[d.GetHash()]; asked {
					missing = append(missing, b)
				}
			}
			return err
		})
		if err != nil {
			break
		}
	}
	return missing, err
}

func (c *Client) uploadBatch(ctx context.Context, blobs []blob) error {
	request := &re.BatchUpdateBlobsRequest{InstanceName: c.server.Instance}
	for _, b := range blobs {
		r, err := b.open()
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(r, b.digest.GetSizeBytes()))
		if err = errors.Join(err, r.Close()); err != nil {
			return err
		}
		// Not every server checks, and a wrong blob would be wrong for all its users.
		if blobOf(data).digest.GetHash() != b.digest.GetHash() {
			return ErrInputChanged
		}
		request.Requests = append(request.Requests, &re.BatchUpdateBlobsRequest_Request{Digest: b.digest, Data: data})
	}
	return c.call(ctx, func(ctx context.Context, _ func()) error {
		reply, err := c.blobs.BatchUpdateBlobs(ctx, request)
		for _, r := range reply.GetResponses() {
			err = cmp.Or(err, status.ErrorProto(r.GetStatus()))
		}
		return err
	})
}

// ErrInputChanged says that an input changed while it was being sent.
var ErrInputChanged = errors.New("an input changed while it was being sent")

func (c *Client) stream(ctx context.Context, b blob, progress func()) error {
	r, err := b.open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	w, err := c.streams.Write(ctx)
	if err != nil {
		return err
	}
	name, size, h := c.resource("uploads/"+newUUID()+"/", b.digest), b.digest.GetSizeBytes(), sha256.New()
	for offset := int64(0); offset < size; offset += chunkSize {
		chunk, last := make([]byte, min(chunkSize, size-offset)), offset+chunkSize >= size
		if _, err := io.ReadFull(io.TeeReader(r, h), chunk); err != nil || last && hex.EncodeToString(h.Sum(nil)) != b.digest.GetHash() {
			return ErrInputChanged
		}
		// A server that has the blob may end the stream early. The reply tells that from a fault.
		if w.Send(&bytestream.WriteRequest{ResourceName: name, WriteOffset: offset, Data: chunk, FinishWrite: last}) != nil {
			break
		}
		progress()
	}
	reply, err := w.CloseAndRecv()
	if err == nil && reply.GetCommittedSize() != size {
		err = status.Error(codes.Aborted, "a blob was not written in full")
	}
	return err
}

// download writes a blob to w, and fails at the end if the bytes do not match the digest.
func (c *Client) download(ctx context.Context, d *re.Digest, w io.Writer) error {
	h, got := sha256.New(), int64(0)
	err := c.call(ctx, func(ctx context.Context, progress func()) error {
		if d.GetSizeBytes() == 0 {
			return nil
		}
		r, err := c.streams.Read(ctx, &bytestream.ReadRequest{ResourceName: c.resource("", d), ReadOffset: got})
		for err == nil {
			var part *bytestream.ReadResponse
			if part, err = r.Recv(); err != nil {
				break
			}
			if got += int64(len(part.GetData())); got > d.GetSizeBytes() {
				return errDamaged
			}
			// Only each 64 KiB counts as progress, so that a server cannot stall by sending a byte at a time.
			if _, err = io.MultiWriter(w, h).Write(part.GetData()); got>>16 != (got-int64(len(part.GetData())))>>16 {
				progress()
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	if err == nil && (d.GetHash() != "" || got > 0) && hex.EncodeToString(h.Sum(nil)) != d.GetHash() {
		return errDamaged
	}
	return err
}

// maxRead bounds a blob that is read into memory.
const maxRead = 128 << 20

func (c *Client) read(ctx context.Context, d *re.Digest) ([]byte, error) {
	if d.GetSizeBytes() > maxRead {
		return nil, errDamaged
	}
	var data bytes.Buffer
	err := c.download(ctx, d, &data)
	return data.Bytes(), err
}
