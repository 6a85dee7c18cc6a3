package reader

import (
	"crypto/sha256"
	"io"
	"slices"
	"testing"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/network"
	"bobr/lib/parallel"
)

// The rest of the reader is tested through the providers, which keep what it reads.

func TestContentThatLooksLikeABombIsHandedOverOnlyOnceItsHashIsProven(t *testing.T) {
	const blocks, blockSize = 9, 1 << 17
	sum, zeros := sha256.New(), make([]byte, blockSize)
	for range blocks {
		sum.Write(zeros)
	}
	hash, repo := object.Hash(sum.Sum(nil)), repotest.Empty(t)
	repo.Offer(map[object.Hash][]byte{
		hash: repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: blocks * blockSize}, repotest.Zeros(blocks)),
	})
	server := repo.Serve()
	r := New(Options{Master: server.Master, Keys: repotest.Keys(), CABundle: server.CABundle, Network: network.NewPool(parallel.Limits{})})
	defer r.Close()
	r.decoder.SuspectSize = (blocks - 1) * blockSize

	var received []int64
	_, err := r.Object(t.Context(), hash, func(content *repoformat.Content) error {
		n, err := io.Copy(io.Discard, content)
		received = append(received, n)
		return err
	})
	if err != nil || !slices.Equal(received, []int64{blocks * blockSize}) || !slices.Equal(server.Requested(), []string{"master", "lo", "o", "o", "o"}) {
		t.Errorf("received %v in requests %v: %v", received, server.Requested(), err)
	}
}
