package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// secure makes the agent speak HTTPS on port, and returns a client's settings.
// One self-signed certificate serves as the authority's, the server's and the client's.
func (c *Consul) secure(port int) *tls.Config {
	c.t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(c.t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "idgen test"},
		NotBefore:             time.Now().Add(-24 * time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(c.t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	must(c.t, err)
	certPath, keyPath := filepath.Join(c.dir, "cert.pem"), filepath.Join(c.dir, "key.pem")
	must(c.t, os.WriteFile(certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	must(c.t, os.WriteFile(keyPath, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600))

	c.args = append(c.args, "-hcl", fmt.Sprintf(
		"ports{http=-1,https=%d} verify_incoming_https=true ca_file=%[2]q cert_file=%[2]q key_file=%q", port, certPath, keyPath))
	c.Env = []string{"CONSUL_HTTP_SSL=true", "CONSUL_CACERT=" + certPath,
		"CONSUL_CLIENT_CERT=" + certPath, "CONSUL_CLIENT_KEY=" + keyPath}

	pair, err := tls.LoadX509KeyPair(certPath, keyPath)
	must(c.t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}
}
