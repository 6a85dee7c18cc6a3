package disk

import "errors"

// LinkOpen is not possible on this system.
func (p Place) LinkOpen(*Reader) error { return errors.ErrUnsupported }
