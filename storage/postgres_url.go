package storage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"
)

// address is a PostgreSQL URL that has been checked.
type address struct {
	// dsn is for lib/pq, and holds the password. hosts is for messages.
	dsn, hosts string
	keepAlive  net.KeepAliveConfig
}

// errMalformedURL quotes nothing, since a parser's message could hold the password.
var errMalformedURL = errors.New("the database URL must look like postgres://USER:PASSWORD@HOST/DATABASE?OPTION=VALUE, with special characters percent-encoded")

// missingOption is an option of libpq's that lib/pq lacks, and would send to the server as a setting.
type missingOption struct {
	// harmless are the values that demand nothing, and are dropped. "*" stands for any.
	harmless string
	// lacking is why any other value is refused, and what to do.
	lacking string
}

const useVerifyFull = "Remove it, and use sslmode=verify-full to be sure of the server"

var missingOptions = map[string]missingOption{
	"channel_binding":  {"disable prefer", "Countersign has no channel binding. " + useVerifyFull},
	"gssencmode":       {"disable prefer", "Countersign has no GSSAPI encryption. " + useVerifyFull},
	"require_auth":     {"", "Countersign can't limit how the server asks for the password. " + useVerifyFull},
	"requirepeer":      {"", "Countersign can't check who runs the server. Remove it"},
	"requiressl":       {"0", "Countersign reads only sslmode. Write sslmode=require or sslmode=verify-full"},
	"ssl":              {"", "Countersign reads only sslmode. Write sslmode=require or sslmode=verify-full"},
	"sslcertmode":      {"allow", "Countersign sends a client certificate if it has one and is asked for it. Remove it"},
	"sslcrl":           {"", "Countersign checks no revocation list. Remove it, or connect through a proxy that does"},
	"sslcrldir":        {"", "Countersign checks no revocation list. Remove it, or connect through a proxy that does"},
	"sslpassword":      {"", "Countersign reads no encrypted key. Give sslkey a decrypted one, with mode 600"},
	"sslkeylogfile":    {"", "Countersign logs no TLS keys. Remove it"},
	"replication":      {"0 off false no", "Countersign needs an ordinary connection. Remove it"},
	"gssdelegation":    {harmless: "*"},
	"gsslib":           {harmless: "*"},
	"sslcompression":   {harmless: "*"},
	"tcp_user_timeout": {harmless: "*"}, // impatientDialer gives up on a silent server anyway.
}

// parseAddress gives each option of libpq's its effect, drops it if it demands nothing, or refuses it by name.
func parseAddress(raw string) (address, error) {
	u, err := url.Parse(raw)
	// A / or # in a password would turn its rest into a path or a fragment.
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Fragment != "" || u.User == nil && strings.Contains(u.EscapedPath(), "@") {
		return address{}, errMalformedURL
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return address{}, errMalformedURL
	}
	if err := dropMissingOptions(options); err != nil {
		return address{}, err
	}
	a := address{hosts: cmp.Or(options.Get("host"), u.Host, "its default address")}
	if a.keepAlive, err = takeKeepAlive(options); err != nil {
		return address{}, err
	}
	moveHosts(u, options)
	// lib/pq looks for these two variables under misspelt names.
	setDefault(options, "ssl_min_protocol_version", os.Getenv("PGSSLMINPROTOCOLVERSION"))
	setDefault(options, "ssl_max_protocol_version", os.Getenv("PGSSLMAXPROTOCOLVERSION"))
	// This sends a statement and its arguments at once, which saves a round trip and which PgBouncer needs.
	options.Set("binary_parameters", "yes")
	dsn := func() string {
		return (&url.URL{Scheme: u.Scheme, User: u.User, Path: cmp.Or(u.Path, "/"), RawQuery: options.Encode()}).String()
	}
	if err := checkEffective(dsn(), options.Get("sslmode")); err != nil {
		return address{}, err
	}
	// lib/pq's direct handshake lacks the ALPN name that servers insist on. The usual one gives the same TLS, a round trip later.
	options.Set("sslnegotiation", "postgres")
	a.dsn = dsn()
	return a, nil
}

func dropMissingOptions(options url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		value := options.Get(name)
		option, missing := missingOptions[name]
		switch {
		case len(slices.Compact(slices.Clone(options[name]))) > 1:
			return fmt.Errorf("the option %s is given twice, with different values. Keep one", name)
		case value == "":
			options.Del(name)
		case strings.HasPrefix(name, "oauth_") || strings.HasPrefix(name, "scram_"):
			return fmt.Errorf("the option %s can't be honoured: Countersign signs in with a password or a client certificate. Give it one of those", name)
		case !missing:
		case option.harmless == "*" || slices.Contains(strings.Fields(option.harmless), value):
			options.Del(name)
		default:
			return fmt.Errorf("the option %s can't be honoured: %s", name, option.lacking)
		}
	}
	return nil
}

// takeKeepAlive moves the keepalives options to the dialer.
func takeKeepAlive(options url.Values) (config net.KeepAliveConfig, err error) {
	take := func(name string, otherwise int) int {
		defer options.Del(name)
		n, problem := strconv.ParseUint(cmp.Or(options.Get(name), strconv.Itoa(otherwise)), 10, 15)
		if problem != nil {
			err = fmt.Errorf("the option %s must be a whole number from 0 to 32767", name)
		}
		return int(n)
	}
	config.Enable, config.Count = take("keepalives", 1) != 0, take("keepalives_count", 0)
	config.Idle = time.Duration(take("keepalives_idle", 0)) * time.Second
	config.Interval = time.Duration(take("keepalives_interval", 0)) * time.Second
	return config, err
}

// moveHosts writes HOST:PORT,HOST:PORT as the options host and port, the only form in which lib/pq takes several.
func moveHosts(u *url.URL, options url.Values) {
	var hosts, ports []string
	for entry := range strings.SplitSeq(u.Host, ",") {
		one := url.URL{Host: entry}
		hosts, ports = append(hosts, one.Hostname()), append(ports, cmp.Or(one.Port(), "5432"))
	}
	setDefault(options, "host", strings.Join(hosts, ","))
	if u.Port() != "" {
		setDefault(options, "port", strings.Join(ports, ","))
	}
}

func setDefault(options url.Values, name, value string) {
	if !options.Has(name) && value != "" {
		options.Set(name, value)
	}
}

// checkEffective looks at what lib/pq makes of the URL, the PG variables and any service file together.
func checkEffective(dsn, sslmode string) error {
	config, err := pq.NewConfig(dsn)
	if err != nil {
		return err
	}
	switch config.TargetSessionAttrs {
	case pq.TargetSessionAttrsReadOnly, pq.TargetSessionAttrsStandby, pq.TargetSessionAttrsPreferStandby:
		return fmt.Errorf("the option target_session_attrs is %s, but Countersign writes. Set it to read-write or primary", config.TargetSessionAttrs)
	default:
	}
	if config.Service != "" && sslmode != "" && sslmode != string(config.SSLMode) {
		return fmt.Errorf("the option sslmode is %s, but would become %s through the service %s. Set it in one place", sslmode, config.SSLMode, config.Service)
	}
	if config.SSLMode == pq.SSLModeDisable || config.SSLInline {
		return nil
	}
	// lib/pq passes over a file that is missing, and would so trust any server.
	for name, file := range map[string]string{"sslrootcert": config.SSLRootCert, "sslcert": config.SSLCert} {
		if _, err := os.Stat(file); err != nil && file != "" && file != "system" {
			return fmt.Errorf("the option %s names a file that can't be read (%w). Correct its path", name, err)
		}
	}
	return nil
}
