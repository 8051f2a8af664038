package cli

import (
	"fmt"
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/platform"
)

// accountFlags makes a flag for each chat platform. kong reads flags only from struct tags, so each needs a type of its own.
func accountFlags(help func(platform.Platform) string) kong.Plugins {
	var flags kong.Plugins
	for _, p := range server.Platforms() {
		tag := reflect.StructTag(fmt.Sprintf(`name:%q placeholder:"ID" help:%q`, p.Name, help(p)))
		flags = append(flags, reflect.New(reflect.StructOf([]reflect.StructField{{Name: "ID", Type: reflect.TypeFor[*string](), Tag: tag}})).Interface())
	}
	return flags
}

func personAccountHelp(p platform.Platform) string {
	help := fmt.Sprintf("Their %s. --%s= removes it.", p.IDLabel(), p.Name)
	if p.LinksByEmail {
		help += " With --email, their first click sets it."
	}
	return help
}

// accountsGiven reads the accountFlags that were given.
func accountsGiven(flags kong.Plugins) platform.IDs {
	given := platform.IDs{}
	for i, p := range server.Platforms() {
		if id := reflect.ValueOf(flags[i]).Elem().Field(0); !id.IsNil() {
			given[p.Name] = id.Elem().String()
		}
	}
	return given
}
