package demo

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
)

// chatSettings names the variables of the chat platforms that the user gave an ID for, and says how to use any other that is set up.
func (d Demo) chatSettings() (names []string, err error) {
	for _, chat := range server.Chats {
		_, wanted := d.Accounts[chat.Name]
		setUp := slices.ContainsFunc(chat.Settings, func(name string) bool { return os.Getenv(chat.Variable(name)) != "" })
		switch {
		case wanted && !chat.User.Fits(chat.User.Normal(d.Accounts[chat.Name])):
			return nil, fmt.Errorf("--%s takes your %s. %s", chat.Name, chat.IDLabel(), chat.User.Hint)
		case wanted && !setUp:
			return nil, fmt.Errorf("--%s needs %s's settings, such as %s. docs/%[1]s.md says where to get them", chat.Name, chat.Title, chat.Variable(chat.Settings[0]))
		case wanted:
			for _, name := range slices.Concat(chat.Settings, chat.OtherSettings) {
				names = append(names, chat.Variable(name))
			}
		case setUp:
			fmt.Printf("%s is set up. To be asked there too, run the demo with --%s and your %s.\n\n", chat.Title, chat.Name, chat.IDLabel())
		}
	}
	return names, nil
}

// checkChats stops a demo whose cards would never arrive.
func checkChats(ctx context.Context, srv *server.Server) error {
	for _, surface := range srv.Surfaces() {
		title := server.Platforms().Title(string(surface.Name()))
		for _, check := range surface.Doctor(ctx, nil) {
			if !check.OK() && !check.Warning {
				return fmt.Errorf("%s is not ready. %s %s", title, check.Problem, check.Fix)
			}
		}
		fmt.Printf("The cards go to %s too. Open the thread of %s in your channel, and answer there.\n\n", title, sampleAgentName)
	}
	return nil
}
