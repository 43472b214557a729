package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/idgen/daemon/internal/store"
)

// PostgreSQL's codes for errors.
const (
	invalidAuthorization  = "28000"
	invalidPassword       = "28P01"
	undefinedSchema       = "3F000"
	insufficientPrivilege = "42501"
	undefinedFunction     = "42883"
	undefinedTable        = "42P01"
	tooManyConnections    = "53300"
)

var errStandby = errors.New("the server is a standby, whose data may be behind; give the address of the primary, or list all the hosts in the URL")

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// isUnprepared reports whether an error comes of a schema that Prepare has not filled, or that has been dropped.
func isUnprepared(err error) bool {
	return hasCode(err, undefinedSchema, undefinedFunction, undefinedTable)
}

// explain words an error of pgx for an operator. Those hold no password.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	text := strings.Join(strings.Fields(err.Error()), " ")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		text = refusal.Message
	}
	switch {
	case errors.Is(err, errStandby):
		return fmt.Errorf("cannot use PostgreSQL at %s: %w", s.address, errStandby)
	case hasCode(err, invalidAuthorization, invalidPassword):
		return fmt.Errorf("%w by PostgreSQL at %s (%s); check the user, the password (in the URL, PGPASSWORD or PGPASSFILE) and the server's pg_hba.conf",
			store.ErrDenied, s.address, text)
	case hasCode(err, insufficientPrivilege):
		return fmt.Errorf("%w by PostgreSQL at %s (%s); grant the role USAGE on the schema %[4]s, and SELECT, INSERT and UPDATE on %[4]s.records",
			store.ErrDenied, s.address, text, s.schema)
	case isUnprepared(err):
		return fmt.Errorf("the schema %s is missing or incomplete in PostgreSQL at %s (%s); `idgen init` creates it, on PostgreSQL 13 or later",
			s.schema, s.address, text)
	case hasCode(err, tooManyConnections):
		return fmt.Errorf("no connection to PostgreSQL at %s (%s); each daemon holds up to %d, so raise the limit or use PgBouncer",
			s.address, text, maxConnections)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer from PostgreSQL at %s within %v", s.address, s.timeout)
	}
	return fmt.Errorf("no usable answer from PostgreSQL at %s: %.300s", s.address, text)
}
