package consul

import (
	"fmt"
	"strings"
)

// tenancy is the part of a Consul Enterprise cluster that CONSUL_PARTITION and CONSUL_NAMESPACE choose.
type tenancy struct{ partition, namespace string }

// describe returns what follows the address in messages. Each tenancy has records of its own,
// so a daemon that is moved to another must notice that as it would notice another address.
func (t tenancy) describe() string {
	var parts []string
	if t.partition != "" && t.partition != "default" {
		parts = append(parts, fmt.Sprintf("partition %q", t.partition))
	}
	if t.namespace != "" && t.namespace != "default" {
		parts = append(parts, fmt.Sprintf("namespace %q", t.namespace))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
