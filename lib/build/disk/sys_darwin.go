package disk

import "errors"

const noAtime = 0

func cloneFile(_, _ int) error { return errors.ErrUnsupported }
