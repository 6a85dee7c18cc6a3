package site

import (
	"bobr/lib/cases/catalog"
	"bobr/lib/tool"
)

// Opener opens as much of a site as a verb needs.
type Opener func(*tool.Call) (*Site, error)

// Reading is the Opener of a verb that reads objects.
func Reading(call *tool.Call) (*Site, error) { return Open(call, Reader) }

// Writing is the Opener of a verb that creates or deletes objects.
func Writing(call *tool.Call) (*Site, error) { return Open(call, Writer) }

// CatalogOnly is the Opener of a verb that touches no object. Its site has no storage.
func CatalogOnly(call *tool.Call) (*Site, error) {
	c, err := OpenCatalog(call, catalog.Existing)
	if err != nil {
		return nil, err
	}
	return &Site{Catalog: c}, nil
}

// Each calls do with every operand. It opens the site only at the first, since
// the command before this one in a pipe may be the one that creates the catalog.
func Each(call *tool.Call, open Opener, fields []string, do func(s *Site, operand string) error) error {
	var s *Site
	defer func() {
		if s != nil {
			s.Close()
		}
	}()
	return call.EachOperand(func(operand string) (err error) {
		if s == nil {
			if s, err = open(call); err != nil {
				return err
			}
		}
		return do(s, operand)
	}, fields...)
}
