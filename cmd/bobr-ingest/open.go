package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/stored"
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

// eachUpload calls do with the upload that each operand means.
func eachUpload(call *tool.Call, open site.Opener, do func(*site.Site, catalog.Upload) error) error {
	return site.Each(call, open, datasetFields, func(s *site.Site, name string) error {
		upload, err := s.Catalog.Find(call.Ctx, name)
		if err != nil {
			return err
		}
		return do(s, upload)
	})
}
