"""Tests of IdField."""

from decimal import Decimal
from unittest import mock

from django.core import serializers
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import InMemoryStorage
from django.db import IntegrityError, connection, connections, models
from django.test.utils import CaptureQueriesContext, isolate_apps
from django_site import Coupon, Customer, Member, Order, SiteTestCase

import idgen
from idgen.django import IdField


class IdFieldTest(SiteTestCase):
    def test_only_an_insert_needs_the_daemon(self):
        saved = Customer.objects.create()
        self.daemon.fail(idgen.ConnectError("down"))
        customer, coupon = Customer(), Coupon()
        customer.full_clean()
        coupon.full_clean()
        self.assertEqual((customer.id, coupon.code), (None, None))
        Customer.objects.get(id=saved.id).save()
        self.assertRaises(idgen.ConnectError, customer.save)

    def test_a_save_is_one_insert(self):
        with CaptureQueriesContext(connection) as queries:
            Customer().save()
        self.assertEqual([query["sql"].split()[0] for query in queries], ["INSERT"])

    def test_a_given_id_is_kept_and_saves_as_any_key_does(self):
        Customer(id=7, name="old").save()
        Customer(pk=7, name="new").save()
        self.assertEqual(Customer.objects.values_list("id", "name").get(), (7, "new"))
        self.assertRaises(IntegrityError, Customer.objects.create, id=7)

    def test_every_way_to_insert_draws(self):
        ids = [idgen.next_id(), Customer.objects.create().id]
        ids += [each.id for each in Customer.objects.bulk_create([Customer(), Customer()])]
        ids.append(Member.objects.create().pk)
        copy = Customer.objects.get(id=ids[1])
        copy.id = None
        copy.save()
        ids += [copy.id, Coupon.objects.create().code]
        ids += [each.code for each in Coupon.objects.bulk_create([Coupon(), Coupon()])]
        self.assertEqual(ids, sorted(set(ids)))
        stored = Customer.objects.filter(id__in=ids), Coupon.objects.filter(code__in=ids)
        self.assertEqual([rows.count() for rows in stored], [5, 3])

    def test_a_migration_rebuilds_the_same_field(self):
        for options in [{}, {"primary_key": False, "null": True}, {"editable": True}]:
            field = IdField(**options)
            _, path, _, kwargs = field.deconstruct()
            self.assertEqual(path, "idgen.django.IdField")
            self.assertEqual(kwargs, {"primary_key": True, "editable": False, **options})
            self.assertEqual(field.clone().has_default(), field.has_default())

    def test_a_fixture_without_a_key_gets_one(self):
        before = idgen.next_id()
        (row,) = serializers.deserialize(
            "python", [{"model": "django_site.customer", "fields": {}}]
        )
        row.save()
        self.assertGreater(row.object.id, before)
        self.assertEqual(Customer.objects.get().id, row.object.id)

    def test_an_upsert_gives_each_object_the_id_of_its_row(self):
        for model, id, unique in [(Customer, "id", "email"), (Coupon, "code", "name")]:
            with self.subTest(model):
                old = model.objects.create(**{unique: "old"})
                rows = [model(**{unique: "old"}), model(**{unique: "new"})]
                model.objects.bulk_create(
                    rows, update_conflicts=True, unique_fields=[unique], update_fields=[unique]
                )
                stored = list(model.objects.order_by(id).values_list(id, flat=True))
                self.assertEqual([getattr(row, id) for row in rows], stored)
                self.assertEqual(stored[0], getattr(old, id))

    def test_an_insert_that_ignores_conflicts_leaves_only_given_ids(self):
        Customer.objects.create(email="old")
        rows = [Customer(email="old"), Customer(email="new"), Customer(id=7)]
        Customer.objects.bulk_create(rows, ignore_conflicts=True)
        self.assertEqual([row.id for row in rows], [None, None, 7])
        self.assertEqual(Customer.objects.filter(id__gt=1 << 53).count(), 2)

    @isolate_apps("django_site")
    def test_saving_an_object_that_never_learned_its_ids_keeps_those_of_its_row(self):
        class Ticket(models.Model):
            id = IdField()
            code = IdField(primary_key=False)
            spare = IdField(primary_key=False, null=True)

            class Meta:
                app_label = "django_site"

        with connection.schema_editor() as editor:
            editor.create_model(Ticket)
        stored = Ticket.objects.values_list("code", "spare")
        (ticket,) = Ticket.objects.bulk_create([Ticket(id=7)], ignore_conflicts=True)
        code, spare = stored.get()
        ticket.save()
        self.assertEqual(stored.get(), (code, spare))
        Ticket(id=7).save()  # Here None is the caller's own value, if the column can hold it.
        self.assertEqual(stored.get(), (code, None))

    @isolate_apps("django_site")
    def test_an_upload_is_named_by_the_key_wherever_that_is_declared(self):
        class WithScan(models.Model):
            scan = models.FileField(
                upload_to=lambda row, name: f"{row.pk}/{name}", storage=InMemoryStorage()
            )

            class Meta:
                app_label = "django_site"
                abstract = True

        class Receipt(WithScan):
            id = IdField()

            class Meta:
                app_label = "django_site"

        with connection.schema_editor() as editor:
            editor.create_model(Receipt)
        saved = Receipt.objects.create(scan=ContentFile(b"", "a.png"))
        (bulk,) = Receipt.objects.bulk_create([Receipt(scan=ContentFile(b"", "b.png"))])
        self.assertEqual(
            list(Receipt.objects.order_by("id").values_list("scan", flat=True)),
            [f"{saved.id}/a.png", f"{bulk.id}/b.png"],
        )

    def test_a_database_that_returns_no_columns_leaves_the_right_keys(self):
        second = connections["second"]
        with second.schema_editor() as editor:
            editor.create_model(Customer)
        table = Customer.objects.using("second")

        class Features(type(second.features)):
            can_return_columns_from_insert = can_return_rows_from_bulk_insert = False

        with mock.patch.object(second, "features", Features(second)):
            rows = [table.create(id=7), table.create(email="old"), *table.bulk_create([Customer()])]
            (upserted,) = table.bulk_create(
                [Customer(email="old")],
                update_conflicts=True,
                unique_fields=["email"],
                update_fields=["name"],
            )
        self.assertEqual(rows, list(table.order_by("id")))
        self.assertIsNone(upserted.id)

    def test_a_rounded_id_reaches_no_row(self):
        id = 259_600_000_000_000_000
        Order.objects.create(customer=Customer.objects.create(id=id, name="kept"))
        for rounded in [float(id + 1), Decimal("2.596E+17"), "2.596E+17", float((1 << 53) + 1)]:
            for use in [
                lambda id: Customer.objects.get(id=id),
                lambda id: Customer.objects.filter(id__in=[id]).delete(),
                lambda id: Customer.objects.update_or_create(id=id, defaults={"name": "lost"}),
                lambda id: Customer(id=id, name="lost").save(),
                lambda id: Customer.objects.bulk_create([Customer(id=id)]),
                lambda id: Order.objects.create(customer_id=id),
                lambda id: Order.objects.filter(customer=id).delete(),
                lambda id: Customer(id=id).clean_fields(),
            ]:
                with self.assertRaisesRegex((ValueError, ValidationError), "may have been rounded"):
                    use(rounded)
        self.assertEqual(Order.objects.get().customer.name, "kept")
        self.assertEqual(Customer.objects.create(id=7), Customer.objects.get(id=7.0))

    @isolate_apps("django_site")
    def test_a_database_default_supplies_the_id(self):
        class Note(models.Model):
            id = IdField(db_default=7)
            code = IdField(primary_key=False, db_default=8)

            class Meta:
                app_label = "django_site"

        with connection.schema_editor() as editor:
            editor.create_model(Note)
        self.daemon.fail(idgen.ConnectError("down"))
        for make in [Note.objects.create, lambda: Note.objects.create(id=None)]:
            note = make()
            self.assertEqual((note.id, note.code), (7, 8))
            note.delete()
        (note,) = Note.objects.bulk_create([Note()])
        self.assertEqual((note.id, note.code), (7, 8))
