"""Tests of idgen.django and idgen.rest_framework, on SQLite. The examples run on PostgreSQL."""

import unittest

import django
from django.conf import settings
from django.db import IntegrityError, connection, models
from django.test.utils import CaptureQueriesContext

import idgen
from idgen.django import IdField
from idgen.testing import fake

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[__name__],
    USE_TZ=True,
)
__path__ = ["."]  # which lets this module be an app
django.setup()

from rest_framework import serializers  # noqa: E402 (it reads the settings)

from idgen.rest_framework import ModelSerializer  # noqa: E402


class Customer(models.Model):
    id = IdField()
    name = models.TextField(blank=True)


class Member(Customer):
    pass


class Tag(models.Model):
    id = models.BigIntegerField(primary_key=True, default=idgen.next_id)


class Coupon(models.Model):
    id = models.AutoField(primary_key=True)
    code = IdField(primary_key=False, unique=True)


class Order(models.Model):
    id = IdField(primary_key=True)
    total = models.BigIntegerField(default=5)
    customer = models.ForeignKey(Customer, models.CASCADE, null=True)
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="perks")
    coupon = models.ForeignKey(Coupon, models.CASCADE, null=True, related_name="+")
    voucher = models.ForeignKey(Coupon, models.CASCADE, null=True, to_field="code")
    tags = models.ManyToManyField(Tag, blank=True)


with connection.schema_editor() as editor:
    for model in [Customer, Member, Tag, Coupon, Order]:
        editor.create_model(model)


def serializer(model, fields="__all__", depth=0, **declared):
    meta = type("Meta", (), {"model": model, "fields": fields, "depth": depth})
    return type("Serializer", (ModelSerializer,), {"Meta": meta, **declared})


class FakeTestCase(unittest.TestCase):
    def run(self, result=None):
        with fake() as self.daemon:
            return super().run(result)


class IdFieldTest(FakeTestCase):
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

    def test_a_given_id_is_kept_and_overwrites_no_row(self):
        Customer(id=7).save()
        self.assertTrue(Customer.objects.filter(id=7).exists())
        self.assertRaises(IntegrityError, Customer(id=7).save)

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


class SerializerTest(FakeTestCase):
    def make_order(self):
        coupon = Coupon.objects.create()
        order = Order.objects.create(
            customer=Customer.objects.create(),
            member=Member.objects.create(),
            coupon=coupon,
            voucher=coupon,
        )
        order.tags.add(Tag.objects.create())
        return order

    def test_ids_and_relations_to_them_are_strings_and_come_back_in(self):
        order = self.make_order()
        want = {
            "total": 5,
            "customer": str(order.customer_id),
            "member": str(order.member_id),
            "coupon": order.coupon_id,
            "voucher": str(order.voucher_id),
            "tags": [str(order.tags.get().id)],
        }
        self.assertEqual(serializer(Order)(order).data, {"id": str(order.id), **want})
        copy = serializer(Order)(data=want)
        copy.is_valid(raise_exception=True)
        new_id = copy.save().id
        self.assertEqual(copy.data, {"id": str(new_id), **want})

    def test_an_absent_relation_is_null(self):
        names = ["customer", "customer_id", "voucher"]
        self.assertEqual(
            serializer(Order, names)(Order.objects.create()).data, dict.fromkeys(names)
        )

    def test_every_other_way_to_name_an_id_gives_a_string(self):
        order = self.make_order()
        customer, member, tag = order.customer, order.member, order.tags.get()
        declared = {
            "buyer": serializers.PrimaryKeyRelatedField(source="customer", read_only=True),
            "labels": serializers.PrimaryKeyRelatedField(source="tags", many=True, read_only=True),
            "buyer_id": serializers.ReadOnlyField(source="customer.id"),
            "buyer_name": serializers.ReadOnlyField(source="customer.name"),
        }
        self.assertEqual(
            serializer(Order, ["pk", "customer_id", *declared], **declared)(order).data,
            {
                "pk": str(order.id),
                "customer_id": str(customer.id),
                "buyer": str(customer.id),
                "labels": [str(tag.id)],
                "buyer_id": str(customer.id),
                "buyer_name": "",
            },
        )
        self.assertEqual(serializer(Tag, ["order_set"])(tag).data, {"order_set": [str(order.id)]})
        self.assertEqual(
            serializer(Member, ["pk", "id", "perks"])(member).data,
            {"pk": str(member.id), "id": str(member.id), "perks": [str(order.id)]},
        )

    def test_nested_rows_have_strings_too(self):
        order = self.make_order()
        data = serializer(Customer, ["order_set"], depth=2)(order.customer).data
        self.assertEqual(data["order_set"][0]["id"], str(order.id))
        self.assertEqual(data["order_set"][0]["voucher"]["code"], str(order.voucher_id))

    def test_input_is_an_integer_or_digits(self):
        order = self.make_order()
        for name in ["customer", "voucher"]:
            id = getattr(order, f"{name}_id")
            for good in [id, f" {id}\n"]:
                self.assertTrue(serializer(Order)(data={name: good}).is_valid(), good)
            for bad in [float(id), True, "1e5", "-1", "9" * 5000, str(1 << 63), [id], {}]:
                refused = serializer(Order)(data={name: bad})
                self.assertFalse(refused.is_valid(), bad)
                self.assertEqual(list(refused.errors), [name])

    def test_a_writable_id_must_fit_its_column_and_be_new(self):
        taken = Tag.objects.create().id
        for id, valid in [(taken + (1 << 40), True), (taken, False), (1 << 63, False)]:
            self.assertEqual(serializer(Tag)(data={"id": str(id)}).is_valid(), valid, id)
