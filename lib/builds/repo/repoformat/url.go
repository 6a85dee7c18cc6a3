package repoformat

import (
	"errors"
	"net/url"
	"strings"

	"bobr/lib/builds/repo/address"
)

// BesideMaster is the data_base_url of a repository that was published without a
// web address. The reserved domain never resolves; readers take data from beside the master.
const BesideMaster = "https://beside-master.invalid/"

// ParseDataBaseURL checks and normalises a data_base_url.
func ParseDataBaseURL(text string) (*url.URL, error) {
	u, err := address.Parse(text, "https")
	if err == nil && !strings.HasSuffix(u.Path, "/") {
		return nil, errors.New("the URL must end in a slash")
	}
	return u, err
}
