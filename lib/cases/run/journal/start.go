package journal

import (
	"encoding/hex"
	"encoding/json"
	"os"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
)

// startVariable is how a worker tells the filters in its command where the journal is.
const startVariable = "BOBR_JOURNAL"

// Start is one start of a worker's command. Through it the filters in that command keep
// what must outlast them in the run's journal: their replies, and what they have spent.
type Start struct {
	Dir       string    `json:"dir"`
	Worker    uuid.UUID `json:"worker"`
	ID        uuid.UUID `json:"start"`
	ChunkSize int64     `json:"chunk_size"`
}

// NewStart returns the entry to add to the environment of a command that is about to start.
func (j *Journal) NewStart(chunkSize int) string {
	if j == nil {
		return startVariable + "="
	}
	text, _ := json.Marshal(Start{j.dir, j.holder, uuid.New(), int64(chunkSize)}) // these types always encode
	return startVariable + "=" + string(text)
}

// CurrentStart returns the start to which this process belongs, or nil if no worker with a journal started it.
func CurrentStart() *Start {
	var s Start
	if json.Unmarshal([]byte(os.Getenv(startVariable)), &s) != nil || s.Dir == "" || s.ChunkSize < 1 {
		return nil
	}
	return &s
}

// nameOf returns a digest that can be part of a file's name.
func nameOf(text []byte) string {
	sum := ref.Sum(text)
	return hex.EncodeToString(sum[:16])
}
