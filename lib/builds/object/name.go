package object

import "strings"

// MaxName is the most bytes in the name of a recipe, and so of a ref.
const MaxName = 200

// IsPlainName reports whether s matches [A-Za-z0-9._-]+ and is neither "." nor "..".
func IsPlainName(s string) bool {
	return s != "" && s != "." && s != ".." && !strings.ContainsFunc(s, OutsideNames)
}

// OutsideNames reports whether no plain name has this character.
func OutsideNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
}
