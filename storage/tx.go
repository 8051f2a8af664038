package storage

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/upkeep"
)

func (t *tx) Reviews() review.Reviews                 { return reviews{t} }
func (t *tx) Actions() review.ActionStore             { return reviews{t} }
func (t *tx) Calls() review.CallStore                 { return calls{t} }
func (t *tx) Deliveries() review.DeliveryStore        { return deliveries{t} }
func (t *tx) People() identity.PersonStore            { return people{t} }
func (t *tx) Keys() identity.KeyStore                 { return keys{t} }
func (t *tx) Credentials() identity.CredentialStore   { return credentials{t} }
func (t *tx) Policies() review.PolicyStore            { return policies{t} }
func (t *tx) Sessions() review.SessionStore           { return sessions{t} }
func (t *tx) Pauses() pause.Store                     { return pauses{t} }
func (t *tx) Grants() review.GrantStore               { return grants{t} }
func (t *tx) Notifications() review.NotificationStore { return notifications{t} }
func (t *tx) Artifacts() review.ArtifactStore         { return artifacts{t} }
func (t *tx) Attachments() review.AttachmentStore     { return attachments{t} }
func (t *tx) Chain() ledger.ChainStore                { return chain{t} }
func (t *tx) Settings() ledger.SettingStore           { return settings{t} }
func (t *tx) Claims() review.ClaimStore               { return claims{t} }
func (t *tx) Audit() upkeep.AuditReader               { return audit{t} }
func (t *tx) Retention() upkeep.RetentionStore        { return retention{t} }
func (t *tx) Tables() upkeep.TableStore               { return tables{t} }

func (t *tx) Reader() review.Reader { return view{t} }

// view offers a tx's reading methods alone.
type view struct{ tx *tx }

func (v view) Reviews() review.ReviewsReader            { return reviews{v.tx} }
func (v view) Deliveries() review.DeliveryReader        { return deliveries{v.tx} }
func (v view) People() identity.PersonReader            { return people{v.tx} }
func (v view) Keys() identity.KeyReader                 { return keys{v.tx} }
func (v view) Credentials() identity.CredentialReader   { return credentials{v.tx} }
func (v view) Policies() review.PolicyReader            { return policies{v.tx} }
func (v view) Sessions() review.SessionReader           { return sessions{v.tx} }
func (v view) Pauses() pause.Reader                     { return pauses{v.tx} }
func (v view) Grants() review.GrantReader               { return grants{v.tx} }
func (v view) Notifications() review.NotificationReader { return notifications{v.tx} }
func (v view) Artifacts() review.ArtifactReader         { return artifacts{v.tx} }
func (v view) Attachments() review.AttachmentReader     { return attachments{v.tx} }
func (v view) Chain() ledger.ChainReader                { return chain{v.tx} }
func (v view) Events() ledger.EventReader               { return events{v.tx} }
func (v view) Settings() ledger.SettingReader           { return settings{v.tx} }
func (v view) Audit() upkeep.AuditReader                { return audit{v.tx} }
func (v view) Tables() upkeep.TableReader               { return tables{v.tx} }
