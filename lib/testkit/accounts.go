package testkit

import "testing"

// Account is a kind of user, by the logical owners that are open to it.
type Account string

// The kinds of account.
const (
	Self      Account = "self" // whoever runs the tests; root in CI
	Ranged    Account = "user with a range"
	Rangeless Account = "user without a range"
)

// NewShell returns a shell of that account, with the named programs (none: all) on its PATH.
func (a Account) NewShell(t testing.TB, programs ...string) *Shell {
	t.Helper()
	switch a {
	case Ranged:
		return Unprivileged(t).NewShell(t, programs...)
	case Rangeless:
		return Nobody(t).NewShell(t, programs...)
	default:
		return NewShell(t, programs...)
	}
}

// EachAccount runs test for every kind of account, in parallel.
func EachAccount(t *testing.T, test func(*testing.T, Account)) {
	t.Helper()
	for _, account := range []Account{Self, Ranged, Rangeless} {
		t.Run(string(account), func(t *testing.T) {
			t.Parallel()
			test(t, account)
		})
	}
}
