package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/slack-go/slack"
)

// chooseThreads lists where the next part should go, best first. A card's parts and files stay together.
// Slack has no thread within a thread, so a reply to a card that is in one goes into that same thread.
func (a *attempt) chooseThreads() error {
	if len(a.state.Parts) > 0 || a.state.Files.Accepted {
		if a.state.Thread != "" {
			a.threads = []string{a.state.Thread}
		}
		return nil
	}
	for _, raw := range []json.RawMessage{a.Under, a.Thread} {
		parent, err := readState(raw)
		if err != nil {
			return err
		}
		if len(parent.Parts) > 0 {
			a.threads = append(a.threads, cmp.Or(parent.Thread, parent.Parts[0]))
			a.state.Channel = cmp.Or(a.state.Channel, parent.Channel)
		}
	}
	a.threads = slices.Compact(a.threads)
	return nil
}

func (a *attempt) nextThread() string {
	if len(a.threads) == 0 {
		return ""
	}
	return a.threads[0]
}

// aim records the thread that is about to be posted in, so that a later attempt knows where to look for a lost post.
func (a *attempt) aim(ctx context.Context) error {
	thread := a.nextThread()
	if thread == a.state.Thread {
		return nil
	}
	a.state.Thread = thread
	return a.save(ctx)
}

// inThread makes a call that posts in state.Thread. If Slack takes no reply there, it tries the next thread, and at last the channel.
func (a *attempt) inThread(ctx context.Context, call func() error) error {
	for ; ; a.threads = a.threads[1:] {
		if err := a.aim(ctx); err != nil {
			return err
		}
		err := call()
		if len(a.threads) == 0 || !refusedWith(err, "cannot_reply_to_message", "thread_not_found", "invalid_thread_ts",
			"restricted_action_thread_locked", "restricted_action_non_threadable_channel") {
			return err
		}
	}
}

// broadcast shows parts that are in a thread already in the channel too. Slack does that only in an edit that changes nothing else.
func (a *attempt) broadcast(ctx context.Context) error {
	for a.Broadcast && a.state.Thread != "" && a.state.Broadcast < len(a.state.Parts) {
		err := a.edit(ctx, a.state.Parts[a.state.Broadcast], slack.MsgOptionBroadcast())
		if err != nil && !refusedWith(err, "cant_broadcast_message") {
			return err
		}
		a.state.Broadcast++
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// threadOf is the thread in which a click was made. The head of a thread, and a reply that was broadcast,
// show in the channel too, and Slack does not say in which of the two they were clicked: known is then false.
func threadOf(in *slack.InteractionCallback) (ts string, known bool) {
	ts = cmp.Or(in.Container.ThreadTs, in.Message.ThreadTimestamp)
	if ts != "" && (ts == in.Container.MessageTs || in.Message.SubType == slack.MsgSubTypeThreadBroadcast) {
		return "", false
	}
	return ts, true
}
