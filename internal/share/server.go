// Package share takes passing receipts from a shared cache, and writes them there.
//
// It uses the network, reads the files that a receipt depends on, and writes to the store.
package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"revalidate/cache"
	"revalidate/cache/remote"
	"revalidate/internal/config"
	"revalidate/internal/environ"
)

// HeadersVariable holds credentials, so no check may inherit it.
const HeadersVariable = "REVALIDATE_REMOTE_HEADERS"

// Options say what a run does with a server beyond reading its cache.
type Options struct {
	Write, Exec bool
	// Trusted, if set, takes the place of the config's [remote], and may be sent the credentials.
	Trusted *config.Remote
}

// Server is one command's connection to the server.
type Server struct {
	URL string
	// Client connects on first use, so that a no-op never does.
	Client func() (*remote.Client, error)

	ctx     context.Context
	store   *cache.Store
	notify  func(notice string)
	dialed  atomic.Pointer[remote.Client]
	bundles [bundleCount]func() bundle
	// lacksCredentials says that there are credentials, but not for this server.
	lacksCredentials bool
	failed           sync.Once
}

// Open returns the server that the variables or the config name, or nil if there is none. It does not connect
// yet. Credentials go only to a server that a variable names or that is Trusted, since anyone who can propose
// a change can edit the config. notify is given what the user should know. The caller must Close the server.
func Open(ctx context.Context, table config.Remote, env environ.Env, o Options, store *cache.Store, notify func(string)) (*Server, error) {
	trusted := o.Trusted != nil
	if trusted {
		table = *o.Trusted
	}
	settings := remote.Server{URL: table.URL, Instance: cmp.Or(env.Get("REVALIDATE_REMOTE_INSTANCE"), table.Instance), CA: env.Get("REVALIDATE_REMOTE_CA")}
	if url := env.Get("REVALIDATE_REMOTE"); url == "off" {
		settings.URL = ""
	} else if url != "" {
		if err := config.CheckServer(url); err != nil {
			return nil, fmt.Errorf("REVALIDATE_REMOTE %w", err)
		}
		settings.URL, trusted = url, true
	}
	if settings.URL == "" {
		if asked := o.Write || o.Exec; asked && o.Trusted == nil {
			return nil, errors.New("--remote-write and --remote-exec need a server\nset REVALIDATE_REMOTE, or url under [remote]")
		} else if asked {
			notify("no server is used, since neither REVALIDATE_REMOTE nor the base's config names one")
		}
		return nil, nil
	}
	s := &Server{URL: settings.URL, ctx: ctx, store: store, notify: notify, lacksCredentials: !trusted && env.Get(HeadersVariable)+env.Get("REVALIDATE_REMOTE_CERT") != ""}
	if trusted {
		var err error
		if settings.Headers, err = parseHeaders(env.Get(HeadersVariable)); err != nil {
			return nil, err
		}
		settings.Certificate, settings.Key = env.Get("REVALIDATE_REMOTE_CERT"), env.Get("REVALIDATE_REMOTE_KEY")
	}
	s.Client = sync.OnceValues(func() (*remote.Client, error) {
		client, err := remote.Dial(settings)
		s.dialed.Store(client)
		return client, err
	})
	for n := range s.bundles {
		s.bundles[n] = sync.OnceValue(func() bundle { return s.download(n) })
	}
	return s, nil
}

// parseHeaders reads "name=value" or "name: value", separated by commas or lines. No error repeats them.
func parseHeaders(text string) (pairs []string, err error) {
	for i, header := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }) {
		at := strings.IndexAny(header, "=:")
		name := strings.ToLower(strings.TrimSpace(header[:max(0, at)]))
		if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" || strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, fmt.Errorf("entry %d of %s is not of the form name=value, in ASCII", i+1, HeadersVariable)
		}
		pairs = append(pairs, name, strings.TrimSpace(header[at+1:]))
	}
	return pairs, nil
}

// Unavailable tells the user that the server failed, and that checks run on this machine.
func (s *Server) Unavailable(err error) { s.report("checks run on this machine", err) }

// report tells the user of the command's first error, and of what follows from it.
func (s *Server) report(consequence string, err error) {
	if err == nil || s.ctx.Err() != nil {
		return
	}
	s.failed.Do(func() {
		notice := fmt.Sprintf("%s failed, so %s: %v", s.URL, consequence, err)
		if s.lacksCredentials {
			notice += "; credentials are sent only to the server that REVALIDATE_REMOTE names"
		}
		s.notify(notice)
	})
}

// Close ends the connection. The server may be nil.
func (s *Server) Close() {
	if s != nil && s.dialed.Load() != nil {
		s.dialed.Load().Close()
	}
}
