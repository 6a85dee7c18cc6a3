package manyhash_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/zeebo/blake3"

	"bobr/lib/cases/manyhash"
)

func check(t *testing.T, b *manyhash.Batch, lengths []int) {
	t.Helper()
	random := rand.NewChaCha8([32]byte{byte(len(lengths))})
	b.Reset()
	var want [][32]byte
	for _, length := range lengths {
		message := make([]byte, length)
		_, _ = random.Read(message)
		b.Data = append(b.Data, message...)
		b.End()
		want = append(want, blake3.Sum256(message))
	}
	summed := 0
	b.Sum(func(i int, sum [32]byte) {
		summed++
		if sum != want[i] {
			t.Fatalf("message %d of %d, of %d bytes: got %x, want %x", i, len(lengths), lengths[i], sum, want[i])
		}
	})
	if summed != len(lengths) {
		t.Fatalf("got %d hashes for %d messages", summed, len(lengths))
	}
}

func TestEveryLengthAgreesWithTheLibrary(t *testing.T) {
	lengths := make([]int, 4200)
	for i := range lengths {
		lengths[i] = i + 1
	}
	check(t, new(manyhash.Batch), lengths)
}

func TestMixedBatchesAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var b manyhash.Batch
	for range 300 {
		lengths := make([]int, random.IntN(40))
		for i := range lengths {
			lengths[i] = 1 + random.IntN(1<<random.IntN(18))
		}
		check(t, &b, lengths)
	}
	check(t, &b, []int{1 << 20, 1<<20 + 1, 3<<20 - 1})
}

func BenchmarkSum(b *testing.B) {
	for _, length := range []int{150, 1100, 1 << 17} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			var batch manyhash.Batch
			for range 1 << 17 / length {
				batch.Data = append(batch.Data, make([]byte, length)...)
				batch.End()
			}
			b.SetBytes(int64(1 << 17 / length * length))
			for b.Loop() {
				batch.Sum(func(int, [32]byte) {})
			}
		})
	}
}
