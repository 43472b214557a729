package conformance

import (
	"database/sql"
	"errors"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/clients/go/publicid"
	"example.com/idgen/daemon/test/internal/harness"
)

// TestCopies covers what a fork is to other languages: a second client with the state of the first.
func TestCopies(t *testing.T) {
	t.Run("go", func(t *testing.T) {
		s := &scene{t: t, driver: startDriver(t, languages[0], socketPath(t))}
		t.Run("do not draw on the lane of the original", func(t *testing.T) {
			s.t, s.driver.t = t, t
			s.serveWithPrefetch(obliging())
			_, last := s.grant(slowLane())
			s.do("copy next").fails("BAD_REQUEST", "copied after its first use")
			s.do("next").is(last + 1)
		})
	})
}

type user struct{}

func (user) PublicIDs() *publicid.Codec {
	return publicid.New("user", "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f")
}

func TestGoTypesGoThroughPostgreSQL(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db, err := sql.Open("pgx", harness.StartPostgres(t).NewDatabase(t))
	check(t, err)
	defer db.Close()
	want, err := new(idgen.Client).NextUUID7(ctx)
	check(t, err)
	_, err = db.ExecContext(ctx, "CREATE TABLE users (id bigint, native uuid, spelled text, raw bytea, absent uuid)")
	check(t, err)
	_, err = db.ExecContext(ctx, "INSERT INTO users VALUES ($1, $2, $3, $4, $5)", publicid.ID[user](1), want, want, want[:], (*idgen.UUID)(nil))
	check(t, err)

	var id publicid.ID[user]
	var native, spelled, raw idgen.UUID
	var absent sql.Null[idgen.UUID]
	var stored string
	check(t, db.QueryRowContext(ctx, "SELECT *, concat_ws(' ', id, native, spelled) FROM users WHERE native = $1", want).
		Scan(&id, &native, &spelled, &raw, &absent, &stored))
	if id != 1 || native != want || spelled != want || raw != want || absent.Valid || stored != "1 "+want.String()+" "+want.String() {
		t.Errorf("want 1 and %v; got %d, %v, %v, %v, %v and %q", want, id, native, spelled, raw, absent, stored)
	}
	for _, column := range []string{"absent", "id", "'sixteen letters!'::text", "'\\x00'::bytea"} {
		err := db.QueryRowContext(ctx, "SELECT "+column+" FROM users").Scan(&native)
		if err == nil || errors.Is(err, sql.ErrNoRows) || native != want {
			t.Errorf("%s was read as %v, %v", column, native, err)
		}
	}
}
