from django.contrib import admin
from django.urls import path, register_converter
from rest_framework.routers import DefaultRouter

from idgen.django import public_id_converter

from .api import CustomerViewSet, OrderViewSet, ReceiptView

register_converter(public_id_converter("order"), "order")

router = DefaultRouter()
router.register("customers", CustomerViewSet)
router.register("orders", OrderViewSet)

urlpatterns = [
    path("admin/", admin.site.urls),
    path("receipts/<order:pk>/", ReceiptView.as_view(), name="receipt"),
    *router.urls,
]
