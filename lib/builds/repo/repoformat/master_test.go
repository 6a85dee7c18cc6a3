package repoformat_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/fault"
)

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, fault.Corrupt) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want invalid data and %q", err, words)
	}
}

func TestSigningTheSamplesPayloadGivesItsMaster(t *testing.T) {
	sample, want := repotest.Sample(t)
	master := sample.Master()
	if master.Hash != want.MasterHash || master.KeyID != want.KeyID || master.Active().Serial != want.ActiveSerial {
		t.Errorf("read %+v", master)
	}
	if !bytes.Equal(master.Encode(), want.Payload) {
		t.Error("the payload encodes to other bytes")
	}
	signed, err := repoformat.Sign(want.Payload, repotest.Key())
	if err != nil || !bytes.Equal(signed.Bytes, master.Bytes) {
		t.Errorf("signing gives other bytes: %v", err)
	}
}

func TestEveryFlippedBitOfAMasterIsRefused(t *testing.T) {
	_, want := repotest.Sample(t)
	data := want.EarlierMasters[0]
	for bit := range 8 * len(data) {
		data[bit/8] ^= 1 << (bit % 8)
		if _, err := repoformat.Verify(data, repotest.Keys()); !errors.Is(err, fault.Corrupt) {
			t.Errorf("bit %d: %v", bit, err)
		}
		data[bit/8] ^= 1 << (bit % 8)
	}
}

func TestMastersThatAreRefused(t *testing.T) {
	sample, _ := repotest.Sample(t)
	data := sample.Read("master")
	other, _, _ := ed25519.GenerateKey(nil)
	_, err := repoformat.Verify(data, []ed25519.PublicKey{other})
	refused(t, err, "not a trusted key")
	if _, err := repoformat.Verify(data, append(repotest.Keys(), other)); err != nil {
		t.Errorf("with a second key: %v", err)
	}
	unprotected := 4 + int(data[3])
	for name, test := range map[string]struct {
		data  []byte
		words string
	}{
		"untagged":           {data[1:], "not a signed master"},
		"a trailing byte":    {append(slices.Clone(data), 0), "not a signed master"},
		"unprotected header": {slices.Concat(data[:unprotected], []byte{0xa1, 0x18, 0x63, 0}, data[unprotected+1:]), "headers"},
		"too large":          {make([]byte, repoformat.MaxMaster+1), "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := repoformat.Verify(test.data, repotest.Keys())
			refused(t, err, test.words)
		})
	}
}

func TestPayloadsThatAreRefused(t *testing.T) {
	changed := func(change func(*repoformat.Payload)) []byte {
		p := repoformat.First(repoformat.Slot{}, "https://example.org/")
		change(p)
		return p.Encode()
	}
	good := changed(func(*repoformat.Payload) {})
	replaced := func(old, with string) []byte { return bytes.Replace(good, []byte(old), []byte(with), 1) }
	for name, test := range map[string]struct {
		data  []byte
		words string
	}{
		"no slots":         {changed(func(p *repoformat.Payload) { p.Slots = []repoformat.Slot{} }), "no slot"},
		"all retired":      {changed(func(p *repoformat.Payload) { p.Slots[0].RetainUntil = new(uint64(1)) }), "no slot"},
		"repeated serial":  {changed(func(p *repoformat.Payload) { p.Slots = append(p.Slots, p.Slots[0]) }), "serials"},
		"newer format":     {changed(func(p *repoformat.Payload) { p.Format = 2 }), "newer"},
		"http":             {changed(func(p *repoformat.Payload) { p.DataBaseURL = "http://example.org/" }), "https"},
		"no final slash":   {changed(func(p *repoformat.Payload) { p.DataBaseURL += "x" }), "slash"},
		"long head":        {replaced("serial\x01", "serial\x18\x01"), "deterministic"},
		"another case":     {replaced("serial", "Serial"), "deterministic"},
		"undefined":        {replaced("until\xf6", "until\xf7"), "deterministic"},
		"short digest":     {replaced("build\x58\x20\x00", "build\x58\x1f"), "deterministic"},
		"an unknown field": {slices.Concat([]byte{0xa5, 0x61, 'x', 0}, good[1:]), "unknown"},
		"a trailing byte":  {append(slices.Clone(good), 0), "follow"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := repoformat.DecodePayload(test.data)
			refused(t, err, test.words)
		})
	}
}

func FuzzPayload(f *testing.F) {
	_, want := repotest.Sample(f)
	f.Add([]byte(want.Payload))
	f.Add(repoformat.First(repoformat.Slot{}, repoformat.BesideMaster).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := repoformat.Verify(data, repotest.Keys()); err == nil {
			t.Fatal("an unsigned value verifies")
		}
		p, err := repoformat.DecodePayload(data)
		if err != nil {
			return
		}
		if signed, err := repoformat.Sign(p.Encode(), repotest.Key()); err != nil || signed.Active().Retired() || !bytes.Contains(signed.Bytes, data) {
			t.Fatalf("an accepted payload does not survive signing: %v", err)
		}
	})
}

func TestTheSamplesHistoryFollowsFromActions(t *testing.T) {
	sample, want := repotest.Sample(t)
	var masters []*repoformat.Master
	for _, data := range want.EarlierMasters {
		master, err := repoformat.Verify(data, repotest.Keys())
		repotest.Must(t, err)
		masters = append(masters, master)
	}
	masters = append(masters, sample.Master())
	for i, action := range []repoformat.Action{repoformat.AddSlot, repoformat.Rotate, repoformat.Append} {
		next, err := masters[i].Successor(action, masters[i+1].Active(), 0, 4102444800)
		if err != nil || !bytes.Equal(next.Encode(), masters[i+1].Encode()) {
			t.Errorf("%s gives %+v, %v", action, next, err)
		}
	}
}

func TestWhatActionsProduceIsAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		master := &repoformat.Master{Payload: repoformat.First(repoformat.Slot{}, repoformat.BesideMaster)}
		for now := range uint64(12) {
			action := rapid.SampledFrom([]repoformat.Action{repoformat.Append, repoformat.AddSlot, repoformat.Rotate}).Draw(t, "action")
			slot := repoformat.Slot{Build: object.Digest{rapid.ByteMax(1).Draw(t, "content")}}
			next, err := master.Successor(action, slot, now, now+rapid.Uint64Max(4).Draw(t, "retention"))
			if err != nil {
				t.Fatal(err)
			}
			if next == nil {
				continue
			}
			_, invalid := repoformat.DecodePayload(next.Encode())
			if _, err := next.ChangeFrom(master.Payload, now); err != nil || invalid != nil || next.Active().Build != slot.Build {
				t.Fatalf("%+v after %+v: %v, %v", next, master.Payload, err, invalid)
			}
			master = &repoformat.Master{Payload: next}
		}
	})
}

func TestChangesThatNoActionProducesAreRefused(t *testing.T) {
	until := new(uint64(100))
	old := func() *repoformat.Payload {
		return &repoformat.Payload{Slots: []repoformat.Slot{{Serial: 1, RetainUntil: until}, {Serial: 2}, {Serial: 3}, {Serial: 4}}}
	}
	add := func(p *repoformat.Payload, serial uint64) { p.Slots = append(p.Slots, repoformat.Slot{Serial: serial}) }
	for words, change := range map[string]func(*repoformat.Payload){
		"changes nothing":        func(*repoformat.Payload) {},
		"data base URL":          func(p *repoformat.Payload) { add(p, 5); p.DataBaseURL = "https://example.org/" },
		"drops slot 1":           func(p *repoformat.Payload) { p.Slots = p.Slots[1:] },
		"drops slot 4":           func(p *repoformat.Payload) { p.Slots = p.Slots[:3] },
		"rewrites slot 2":        func(p *repoformat.Payload) { p.Slots[1].Build[0] = 1 },
		"rewrites slot 1":        func(p *repoformat.Payload) { p.Slots[0].RetainUntil = nil },
		"serial 5":               func(p *repoformat.Payload) { add(p, 6) },
		"one current slot":       func(p *repoformat.Payload) { add(p, 5); add(p, 6) },
		"retires more":           func(p *repoformat.Payload) { p.Slots[3].RetainUntil = until },
		"neither the newest nor": func(p *repoformat.Payload) { add(p, 5); p.Slots[2].RetainUntil = until },
	} {
		next := old()
		change(next)
		if _, err := next.ChangeFrom(old(), 99); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	private, public, err := repoformat.EncodeKeyPair(repotest.Key())
	repotest.Must(t, err)
	der, _ := pem.Decode(public)
	for _, data := range [][]byte{public, der.Bytes, []byte("\ufeff" + strings.ReplaceAll(string(public), "\n", "\r\n"))} {
		if key, err := repoformat.ParsePublicKey(data); err != nil || !key.Equal(repotest.Keys()[0]) {
			t.Errorf("%q: %v", data, err)
		}
	}
	if key, err := repoformat.ParsePrivateKey(private); err != nil || !key.Equal(repotest.Key()) {
		t.Errorf("the private key: %v", err)
	}
	for words, data := range map[string][]byte{"private key": private, "several": slices.Concat(public, public), "not an Ed25519": []byte("ssh-ed25519 AAAA")} {
		if _, err := repoformat.ParsePublicKey(data); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
