package storage

import "github.com/countersign-bot/countersign/review"

func (t *tx) Reviews() review.Reviews                 { return reviews{t} }
func (t *tx) Actions() review.ActionStore             { return reviews{t} }
func (t *tx) Calls() review.CallStore                 { return calls{t} }
func (t *tx) Deliveries() review.DeliveryStore        { return deliveries{t} }
func (t *tx) People() review.PersonStore              { return people{t} }
func (t *tx) Keys() review.KeyStore                   { return keys{t} }
func (t *tx) Credentials() review.CredentialStore     { return credentials{t} }
func (t *tx) Policies() review.PolicyStore            { return policies{t} }
func (t *tx) Sessions() review.SessionStore           { return sessions{t} }
func (t *tx) Grants() review.GrantStore               { return grants{t} }
func (t *tx) Notifications() review.NotificationStore { return notifications{t} }
func (t *tx) Artifacts() review.ArtifactStore         { return artifacts{t} }
func (t *tx) Chain() review.ChainStore                { return chain{t} }
func (t *tx) Events() review.EventStore               { return events{t} }
func (t *tx) Settings() review.SettingStore           { return settings{t} }
func (t *tx) Claims() review.ClaimStore               { return claims{t} }
func (t *tx) Audit() review.AuditStore                { return audit{t} }
func (t *tx) Retention() review.RetentionStore        { return retention{t} }
func (t *tx) Tables() review.TableStore               { return tables{t} }

// Lock has nothing to do on SQLite, which has one writer.
func (t *tx) Lock(name string) error {
	if !t.pool.postgres {
		return nil
	}
	return t.exec(`SELECT pg_advisory_xact_lock(hashtextextended(?, 0))`, name)
}

// locking gives a row-locking clause where the database needs one.
func (t *tx) locking(clause string) string {
	if !t.pool.postgres {
		return ""
	}
	return " " + clause
}
