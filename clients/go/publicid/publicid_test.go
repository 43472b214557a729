package publicid

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

const (
	key      = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	otherKey = "6777664e873a122a279b29985b9c41c9d20cc4a8b5168ed5addd7b8e807fed74"
	userOne  = "user_3effpnk8s1mcewvtb7efwb58e2" // the ID 1 under key
)

func TestKnownAnswers(t *testing.T) {
	var answers []struct {
		Key, Prefix, Text string
		ID                uint64 `json:",string"`
	}
	text, err := os.ReadFile("../../../protocol/public-ids.json")
	if err := errors.Join(err, json.Unmarshal(text, &answers)); err != nil || len(answers) == 0 {
		t.Fatal(err)
	}
	for _, want := range answers {
		codec := New(want.Prefix, want.Key)
		text, encodeErr := codec.EncodeUint64(want.ID)
		id, decodeErr := codec.DecodeUint64(want.Text)
		if text != want.Text || id != want.ID || encodeErr != nil || decodeErr != nil {
			t.Errorf("want %v; got %s, %v and %d, %v", want, text, encodeErr, id, decodeErr)
		}
	}
}

func TestDecodingInvertsEncodingAndNoChangeIsAccepted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		codec, id := New([]string{"a", "line_item", strings.Repeat("z", 63)}[round%3], key), random.Uint64()>>random.IntN(64)
		text, _ := codec.EncodeUint64(id)
		if got, err := codec.DecodeUint64(text); got != id || err != nil {
			t.Fatalf("%d became %s, and that %d, %v", id, text, got, err)
		}
		if round >= 9 {
			continue
		}
		for at := range len(text) {
			changes := []string{text[:at] + text[at+1:]}
			for character := range rune(256) {
				changes = append(changes, text[:at]+string(character)+text[at+1:], text[:at]+string(character)+text[at:], text+string(character))
			}
			for _, changed := range changes {
				if _, err := codec.DecodeUint64(changed); changed != text && !errors.Is(err, ErrInvalid) {
					t.Fatalf("%q, which was %s, gave %v", changed, text, err)
				}
			}
		}
	}
}

func TestEachRefusalHasOneKind(t *testing.T) {
	suffix := strings.TrimPrefix(userOne, "user_")
	for text, want := range map[string]error{
		"": ErrMalformed, "1": ErrMalformed, suffix: ErrMalformed, "_" + suffix: ErrMalformed, "user__" + suffix: ErrMalformed,
		"User_" + suffix: ErrMalformed, "user_" + strings.ToUpper(suffix): ErrMalformed, userOne + "\n": ErrMalformed,
		"user_b" + suffix[1:]: ErrMalformed, // the same 128 bits, if the two above them were dropped
		"order_" + suffix:     ErrWrongPrefix, "super_" + userOne: ErrWrongPrefix,
		"user_4" + suffix[1:]: ErrWrongTag, "user_01sbqz4g0ngp3g8bxe72jnw0y4": ErrWrongTag, // an order's
	} {
		_, err := New("user", key).Decode(text)
		for _, kind := range []error{ErrMalformed, ErrWrongPrefix, ErrWrongTag, ErrConfig} {
			if errors.Is(err, kind) != errors.Is(want, kind) || !errors.Is(err, ErrInvalid) {
				t.Errorf("%q gave %v, want %v", text, err, want)
			}
		}
	}
}

func TestSignedCallsRefuseWhatDoesNotFit(t *testing.T) {
	codec := New("user", key)
	if text, err := codec.Encode(-1); err == nil {
		t.Errorf("-1 became %s", text)
	}
	text, _ := codec.EncodeUint64(1 << 63)
	if id, err := codec.Decode(text); !errors.Is(err, ErrInvalid) {
		t.Errorf("2^63 came back as %d, %v", id, err)
	}
}

func TestTheFirstKeyEncodesAndAllDecode(t *testing.T) {
	codec := New("user")
	t.Setenv(KeysVariable, " "+strings.ToUpper(otherKey)+",\n"+key+"\n") // after New, but before the first use
	text, _ := codec.Encode(1)
	if id, err := codec.Decode(userOne); id != 1 || err != nil || text != "user_0q60e0nsa3sy4a71tc942h2h9w" {
		t.Errorf("got %s, and %d, %v", text, id, err)
	}
}

func TestABadSetUpIsNoInvalidIDAndShowsNoKey(t *testing.T) {
	t.Setenv(KeysVariable, " , ")
	for i, codec := range []*Codec{
		New("user"), New("user", ""), New("user", key[2:]), New("user", key, key+"00"), New("user", key[1:]+"g"), New(key, "user"),
		New("", key), New("User", key), New("user_", key), New("us3r", key), New(strings.Repeat("a", 64), key),
	} {
		_, encodeErr := codec.Encode(1)
		_, decodeErr := codec.Decode("nonsense")
		for _, err := range []error{codec.Err(), encodeErr, decodeErr} {
			if !errors.Is(err, ErrConfig) || errors.Is(err, ErrInvalid) || strings.Contains(err.Error(), key[8:16]) {
				t.Errorf("codec %d gave %v", i, err)
			}
		}
	}
	codec := New("user", key)
	shown := fmt.Sprintf("%v %[1]v %+[2]v %#[2]v", codec, *codec)
	if codec.Err() != nil || strings.Contains(shown, key[8:16]) || strings.Contains(shown, "1 2 3") || strings.Contains(shown, "0x1, 0x2") {
		t.Errorf("a codec prints as %s", shown)
	}
}

type user struct {
	ID      ID[user]
	Friends map[ID[user]]bool `json:",omitempty"`
}

func (user) PublicIDs() *Codec { return New("user") }

func TestAnIDIsPublicInAllText(t *testing.T) {
	t.Setenv(KeysVariable, key)
	const want = `{"ID":"` + userOne + `","Friends":{"` + userOne + `":true}}`
	text, err := json.Marshal(user{1, map[ID[user]]bool{1: true}})
	var got user
	if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || string(text) != want || got.ID != 1 || !got.Friends[1] {
		t.Errorf("got %s and %v, %v", text, got, err)
	}
	for _, bad := range []string{`2`, `"2"`, `"order_01sbqz4g0ngp3g8bxe72jnw0y4"`} {
		if err := json.Unmarshal([]byte(`{"ID":`+bad+`}`), &got); err == nil || got.ID != 1 {
			t.Errorf("%s gave %d, %v", bad, got.ID, err)
		}
	}
	if printed := fmt.Sprint(got.ID); printed != userOne {
		t.Errorf("it prints as %s", printed)
	}

	t.Setenv(KeysVariable, "")
	if _, err := json.Marshal(got); !errors.Is(err, ErrConfig) || !strings.Contains(got.ID.String(), "there is no key") {
		t.Errorf("without a key, got %v and %v", err, got.ID)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(userOne)
	f.Add("line_item_2yjrdcvdqw8ezastxycan8c6ga")
	codec := New("user", key)
	f.Fuzz(func(t *testing.T, text string) {
		if prefix, high, low, ok := parse(text); ok && prefix+"_"+spell(high, low) != text {
			t.Fatalf("%q is a second spelling", text)
		}
		id, err := codec.DecodeUint64(text)
		if again, _ := codec.EncodeUint64(id); err == nil && again != text || err != nil && !errors.Is(err, ErrInvalid) {
			t.Fatalf("%q gave %d, %v", text, id, err)
		}
	})
}
