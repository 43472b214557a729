package httpapi

import (
	"context"
	"time"

	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/protocol"
)

// The routes here show and manage sequences and pools.

const (
	defaultScopesPerPage = 1000
	mostPerPage          = 10_000
)

// scoped runs a route with NAME/SCOPE as its name if the request has a scope.
func scoped(handle func(call) error) func(call) error {
	return func(c call) error {
		if c.QueryArgs().Has("scope") {
			scope := string(c.QueryArgs().Peek("scope"))
			if err := protocol.CheckScope(scope); err != nil {
				return err
			}
			c.name += "/" + scope
		}
		return handle(c)
	}
}

// replyWithPage is reply for a list. Without a limit in the request, a page has fallback entries, or all if that is 0.
func replyWithPage[T any](c call, fallback uint64, ask func(context.Context, service.Page) (T, error)) error {
	limit, err := c.number("limit", fallback, 1, mostPerPage)
	if err != nil {
		return err
	}
	page := service.Page{Prefix: string(c.QueryArgs().Peek("prefix")), After: string(c.QueryArgs().Peek("after")), Limit: int(limit)}
	if page.Prefix != "" && protocol.CheckScope(page.Prefix) != nil {
		return protocol.Errorf(protocol.BadRequest, "no name can start with %.80q; give the first characters of a name, without a wildcard", page.Prefix)
	}
	if page.Limit == 0 {
		if err := c.lists.enter(time.Now().Add(turnWait)); err != nil {
			return err
		}
		defer c.lists.leave()
	}
	return reply(c, func(ctx context.Context) (T, error) { return ask(ctx, page) })
}

func (c call) sequences() error { return replyWithPage(c, 0, c.service.Sequences) }
func (c call) pools() error     { return replyWithPage(c, 0, c.service.Pools) }

func (c call) scopes() error {
	return replyWithPage(c, defaultScopesPerPage, func(ctx context.Context, page service.Page) (protocol.Sequences, error) {
		return c.service.Scopes(ctx, c.name, page)
	})
}

func (c call) showSequence() error {
	return reply(c, func(ctx context.Context) (protocol.Sequence, error) { return c.service.ShowSequence(ctx, c.name) })
}

func (c call) showPool() error {
	return reply(c, func(ctx context.Context) (protocol.Pool, error) { return c.service.ShowPool(ctx, c.name) })
}

func (c call) createSequence() error { return replyTo(c, c.service.CreateSequence) }
func (c call) createPool() error     { return replyTo(c, c.service.CreatePool) }
func (c call) setPool() error        { return replyTo(c, c.service.SetPool) }

func (c call) setSequence() error {
	if c.QueryArgs().Has("scope") {
		return protocol.Errorf(protocol.BadRequest, "a scope has the settings of its sequence; leave the scope out to change those of all")
	}
	return replyTo(c, c.service.SetSequence)
}

func (c call) deleteSequence() error {
	return reply(c, func(ctx context.Context) (protocol.Deleted, error) {
		return c.service.Delete(ctx, sequence.KindOf(c.name), c.name)
	})
}

func (c call) deletePool() error {
	if len(c.URI().QueryString()) > 0 {
		return protocol.Errorf(protocol.BadRequest, "nothing was deleted: this route takes no parameters, and deletes the whole pool")
	}
	return reply(c, func(ctx context.Context) (protocol.Deleted, error) { return c.service.Delete(ctx, keys.Kind, c.name) })
}

func (c call) advance() error {
	return replyTo(c, func(ctx context.Context, name string, to *protocol.Advance) (protocol.Sequence, error) {
		if to == nil {
			return protocol.Sequence{}, protocol.Errorf(protocol.BadRequest, `the body is empty; send the value to pass, as in {"value":"1000"}`)
		}
		return c.service.AdvanceSequence(ctx, name, to.Value)
	})
}

func (c call) apply() error {
	dryRun, err := c.flag("dry_run")
	if err != nil {
		return err
	}
	return replyTo(c, func(ctx context.Context, _ string, declaration protocol.Declaration) (protocol.Applied, error) {
		return c.service.Apply(ctx, declaration, !dryRun)
	})
}
