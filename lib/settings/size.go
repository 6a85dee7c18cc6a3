package settings

import (
	"math"
	"strconv"
	"strings"

	"bobr/lib/fault"
)

// SplitUnit separates a plain decimal number from the unit after it.
func SplitUnit(text string) (number float64, unit string, ok bool) {
	unit = strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	return number, strings.TrimSpace(unit), err == nil
}

// ParseSize reads sizes as GNU tools do: K and KiB are 1024 bytes, KB is 1000.
func ParseSize(name, text string) (int64, error) {
	size, unit, ok := SplitUnit(text)
	unit = strings.ToUpper(unit)
	if unit != "" && unit != "B" {
		base := map[string]float64{"": 1024, "IB": 1024, "B": 1000}[unit[1:]]
		power := strings.IndexByte("KMGTP", unit[0]) + 1
		size, ok = size*math.Pow(base, float64(power)), ok && base > 0 && power > 0
	}
	if !ok || size >= math.MaxInt64 {
		return 0, fault.Usage.Errorf("%s: %q is not a size", name, text).WithHint("write it like 500M, 20G or 1000000")
	}
	return int64(size), nil
}
