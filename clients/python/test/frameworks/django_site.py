"""The settings and models of the Django tests. They use PostgreSQL if DATABASE_URL names it."""

import os
import unittest

import django
from django.conf import settings
from django.db import connection, models
from psycopg.conninfo import conninfo_to_dict

import idgen
from idgen.django import IdField
from idgen.testing import fake

SQLITE = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}


def database():
    if "DATABASE_URL" not in os.environ:
        return dict(SQLITE)
    options = conninfo_to_dict(os.environ["DATABASE_URL"])
    name = options.pop("dbname")
    return {"ENGINE": "django.db.backends.postgresql", "NAME": name, "OPTIONS": options}


settings.configure(
    ALLOWED_HOSTS=["testserver"],
    DATABASES={"default": database(), "second": dict(SQLITE)},
    INSTALLED_APPS=["django.contrib.contenttypes", __name__],
    REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None},
    SECRET_KEY="for tests",
)
__path__ = [os.path.dirname(__file__)]  # which lets this module be an app
django.setup()


class Customer(models.Model):
    id = IdField()
    name = models.TextField(blank=True)
    email = models.TextField(blank=True, null=True, unique=True)


class Member(Customer):
    pass


class Tag(models.Model):
    id = models.BigIntegerField(primary_key=True, default=idgen.next_id)


class Coupon(models.Model):
    id = models.AutoField(primary_key=True)
    code = IdField(primary_key=False, unique=True)
    name = models.TextField(blank=True, null=True, unique=True)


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


class SiteTestCase(unittest.TestCase):
    """Runs each test on empty tables, with the fake in place of the daemon."""

    def run(self, result=None):
        for model in [Customer, Tag, Coupon, Order]:
            model.objects.all().delete()
        with fake() as self.daemon:
            return super().run(result)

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
