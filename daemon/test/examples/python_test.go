package examples

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestPython(t *testing.T) {
	t.Parallel()
	need(t, "make", "python3", "node")
	postgres := harness.StartPostgres(t)
	wheel := builtTwice(t, "python", "idgen-0.0.0.dev20261225120000+gabcdef123456-py3-none-any.whl")
	apps := copyOf(t, "clients/python/examples", withDaemon(t), "IDGEN_PUBLIC_KEYS="+strings.Repeat("ab", 32))
	apps.run("python3", "-m", "venv", "--without-pip", "venv")
	python := apps.path("venv/bin/python")
	apps.run("python3", "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", "-r", "requirements.txt", wheel)
	inNewDatabase := func(t *testing.T) scratch {
		s := apps.with("DATABASE_URL=" + postgres.NewDatabase(t))
		s.t = t
		return s
	}

	t.Run("SQLAlchemy", func(t *testing.T) {
		wantLines(t, inNewDatabase(t).run(python, "sqlalchemy_orders.py"), "tea", "50 orders in the last hour")
	})
	t.Run("Pydantic", func(t *testing.T) {
		url := postgres.NewDatabase(t)
		s := copyOf(t, "clients/python/examples", append(apps.env, "DATABASE_URL="+url)...)
		customer := strings.TrimSpace(s.run(harness.Binary(t), "public", "encode", "--prefix", "customer", "259599712345088189"))
		wantLines(t, s.run(python, "pydantic_orders.py", `{"customer_id": "`+customer+`"}`), `\{"id":"`+anID+`","customer_id":"`+customer+`"\}`)
		wantLines(t, postgres.Exec(url, "SELECT customer_id FROM orders"), "259599712345088189")
	})
	t.Run("the client's tests of the ORMs, on PostgreSQL", func(t *testing.T) {
		tests := copyOf(t, "clients/python/test/frameworks", "DATABASE_URL="+postgres.NewDatabase(t))
		tests.run(python, "-W", "error", "-m", "unittest", "test_django", "test_django_migrations", "test_sqlalchemy")
	})
	t.Run("Django", func(t *testing.T) {
		shop := inNewDatabase(t)
		shop.dir = apps.path("django_shop")
		offline := shop.with(withoutDaemon(t))
		offline.run(python, "manage.py", "makemigrations", "shop")
		offline.run(python, "manage.py", "migrate")
		offline.run(python, "manage.py", "test", "--noinput")
		wantLines(t, shop.run("node", filepath.Join(harness.Root(t), "clients/node/examples/shop-caller.mjs"), serveShop(shop, python)), "fetched all 50 orders")
	})
	t.Run("a rolling change of a Django key", func(t *testing.T) {
		url := postgres.NewDatabase(t)
		shop := copyOf(t, "clients/python/examples/django_shop", append(apps.env, "DATABASE_URL="+url)...)
		changeKeyWhileOldCodeRuns(shop, python, func(script string) error {
			_, err := postgres.Query(url, script)
			return err
		})
	})
}

// serveShop starts Django's server, and returns its address.
func serveShop(shop scratch, python string) string {
	addr := harness.FreeAddr(shop.t)
	server := shop.command(shop.t.Context(), python, "manage.py", "runserver", "--noreload", addr)
	check(shop.t, server.Start())
	shop.t.Cleanup(func() { _ = server.Wait() }) // The end of the test's context has killed it.
	harness.Eventually(shop.t, "Django to listen", func() error {
		conn, err := new(net.Dialer).DialContext(shop.t.Context(), "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://" + addr
}

// changeKeyWhileOldCodeRuns follows docs/migrating.md, after showing the fault that it warns of.
func changeKeyWhileOldCodeRuns(shop scratch, python string, query func(script string) error) {
	t := shop.t
	manage := func(args ...string) string { return shop.run(append([]string{python, "manage.py"}, args...)...) }
	const oldInsert = "INSERT INTO shop_order (customer_id, item) VALUES (1, 'old')"
	models := readFile(t, "clients/python/examples/django_shop/shop/models.py")
	lastKey := strings.LastIndex(models, "IdField(")
	shop.write("shop/models.py", models[:lastKey]+strings.Replace(models[lastKey:], "IdField(", "models.BigAutoField(", 1))
	manage("makemigrations", "shop")
	manage("migrate", "shop")
	check(t, query("INSERT INTO shop_customer VALUES (1, 'Example Ltd'); "+oldInsert))

	shop.write("shop/models.py", models)
	manage("makemigrations", "shop", "--name", "key")
	if plain := manage("sqlmigrate", "shop", "0002"); !strings.Contains(plain, "DROP IDENTITY") {
		t.Errorf("the manual warns that this migration drops the default:\n%s", plain)
	}
	check(t, os.Remove(shop.path("shop/migrations/0002_key.py")))
	operations := strings.ReplaceAll(codeBlocks(t, "docs/migrating.md", "python")[0], "\n", "\n    ")
	shop.write("shop/migrations/0002_key.py", fmt.Sprintf("from django.db import migrations\nfrom idgen.django import IdField\n"+
		"class Migration(migrations.Migration):\n    dependencies = [('shop', '0001_initial')]\n    %s\n", operations))
	manage("migrate", "shop")
	manage("makemigrations", "--check")
	check(t, query(oldInsert))
	wantLines(t, manage("shell", "-v0", "-c", "from shop.models import Order; print(Order.objects.create(customer_id=1).id)"), anID)

	check(t, query("ALTER TABLE shop_order ALTER id DROP IDENTITY"))
	if query(oldInsert) == nil {
		t.Error("old code still inserts without the default")
	}
}

func TestTheRecipesAreTakenFromTheExamples(t *testing.T) {
	const python = "clients/python/examples/"
	checkExcerpts(t, "docs/clients.md", "python",
		python+"django_shop/shop/models.py", python+"django_shop/shop/api.py", python+"django_shop/shop/urls.py",
		python+"sqlalchemy_orders.py", python+"pydantic_orders.py")
	checkExcerpts(t, "docs/clients.md", "java", "clients/java/example/src/main/java/shop/Invoice.java")
	checkExcerpts(t, "docs/clients.md", "rust", "clients/rust/example/src/main.rs")
}
