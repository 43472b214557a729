from django.contrib import admin

from .models import Customer, Order


class OrderInline(admin.TabularInline):
    model = Order


admin.site.register(Customer, inlines=[OrderInline])
