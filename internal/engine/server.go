package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"revalidate/cache/remote"
	"revalidate/internal/config"
)

// RemoteOptions say what a run does with a server beyond reading its cache.
type RemoteOptions struct {
	Write, Exec bool
	// Trusted, if set, takes the place of the config's [remote], and may be sent the credentials.
	Trusted *config.Remote
}

// headersVariable holds credentials, so no check inherits it.
const headersVariable = "REVALIDATE_REMOTE_HEADERS"

var headers = sync.OnceValue(func() string {
	defer os.Unsetenv(headersVariable) //nolint:errcheck // the name is valid
	return os.Getenv(headersVariable)
})

// server is a session's connection. A session without one has none set up.
type server struct {
	url string
	// client connects on first use, so that a no-op never does.
	client func() (*remote.Client, error)
	dialed atomic.Pointer[remote.Client]
	shards [shardCount]func() shard
	// slots bounds the jobs that are on the cluster at once.
	slots chan struct{}
	// withheld says that there are credentials, but not for this server.
	withheld bool
	troubled sync.Once
}

const remoteJobs = 64

// findServer reads the settings. Credentials go only to a server that the environment names, or that is Trusted:
// anyone who can propose a change can edit the config.
func (s *session) findServer() error {
	table, trusted := s.config.Remote, s.Remote.Trusted != nil
	if trusted {
		table = *s.Remote.Trusted
	}
	settings := remote.Server{URL: table.URL, Instance: cmp.Or(os.Getenv("REVALIDATE_REMOTE_INSTANCE"), table.Instance), CA: os.Getenv("REVALIDATE_REMOTE_CA")}
	if url := os.Getenv("REVALIDATE_REMOTE"); url == "off" {
		settings.URL = ""
	} else if url != "" {
		if err := config.CheckServer(url); err != nil {
			return fmt.Errorf("REVALIDATE_REMOTE %w", err)
		}
		settings.URL, trusted = url, true
	}
	if settings.URL == "" {
		if asked := s.Remote.Write || s.Remote.Exec; asked && s.Remote.Trusted == nil {
			return errors.New("--remote-write and --remote-exec need a server\nset REVALIDATE_REMOTE, or url under [remote]")
		} else if asked {
			s.notices = append(s.notices, "no server is used, since neither REVALIDATE_REMOTE nor the base's config names one")
		}
		return nil
	}
	s.server = &server{url: settings.URL, slots: make(chan struct{}, remoteJobs), withheld: !trusted && headers()+os.Getenv("REVALIDATE_REMOTE_CERT") != ""}
	if trusted {
		var err error
		if settings.Headers, err = parseHeaders(headers()); err != nil {
			return err
		}
		settings.Certificate, settings.Key = os.Getenv("REVALIDATE_REMOTE_CERT"), os.Getenv("REVALIDATE_REMOTE_KEY")
	}
	s.server.client = sync.OnceValues(func() (*remote.Client, error) {
		client, err := remote.Dial(settings)
		s.server.dialed.Store(client)
		return client, err
	})
	for n := range s.server.shards {
		s.server.shards[n] = sync.OnceValue(func() shard { return s.fetchShard(n) })
	}
	return nil
}

// parseHeaders reads "name=value" or "name: value", separated by commas or lines. No error repeats them.
func parseHeaders(text string) (pairs []string, err error) {
	for i, header := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }) {
		at := strings.IndexAny(header, "=:")
		name := strings.ToLower(strings.TrimSpace(header[:max(0, at)]))
		if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" || strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, fmt.Errorf("entry %d of %s is not of the form name=value, in ASCII", i+1, headersVariable)
		}
		pairs = append(pairs, name, strings.TrimSpace(header[at+1:]))
	}
	return pairs, nil
}

// serverFailed says once in a session that the server is of no use for something.
func (s *session) serverFailed(consequence string, err error) {
	if err == nil || s.ctx.Err() != nil {
		return
	}
	s.server.troubled.Do(func() {
		notice := fmt.Sprintf("%s failed, so %s: %v", s.server.url, consequence, err)
		if s.server.withheld {
			notice += "; credentials are sent only to the server that REVALIDATE_REMOTE names"
		}
		s.notices = append(s.notices, notice)
	})
}

func (s *server) close() {
	if s != nil && s.dialed.Load() != nil {
		s.dialed.Load().Close()
	}
}
