from django.db import models

from idgen.django import IdField


class Customer(models.Model):
    id = IdField(primary_key=True)
    name = models.CharField(max_length=100)


class Order(models.Model):
    id = IdField(primary_key=True)
    customer = models.ForeignKey(Customer, on_delete=models.CASCADE)
    item = models.CharField(max_length=100)
