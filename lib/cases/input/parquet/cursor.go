package parquet

import (
	"errors"
	"io"

	pq "github.com/parquet-go/parquet-go"
)

// A cursor reads one leaf column of a row group, value by value.
type cursor struct {
	column int
	pages  pq.Pages
	unread int64 // values that the file says are in later pages
	page   pq.Page
	reader pq.ValueReader
	values []pq.Value // read and not yet taken; they point into page
	buffer [128]pq.Value
}

var errColumnEnded = errors.New("a column has fewer values than the file has rows")

// peek returns the next value, which is valid until the one after it is asked for.
func (c *cursor) peek() (*pq.Value, error) {
	for len(c.values) == 0 {
		if c.reader != nil {
			n, err := c.reader.ReadValues(c.buffer[:])
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
			c.values = c.buffer[:n]
			if n > 0 {
				break
			}
			pq.Release(c.page)
			c.page, c.reader = nil, nil
		}
		page, err := c.readPage(true)
		switch {
		case errors.Is(err, io.EOF) && c.unread == 0:
			return nil, errColumnEnded
		case errors.Is(err, io.EOF):
			return nil, errors.New("a column has not as many values as it declares")
		case err != nil:
			return nil, err
		}
		c.page, c.reader, c.unread = page, page.Values(), c.unread-page.NumValues()
	}
	return &c.values[0], nil
}

// readPage passes over a page on which the library panics, as it does on the empty ones
// that Arrow writes. Had that page held values, they are missed at the column's end.
func (c *cursor) readPage(mayRetry bool) (page pq.Page, err error) {
	defer func() {
		if mayRetry && recover() != nil {
			page, err = c.readPage(false)
		}
	}()
	return c.pages.ReadPage()
}

func (c *cursor) take() (*pq.Value, error) {
	v, err := c.peek()
	if err == nil {
		c.values = c.values[1:]
	}
	return v, err
}

// close ends a row group, all of whose values must have been taken.
func (c *cursor) close() error {
	if c.pages == nil {
		return nil
	}
	if _, err := c.peek(); err == nil {
		return errors.New("a column has more values than the file has rows")
	} else if !errors.Is(err, errColumnEnded) {
		return err
	}
	pages := c.pages
	c.pages = nil
	return pages.Close()
}
