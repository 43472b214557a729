from django_site import Customer, Member, Order, SiteTestCase, Tag

# isort: split
from django.db import models
from rest_framework import serializers

import idgen


def serializer(model, fields="__all__", depth=0, **declared):
    meta = type("Meta", (), {"model": model, "fields": fields, "depth": depth})
    return type("Serializer", (serializers.ModelSerializer,), {"Meta": meta, **declared})


class SerializerTest(SiteTestCase):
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

    def test_an_id_in_a_column_of_another_type_keeps_its_usual_field(self):
        class Parcel(models.Model):
            label = models.CharField(max_length=20, default=idgen.next_id)
            unsigned = models.DecimalField(max_digits=20, decimal_places=0, default=idgen.next_id)

            class Meta:
                app_label = "django_site"

        data = dict.fromkeys(["label", "unsigned"], str((1 << 64) - 1))
        for name, id in data.items():
            with self.subTest(name):
                parcel = serializer(Parcel, [name])(data={name: id})
                parcel.is_valid(raise_exception=True)
                self.assertEqual(parcel.data, {name: id})
