package values

import (
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
)

// mostPerPage is the highest limit that the daemon takes.
const mostPerPage = 10_000

// pageFlags are the flags that select part of a list.
type pageFlags struct {
	prefix, after *string
	limit         *cli.Number
}

func addPageFlags(command *cobra.Command) pageFlags {
	return pageFlags{
		prefix: command.Flags().String("prefix", "", "list only names that start with this `text`"),
		after:  command.Flags().String("after", "", "list only names that sort above this `name`"),
		limit:  cli.AddNumber(command, "limit", "", cli.Number{Least: 1, Most: mostPerPage}, "list at most so many (default all, or 1000 scopes)"),
	}
}

// query returns the flags that were given as the end of a URL, which is empty if none was.
func (p pageFlags) query() string {
	query := url.Values{}
	for name, value := range map[string]string{"prefix": *p.prefix, "after": *p.after} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if p.limit.Given {
		query.Set("limit", p.limit.String())
	}
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}

// showOne prints the sequence, scope or pool at path.
func showOne[T any](r *cli.Remote, path string, page pageFlags, table func(io.Writer, ...T)) error {
	if page.query() != "" {
		return cli.Usagef("--prefix, --after and --limit are for lists; leave them out to show a single one")
	}
	var one T
	if err := r.API().Get(r.Command.Context(), path, &one); err != nil {
		return err
	}
	return cli.Report(r.Command, r.JSON, one, func(out io.Writer) { table(out, one) })
}

// showPage prints a page of the list at path. contents returns its items, and where the next page begins, if there is one.
func showPage[T, List any](r *cli.Remote, path string, page pageFlags, contents func(List) ([]T, string), table func(io.Writer, ...T)) error {
	var list List
	if err := r.API().Get(r.Command.Context(), path+page.query(), &list); err != nil {
		return err
	}
	items, nextAfter := contents(list)
	err := cli.Report(r.Command, r.JSON, list, func(out io.Writer) { table(out, items...) })
	if nextAfter != "" && !r.JSON {
		cli.Note(r.Command, "there are more; go on with --after %s", nextAfter)
	}
	return err
}
