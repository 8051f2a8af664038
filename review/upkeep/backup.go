package upkeep

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// A backup is gzipped lines: a backupHeader, the tables, and a last line that signs all before it.
const (
	backupFormat  = "countersign-backup"
	backupVersion = 1
	backupEnd     = `{"signature":`
	// maxBackupLine is far above the largest row, with every character escaped twice.
	maxBackupLine = 256 << 20
)

// ErrBadLine is what a store returns for a line of a backup that it can't read.
var ErrBadLine = errors.New("a line is no part of a table")

type backupHeader struct {
	Format    string    `json:"format"`
	Version   int       `json:"version"`
	Schema    int64     `json:"schema"`
	CreatedAt time.Time `json:"created_at"`
	// SecretCheck tells whether a secret is the right one, and reveals nothing of it.
	SecretCheck string `json:"secret_check"`
}

func backupSignature(keys ledger.Keyring, content hash.Hash) []byte {
	return fmt.Appendf(nil, "%s%q}", backupEnd, keys.SignBackup(content.Sum(nil)))
}

// Backup writes the whole database as it is at one moment, for the operator. Nodes go on serving.
func (k *Keeper) Backup(ctx context.Context, actor identity.Actor, to io.Writer) error {
	if err := k.noteCommand(ctx, actor, "Began a backup", ""); err != nil {
		return err
	}
	zipped, content := gzip.NewWriter(to), sha256.New()
	both := io.MultiWriter(zipped, content)
	emit := func(line []byte) error {
		_, err := both.Write(append(line, '\n'))
		return err
	}
	err := k.store.Snapshot(ctx, func(tx Reader) error {
		schema, err := tx.Tables().Schema()
		if err := cmp.Or(err, k.keys.InForce(tx.Settings())); err != nil {
			return err
		}
		header, err := json.Marshal(backupHeader{Format: backupFormat, Version: backupVersion, Schema: schema, CreatedAt: k.config.Now(), SecretCheck: k.keys.Check()})
		if err := cmp.Or(err, emit(header)); err != nil {
			return err
		}
		return tx.Tables().Dump(emit)
	})
	if err != nil {
		return err
	}
	return cmp.Or(emit(backupSignature(k.keys, content)), zipped.Close())
}

// Restored is what came of a restore.
type Restored struct {
	// TakenAt is when the backup was taken.
	TakenAt time.Time
	review.Lapsed
}

// Restore loads a backup into an empty database, all or nothing. Approvals, grants, sign-in links and
// browser sessions end, because they may have been used or revoked since the backup was taken.
func Restore(ctx context.Context, store Store, config review.Config, from io.Reader) (restored Restored, err error) {
	k, err := newKeeper(store, config)
	if err != nil {
		return restored, err
	}
	backup, err := openBackup(from, k.keys)
	if err != nil {
		return restored, err
	}
	restored.TakenAt = backup.CreatedAt
	err = k.maintain(ctx, func(j *job) (err error) {
		if err := j.load(ctx, backup); err != nil {
			return err
		}
		if restored.Lapsed, err = j.lapse(review.Lapse{Reason: "The database was restored from a backup."}); err != nil {
			return err
		}
		j.record(ledger.Event{Type: ledger.EventMaintenance, Summary: "Restored the backup of " + backup.CreatedAt.Format(time.RFC3339), Detail: restored.String()})
		return j.signEveryoneOut()
	})
	return restored, err
}

func (j *job) load(ctx context.Context, backup *backupReader) error {
	// A node that starts meanwhile waits for this lock before it sets anything up.
	if err := j.Lock(identity.AdminLock); err != nil {
		return err
	}
	known, schemaErr := j.Tables().Schema()
	empty, emptyErr := j.Tables().Empty()
	switch err := cmp.Or(schemaErr, emptyErr); {
	case err != nil:
		return err
	case backup.Schema > known:
		return errNewerBackup("schema", backup.Schema, known)
	case !empty:
		return refuse.Invalid("This database is not empty, and a restore overwrites nothing. Point COUNTERSIGN_DATA_DIR or COUNTERSIGN_DATABASE_URL at a new one, and run no other command on it first.")
	}
	err := j.Tables().Load(func(yield func([]byte, error) bool) {
		for {
			line, err := backup.next()
			if errors.Is(err, io.EOF) || !yield(line, cmp.Or(ctx.Err(), err)) {
				return
			}
		}
	})
	if errors.Is(err, ErrBadLine) {
		return errDamagedBackup(err)
	}
	return err
}

func (j *job) signEveryoneOut() error {
	people, err := j.People().All()
	if err != nil {
		return err
	}
	for _, p := range people {
		err := identity.DeleteCredentials(j.Credentials(), p.ID, func(credential *identity.Credential) bool { return credential.Kind != identity.CredentialToken })
		if err != nil {
			return err
		}
	}
	return nil
}

type backupReader struct {
	backupHeader
	keys    ledger.Keyring
	lines   *bufio.Scanner
	content hash.Hash
}

func openBackup(from io.Reader, keys ledger.Keyring) (*backupReader, error) {
	notOurs := refuse.Invalid("This is no backup of Countersign. Give the file as `countersign backup` wrote it, without unpacking it.")
	unzipped, err := gzip.NewReader(from)
	if errors.Is(err, gzip.ErrHeader) {
		return nil, notOurs
	} else if err != nil {
		return nil, errDamagedBackup(err)
	}
	b := &backupReader{keys: keys, lines: bufio.NewScanner(unzipped), content: sha256.New()}
	b.lines.Buffer(nil, maxBackupLine)
	first, err := b.next()
	switch {
	case err != nil:
		return nil, err
	case json.Unmarshal(first, &b.backupHeader) != nil || b.Format != backupFormat:
		return nil, cmp.Or[error](b.failure(), notOurs)
	case b.Version > backupVersion:
		return nil, errNewerBackup("format", int64(b.Version), backupVersion)
	case b.SecretCheck != keys.Check():
		return nil, refuse.Invalid("This backup was taken under another secret. Set COUNTERSIGN_SECRET to the one in force at %s, or copy that installation's file `secret` into COUNTERSIGN_DATA_DIR.", b.CreatedAt.Format(time.RFC3339))
	}
	return b, nil
}

func (b *backupReader) failure() error {
	if err := b.lines.Err(); err != nil {
		return errDamagedBackup(err)
	}
	return nil
}

// next returns io.EOF only after a true signature with nothing behind it.
func (b *backupReader) next() ([]byte, error) {
	if !b.lines.Scan() {
		return nil, errDamagedBackup(cmp.Or(b.lines.Err(), io.ErrUnexpectedEOF))
	}
	line := b.lines.Bytes()
	if !bytes.HasPrefix(line, []byte(backupEnd)) {
		_, err := fmt.Fprintf(b.content, "%s\n", line)
		return line, err
	}
	if !hmac.Equal(line, backupSignature(b.keys, b.content)) || b.lines.Scan() {
		return nil, errDamagedBackup(errors.New("its signature does not match"))
	}
	return nil, cmp.Or(b.failure(), io.EOF)
}

func errDamagedBackup(cause error) error {
	return refuse.Invalid("This backup is cut short or damaged (%v), so nothing was restored. Copy it again, or use another.", cause)
}

func errNewerBackup(what string, has, known int64) error {
	return refuse.Invalid("This backup has %s version %d, and this binary knows only up to %d. Restore it with the newer countersign that wrote it.", what, has, known)
}
