package postgres

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// statement is SQL with its arguments in binary format.
type statement struct {
	sql  string
	args [][]byte
}

// settingsSQL overrides the server's defaults for one transaction. It also asks whether the server is a standby,
// since a pooler may change servers under a connection.
const settingsSQL = `SELECT pg_is_in_recovery(), set_config('search_path', $1, true), set_config('statement_timeout', $2, true),
	set_config('synchronous_commit', 'on', true)`

var binaryFormat = []int16{1}

// run executes a statement as a transaction of its own, and shows each row to visit, which may be nil and must not keep the row.
func (s *Store) run(ctx context.Context, st statement, visit func(row [][]byte) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	for {
		conn, wasIdle, err := s.pool.borrow(ctx)
		if err != nil {
			return err
		}
		answered, err := s.exchange(ctx, conn, st, visit)
		lost := conn.IsClosed()
		switch {
		case errors.Is(err, errStandby):
			_ = conn.Close(ctx) // The name may lead to the primary next time.
		case !lost && conn.TxStatus() != 'I' && conn.Exec(ctx, "ROLLBACK").Close() != nil:
			_ = conn.Close(ctx)
		}
		s.pool.giveBack(conn)
		if lost {
			s.pool.closeIdle() // Whatever ended or silenced one connection has probably done so to the other.
		}
		// A restart of the server shows only when an idle connection is used. Sending a commit
		// again is safe, because it conflicts with its own first try if that has landed.
		if err == nil || !lost || !wasIdle || answered || ctx.Err() != nil {
			return err
		}
	}
}

// exchange sends the whole transaction at once, so that the server never holds a lock while it waits for this process.
// It reports whether the server began to answer.
func (s *Store) exchange(ctx context.Context, conn *pgconn.PgConn, st statement, visit func(row [][]byte) error) (answered bool, err error) {
	var batch pgconn.Batch
	for _, part := range []statement{
		{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"},
		{settingsSQL, [][]byte{[]byte(s.schema), strconv.AppendInt(nil, s.timeout.Milliseconds(), 10)}},
		st,
		{sql: "COMMIT"},
	} {
		batch.ExecParams(part.sql, part.args, nil, binaryFormat, binaryFormat)
	}
	results := conn.ExecBatch(ctx, &batch)
	for results.NextResult() {
		rows := results.ResultReader()
		for rows.NextRow() {
			switch {
			case !answered: // The first row is that of the settings.
				if answered = true; rows.Values()[0][0] != 0 {
					err = errStandby
				}
			case err == nil && visit != nil:
				err = visit(rows.Values())
			}
		}
		_, _ = rows.Close() // results.Close reports the same error.
	}
	return answered, cmp.Or(err, results.Close())
}
