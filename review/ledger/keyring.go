package ledger

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/refuse"
)

// MinSecretLength is the shortest secret allowed.
const MinSecretLength = 32

// The settings in which the database remembers its secret.
const (
	settingSecretCheck = "secret_check"
	settingRetiredKeys = "retired_keys"
)

// ErrOtherSecret means that the database was set up with another secret.
var ErrOtherSecret = errors.New("this database was set up with another secret")

// Keyring holds one key for each use of the secret.
type Keyring struct {
	digest, audit, permitSeed, callback, gate []byte
	check                                     string
	// retired holds the digest keys of earlier secrets, newest first.
	retired [][]byte
}

// DeriveKeys makes the keyring of a secret. It knows no earlier secret until WithRetired.
func DeriveKeys(secret string) (Keyring, error) {
	if utf8.RuneCountInString(secret) < MinSecretLength {
		return Keyring{}, fmt.Errorf("the secret needs %d characters or more", MinSecretLength)
	}
	const size = 32
	all, err := hkdf.Key(sha256.New, []byte(secret), nil, "countersign keys v1", 6*size)
	if err != nil {
		return Keyring{}, fmt.Errorf("derive keys: %w", err)
	}
	part := func(i int) []byte { return all[i*size : (i+1)*size] }
	return Keyring{digest: part(0), audit: part(1), permitSeed: part(2), callback: part(3), check: hex.EncodeToString(part(4)), gate: part(5)}, nil
}

// Check tells one secret from another, and reveals nothing of it.
func (k Keyring) Check() string { return k.check }

// PermitSeed is what the key that signs permits is made from.
func (k Keyring) PermitSeed() []byte { return k.permitSeed }

// Hash is keyed, so that a secret inside the parts can't be guessed from the database.
func (k Keyring) Hash(parts ...string) string { return mac(k.digest, parts...) }

// FormerHashes is Hash under each earlier secret, newest first. They find what was stored before a rotation.
func (k Keyring) FormerHashes(parts ...string) []string {
	var all []string
	for _, digest := range k.retired {
		all = append(all, mac(digest, parts...))
	}
	return all
}

// Hashes is Hash followed by FormerHashes.
func (k Keyring) Hashes(parts ...string) []string {
	return append([]string{k.Hash(parts...)}, k.FormerHashes(parts...)...)
}

// SignBackup signs the checksum of a backup's content.
func (k Keyring) SignBackup(sum []byte) string { return mac(k.audit, "backup", string(sum)) }

// Installed reports whether a database was ever set up.
func Installed(settings SettingReader) (bool, error) {
	check, err := setting(settings, settingSecretCheck)
	return check != "", err
}

// Install ties a new database to this secret, and reports whether it was new. Any other has to have this secret already.
func (k Keyring) Install(settings SettingStore) (isNew bool, err error) {
	if err = k.InForce(settings); errors.Is(err, refuse.ErrNoRow) {
		return true, settings.Set(settingSecretCheck, k.check)
	}
	return false, err
}

// InForce fails with ErrOtherSecret once the secret has been rotated.
func (k Keyring) InForce(settings SettingReader) error {
	stored, err := settings.Get(settingSecretCheck)
	if err == nil && stored != k.check {
		return ErrOtherSecret
	}
	return err
}

// Successor makes the keyring that follows this one at a rotation. It refuses a secret that was used before.
func (k Keyring) Successor(secret string) (Keyring, error) {
	next, err := DeriveKeys(secret)
	if err != nil {
		return next, err
	}
	next.retired = append([][]byte{k.digest}, k.retired...)
	if slices.ContainsFunc(next.retired, func(old []byte) bool { return bytes.Equal(old, next.digest) }) {
		return next, refuse.Invalid("This installation has used that secret before. Make a new one with `openssl rand -hex 32`.")
	}
	return next, nil
}

// PutInForce makes this the database's secret. The digest keys of earlier secrets are stored with it, encrypted; they sign nothing.
func (k Keyring) PutInForce(settings SettingStore) error {
	wrapper, err := k.wrapper()
	if err != nil {
		return err
	}
	retired := hex.EncodeToString(wrapper.Seal(nil, nil, slices.Concat(k.retired...), nil))
	return cmp.Or(settings.Set(settingSecretCheck, k.check), settings.Set(settingRetiredKeys, retired))
}

// WithRetired adds the digest keys of earlier secrets, as PutInForce stored them.
func (k Keyring) WithRetired(settings SettingReader) (Keyring, error) {
	stored, err := setting(settings, settingRetiredKeys)
	if stored == "" || err != nil {
		return k, err
	}
	wrapper, err := k.wrapper()
	if err != nil {
		return k, err
	}
	sealed, hexErr := hex.DecodeString(stored)
	plain, err := wrapper.Open(nil, nil, sealed, nil)
	if err := cmp.Or(hexErr, err); err != nil {
		return k, fmt.Errorf("the setting %s in the database is damaged (%w): restore a backup", settingRetiredKeys, err)
	}
	k.retired = slices.Collect(slices.Chunk(plain, len(k.digest)))
	return k, nil
}

func (k Keyring) wrapper() (cipher.AEAD, error) {
	key, _ := hex.DecodeString(mac(k.audit, "wrap")) // mac gives hex.
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func mac(key []byte, parts ...string) string {
	h := hmac.New(sha256.New, key)
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Digest is the plain SHA-256 of a text, in hex. Unlike a keyed hash, it stays the same when the secret is rotated.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func sameMAC(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
