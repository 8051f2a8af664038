package storagetest

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// Server is a throwaway PostgreSQL on loopback.
type Server struct {
	// Port is where it listens.
	Port int

	bin, dir  string
	durable   bool
	databases atomic.Int64
	// lifeline is the pipe whose closing, at the latest when this process dies, stops and removes the server.
	lifeline io.Closer
	watchdog *exec.Cmd
}

var shared = sync.OnceValues(func() (*Server, error) { return newServer(false) })

func sharedServer(t testing.TB) *Server {
	t.Helper()
	needPostgres(t)
	s, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// StartServer starts a server of the test's own, which syncs its commits to disk and which the test may stop and start.
func StartServer(t testing.TB) *Server {
	t.Helper()
	needPostgres(t)
	s, err := newServer(true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.lifeline.Close()
		_ = s.watchdog.Wait()
	})
	return s
}

func needPostgres(t testing.TB) {
	t.Helper()
	if binDir() == "" {
		Missing(t, "PostgreSQL (initdb)")
	}
}

func binDir() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	// Debian keeps the server's programs off the PATH.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return ""
}

func newServer(durable bool) (*Server, error) {
	s := &Server{bin: binDir(), durable: durable}
	var err error
	if s.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if s.dir, err = UnprivilegedDir(); err != nil {
		return nil, err
	}
	s.watchdog = Unprivileged(s.dir, "sh", "-c", `read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2"`, "watchdog", s.bin, s.dir)
	if s.lifeline, err = s.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.watchdog.Start(); err != nil {
		return nil, err
	}
	if err := s.run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C"); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// Start starts a stopped server, and returns once it takes connections.
func (s *Server) Start() error {
	options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=300 -c fsync=%t", s.Port, s.durable)
	return s.run("pg_ctl", "start", "--wait", "--log", filepath.Join(s.dir, "log"), "-o", options)
}

// Reconfigure restarts the server with files written into its data folder, such as pg_hba.conf or postgresql.auto.conf.
func (s *Server) Reconfigure(t testing.TB, files map[string]string) {
	t.Helper()
	var err error
	for name, content := range files {
		write := Unprivileged(s.dir, "sh", "-c", `umask 077; cat > "data/$1"`, "write", name)
		write.Stdin = strings.NewReader(content)
		err = errors.Join(err, write.Run())
	}
	if err := errors.Join(err, s.run("pg_ctl", "stop", "--wait"), s.Start()); err != nil {
		t.Fatal(err)
	}
}

// Stop ends the server as a crash would.
func (s *Server) Stop() error { return s.run("pg_ctl", "stop", "--wait", "--mode=immediate") }

func (s *Server) run(program string, args ...string) error {
	cmd := Unprivileged(s.dir, filepath.Join(s.bin, program), append(args, "-D", filepath.Join(s.dir, "data"))...)
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://test@127.0.0.1:%d/%s?sslmode=disable", s.Port, database)
}

// NewDatabase makes an empty database, and returns its URL.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	admin, err := sql.Open("postgres", s.url("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = admin.Close() }()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

// FreePort is a loopback port that nothing listens on. It lies below those that the system hands
// out by itself, so no other test's connection takes it while a server starts or is down.
func FreePort() (port int, err error) {
	const first, count = 20000, 12000
	for range 100 {
		port = first + rand.IntN(count)
		var listener *net.TCPListener
		if listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// nobody is whom a server runs as when the tests run as root, which PostgreSQL refuses. Otherwise it is nil.
func nobody() *syscall.Credential {
	account, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		return nil
	}
	uid, _ := strconv.ParseUint(account.Uid, 10, 32)
	gid, _ := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// Unprivileged is a command that never runs as root.
func Unprivileged(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: nobody(), Setpgid: true}
	return cmd
}

// UnprivilegedDir makes a temporary folder that such a command can write to.
func UnprivilegedDir() (string, error) {
	dir, err := os.MkdirTemp("", "countersign-test-")
	if owner := nobody(); err == nil && owner != nil {
		err = os.Chown(dir, int(owner.Uid), int(owner.Gid))
	}
	return dir, err
}
