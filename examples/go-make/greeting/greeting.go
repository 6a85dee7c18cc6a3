// Package greeting words what the programs say.
package greeting

// To addresses a phrase to the world.
func To(phrase string) string { return phrase + ", world" }
