package storage_test

import (
	"context"
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func connect(t *testing.T, url string, statements ...string) *sql.DB {
	t.Helper()
	db := testkit.Must(sql.Open("postgres", url))(t)
	t.Cleanup(func() { _ = db.Close() })
	for _, statement := range statements {
		testkit.Must(db.ExecContext(t.Context(), statement))(t)
	}
	return db
}

func TestAFailureToOpenNamesItsCause(t *testing.T) {
	t.Parallel()
	server := storagetest.StartServer(t)
	connect(t, server.NewDatabase(t), `CREATE ROLE owner LOGIN PASSWORD 'hunter2'`, `CREATE ROLE guest LOGIN PASSWORD 'hunter2'`,
		`CREATE DATABASE app OWNER owner`, `REVOKE CREATE ON SCHEMA public FROM PUBLIC`, `CREATE DATABASE frozen`, `ALTER DATABASE frozen SET default_transaction_read_only = on`)
	try := func(login, path, want string) {
		t.Helper()
		db, err := storage.Open(t.Context(), storage.Config{URL: fmt.Sprintf("postgres://%s:%d/%s", login, server.Port, path)})
		if err == nil {
			ok(t, db.Close())
		}
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s gave %s, want %q", path, got, want)
		}
	}
	try("test@127.0.0.1", "app", "offers no TLS")
	try("test@127.0.0.1", "app?sslnegotiation=direct", "offers no TLS")

	// This certificate is for 127.0.0.1, and not for localhost.
	web := httptest.NewTLSServer(nil)
	web.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey))(t)})
	root := filepath.Join(t.TempDir(), "root.pem")
	ok(t, os.WriteFile(root, certificate, 0o600))
	server.Reconfigure(t, map[string]string{
		"server.crt": string(certificate), "server.key": string(key), "postgresql.auto.conf": "ssl = on\n",
		"pg_hba.conf": "hostssl all test 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n",
	})
	const owner = "owner:hunter2@127.0.0.1"
	try(owner, "app?channel_binding=prefer&gssencmode=prefer&keepalives=1&keepalives_idle=30&sslcompression=0&tcp_user_timeout=1000&target_session_attrs=read-write", "")
	try(owner, "app?sslnegotiation=direct&sslmode=verify-full&keepalives=0&sslrootcert="+root, "")
	try(fmt.Sprintf("%s:%d,127.0.0.1", owner, server.Port), "app", "")
	try(owner, "app?sslmode=verify-full", "certificate is not trusted")
	try(owner, "app?sslmode=verify-ca", "certificate is not trusted")
	try("owner:hunter2@localhost", "app?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert="+root, "for another name")
	try(owner, "app?sslmode=disable", "pg_hba.conf")
	try(owner, "app?sslmod=require", "Check its spelling")
	try(owner, "app?search_path=nowhere", "search_path")
	try(owner, "nothing", "CREATE DATABASE")
	try("owner:hunter3@127.0.0.1", "app", "password is wrong")
	try("guest:hunter2@127.0.0.1", "test1", "create tables")
	try("guest:hunter2@127.0.0.1", "app", "lacks a privilege")
	try("test@127.0.0.1", "frozen", "read-only")
	ok(t, server.Stop())
	try(owner, "app", "that the server is up")
}

// limitedRole gives an empty database to a role for which the server has so many slots, as a small max_connections would.
func limitedRole(t *testing.T, slots int) (config storage.Config, admin *sql.DB, role string) {
	config = storagetest.Postgres(t)
	admin = connect(t, config.URL)
	ok(t, admin.QueryRowContext(t.Context(), `SELECT current_database()`).Scan(&role))
	testkit.Must(admin.ExecContext(t.Context(), fmt.Sprintf(`CREATE ROLE %s LOGIN CONNECTION LIMIT %d; GRANT ALL ON SCHEMA public TO %[1]s`, role, slots)))(t)
	config.URL = strings.Replace(config.URL, "test@", role+"@", 1)
	return config, admin, role
}

func writeAtOnce(t *testing.T, db *storage.DB) {
	var writers sync.WaitGroup
	for i := range 40 {
		writers.Go(func() {
			name := strconv.Itoa(i)
			err := db.Write(t.Context(), func(tx review.Tx) error {
				if err := tx.Lock("seal"); err != nil {
					return err
				}
				return tx.Settings().Set(name, "set")
			})
			if value, readErr := db.Reader(t.Context()).Settings().Get(name); err != nil || value != "set" {
				t.Errorf("write %d: %v, %v", i, err, readErr)
			}
		})
	}
	writers.Wait()
}

func TestAFullServerMakesWritesWaitAndLeavesRoomForACommand(t *testing.T) {
	config, _, _ := limitedRole(t, 9)
	writeAtOnce(t, storagetest.Open(t, config))
	writeAtOnce(t, storagetest.Open(t, config))
}

func TestAPoolKeepsToItsSize(t *testing.T) {
	config, admin, role := limitedRole(t, -1)
	config.Connections, config.PollOnly = storage.MinConnections, true
	db := storagetest.Open(t, config)
	var opened time.Time
	ok(t, admin.QueryRowContext(t.Context(), `SELECT now()`).Scan(&opened))
	writeAtOnce(t, db)
	var connections int
	ok(t, admin.QueryRowContext(t.Context(), `SELECT count(*) FROM pg_stat_activity WHERE usename = $1 AND backend_start > $2`, role, opened).Scan(&connections))
	if connections < 1 || connections > storage.MinConnections {
		t.Errorf("it has %d connections", connections)
	}
}

func TestOpeningWaitsForAFreeSlot(t *testing.T) {
	config, admin, role := limitedRole(t, 0)
	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := storage.Open(impatient, config); err == nil || impatient.Err() == nil || !strings.Contains(err.Error(), "max_connections") {
		t.Errorf("got %v", err)
	}
	var freeing sync.WaitGroup
	defer freeing.Wait()
	freeing.Go(func() {
		if _, err := admin.ExecContext(t.Context(), `ALTER ROLE `+role+` CONNECTION LIMIT 3`); err != nil {
			t.Error(err)
		}
	})
	storagetest.Open(t, config)
}
