package storage

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
)

type people struct{ *tx }

func (s people) Save(p *identity.Person) error {
	return save(s.tx, p, `INSERT INTO people (id, name, doc) VALUES (?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name, doc = excluded.doc`, p.ID, strings.ToLower(p.Name))
}

func (s people) Delete(id string) error { return s.execOne(`DELETE FROM people WHERE id = ?`, id) }

func (s people) Get(id string) (*identity.Person, error) {
	return decoded[identity.Person](s.recall(personDoc(id)))
}

func personDoc(id string) lookup { return lookupOf(`SELECT doc FROM people WHERE id = ?`, id) }

func (s people) All() (identity.Roster, error) {
	return all(s.tx, doc[identity.Person], `SELECT doc FROM people ORDER BY name`)
}

func (s people) First(n int) (identity.Roster, error) {
	return all(s.tx, doc[identity.Person], `SELECT doc FROM people ORDER BY name LIMIT ?`, n)
}

// Having searches the JSON as text, which spares decoding everybody.
func (s people) Having(values ...string) (identity.Roster, error) {
	patterns := make([]any, len(values))
	for i, text := range values {
		quoted, _ := json.Marshal(text) // Strings can't fail.
		patterns[i] = containing(string(quoted))
	}
	return all(s.tx, doc[identity.Person], `SELECT doc FROM people WHERE 1 = 0`+strings.Repeat(` OR doc LIKE ? ESCAPE '\'`, len(values))+` ORDER BY name`, patterns...)
}

type keys struct{ *tx }

func scanKey(row scanner) (*identity.Key, error) {
	k := &identity.Key{}
	return k, row.Scan(document[identity.Key]{k}, instant{&k.LastUsedAt})
}

func (s keys) Save(k *identity.Key) error {
	return save(s.tx, k, `INSERT INTO agent_keys (id, hash, agent, doc) VALUES (?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET doc = excluded.doc`, k.ID, k.Hash, k.Agent)
}

func (s keys) Touch(id string, at time.Time) error {
	return s.execOne(`UPDATE agent_keys SET last_used_at = ? WHERE id = ?`, at, id)
}

func (s keys) ByHash(hash string) (*identity.Key, error) {
	if r := s.unauthenticated(); r != nil {
		return r.readKey(s.tx, hash)
	}
	return first(shared(s.tx, scanKey, `SELECT doc, last_used_at FROM agent_keys WHERE hash = ?`, hash))
}

func (s keys) OfAgent(agent string) ([]*identity.Key, error) {
	return all(s.tx, scanKey, `SELECT doc, last_used_at FROM agent_keys WHERE agent = ? ORDER BY id`, agent)
}

func (s keys) All() ([]*identity.Key, error) {
	return all(s.tx, scanKey, `SELECT doc, last_used_at FROM agent_keys ORDER BY id`)
}

func (s keys) Agents() ([]string, error) {
	return all(s.tx, value[string], `SELECT DISTINCT agent FROM agent_keys`)
}

type credentials struct{ *tx }

const credentialByHash = `credentials c JOIN people p ON p.id = c.person_id WHERE c.hash = ?`

func (s credentials) Insert(c *identity.Credential) error {
	return save(s.tx, c, `INSERT INTO credentials (id, hash, person_id, expires_at, doc) VALUES (?, ?, ?, ?, ?)`, c.ID, c.Hash, c.PersonID, c.ExpiresAt)
}

func (s credentials) Update(c *identity.Credential) error {
	doc, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return s.exec(`UPDATE credentials SET doc = ?, expires_at = ? WHERE id = ?`, string(doc), c.ExpiresAt, c.ID)
}

func (s credentials) ByHash(hash string) (*identity.Credential, *identity.Person, error) {
	if r := s.unauthenticated(); r != nil {
		return r.readToken(s.tx, hash)
	}
	p := &identity.Person{}
	c, err := one(s.tx, func(row scanner) (*identity.Credential, error) {
		c := &identity.Credential{}
		return c, row.Scan(document[identity.Credential]{c}, document[identity.Person]{p})
	}, `SELECT c.doc, p.doc FROM `+credentialByHash, hash)
	return c, p, err
}

func (s credentials) OfPerson(personID string) ([]*identity.Credential, error) {
	return all(s.tx, doc[identity.Credential], `SELECT doc FROM credentials WHERE person_id = ? ORDER BY id`, personID)
}

func (s credentials) Delete(id string) error {
	return s.execOne(`DELETE FROM credentials WHERE id = ?`, id)
}

func (s credentials) DeleteExpired(now time.Time) error {
	return s.exec(`DELETE FROM credentials WHERE expires_at BETWEEN 1 AND ?`, now)
}
