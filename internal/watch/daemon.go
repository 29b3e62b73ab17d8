package watch

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"revalidate/internal/engine"
	"revalidate/internal/wire"
	"revalidate/internal/workspace"
)

// trustFor is how long the daemon goes by events alone before it stats every
// file again. A few writes raise no event, and this bounds how long one goes unseen.
const trustFor = time.Minute

// rollCall is the time between two looks at whether the workspace is still there. Moving a folder above it raises no event.
const rollCall = time.Minute

// daemon is the state of the serving process. One goroutine owns it.
type daemon struct {
	ws      *workspace.Workspace
	folder  string
	tree    *tree
	hot     *workspace.Hot
	scanned time.Time
	status  workspace.DaemonStatus
	notices notices
}

type call struct {
	request string
	reply   chan []byte
	sent    chan struct{}
}

// errRunning says that another process is the workspace's daemon.
var errRunning = errors.New("a daemon is running already")

// Serve is the daemon of the workspace at dir. It returns when it is told to
// stop, has not been asked anything for idle, or its workspace or socket is gone.
func Serve(ctx context.Context, dir string, idle time.Duration) error {
	e, err := engine.OpenStore(dir)
	if err != nil {
		return err
	}
	release, ok := e.BecomeDaemon()
	if !ok {
		return errRunning
	}
	defer release()
	d := &daemon{ws: e.Workspace()}
	d.status = workspace.DaemonStatus{Running: true, PID: os.Getpid(), Root: d.ws.Root(), Build: workspace.Build(), Started: time.Now().UTC()}
	d.ws.Watch(func(dir string) bool { return d.tree.add(dir) })
	d.hot = d.ws.Hot()
	listener, err := d.listen(e.DaemonFolder())
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	hasRoot, hasSocket := unchanged(d.ws.Root()), unchanged(filepath.Join(d.folder, workspace.SocketName))
	present := func() bool { return hasRoot() && hasSocket() }
	defer func() {
		if present() { // else saving would bring a removed folder back
			e.Close()
		}
		if hasSocket() {
			_ = os.RemoveAll(d.folder)
		}
	}()
	if err := d.startOver(); err != nil {
		return err
	}
	defer func() { d.tree.close() }()

	calls := make(chan call)
	go accept(listener, calls)
	timer, roll := time.NewTimer(idle), time.Tick(rollCall)
	for present() {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			return nil
		case <-roll:
		case <-d.tree.wake:
		case c := <-calls:
			request := wire.NewReader(c.request)
			switch op := request.String(); {
			case op == workspace.OpStatus, op == workspace.OpStop:
				d.status.Watched, d.status.Scanned = d.tree.count()
				reply, _ := json.Marshal(d.status) // it holds nothing that could fail
				if c.reply <- reply; op == workspace.OpStop {
					<-c.sent
					return nil
				}
			case !d.hot.Accepts(c.request):
				c.reply <- workspace.Refusal()
			default:
				timer.Reset(idle)
				if err := d.catchUp(); err != nil || !present() {
					c.reply <- workspace.Refusal()
					return err
				}
				d.status.Queries++
				c.reply <- d.hot.Answer(c.request, func() []string { return d.notices.take("daemon: ") })
			}
		}
	}
	return nil
}

// listen opens the socket in a folder that only its owner can enter.
func (d *daemon) listen(folder string) (listener *net.UnixListener, err error) {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o700)); err != nil {
		return nil, err
	}
	if d.folder, err = filepath.EvalSymlinks(folder); err != nil {
		return nil, err
	}
	err = workspace.AtSocket(d.folder, func(address string) error {
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"}); err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false) // the address may name a descriptor that is closed by then
		return os.Chmod(address, 0o600)
	})
	return listener, err
}

// unchanged returns a test of whether path still names the folder or socket that it names now.
func unchanged(path string) func() bool {
	was, _ := os.Lstat(path) // nil is the same as no file
	return func() bool {
		now, err := os.Lstat(path)
		return err == nil && os.SameFile(was, now)
	}
}

// startOver drops all watches. Each folder is watched and stated again when next asked about.
func (d *daemon) startOver() error {
	if d.tree != nil {
		d.tree.close()
	}
	tree, err := newTree(d.ws, d.folder, &d.notices, nil)
	if err != nil {
		return err
	}
	d.tree = tree
	tree.add("")
	d.rescan()
	return nil
}

func (d *daemon) rescan() {
	d.hot.Rescan()
	d.scanned = time.Now()
}

// catchUp takes in every change made so far.
func (d *daemon) catchUp() error {
	news := d.tree.sync()
	for _, rel := range news.paths() {
		d.hot.Changed(rel)
	}
	if news.lost {
		return d.startOver()
	}
	if time.Since(d.scanned) > trustFor {
		d.rescan()
	}
	return nil
}

func accept(listener net.Listener, calls chan<- call) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(workspace.Heartbeat) // out of descriptors, most likely
			continue
		}
		go converse(conn, calls)
	}
}

// converse passes one request on, and beats until its reply is there.
func converse(conn net.Conn, calls chan<- call) {
	c := call{reply: make(chan []byte, 1), sent: make(chan struct{})}
	defer close(c.sent)
	defer func() { _ = conn.Close() }()
	err := conn.SetDeadline(time.Now().Add(time.Minute))
	if err == nil {
		c.request, err = workspace.ReadFrame(conn)
	}
	beat := time.NewTicker(workspace.Heartbeat)
	defer beat.Stop()
	for err == nil {
		select {
		case calls <- c:
			calls = nil
		case <-beat.C:
			err = workspace.WriteFrame(conn, nil)
		case reply := <-c.reply:
			_ = workspace.WriteFrame(conn, reply) // a client that has left looks for itself
			return
		}
	}
}
