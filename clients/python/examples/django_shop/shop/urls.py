from django.contrib import admin
from django.urls import path
from rest_framework.routers import DefaultRouter

from .api import CustomerViewSet, OrderViewSet

router = DefaultRouter()
router.register("customers", CustomerViewSet)
router.register("orders", OrderViewSet)

urlpatterns = [path("admin/", admin.site.urls), *router.urls]
