package canon_test

import (
	"math"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bobr/lib/canon"
)

type step struct {
	Name    string `json:"name"`
	Retries uint8  `json:"retries" canon:"optional"`
}

func (s *step) SetDefaults() { s.Retries = 3 }

type common struct {
	Weight float64 `json:"weight"`
}

type job struct {
	common
	Steps   []step          `json:"steps"`
	ByName  map[string]int8 `json:"by_name,omitempty"`
	Parent  *string         `json:"parent" canon:"optional"`
	Config  canon.Value     `json:"config,omitempty"`
	Address netip.Addr      `json:"address,omitzero"`
	Ignored bool            `json:"-"`
}

func TestStructsRoundTrip(t *testing.T) {
	var j job
	err := canon.Unmarshal([]byte(`{"weight":2,"steps":[{"name":"<é>"}],"by_name":{"b":-1,"\n":2,"#":3},"config":{"z":1.0,"a":null},"address":"::1"}`), &j)
	if err != nil {
		t.Fatal(err)
	}
	want := `{"address":"::1","by_name":{"\n":2,"#":3,"b":-1},"config":{"a":null,"z":1.0},"parent":null,"steps":[{"name":"<é>","retries":3}],"weight":2.0}`
	if diff := cmp.Diff(want, string(canon.MustMarshal(j))); diff != "" {
		t.Error(diff)
	}
	if got := string(canon.MustMarshal(job{})); got != `{"parent":null,"steps":[],"weight":0.0}` {
		t.Errorf("the zero value gave %s", got)
	}
}

func TestDecodingIsStrict(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                                    `expected an object, found an array`,
		`{"steps":[]}`:                          `missing member "weight"`,
		`{"steps":[],"Weight":1}`:               `unknown member "Weight"`,
		`{"weight":"1","steps":[]}`:             `$.weight: expected a number, found a string`,
		`{"weight":1,"steps":null}`:             `$.steps: expected an array, found null`,
		`{"weight":1,"steps":[{"name":""},{}]}`: `$.steps[1]: missing member "name"`,
		`{"steps":[{"name":"","retries":1.0}]}`: `$.steps[0].retries: expected an integer, found a float`,
		`{"steps":[{"name":"","retries":256}]}`: `$.steps[0].retries: expected an integer from 0 to 255`,
		`{"by_name":{"a.b":128}}`:               `$.by_name["a.b"]: expected an integer from -128 to 127`,
		`{"address":1}`:                         `$.address: expected a string, found an integer`,
	} {
		if err := canon.Unmarshal([]byte(text), new(job)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	var s step
	if err := canon.Value(`{"a":1,"name":"x","z":2}`).DecodeKnown(&s); err != nil || s.Name != "x" {
		t.Errorf("DecodeKnown gave %v, %v", s, err)
	}
}

func TestEncodingRefusesWhatJSONCannotHold(t *testing.T) {
	for want, v := range map[string]any{
		"$.weight: a number is not finite": job{common: common{math.NaN()}},
		"$[0].name: the text is not valid": []step{{Name: "\xff"}},
		"expected a string":                map[int]int{1: 1},
	} {
		if _, err := canon.Marshal(v); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
