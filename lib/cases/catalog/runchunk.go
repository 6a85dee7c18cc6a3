package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// ChunkStatus is a step in the life of a chunk. The last three are final, and come with a receipt.
type ChunkStatus string

// The statuses of a chunk.
const (
	ChunkPending   ChunkStatus = "pending"
	ChunkLeased    ChunkStatus = "leased"
	ChunkCompleted ChunkStatus = "completed"
	ChunkFailed    ChunkStatus = "failed"
	ChunkCancelled ChunkStatus = "cancelled"
)

const (
	placeColumns = `chunk_index, chunk_id, run_shard, ordinal_start, ordinal_end`
	chunkColumns = `run_id, ` + placeColumns + `, status, recovery_count, crash_count, leased_until, drafted, lease_token, holder, COALESCE(lease_term, 0), given_outputs`
	openChunk    = `status IN ('pending', 'leased')`
	unleased     = `lease_token = NULL, lease_term = NULL, leased_until = NULL, holder = NULL`
)

func placeTargets(p *planformat.Place) []any {
	return []any{&p.Index, &p.ID, &p.Shard, &p.Start, &p.End}
}

// Chunk is the state of one chunk.
type Chunk struct {
	Run uuid.UUID `json:"run_id"`
	planformat.Place
	Status      ChunkStatus  `json:"status"`
	Recoveries  int          `json:"recovery_count"`
	Crashes     int          `json:"crash_count"` // the times that its worker was seen to have died
	LeasedUntil Time         `json:"leased_until"`
	Drafted     bool         `json:"-"` // it has results from before its claim
	Given       result.Parts `json:"-"` // another run's outputs, which are sent with its cases

	secret uuid.UUID
	holder uuid.NullUUID
	term   int64 // in milliseconds
}

// Term is the time for which each heartbeat extends the lease of a chunk that is leased.
func (c *Chunk) Term() time.Duration { return time.Duration(c.term) * time.Millisecond }

func (c *Chunk) columns() []any {
	return append(append([]any{&c.Run}, placeTargets(&c.Place)...),
		&c.Status, &c.Recoveries, &c.Crashes, &c.LeasedUntil, &c.Drafted, &c.secret, &c.holder, &c.term, asJSON(&c.Given))
}

// Token is the proof of one claim of one chunk. It is comparable.
type Token struct {
	Run    uuid.UUID
	Index  int
	secret uuid.UUID
}

// Token returns the token of a chunk that was just claimed.
func (c *Chunk) Token() Token { return Token{c.Run, c.Index, c.secret} }

// MarshalText returns the one word that a worker passes to the steps after a claim.
func (t Token) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s.%d.%s", t.Run, t.Index, t.secret), nil
}

// ParseToken reads what MarshalText wrote.
func ParseToken(text string) (Token, error) {
	if parts := strings.Split(text, "."); len(parts) == 3 {
		run, badRun := uuid.Parse(parts[0])
		index, badIndex := strconv.ParseUint(parts[1], 10, 31)
		secret, badSecret := uuid.Parse(parts[2])
		if errors.Join(badRun, badIndex, badSecret) == nil && secret != uuid.Nil {
			return Token{run, int(index), secret}, nil
		}
	}
	return Token{}, fault.Invalid.Errorf("%.100q is not a lease token", text).WithHint("give the lease_token that bobr-runplan claim printed")
}

// ErrNotLeased is the cause of every refusal of a token.
var ErrNotLeased = errors.New("the token does not hold its lease")

func (t Token) refusal(why string, args ...any) error {
	return fault.Conflict.Errorf("chunk %d of run %s: %w: %s", t.Index, t.Run, ErrNotLeased, fmt.Sprintf(why, args...)).
		WithHint("claim a chunk again; send heartbeats, or claim with a longer --lease")
}

// admits returns nil if token holds the chunk's lease at that time.
func (c *Chunk) admits(token Token, now Time) error {
	switch {
	case c == nil:
		return token.refusal("there is no such chunk")
	case c.Status == ChunkLeased && c.secret != token.secret:
		return token.refusal("another worker does")
	case c.Status != ChunkLeased:
		return token.refusal("the chunk is %s", c.Status)
	case c.LeasedUntil <= now:
		return token.refusal("it lapsed at %v", c.LeasedUntil)
	}
	return nil
}

func (t *tx) chunks(rest string, args ...any) ([]Chunk, error) {
	return collect(t, (*Chunk).columns, `SELECT `+chunkColumns+` FROM run_chunks `+rest, args...)
}

// among returns the condition, with its arguments, that selects some chunks of a run.
func among[T any](run uuid.UUID, items []T, index func(T) int) (string, []any) {
	args := []any{run}
	for _, item := range items {
		args = append(args, index(item))
	}
	return `run_id = $1 AND chunk_index IN ` + placeholders(2, len(items)), args
}

// Chunks calls visit for each admitted chunk of a run, in order.
func (c *Catalog) Chunks(ctx context.Context, run uuid.UUID, visit func(Chunk) error) error {
	return paged(ctx, c, "list chunks", visit, func(tx *tx, last *Chunk) ([]Chunk, error) {
		after := -1
		if last != nil {
			after = last.Index
		}
		page, err := tx.chunks(`WHERE run_id = $1 AND chunk_index > $2 ORDER BY chunk_index LIMIT 1000`, run, after)
		return pageOfRun(tx, run, page, err)
	})
}

// ChunkCounts counts a run's admitted chunks by status.
type ChunkCounts map[ChunkStatus]int

// CountChunks returns a count for every status.
func (c *Catalog) CountChunks(ctx context.Context, run uuid.UUID) (ChunkCounts, error) {
	counts := ChunkCounts{ChunkPending: 0, ChunkLeased: 0, ChunkCompleted: 0, ChunkFailed: 0, ChunkCancelled: 0}
	return counts, c.read(ctx, "count chunks", func(tx *tx) error {
		found := false
		err := tx.each(`SELECT status, count(*) FROM run_chunks WHERE run_id = $1 GROUP BY status`, []any{run}, func(scan scanner) error {
			var status ChunkStatus
			var count int
			err := scan(&status, &count)
			counts[status], found = count, true
			return err
		})
		if err != nil || found {
			return err
		}
		return tx.requireRun(run)
	})
}

// ChunkOf returns the chunk whose live lease the token holds, or which it settled.
func (c *Catalog) ChunkOf(ctx context.Context, token Token) (chunk Chunk, err error) {
	err = c.read(ctx, "read chunk", func(tx *tx) error {
		found, now, err := tx.leasedChunks([]Token{token}, ``)
		if err != nil {
			return err
		}
		if refusal := found[token.Index].admits(token, now); refusal != nil {
			if _, settled, err := tx.settledBy(token); err != nil || !settled {
				return cmp.Or(err, refusal)
			}
		}
		chunk = *found[token.Index]
		chunk.secret = token.secret
		return nil
	})
	return chunk, err
}

// leasedChunks reads the chunks that tokens of one run name, and only then the clock.
func (t *tx) leasedChunks(tokens []Token, lock string) (byIndex map[int]*Chunk, now Time, err error) {
	which, args := among(tokens[0].Run, tokens, func(t Token) int { return t.Index })
	chunks, err := t.chunks(`WHERE `+which+` ORDER BY chunk_index `+lock, args...)
	if err != nil {
		return nil, 0, err
	}
	byIndex = make(map[int]*Chunk, len(chunks))
	for i := range chunks {
		byIndex[chunks[i].Index] = &chunks[i]
	}
	_, err = t.one(`SELECT {now}`).scan(&now)
	return byIndex, now, err
}
