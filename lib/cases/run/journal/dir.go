// Package journal keeps results in local files from the moment they arrive until
// the catalog has them, so that a killed worker loses none.
package journal

import (
	"os"
	"path/filepath"

	"github.com/google/uuid"
)

func runDir(home string, run uuid.UUID) string { return filepath.Join(home, "journals", run.String()) }

// Remove deletes this machine's journals of a run that has ended or is deleted.
func Remove(home string, run uuid.UUID) error { return os.RemoveAll(runDir(home, run)) }
