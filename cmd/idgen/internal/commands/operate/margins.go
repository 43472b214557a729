package operate

import (
	"errors"
	"math"
	"net/url"
	"strings"

	"example.com/idgen/cmd/idgen/internal/cli"
)

// marginFlag collects the uses of --margin: a number for all counters, and NAME=N for single ones.
type marginFlag struct {
	general cli.Number
	named   []string
}

// Set implements pflag.Value.
func (m *marginFlag) Set(text string) error {
	name, digits, named := strings.Cut(text, "=")
	if !named {
		return m.general.Set(text)
	}
	if name == "" {
		return errors.New("the name is missing; write NAME=N, as in orders=5000")
	}
	margin := cli.Number{Most: math.MaxInt64}
	if err := margin.Set(digits); err != nil {
		return err
	}
	m.named = append(m.named, name+"="+margin.String())
	return nil
}

func (m *marginFlag) String() string { return "" }

// Type names the value in the help.
func (*marginFlag) Type() string { return "number" }

// query returns the margins as parameters.
func (m *marginFlag) query() url.Values {
	query := url.Values{"counter_margin": m.named}
	if m.general.Given {
		query.Set("margin", m.general.String())
	}
	return query
}
