package storage

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// openError says why a database did not open, and what to do about it.
func (a address) openError(err error) error {
	if advice := adviceOn(err); advice != "" {
		return fmt.Errorf("open PostgreSQL at %s: %w. %s", a.hosts, err, advice)
	}
	return fmt.Errorf("open PostgreSQL at %s: %w", a.hosts, err)
}

var adviceByCode = map[pqerror.Code]string{
	pqerror.InvalidPassword:                   "The user or the password is wrong. Percent-encode any special character in them",
	pqerror.InvalidAuthorizationSpecification: "The server does not let this role in. Check its name, sslmode and the server's pg_hba.conf",
	pqerror.InvalidCatalogName:                "Create that database with CREATE DATABASE NAME OWNER ROLE, or correct its name",
	pqerror.InsufficientPrivilege:             "The role lacks a privilege. It has to connect, and to create, change and use the tables: make it the owner of the database and of any tables in it",
	pqerror.TooManyConnections:                "No connection came free. Lower COUNTERSIGN_DATABASE_CONNECTIONS on the nodes, or raise max_connections or the role's limit",
	pqerror.CannotConnectNow:                  "The server is starting or stopping. Try again shortly",
	pqerror.UndefinedObject:                   "An option in the URL is neither libpq's nor a setting of the server's. Check its spelling",
}

func adviceOn(err error) string {
	if refusal, ok := errors.AsType[*pq.Error](err); ok {
		return adviceByCode[refusal.Code]
	}
	switch {
	case errors.Is(err, pq.ErrSSLNotSupported):
		return "The server offers no TLS. Switch it on there or, on a network that you trust, add sslmode=disable"
	case holds[x509.HostnameError](err):
		return "The server's TLS certificate is for another name. Connect by a name that it has"
	case holds[*tls.CertificateVerificationError](err), holds[x509.UnknownAuthorityError](err), holds[x509.CertificateInvalidError](err):
		return "The server's TLS certificate is not trusted. Check its dates, and set sslrootcert to the certificate of whoever signed it"
	case holds[*net.DNSError](err):
		return "Check the host's name"
	case holds[*net.OpError](err), errors.Is(err, io.EOF):
		return "Check the host and the port, that the server is up, and that no firewall is between"
	}
	return ""
}

func holds[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// checkSession finds what a migration would report late, or as a missing table.
func checkSession(ctx context.Context, p *pool) error {
	var readOnly, installed bool
	var schema sql.NullString
	var mayCreate sql.NullBool
	err := p.QueryRowContext(ctx, `SELECT current_setting('transaction_read_only')::bool, to_regclass('reviews') IS NOT NULL,
		current_schema(), has_schema_privilege(current_schema(), 'CREATE')`).Scan(&readOnly, &installed, &schema, &mayCreate)
	switch {
	case err != nil:
		return err
	case readOnly:
		return errors.New("the database is read-only. Name the primary, or list every host and add target_session_attrs=read-write")
	case !schema.Valid:
		return errors.New("the role's search_path names no schema that it may use. Create one, or GRANT USAGE, CREATE ON SCHEMA public TO the role")
	case !installed && !mayCreate.Bool:
		return fmt.Errorf("the role may not create tables. Make it the database's owner, or GRANT CREATE ON SCHEMA %s TO it", schema.String)
	}
	return nil
}
