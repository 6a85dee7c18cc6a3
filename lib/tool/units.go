package tool

import (
	"fmt"
	"math/bits"
	"strconv"
	"time"

	"bobr/lib/fault"
	"bobr/lib/settings"
)

// ParseSize reads the value of a flag as settings.ParseSize does.
func ParseSize(flag, text string) (int64, error) { return settings.ParseSize("--"+flag, text) }

// size is for people to read. mpb has the like, but linking it slows every command's start.
func size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	power := (bits.Len64(uint64(bytes)) - 1) / 10
	return fmt.Sprintf("%.1f %ciB", float64(bytes)/float64(int64(1)<<(10*power)), "KMGTPE"[power-1])
}

// ParseAge reads Go's durations, and days and weeks.
func ParseAge(flag, text string) (time.Duration, error) {
	spelt := text
	if count, unit, ok := settings.SplitUnit(text); ok && (unit == "d" || unit == "w") {
		spelt = strconv.FormatFloat(count*map[string]float64{"d": 24, "w": 7 * 24}[unit], 'f', -1, 64) + "h"
	}
	age, err := time.ParseDuration(spelt)
	if err != nil || age < 0 {
		return 0, fault.Usage.Errorf("--%s: %q is not an age", flag, text).WithHint("write it with a unit, like 90m, 12h or 30d")
	}
	return age, nil
}
