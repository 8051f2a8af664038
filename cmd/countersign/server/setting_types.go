package server

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/storage"
)

// list is separated by commas, and forgives spaces and letter case.
type list []string

func (l *list) Decode(value string) error {
	*l = strings.Fields(strings.ToLower(strings.ReplaceAll(value, ",", " ")))
	return nil
}

// period is a duration above zero.
type period time.Duration

func (p *period) Decode(value string) error {
	d, err := time.ParseDuration(strings.ToLower(value))
	if *p = period(d); err != nil || d <= 0 {
		return errors.New("not a period")
	}
	return nil
}

type periods []time.Duration

func (ps *periods) Decode(value string) error {
	for _, item := range strings.Fields(strings.ReplaceAll(value, ",", " ")) {
		var p period
		if err := p.Decode(item); err != nil {
			return err
		}
		*ps = append(*ps, time.Duration(p))
	}
	return nil
}

// poolSize is a number of database connections.
type poolSize uint16

func (p *poolSize) Decode(value string) error {
	size, err := strconv.ParseUint(value, 10, 16)
	if *p = poolSize(size); err != nil || size < storage.MinConnections {
		return errors.New("not a pool's size")
	}
	return nil
}

// valueHints say what a setting takes, by the name of its type.
var valueHints = map[string]string{
	"server.poolSize": "a whole number, 2 or more",
	"server.period":   "a duration above zero, such as 90s, 15m or 24h",
	"server.periods":  "durations above zero, separated by commas, such as 24h,72h",
	"bool":            "true or false",
	"uint32":          "a whole number, or 0 for no limit",
	"slog.Level":      "debug, info, warn or error",
}
