package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func shippedPolicy(t *testing.T) string {
	t.Helper()
	rules, err := os.ReadFile(filepath.Join(harness.Root(t), "packaging", "consul", "idgen-policy.hcl"))
	must(t, err)
	return string(rules)
}

// newSecured prepares a daemon on the default prefix, which the shipped policy
// names, and returns the file from which it reads its token.
func newSecured(t *testing.T, consul *harness.Consul, token string, flags ...string) (d *harness.Daemon, tokenFile string) {
	d = harness.NewDaemon(t, append(flags, "--consul", consul.Addr, "--log-level", "debug")...)
	tokenFile = filepath.Join(d.Dir, "consul-token")
	writeFile(t, tokenFile, token+"\n")
	d.Env = append(slices.Clip(consul.Env), "CONSUL_HTTP_TOKEN_FILE="+tokenFile)
	return d, tokenFile
}

func wantNoSecret(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%s shows the secret %s", where, secret)
		}
	}
}

func TestShippedPolicySufficesOverTLS(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{ACL: true, TLS: true})
	d, _ := newSecured(t, consul, consul.NewToken(shippedPolicy(t)).SecretID)
	createCounters(t, d.Start().WaitReady())
	newEveryKind(t).drawFrom(d)
	for _, command := range []string{"machines", "sequence advance orders 1000000", "sequence show", "keys show", "fleet raise --lease-ttl 2m", "recover --nothing-lost"} {
		d.Run(strings.Fields(command)...)
	}
	d.Import(d.Run("export"))
	d.Kill()
	d.Start().WaitReady().Stop()

	if sessions, _, err := consul.API.Session().List(nil); err != nil || len(sessions) > 0 {
		t.Errorf("%d sessions are left: %v", len(sessions), err)
	}
	if strings.Contains(strings.ToLower(d.Log()), "denied") {
		t.Error("a right was missing")
	}
}

func TestUnverifiedConsulIsNotUsed(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{TLS: true})
	d, _ := newSecured(t, consul, "")
	d.Env = slices.DeleteFunc(d.Env, func(variable string) bool {
		return strings.HasPrefix(variable, "CONSUL_CACERT=") || strings.HasPrefix(variable, "CONSUL_HTTP_TOKEN_FILE=")
	})
	waitNotReady(t, d.Start(), "certificate")
	d.Stop()

	// Consul's own client takes a value that it cannot parse for "false".
	d.Env = append(d.Env, "CONSUL_HTTP_SSL_VERIFY=yes")
	wantNoStart(t, d, "CONSUL_HTTP_SSL_VERIFY")
}

func TestRotatedTokenFileIsPickedUp(t *testing.T) {
	t.Parallel()
	const ttl = 6 * time.Second
	consul := harness.StartConsul(t, harness.ConsulOptions{ACL: true, TLS: true})
	old, fresh := consul.NewToken(shippedPolicy(t)), consul.NewToken(shippedPolicy(t))
	d, tokenFile := newSecured(t, consul, old.SecretID, "--lease-ttl", ttl.String())
	l := startLoad(t, d.Start().WaitReady(), newLedger(t), ids(10))

	writeFile(t, tokenFile+".new", fresh.SecretID)
	must(t, os.Rename(tokenFile+".new", tokenFile))
	_, err := consul.API.ACL().TokenDelete(old.AccessorID, nil)
	must(t, err)
	l.waitAnswered(time.Now().Add(ttl), 5)
	wantNoError(t, l.stop())
	wantNoSecret(t, "the log", d.Log(), old.SecretID, fresh.SecretID)
}

func TestMissingRightIsReportedAsSuch(t *testing.T) {
	t.Parallel()
	const sessions, keys = `session_prefix "" { policy = "write" }`, `key_prefix "idgen/" { policy = "write" }`
	for name, rules := range map[string]string{
		"sessions":         keys,
		"keys":             sessions,
		"writing keys":     sessions + ` key_prefix "idgen/" { policy = "read" }`,
		"writing machines": sessions + keys + ` key_prefix "idgen/machines/" { policy = "read" }`,
		"reading machines": sessions + keys + ` key_prefix "idgen/machines/" { policy = "deny" }`,
		"an unknown token": "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			consul := harness.StartConsul(t, harness.ConsulOptions{ACL: true})
			good, lacking := consul.NewToken(shippedPolicy(t)).SecretID, "7e57ab1e-0000-4000-8000-000000000000"
			if rules != "" {
				lacking = consul.NewToken(rules).SecretID
			}
			founder, _ := newSecured(t, consul, good)
			founder.Start().WaitReady()
			d, tokenFile := newSecured(t, consul, lacking)
			reason := waitNotReady(t, d.Start(), "token").Reason
			if !regexp.MustCompile(`(?i)denied|ACL`).MatchString(reason) {
				t.Errorf("the reason does not name the cause: %s", reason)
			}
			_, err := d.Dial().IDs(1)
			wantRefusal(t, err, protocol.NoLease, "token")
			said := fmt.Sprint(reason, err, d.Log())
			if regexp.MustCompile(`(?i)no free|no number is free|is held by`).MatchString(said) {
				t.Errorf("it blames the numbers: %s", said)
			}
			wantNoSecret(t, "the reason or the log", said, lacking)

			writeFile(t, tokenFile, good)
			nextID(t, d.WaitReady().Dial())
		})
	}
}

// poolSecret returns the secret of the one pool in an export, in each form in which it might leak.
func poolSecret(t *testing.T, export string) []string {
	t.Helper()
	match := regexp.MustCompile(`"secret":\s*"([^"]{16,})"`).FindStringSubmatch(export)
	if match == nil {
		t.Fatalf("the export holds no secret: %s", export)
	}
	raw, err := base64.StdEncoding.DecodeString(match[1])
	must(t, err)
	return []string{hex.EncodeToString(raw), base64.RawStdEncoding.EncodeToString(raw), strings.Trim(fmt.Sprintf("%d", raw), "[]")}
}

func TestSecretsAppearOnlyInExport(t *testing.T) {
	t.Parallel()
	const consulToken = "5ec2e7ed-1111-4222-8333-444444444444"
	proxy, fleet := newFleet(t).Proxied(t)
	d, tcp := newOnTCP(t, fleet.Flags("--http-ids", "--log-level", "debug", "--lease-ttl", "6s")...)
	d.Env = []string{"CONSUL_HTTP_TOKEN=" + consulToken}
	shown := map[string]string{"the creation": d.Start().WaitReady().Run("keys", "create", "links", "--json")}
	createCounters(t, d)
	export := d.Run("export")
	secrets := append(poolSecret(t, export), consulToken, httpToken)

	for _, path := range append([]string{"/metrics", "/v1/keys/links/next"}, showingRoutes...) {
		shown[path] = d.HTTP().Get(path).Body + tcp.Get(path).Body
	}
	for _, command := range []string{"keys show", "keys show --json", "keys create links", "keys create links --length 7", "status", "recover"} {
		shown[command] = fmt.Sprint(d.Try(strings.Fields(command)...))
	}
	other := harness.StartDaemon(t)
	createCounters(t, other)
	shown["a refused import"] = fmt.Sprint(other.Exec(harness.Command{Args: []string{"import"}, Stdin: export}), other.Log())

	proxy.Refuse()
	shown["an outage"] = fmt.Sprint(waitNotReady(t, d, fleet.Store()), d.Try("keys", "show"))
	proxy.Heal()
	d.WaitReady().Stop()
	shown["the log"] = d.Log() + d.Stdout()
	for where, text := range shown {
		wantNoSecret(t, where, text, secrets...)
	}
	wantJSONLines(t, d.Log())

	// These files are where a pool is kept, secret and all, so they must be private.
	for _, path := range []string{filepath.Join(d.StateDir, "state.json"), filepath.Join(other.StateDir, "store.json")} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
}

func wantJSONLines(t *testing.T, log string) {
	t.Helper()
	if log == "" {
		t.Error("the log is empty")
	}
	for line := range strings.Lines(log) {
		var entry struct{ Level, Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level == "" || entry.Msg == "" {
			t.Errorf("not a JSON log entry (%v): %s", err, line)
		}
	}
}

func TestLogReportsChangesOfStateAndNotRequests(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := harness.StartDaemon(t, store...)
		conn, web := d.Dial(), d.HTTP()
		const rounds = 100
		for range rounds {
			nextID(t, conn)
			_, err := conn.Sequence("\"\n", 1)
			wantRefusal(t, err, protocol.BadRequest)
			getValues(t, web, "/v1/ids")
			web.Get("/absent")
		}
		d.Stop()
		wantJSONLines(t, d.Log())
		if lines := strings.Count(d.Log(), "\n"); lines > rounds/4 {
			t.Errorf("the log has %d lines", lines)
		}
		if store == nil {
			wantMentions(t, d.Log(), "--machines")
		}
	})
}
