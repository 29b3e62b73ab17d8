// Package engine plans, runs and records. It is the only place where the
// config, the workspace, the checkers and the store meet.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"revalidate/cache"
	"revalidate/checkers"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// Engine is a workspace with its config and its store.
type Engine struct {
	config *config.Config
	ws     *workspace.Workspace
	store  *cache.Store
	limit  int64
	// notices are about the server.
	notices []string

	checks map[string]*check
	// order lists the checks so that each follows those in its entry of after.
	order []string
	after map[string][]string
}

// Open finds the workspace at or above dir and reads its config. The caller must Close the engine.
func Open(dir string) (*Engine, error) {
	e, err := OpenStore(dir)
	if err != nil {
		return nil, err
	}
	return e, e.LoadConfig()
}

// LoadConfig reads the config. After an error the engine has an empty one.
func (e *Engine) LoadConfig() (err error) {
	if e.config, err = config.Load(e.ws.Root()); err == nil {
		err = e.link()
	}
	if err != nil {
		e.config, e.checks, e.order = config.Empty(), nil, nil
	}
	return err
}

// OpenStore is like Open, but leaves the config unread, for work on the store alone.
func OpenStore(dir string) (*Engine, error) {
	root, err := config.Find(dir)
	if err != nil {
		return nil, err
	}
	return OpenAt(root)
}

// OpenAt is like OpenStore for a folder that is known to be the workspace's root.
func OpenAt(root string) (*Engine, error) {
	storeDir, err := filepath.Abs(cmp.Or(os.Getenv("REVALIDATE_CACHE"), filepath.Join(root, workspace.StoreName)))
	if err != nil {
		return nil, err
	}
	e, err := openWith(root, storeDir)
	if err == nil {
		e.ws.UseDaemon(e.DaemonFolder())
		e.BorrowFromMain(nil)
	}
	return e, err
}

// BorrowFromMain has a linked worktree fall back on the receipts of the main checkout, unless its store is suspect.
func (e *Engine) BorrowFromMain(suspect func(root, store string) bool) {
	if main, ok := e.ws.MainCheckout(); ok && os.Getenv("REVALIDATE_CACHE") == "" {
		if store := filepath.Join(main, workspace.StoreName); suspect == nil || !suspect(main, store) {
			e.store.Borrow(store)
		}
	}
}

// OpenApart is like Open for the workspace at root, with a store of the caller's choice and no daemon.
func OpenApart(root, storeDir string) (*Engine, error) {
	e, err := openWith(root, storeDir)
	if err != nil {
		return nil, err
	}
	return e, e.LoadConfig()
}

func openWith(root, storeDir string) (_ *Engine, err error) {
	if storeDir == root {
		return nil, errors.New("REVALIDATE_CACHE names the workspace itself; give the store a folder of its own")
	}
	headers() // before any process can inherit them
	e := &Engine{store: cache.Open(storeDir), limit: defaultStoreSize}
	if size := os.Getenv("REVALIDATE_CACHE_SIZE"); size != "" {
		if e.limit, err = ParseSize(size); err != nil {
			return nil, fmt.Errorf("REVALIDATE_CACHE_SIZE: %w", err)
		}
	}
	e.ws, err = workspace.Open(root, storeDir, os.Environ(), func() string { return e.store.LoadIndex(root) })
	return e, err
}

// Workspace returns the files that the engine works on.
func (e *Engine) Workspace() *workspace.Workspace { return e.ws }

// Config returns what the workspace declares.
func (e *Engine) Config() *config.Config { return e.config }

// Store returns where receipts are kept.
func (e *Engine) Store() *cache.Store { return e.store }

// DaemonFolder returns where a daemon for this workspace keeps its socket.
func (e *Engine) DaemonFolder() string { return e.store.DaemonDir(e.ws.Root()) }

// BecomeDaemon makes this process the workspace's only daemon until it ends, or reports that there is one.
func (e *Engine) BecomeDaemon() (release func(), ok bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	release, err := e.store.Lock(ctx, "daemon\x00"+e.ws.Root(), cancel)
	return release, err == nil
}

// Close saves what was learned about the files, and returns what the store had to say.
func (e *Engine) Close() (notices []string) {
	for _, c := range e.checks {
		if closer, ok := c.checker.(checkers.Closer); ok {
			closer.Close()
		}
	}
	if !e.ws.HasDaemon() || e.ws.LearnedMuch() { // a daemon knows the rest already
		if index := e.ws.Index(); index != nil {
			e.store.SaveIndex(e.ws.Root(), index)
		}
	}
	e.store.Close()
	return slices.Concat(e.store.Notices(), e.ws.Notices(), e.notices)
}
