// Package settings reads the settings that every command shares from the environment.
// It links next to nothing, so that a program that must start fast can do without lib/tool.
package settings

import (
	"cmp"
	"os"
	"path/filepath"

	"bobr/lib/fault"
)

// Home returns the absolute directory that holds the default store, blobs and catalog. It may not exist yet.
func Home() (string, error) {
	if home := os.Getenv("BOBR_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "bobr"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fault.Invalid.Errorf("no place for bobr's data: %w", err).WithHint("set BOBR_HOME")
	}
	return filepath.Abs(filepath.Join(user, ".local", "share", "bobr"))
}

// Store returns the absolute root of the store: the one given, or else the variable's, or else the home's.
func Store(given string) (string, error) {
	if path := cmp.Or(given, os.Getenv("BOBR_STORE")); path != "" {
		return filepath.Abs(path)
	}
	home, err := Home()
	return filepath.Join(home, "store"), err
}

// ProvidersVariable names the providers file.
const ProvidersVariable = "BOBR_PROVIDERS"

// Providers returns the providers file of the variable, or "" for none.
func Providers() string { return os.Getenv(ProvidersVariable) }
