from rest_framework.generics import RetrieveAPIView
from rest_framework.serializers import ModelSerializer
from rest_framework.viewsets import ModelViewSet

from idgen.rest_framework import PublicIdField

from .models import Customer, Order


class CustomerSerializer(ModelSerializer):
    class Meta:
        model = Customer
        fields = ("id", "name", "order_set")
        read_only_fields = ("order_set",)


class OrderSerializer(ModelSerializer):
    class Meta:
        model = Order
        fields = ("id", "customer", "item")


class ReceiptSerializer(ModelSerializer):
    id = PublicIdField("order", read_only=True)

    class Meta:
        model = Order
        fields = ("id", "item")


class ReceiptView(RetrieveAPIView):
    """Shows an order under its public ID, for which IDGEN_PUBLIC_KEYS must be set."""

    queryset = Order.objects.all()
    serializer_class = ReceiptSerializer


class CustomerViewSet(ModelViewSet):
    queryset = Customer.objects.all()
    serializer_class = CustomerSerializer


class OrderViewSet(ModelViewSet):
    queryset = Order.objects.all()
    serializer_class = OrderSerializer
