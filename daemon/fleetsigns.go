//go:build unix

package daemon

import (
	"os"

	"github.com/hashicorp/consul/api"
)

// fleetSigns are the environment variables that show a host to be one of several.
var fleetSigns = []string{
	"KUBERNETES_SERVICE_HOST",
	api.HTTPAddrEnvName, api.HTTPTokenEnvName, api.HTTPTokenFileEnvName, api.HTTPAuthEnvName, api.HTTPSSLEnvName,
	api.HTTPCAFile, api.HTTPCAPath, api.HTTPClientCert, api.HTTPClientKey, api.HTTPTLSServerName,
}

// checkDefaultStore refuses to choose the embedded store for a daemon that is probably meant to join a fleet.
func checkDefaultStore(chosen string) error {
	for _, variable := range fleetSigns {
		if chosen == StoreLocal && os.Getenv(variable) != "" {
			return wrong("store", "no store is named, and %s suggests that this host is one of several, whose embedded stores would issue the same values; "+
				"to join a fleet, pass --consul, --store consul or --postgres; for a daemon that runs alone, pass --store local", variable)
		}
	}
	return nil
}
