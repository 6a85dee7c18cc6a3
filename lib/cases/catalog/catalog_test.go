package catalog_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/fault"
)

func TestProcessesMigrateAtOnce(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		var group errgroup.Group
		for range 8 {
			group.Go(func() error {
				c, err := catalog.Open(t.Context(), env.Catalog, catalog.Create)
				if err != nil {
					return err
				}
				_, err = c.AliasInUse(t.Context(), "any")
				return errors.Join(err, c.Close())
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestTablesOfALaterVersionAreRefused(t *testing.T) {
	casetest.EachCatalog(t, func(t *testing.T, env *casetest.Env) {
		env.OpenCatalog()
		if _, err := env.SQL().Exec(`INSERT INTO bobr_migrations (version_id, is_applied) VALUES (999, TRUE)`); err != nil {
			t.Fatal(err)
		}
		if _, err := catalog.Open(t.Context(), env.Catalog, catalog.Create); !errors.Is(err, fault.Unsupported) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestEmbeddedFileIsMadeOnlyToBeWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "odd ?#%20 name.db")
	for _, mode := range []catalog.Mode{catalog.Existing, catalog.Create} {
		c, err := catalog.Open(t.Context(), path, mode)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.Resolve(t.Context(), "any"); !errors.Is(err, fault.Missing) || c.Close() != nil {
			t.Errorf("an empty catalog gave %v", err)
		}
		if _, err := os.Stat(path); (err == nil) != bool(mode) {
			t.Errorf("in mode %v: %v", mode, err)
		}
	}
}

func TestOtherFileIsRefusedAndKept(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "cases.jsonl"), strings.Repeat("not a database\n", 100)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := catalog.Open(t.Context(), path, catalog.Create)
	if kept, _ := os.ReadFile(path); !errors.Is(err, fault.Invalid) || string(kept) != text {
		t.Fatalf("got %v", err)
	}
}

// hangUp returns the address of a server that closes every connection.
func hangUp(t *testing.T) net.Addr { return serveEach(t, func(net.Conn) {}) }

func serveEach(t *testing.T, handle func(net.Conn)) net.Addr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr()
}

// No message holds a password, wherever a mistake has put it.
func TestPasswordsStayOutOfErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	address := hangUp(t)
	for pattern, want := range map[string]fault.Kind{
		"postgres://u:hunter2@%v/db":               fault.Transient,
		"postgresql://u@%v/db?password=hunter2":    fault.Transient,
		"postgres://u:hunter2@%v/db?sslmode=maybe": fault.Invalid,
		"postgres://u:hunter2%%zz@%v/db":           fault.Invalid,
		"postgres://u:a@hunter2@%v/db":             fault.Invalid,
		"postgres://%v/hunter2@%[1]v/db":           fault.Invalid,
		"postgres://%v?hunter2@%[1]v/db":           fault.Invalid,
		"postgres:/u:hunter2@%v/db":                fault.Invalid,
		"postgresql:/u:hunter2@%v/db":              fault.Invalid,
		"mysql://u:hunter2@%v/db":                  fault.Invalid,
		"password=hunter2 host=%v":                 fault.Invalid,
	} {
		_, err := catalog.Open(t.Context(), fmt.Sprintf(pattern, address), catalog.Create)
		if fault.KindOf(err) != want || strings.Contains(err.Error(), "hunter2") || fault.HintOf(err) == "" {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}
