package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/idgen/daemon/test/internal/harness"
)

const (
	publicKey      = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	otherPublicKey = "6777664e873a122a279b29985b9c41c9d20cc4a8b5168ed5addd7b8e807fed74"
	publicZero     = "user_6ssr9kysf5nk1gqzkny28w5x71" // under publicKey, like the next
	publicOne      = "user_3effpnk8s1mcewvtb7efwb58e2"
)

// public runs `idgen public` with keys in its environment. No daemon is running.
func public(d *harness.Daemon, keys, stdin, line string) harness.Result {
	return d.Exec(harness.Command{Args: strings.Fields("public " + line), Stdin: stdin, Env: []string{"IDGEN_PUBLIC_KEYS=" + keys}})
}

func TestPublicIDsAgreeWithTheKnownAnswers(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	text, err := os.ReadFile(harness.Root(t) + "/protocol/public-ids.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, known := range parseJSON[[]struct{ Key, Prefix, ID, Text string }](t, string(text)) {
		wantOutput(t, public(d, known.Key, "", "encode --prefix "+known.Prefix+" "+known.ID).Stdout, known.Text+"\n")
		wantOutput(t, public(d, known.Key, known.Text, "decode --prefix "+known.Prefix).Stdout, known.ID+"\n")
	}
}

func TestAGeneratedPublicKeyIsNewAndWorks(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	key := d.Run("public", "keygen")
	if !regexp.MustCompile(`^[0-9a-f]{64}\n?$`).MatchString(key) || key == d.Run("public", "keygen") {
		t.Fatalf("got %q", key)
	}
	wantOutput(t, public(d, key, public(d, key, "", "encode --prefix user 5 6").Stdout, "decode --prefix user -").Stdout, "5\n6\n")
}

func TestPublicKeyFilesAreReadAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	fromPowerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(otherPublicKey + "\r\n" + publicKey + "\r\n")
	for _, form := range []string{
		"NEW\nOLD", "\ufeffNEW\r\n\r\nOLD\r\n", fromPowerShell, strings.ToUpper(otherPublicKey) + ", OLD\n",
		"# since May\nNEW # don't lose it\n\n  \"OLD\"\n", "export IDGEN_PUBLIC_KEYS='NEW,OLD'\n",
		"PORT=80\r\n#IDGEN_PUBLIC_KEYS=OLD\r\nIDGEN_PUBLIC_KEYS=OLD\r\nIDGEN_PUBLIC_KEYS = \"NEW\r\nOLD\"\r\nSECRET=x\r\n",
	} {
		flags := " --prefix user --key-file " + writeFile(t, d, "keys", strings.NewReplacer("NEW", otherPublicKey, "OLD", publicKey).Replace(form))
		encoded, decoded := public(d, "ignored", "1", "encode"+flags), public(d, "ignored", publicOne, "decode"+flags)
		if encoded.Stdout != "user_0q60e0nsa3sy4a71tc942h2h9w\n" || decoded.Stdout != "1\n" {
			t.Errorf("%q gave %+v and %+v", form, encoded, decoded)
		}
	}
}

func TestEachLineOfPublicOutputBelongsToItsInput(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	wantOutput(t, public(d, publicKey, "\ufeff0\r\n\r\n \"1\" ", "encode --prefix user").Stdout, publicZero+"\n\n"+publicOne+"\n")
	result := public(d, publicKey, "0\n1.05E+18\n1\n", "encode --prefix user")
	if result.Code != 1 || result.Stdout != publicZero+"\n" || !strings.Contains(result.Stderr, "line 2: this is not an ID") {
		t.Errorf("got %+v", result)
	}
}

func TestPublicFailuresNameTheCauseAndNoKey(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	for _, c := range []struct {
		keys, line string
		code       int
		want       string
	}{
		{"", "encode --prefix user 1", 2, "set IDGEN_PUBLIC_KEYS"},
		{publicKey + "0", "encode --prefix user 1", 2, "key 1 of IDGEN_PUBLIC_KEYS"},
		{publicKey, "encode 1", 2, "--prefix user"},
		{publicKey, "encode 1 --prefix " + publicKey, 2, "lower-case letters"},
		{publicKey, "encode --prefix user --key=" + publicKey, 2, "--key is not a flag"},
		{publicKey, "encode --prefix user 1 --key-file " + publicKey, 2, "no such file"},
		{publicKey, "encode --prefix user 1 --key-file=", 2, "no such file"},
		{publicKey, "encode --prefix user 1 --key-file " + d.Dir, 2, "is a directory"},
		{publicKey, "encode --prefix user 1 --key-file /dev/zero", 2, "too large"},
		{publicKey, "encode --prefix user 1 --key-file " + writeFile(t, d, "empty", "# to do\n"), 2, "holds no key"},
		{publicKey, "encode --prefix user 1 --key-file " + writeFile(t, d, "cut", publicKey+"\n"+publicKey[:40]), 2, "key 2 of"},
		{publicKey, "encode --prefix user " + publicKey, 1, "argument 1: this is not an ID"},
		{publicKey, "encode --prefix user 18446744073709551616", 1, "not an ID"},
		{publicKey, "decode --prefix order " + publicOne, 1, "another prefix than order"},
		{otherPublicKey, "decode --prefix user " + publicOne, 1, "another key"},
		{publicKey, "decode --prefix user " + strings.ToUpper(publicOne), 1, "lower case"},
	} {
		result := public(d, c.keys, "", c.line)
		wantFailure(t, result, c.code, c.want)
		if strings.Contains(result.Stderr, publicKey[8:24]) {
			t.Errorf("%s shows the key: %s", c.line, result.Stderr)
		}
	}
}
