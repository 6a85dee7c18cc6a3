package journal

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
)

const amountBytes = 8

// Ledger adds up what all the starts of one worker's command spend, so that a limit on
// cost holds however often the command is started. It is for one goroutine at a time.
type Ledger struct {
	file  *os.File // a float64 for each call
	read  int64
	total float64
}

// OpenLedger returns the worker's ledger of that name. It stays open until the process ends.
func (s *Start) OpenLedger(name string) (*Ledger, error) {
	path := filepath.Join(s.Dir, "spent-"+s.Worker.String()+"-"+nameOf([]byte(name)))
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	return &Ledger{file: file}, nil
}

// Add records the cost of a call.
func (l *Ledger) Add(dollars float64) error {
	_, err := l.file.Write(binary.BigEndian.AppendUint64(nil, math.Float64bits(dollars)))
	return err
}

// Total returns all that has been recorded so far, by any process.
func (l *Ledger) Total() float64 {
	var amount [amountBytes]byte
	for {
		if _, err := l.file.ReadAt(amount[:], l.read); err != nil {
			return l.total
		}
		l.read += amountBytes
		l.total += math.Float64frombits(binary.BigEndian.Uint64(amount[:]))
	}
}
