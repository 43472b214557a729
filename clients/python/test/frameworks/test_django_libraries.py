"""Tests that libraries which know nothing of idgen send an IdField as text."""

import subprocess
import sys
import unittest

from django_site import Coupon, Customer, Order, SiteTestCase

# isort: split
import graphene
import graphene_django
import ninja
import strawberry
import strawberry_django
import tablib
from import_export.formats.base_formats import XLSX
from import_export.resources import modelresource_factory
from ninja.testing import TestClient

from idgen.pydantic import Id


class GraphQLTest(SiteTestCase):
    QUERY = "query($id: ID!) { order(id: $id) { id total voucher { code } } }"

    def check(self, execute):
        order = self.make_order()
        result = execute(self.QUERY, variable_values={"id": str(order.id)})
        self.assertIsNone(result.errors)
        want = {"id": str(order.id), "total": 5, "voucher": {"code": str(order.voucher_id)}}
        self.assertEqual(result.data, {"order": want})

    def test_graphene(self):
        class CouponType(graphene_django.DjangoObjectType):
            class Meta:
                model = Coupon
                fields = ("code",)

        class OrderType(graphene_django.DjangoObjectType):
            class Meta:
                model = Order
                fields = ("id", "total", "voucher")

        class Query(graphene.ObjectType):
            order = graphene.Field(
                OrderType, id=graphene.ID(), resolver=lambda *_, id: Order.objects.get(id=id)
            )

        self.check(graphene.Schema(Query).execute)

    def test_strawberry(self):
        @strawberry_django.type(Coupon)
        class CouponType:
            code: strawberry.auto

        @strawberry_django.type(Order)
        class OrderType:
            id: strawberry.auto
            total: strawberry.auto
            voucher: CouponType

        @strawberry.type
        class Query:
            @strawberry.field
            def order(self, id: strawberry.ID) -> OrderType:
                return Order.objects.get(id=id)

        self.check(strawberry.Schema(Query).execute_sync)


class ImportOrderTest(unittest.TestCase):
    def test_a_library_may_be_imported_before_the_field_or_its_own_module(self):
        script = """
from django.conf import settings
settings.configure()
import {}
from idgen.django import IdField
from rest_framework.serializers import ModelSerializer
print(ModelSerializer().build_standard_field("id", IdField())[0].__name__)
"""
        for first in ["rest_framework.serializers", "idgen.rest_framework"]:
            output = subprocess.check_output([sys.executable, "-c", script.format(first)])
            self.assertEqual(output, b"IdField\n", first)


class NinjaTest(SiteTestCase):
    def test_a_model_schema_sends_strings_and_reads_ints(self):
        class OrderSchema(ninja.ModelSchema):
            class Meta:
                model = Order
                fields = ("id", "total", "customer", "member", "coupon", "voucher", "tags")

        api, received = ninja.NinjaAPI(urls_namespace="models"), []

        @api.post("/", response=OrderSchema)
        def echo(request, body: OrderSchema):
            received.append(body.model_dump())
            return Order.objects.get(id=body.id)

        order = self.make_order()
        order.member = None
        order.save()
        tag = order.tags.get().id
        body = {"id": str(order.id), "customer_id": str(order.customer_id), "tags": [str(tag)]}
        self.assertEqual(
            TestClient(api).post("/", json=body).json(),
            {
                "id": str(order.id),
                "total": 5,
                "customer": str(order.customer_id),
                "member": None,
                "coupon": order.coupon_id,
                "voucher": str(order.voucher_id),
                "tags": [str(tag)],
            },
        )
        self.assertEqual((received[0]["customer"], received[0]["tags"]), (order.customer_id, [tag]))
        self.assertEqual(TestClient(api).post("/", json={"id": float(order.id)}).status_code, 422)
        schema = api.get_openapi_schema(path_prefix="/")["components"]["schemas"]["OrderSchema"]
        self.assertEqual(schema["properties"]["id"]["anyOf"][0]["type"], "string")

    def test_nested_rows_and_the_pydantic_type_are_strings(self):
        class Reply(ninja.Schema):
            id: Id
            order: ninja.orm.create_schema(Order, fields=["customer"], depth=1)

        order, router = self.make_order(), ninja.Router()
        router.get("/", response=Reply)(lambda request: {"id": order.id, "order": order})
        reply = TestClient(router).get("/").json()
        self.assertEqual(reply["id"], str(order.id))
        self.assertEqual(reply["order"]["customer"]["id"], str(order.customer_id))


class SpreadsheetTest(SiteTestCase):
    def test_an_export_is_imported_into_the_same_rows(self):
        orders = [self.make_order() for _ in range(3)]
        names = ("id", "total", "customer", "tags")
        resource = modelresource_factory(Order, meta_options={"fields": names})()
        before = list(Order.objects.order_by("id").values())
        workbook = XLSX().export_data(resource.export(force_native_type=True))  # as the admin does
        sheet = XLSX().create_dataset(workbook)
        self.assertCountEqual(sheet["id"], [str(order.id) for order in orders])
        self.assertEqual(sheet["total"], [5] * 3)
        Order.objects.update(total=0, customer=None)
        resource.import_data(sheet, raise_errors=True)
        self.assertEqual(list(Order.objects.order_by("id").values()), before)

    def test_a_rounded_cell_is_refused(self):
        other = Customer.objects.create(id=259_600_000_000_000_000, name="kept")
        for cell in [float(other.id + 1), "2.596E+17"]:
            sheet = tablib.Dataset([cell, "lost"], headers=["id", "name"])
            with self.assertRaisesRegex(Exception, "may have been rounded"):
                modelresource_factory(Customer)().import_data(sheet, raise_errors=True)
        self.assertEqual(Customer.objects.get().name, "kept")
