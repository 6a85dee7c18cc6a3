package tool

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"bobr/lib/fault"
)

// splitUnit separates a plain decimal number from the unit after it.
func splitUnit(text string) (number float64, unit string, ok bool) {
	unit = strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	return number, strings.TrimSpace(unit), err == nil
}

// ParseSize reads sizes as GNU tools do: K and KiB are 1024 bytes, KB is 1000.
func ParseSize(flag, text string) (int64, error) {
	size, unit, ok := splitUnit(text)
	unit = strings.ToUpper(unit)
	if unit != "" && unit != "B" {
		base := map[string]float64{"": 1024, "IB": 1024, "B": 1000}[unit[1:]]
		power := strings.IndexByte("KMGTP", unit[0]) + 1
		size, ok = size*math.Pow(base, float64(power)), ok && base > 0 && power > 0
	}
	if !ok || size >= math.MaxInt64 {
		return 0, fault.Usage.Errorf("--%s: %q is not a size", flag, text).WithHint("write it like 500M, 20G or 1000000")
	}
	return int64(size), nil
}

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
	if count, unit, ok := splitUnit(text); ok && (unit == "d" || unit == "w") {
		spelt = strconv.FormatFloat(count*map[string]float64{"d": 24, "w": 7 * 24}[unit], 'f', -1, 64) + "h"
	}
	age, err := time.ParseDuration(spelt)
	if err != nil || age < 0 {
		return 0, fault.Usage.Errorf("--%s: %q is not an age", flag, text).WithHint("write it with a unit, like 90m, 12h or 30d")
	}
	return age, nil
}
