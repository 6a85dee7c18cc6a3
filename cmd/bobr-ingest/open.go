package main

import (
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/site"
	"bobr/lib/cases/stored"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

// datasetFields name a dataset in a line that another command printed.
var datasetFields = []string{"id", "catalog_id", "dataset_version_id"}

// openDataset opens the dataset that an id, a dataset_version_id, NAME or NAME@LABEL means.
func openDataset(call *tool.Call, s *site.Site, name string) (*stored.Dataset, error) {
	entry, err := s.Catalog.Resolve(call.Ctx, name)
	if err != nil {
		return nil, err
	}
	return stored.Open(call.Ctx, s.Storage, entry)
}

// withCatalog runs a verb that touches no object.
func withCatalog(call *tool.Call, do func(*catalog.Catalog) error) error {
	c, err := site.OpenCatalog(call, catalog.Existing)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	return do(c)
}

// eachUpload calls do with the upload that each operand means.
func eachUpload(call *tool.Call, c *catalog.Catalog, do func(catalog.Upload) error) error {
	return call.EachOperand(func(name string) error {
		upload, err := c.Find(call.Ctx, name)
		if err != nil {
			return err
		}
		return do(upload)
	}, datasetFields...)
}

// failures lets a verb go on past one bad upload, and still fail in the end.
type failures struct{ latest error }

// note keeps err for the exit, and shows the one before it.
func (f *failures) note(call *tool.Call, err error) {
	if f.latest != nil {
		observe.Warnf(call.Ctx, "%v", f.latest)
	}
	f.latest = err
}
