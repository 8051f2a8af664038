package storage

import (
	"context"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
)

// Feed is the database as package feed sees it.
func (db *DB) Feed() feed.Store { return feedStore{db} }

type feedStore struct{ db *DB }

func (s feedStore) Reader(ctx context.Context) feed.Reader { return feedView{s.db.reader(ctx)} }

type feedView struct{ tx *tx }

func (v feedView) Reviews() feed.ReviewReader             { return reviews{v.tx} }
func (v feedView) Sessions() review.SessionReader         { return sessions{v.tx} }
func (v feedView) Events() feed.EventReader               { return events{v.tx} }
func (v feedView) Notifications() feed.NotificationReader { return notifications{v.tx} }
func (v feedView) Artifacts() feed.ArtifactReader         { return artifacts{v.tx} }
func (v feedView) Policies() feed.PolicyReader            { return policies{v.tx} }
func (v feedView) Deliveries() feed.DeliveryReader        { return deliveries{v.tx} }
