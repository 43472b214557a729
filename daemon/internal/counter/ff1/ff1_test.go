package ff1

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

const (
	nistKey   = "2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94"
	base36    = "0123456789abcdefghijklmnopqrstuvwxyz"
	base64url = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
)

func newCipher(tb testing.TB, keyBits int, tweak string, radix, length int) *Cipher {
	tb.Helper()
	key, _ := hex.DecodeString(nistKey[:keyBits/4])
	c, err := New(key, []byte(tweak), radix, length)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func spelled(numerals []byte, characters string) string {
	text := make([]byte, len(numerals))
	for i, numeral := range numerals {
		text[i] = characters[numeral]
	}
	return string(text)
}

func TestNISTSamples(t *testing.T) {
	for i, sample := range []struct {
		keyBits int
		tweak   string
		radix   int
		want    string
	}{
		{128, "", 10, "2433477484"},
		{128, "9876543210", 10, "6124200773"},
		{128, "7777pqrs777", 36, "a9tv40mll9kdu509eum"},
		{192, "", 10, "2830668132"},
		{192, "9876543210", 10, "2496655549"},
		{192, "7777pqrs777", 36, "xbj3kv35jrawxv32ysr"},
		{256, "", 10, "6657667009"},
		{256, "9876543210", 10, "1001623463"},
		{256, "7777pqrs777", 36, "xs8a0azh2avyalyzuwd"},
	} {
		// Every sample encrypts the numerals 0, 1, 2 and so on.
		numerals := make([]byte, len(sample.want))
		for j := range numerals {
			numerals[j] = byte(j)
		}
		newCipher(t, sample.keyBits, sample.tweak, sample.radix, len(numerals)).Encrypt(numerals)
		if got := spelled(numerals, base36); got != sample.want {
			t.Errorf("sample %d: got %s, want %s", i+1, got, sample.want)
		}
	}
}

func TestAppendKeysAgreesWithEncrypt(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		radix := rapid.SampledFrom([]int{10, 32, 62, 64}).Draw(r, "radix")
		length := rapid.IntRange(6, 10).Draw(r, "length")
		count := rapid.IntRange(0, 3*batchSize).Draw(r, "count")
		first := rapid.Uint64Max(power(uint64(radix), length)-uint64(count)).Draw(r, "first")
		prefix := rapid.SampledFrom([]string{"", "x-"}).Draw(r, "prefix")
		c := newCipher(t, 256, rapid.String().Draw(r, "tweak"), radix, length)

		want := "kept\n"
		numerals := make([]byte, length)
		for i := range uint64(count) {
			for j, rest := length-1, first+i; j >= 0; j, rest = j-1, rest/uint64(radix) {
				numerals[j] = byte(rest % uint64(radix))
			}
			c.Encrypt(numerals)
			want += prefix + spelled(numerals, base64url) + "\n"
		}
		if got := string(c.AppendKeys([]byte("kept\n"), first, count, prefix, base64url)); got != want {
			r.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestConcurrentCallsCoverTheDomainOnce(t *testing.T) {
	c := newCipher(t, 256, "", 10, 6)
	var parts [4][]byte
	const each = minDomain / len(parts)
	var group sync.WaitGroup
	for i := range parts {
		group.Go(func() { parts[i] = c.AppendKeys(nil, uint64(i*each), each, "", base36) })
	}
	group.Wait()
	seen, total := make([]bool, minDomain), 0
	for key := range strings.FieldsSeq(string(bytes.Join(parts[:], nil))) {
		number, err := strconv.Atoi(key)
		if err != nil || len(key) != 6 || seen[number] {
			t.Fatalf("the key %q is malformed or repeated", key)
		}
		seen[number] = true
		total++
	}
	if total != minDomain {
		t.Fatalf("got %d keys, want %d", total, minDomain)
	}
}

func TestNewRefuses(t *testing.T) {
	for _, bad := range []struct {
		keySize, radix, length int
		want                   string
	}{
		{15, 10, 6, "key size"},
		{16, 10, 5, "1,000,000"},
		{16, 64, 3, "1,000,000"},
		{16, 64, -1, "1,000,000"},
		{16, 1, 30, "radix"},
		{16, 257, 4, "radix"},
		{16, 64, 21, "63 bits"},
	} {
		if _, err := New(make([]byte, bad.keySize), nil, bad.radix, bad.length); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%+v: got %v", bad, err)
		}
	}
}

func TestInputOutsideTheDomainPanics(t *testing.T) {
	c := newCipher(t, 128, "", 10, 6)
	for name, call := range map[string]func(){
		"past the end":  func() { c.AppendKeys(nil, minDomain-1, 2, "", base36) },
		"wrapping":      func() { c.AppendKeys(nil, 1<<64-1, 2, "", base36) },
		"short":         func() { c.Encrypt(make([]byte, 5)) },
		"large numeral": func() { c.Encrypt([]byte{0, 0, 0, 0, 0, 10}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}

func TestAppendKeysDoesNotAllocatePerKey(t *testing.T) {
	c := newCipher(t, 256, "", 64, 6)
	buffer := make([]byte, 0, 7000)
	// The race detector makes a sync.Pool drop items, so one allocation a call is allowed.
	if allocations := testing.AllocsPerRun(20, func() { c.AppendKeys(buffer, 0, 1000, "", base64url) }); allocations > 1 {
		t.Fatalf("%v allocations for 1,000 keys", allocations)
	}
}

func BenchmarkAppendKeys(b *testing.B) {
	c := newCipher(b, 256, "", 64, 6)
	var buffer []byte
	for b.Loop() {
		buffer = c.AppendKeys(buffer[:0], 12345, 1000, "", base64url)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/key")
}
