"""Tests of public IDs in Django's URLs, REST framework, Pydantic and django-ninja."""

import logging
import os
import unittest
from typing import Annotated, Optional
from unittest import mock

from django_site import Customer, Order, SiteTestCase

# isort: split
import ninja
from django.db import connection
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext
from django.urls import path, register_converter, reverse
from pydantic import BaseModel, TypeAdapter, ValidationError
from rest_framework import routers, serializers, viewsets

from idgen.django import public_id_converter
from idgen.public import KeysError, PublicIds
from idgen.pydantic import PublicId
from idgen.rest_framework import ModelSerializer, PublicIdField

KEYS = ["ab" * 32]
ORDERS, CUSTOMERS = PublicIds("order", KEYS), PublicIds("customer", KEYS)
OrderId = Annotated[int, PublicId(ORDERS)]

register_converter(public_id_converter(ORDERS), "order")


def wrong_ones(prefix, id):
    """Return what a visitor might try in place of an ID's public form."""
    right, other = PublicIds(prefix, KEYS).encode(id), PublicIds("other", KEYS).encode(id)
    forged = PublicIds(prefix, ["cd" * 32]).encode(id)
    mistyped = right[:-1] + ("1" if right.endswith("0") else "0")
    renamed = other.replace("other", prefix)
    return [id, str(id), other, renamed, forged, mistyped, right.upper(), right[:-1], True, [right]]


class OrderSerializer(ModelSerializer):
    id = PublicIdField(ORDERS, read_only=True)
    customer = serializers.PrimaryKeyRelatedField(
        queryset=Customer.objects.all(), pk_field=PublicIdField(CUSTOMERS)
    )

    class Meta:
        model = Order
        fields = ("url", "id", "customer")


class OrderViewSet(viewsets.ModelViewSet):
    queryset = Order.objects.all()
    serializer_class = OrderSerializer
    lookup_value_converter = "order"


class OrderSchema(ninja.Schema):
    id: OrderId


api = ninja.NinjaAPI(urls_namespace="public")


@api.post("/", response=OrderSchema)
def find_order(request, body: OrderSchema):
    return Order.objects.get(id=body.id)


router = routers.SimpleRouter(use_regex_path=False)
router.register("orders", OrderViewSet)
urlpatterns = [*router.urls, path("ninja/", api.urls)]


class WebTest(SiteTestCase):
    def run(self, result=None):
        quiet = mock.patch.object(logging.getLogger("django.request"), "disabled", True)
        with override_settings(ROOT_URLCONF=__name__), quiet:
            return super().run(result)

    def post(self, url, body):
        return Client().post(url, body, content_type="application/json")

    def test_rest_framework_shows_and_takes_only_public_ids(self):
        customer = Customer.objects.create()
        created = self.post("/orders/", {"customer": CUSTOMERS.encode(customer.id)}).json()
        order = Order.objects.get(customer=customer)
        url = f"/orders/{ORDERS.encode(order.id)}/"
        want = {"id": ORDERS.encode(order.id), "customer": CUSTOMERS.encode(customer.id)}
        self.assertEqual(created, {"url": f"http://testserver{url}", **want})
        self.assertEqual(reverse("order-detail", args=[order.id]), url)
        self.assertEqual(Client().get(url).json(), created)

    def test_ninja_shows_and_takes_only_public_ids(self):
        body = {"id": ORDERS.encode(Order.objects.create().id)}
        self.assertEqual(self.post("/ninja/", body).json(), body)

    def test_a_wrong_one_is_refused_before_any_query(self):
        order = self.make_order()
        with CaptureQueriesContext(connection) as queries:
            for wrong in wrong_ones("order", order.id):
                self.assertEqual(Client().get(f"/orders/{wrong}/").status_code, 404, wrong)
                self.assertEqual(self.post("/ninja/", {"id": wrong}).status_code, 422, wrong)
            for wrong in wrong_ones("customer", order.customer_id):
                reply = self.post("/orders/", {"customer": wrong})
                self.assertEqual(reply.status_code, 400, wrong)
                self.assertEqual(reply.json(), {"customer": ["Not a valid customer ID."]})
        self.assertEqual(len(queries), 0)


class Row(BaseModel):
    id: OrderId
    parent: Optional[Annotated[int, PublicId(ORDERS, accept_int=True)]] = None


class TypeTest(unittest.TestCase):
    def test_it_is_an_int_in_python_and_a_public_id_in_json(self):
        row = Row(id=ORDERS.encode(7), parent=8)
        self.assertEqual(row.model_dump(), {"id": 7, "parent": 8})
        text = row.model_dump_json()
        self.assertEqual(text, f'{{"id":"{ORDERS.encode(7)}","parent":"{ORDERS.encode(8)}"}}')
        self.assertEqual(Row.model_validate_json(text, strict=True), row)
        for mode in ["validation", "serialization"]:
            schema = Row.model_json_schema(mode=mode)["properties"]["id"]
            self.assertEqual(schema["type"], "string")
            self.assertRegex(ORDERS.encode(7), schema["pattern"])

    def test_a_wrong_one_is_a_validation_error(self):
        for wrong in wrong_ones("order", 7):
            with self.subTest(wrong), self.assertRaises(ValidationError):
                Row(id=wrong)
        with self.assertRaises(ValidationError):
            Row.model_validate_json(f'{{"id":"{ORDERS.encode(7)}","parent":8}}')

    def test_keys_come_from_the_environment_and_their_absence_is_not_the_visitors_fault(self):
        for read in [
            public_id_converter("order")().to_python,
            PublicIdField("order").run_validation,
            TypeAdapter(Annotated[int, PublicId("order")]).validate_python,
        ]:
            with mock.patch.dict(os.environ, IDGEN_PUBLIC_KEYS=""):
                self.assertRaises(KeysError, read, ORDERS.encode(7))
            with mock.patch.dict(os.environ, IDGEN_PUBLIC_KEYS=KEYS[0]):
                self.assertEqual(read(ORDERS.encode(7)), 7)

    def test_no_repr_shows_a_key(self):
        for each in [OrderSerializer(), OrderId, Row.model_fields]:
            self.assertNotIn(KEYS[0][:8], repr(each))
