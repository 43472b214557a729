package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// CheckSchema refuses a name that PostgreSQL would fold, shorten or keep for itself.
func CheckSchema(schema string) error {
	if valid, _ := regexp.MatchString(`^[a-z_][a-z0-9_]{0,62}$`, schema); !valid || strings.HasPrefix(schema, "pg_") {
		return fmt.Errorf("%q is not a valid schema: use up to 63 small letters, digits and '_', starting with neither a digit nor pg_, as in idgen_orders", schema)
	}
	return nil
}

// parseURL reads the URL, the PG* variables and the files that they name. Its errors quote no part of the URL.
func parseURL(url string, timeout time.Duration) (*pgconn.Config, error) {
	const example = "postgres://idgen@db.example.com:5432/app"
	scheme, rest, isURL := strings.Cut(url, "://")
	if !isURL || scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("this is not a PostgreSQL URL; write one such as " + example)
	}
	// Otherwise a part of the password would pass for the host or the database, which messages show.
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return nil, errors.New("the URL has an '@' that does not end the user and password; within a value, write '@' as %40, '/' as %2F and '?' as %3F")
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("%s; check the PG* variables and the URL, which should look like %s", parseFault(err), example)
	}
	// Each address gets this long, which leaves time for a second one.
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, timeout/2)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "idgen")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.ValidateConnect = refuseStandby
	return config, nil
}

// parseFault returns the kind of a fault without its details, since pgx cannot find the password in every malformed URL.
func parseFault(err error) string {
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return file.Error()
	}
	if parse, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parse.ConnString = ""
		kind, _, _ := strings.Cut(strings.TrimPrefix(parse.Error(), "cannot parse ``: "), " (")
		return kind
	}
	return "the settings cannot be read"
}

// refuseStandby makes a connection go on to the next of several hosts.
func refuseStandby(ctx context.Context, conn *pgconn.PgConn) error {
	result := conn.ExecParams(ctx, "SELECT WHERE pg_is_in_recovery()", nil, nil, nil, nil).Read()
	if result.Err == nil && len(result.Rows) > 0 {
		return errStandby
	}
	return result.Err
}

// describe returns the hosts and the database, as in db1:5432,db2:5432/app.
func describe(config *pgconn.Config) string {
	hosts := []string{net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))}
	for _, fallback := range config.Fallbacks {
		// A host appears twice if it is tried with and without TLS.
		if host := net.JoinHostPort(fallback.Host, strconv.Itoa(int(fallback.Port))); host != hosts[len(hosts)-1] {
			hosts = append(hosts, host)
		}
	}
	return strings.Join(hosts, ",") + "/" + cmp.Or(config.Database, config.User)
}
