"""These tests need no daemon, but a key in IDGEN_PUBLIC_KEYS."""

from django.contrib.auth.models import User
from django.test import TestCase
from django.urls import reverse

import idgen.testing

from .models import Customer, Order


class ShopTest(TestCase):
    def test_orders_sort_by_age(self):
        with idgen.testing.fake():
            customer = Customer.objects.create(name="Example Ltd")
            orders = Order.objects.bulk_create(Order(customer=customer) for _ in range(3))
        self.assertEqual(list(Order.objects.order_by("id")), orders)

    def test_a_receipt_is_found_only_by_its_public_id(self):
        with idgen.testing.fake():
            order = Order.objects.create(customer=Customer.objects.create(), item="tea")
        url = reverse("receipt", args=[order.id])
        receipt = self.client.get(url).json()
        self.assertEqual((f"/receipts/{receipt['id']}/", receipt["item"]), (url, "tea"))
        with self.assertNumQueries(0):
            self.assertEqual(self.client.get(f"/receipts/{order.id}/").status_code, 404)

    def test_the_admin_draws_only_when_it_saves(self):
        self.client.force_login(User.objects.create_superuser("admin"))
        self.assertContains(self.client.get("/admin/shop/customer/add/"), "order_set-0-item")

        form = {
            "name": "Example Ltd",
            "order_set-TOTAL_FORMS": 2,
            "order_set-INITIAL_FORMS": 0,
            "order_set-0-item": "tea",
        }
        with idgen.testing.fake():
            self.client.post("/admin/shop/customer/add/", form)
        order = Order.objects.get()

        page = f"/admin/shop/customer/{order.customer_id}/change/"
        self.assertContains(self.client.get(page), f'name="order_set-0-id" value="{order.id}"')
        form |= {"order_set-INITIAL_FORMS": 1, "order_set-0-id": order.id}
        self.client.post(page, form | {"order_set-0-item": "coffee"})
        self.assertEqual(Order.objects.values_list("id", "item").get(), (order.id, "coffee"))
