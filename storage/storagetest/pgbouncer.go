package storagetest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/storage"
)

const pgbouncerSettings = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
; Few servers, taken in turn, so that whatever relies on a session fails at once.
default_pool_size = 4
server_round_robin = 1
max_client_conn = 200
`

// BehindPgBouncer puts a PgBouncer in transaction mode before a database, until the test ends.
func BehindPgBouncer(t testing.TB, database storage.Config) storage.Config {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			Missing(t, "PgBouncer")
		}
	}
	port, portErr := FreePort()
	dir, dirErr := UnprivilegedDir()
	if err := errors.Join(portErr, dirErr); err != nil {
		t.Fatal(err)
	}
	server, pooled := readdressed(t, database, fmt.Sprintf("127.0.0.1:%d", port))
	// The shell stops it once its input closes, at the latest when this process dies.
	cmd := Unprivileged(dir, "sh", "-c", `"$1" settings & exec 2>&-; read -r _; kill -KILL $!; rm -rf "$2"`, "watchdog", program, dir)
	lifeline, inErr := cmd.StdinPipe()
	log, outErr := cmd.StderrPipe()
	if err := errors.Join(inErr, outErr,
		os.WriteFile(filepath.Join(dir, "settings"), fmt.Appendf(nil, pgbouncerSettings, server.Hostname(), server.Port(), port), 0o644),
		os.WriteFile(filepath.Join(dir, "users"), fmt.Appendf(nil, "%q \"\"\n", server.User.Username()), 0o644),
		cmd.Start(),
	); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	})
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if strings.Contains(lines.Text(), "process up") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return pooled
		}
	}
	t.Fatalf("PgBouncer did not start:\n%s", strings.Join(said, "\n"))
	return pooled
}
