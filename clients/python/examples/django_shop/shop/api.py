from rest_framework.viewsets import ModelViewSet

from idgen.rest_framework import ModelSerializer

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


class CustomerViewSet(ModelViewSet):
    queryset = Customer.objects.all()
    serializer_class = CustomerSerializer


class OrderViewSet(ModelViewSet):
    queryset = Order.objects.all()
    serializer_class = OrderSerializer
