package service

import (
	"context"
	"fmt"
	"strings"

	"example.com/idgen/protocol"
)

// awaitDaemons waits until the other daemons have dropped the blocks that a change has ended. Its warning names those that did not say so.
func (s *Service) awaitDaemons(ctx context.Context) (warnings []string, err error) {
	const mostNamed = 20
	unreached, err := s.counters.AwaitDaemons(ctx)
	if err != nil {
		return nil, protocol.Errorf(protocol.Store,
			"the change is stored, but it is not known whether the other daemons obey it yet: %v; they will once they reach the store", err)
	}
	if len(unreached) == 0 {
		return nil, nil
	}
	var names []string
	for _, daemon := range unreached[:min(len(unreached), mostNamed)] {
		names = append(names, fmt.Sprintf("%s (number %d)", daemon.Host, daemon.Number))
	}
	if more := len(unreached) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return []string{"these daemons have not confirmed the change, and may serve the values that they hold until they next read the store: " +
		strings.Join(names, ", ") + "; see `idgen machines`"}, nil
}
