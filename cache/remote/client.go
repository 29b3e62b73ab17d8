// Package remote is a client of the Remote Execution API, version 2: it keeps
// blobs under keys in a server's cache, and runs commands on its cluster.
//
// It connects to the one server that it is given, reads certificate files and the
// input files of a job, and uses the clock for timeouts. It writes no file.
package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	re "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// callTimeout is how long a server may take over a call that moves little data, or between two parts of one that moves much.
const callTimeout = 4 * time.Second

// Server says where a server is and how to speak to it.
type Server struct {
	// URL begins with grpc:// or grpcs://.
	URL, Instance string
	// Headers has a name, its value, the next name, and so on.
	Headers []string
	// CA, Certificate and Key are files in PEM. Without a CA, the system's are trusted.
	CA, Certificate, Key string
}

// Client is a connection that is made on first use. Once the server has failed,
// every call fails at once, so that it costs one delay. It is safe for concurrent use.
type Client struct {
	server  Server
	conn    *grpc.ClientConn
	cache   re.ActionCacheClient
	blobs   re.ContentAddressableStorageClient
	streams bytestream.ByteStreamClient
	headers metadata.MD
	// up is cancelled, by fail, once the server is taken to be unusable.
	up   context.Context
	fail context.CancelCauseFunc
	// capabilities asks the server once, and is called only to write or to execute.
	capabilities func() (*re.ServerCapabilities, error)
	startPinging sync.Once
	running      atomic.Int64 // how many jobs are being executed
}

// Dial returns a client. It fails only for a fault in the settings. The caller must Close it.
func Dial(s Server) (*Client, error) {
	u, err := url.Parse(s.URL)
	if err != nil {
		return nil, err
	}
	transport, port := insecure.NewCredentials(), "80"
	if u.Scheme == "grpcs" {
		config, err := s.tls()
		if err != nil {
			return nil, err
		}
		transport, port = credentials.NewTLS(config), "443"
	}
	const window = 8 << 20 // so that a large blob does not wait on round trips
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)), grpc.WithTransportCredentials(transport),
		grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)))
	if err != nil {
		return nil, err
	}
	c := &Client{server: s, conn: conn, cache: re.NewActionCacheClient(conn), blobs: re.NewContentAddressableStorageClient(conn), streams: bytestream.NewByteStreamClient(conn)}
	about := encode(&re.RequestMetadata{ToolDetails: &re.ToolDetails{ToolName: "revalidate"}, ToolInvocationId: newUUID()})
	c.headers = metadata.Pairs(append(slices.Clip(s.Headers), "build.bazel.remote.execution.v2.requestmetadata-bin", string(about))...)
	c.up, c.fail = context.WithCancelCause(context.Background())
	c.capabilities = sync.OnceValues(c.askCapabilities)
	return c, nil
}

func (s Server) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CA != "" {
		pem, err := os.ReadFile(s.CA)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM that can be read", s.CA)
		}
	}
	if s.Certificate != "" || s.Key != "" {
		pair, err := tls.LoadX509KeyPair(s.Certificate, cmp.Or(s.Key, s.Certificate))
		if err != nil {
			return nil, fmt.Errorf("the client's certificate and key cannot be used: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Close ends the connection.
func (c *Client) Close() {
	c.fail(errors.New("the connection is closed"))
	_ = c.conn.Close() // there is nothing left to lose
}

var errNoAnswer = fmt.Errorf("it did not answer within %s", callTimeout)

// withHeaders returns a context with the headers that is also cancelled when the server fails.
func (c *Client) withHeaders(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(metadata.NewOutgoingContext(ctx, c.headers))
	stop := context.AfterFunc(c.up, func() { cancel(context.Cause(c.up)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// call runs do, and again after a fault that may not last. do calls progress to restart the timeout.
func (c *Client) call(ctx context.Context, do func(ctx context.Context, progress func()) error) error {
	for try := 0; ; try++ {
		if c.up.Err() != nil {
			return context.Cause(c.up)
		}
		callCtx, cancel := c.withHeaders(ctx)
		timer := time.AfterFunc(callTimeout, func() { cancel(errNoAnswer) })
		err := do(callCtx, func() { timer.Reset(callTimeout) })
		if timer.Stop(); err != nil && callCtx.Err() != nil {
			err = context.Cause(callCtx)
		}
		cancel(nil)
		if retryable(err) && try < 2 && c.backOff(ctx, try) {
			continue
		}
		if errors.Is(err, errNoAnswer) || status.Code(err) == codes.Unavailable || status.Code(err) == codes.Unauthenticated {
			c.fail(c.describe(err))
			return context.Cause(c.up)
		}
		return err
	}
}

func retryable(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.Aborted || code == codes.ResourceExhausted || code == codes.Internal
}

// backOff waits before another try, longer for each. It reports false if ctx ended first.
func (c *Client) backOff(ctx context.Context, try int) bool {
	select {
	case <-time.After(50 * time.Millisecond << (2 * try)):
		c.conn.ResetConnectBackoff()
		return true
	case <-ctx.Done():
		return false
	}
}

// describe turns a gRPC error into a message for people. A server may repeat a header in its message, so their values are taken out.
func (c *Client) describe(err error) error {
	s, ok := status.FromError(err)
	if err == nil || !ok {
		return err
	}
	message := s.Message()
	for i := 1; i < len(c.server.Headers); i += 2 {
		for _, secret := range slices.Backward(strings.Fields(c.server.Headers[i])) {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return fmt.Errorf("%s: %.300s", s.Code(), message)
}

func (c *Client) askCapabilities() (caps *re.ServerCapabilities, err error) {
	err = c.call(context.Background(), func(ctx context.Context, _ func()) (err error) {
		caps, err = re.NewCapabilitiesClient(c.conn).GetCapabilities(ctx, &re.GetCapabilitiesRequest{InstanceName: c.server.Instance})
		return err
	})
	if functions := caps.GetCacheCapabilities().GetDigestFunctions(); len(functions) > 0 && !slices.Contains(functions, re.DigestFunction_SHA256) {
		err = errors.New("it does not offer SHA-256")
	}
	return caps, err
}

func encode(m proto.Message) []byte {
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m) // only a name that is not UTF-8 fails, and those are refused first
	return data
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
