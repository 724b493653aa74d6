"""The gateway: the shop's public API. It validates requests, relays them and hides what goes wrong behind it."""

from resthound_shop.runtime.app import Service
from resthound_shop.services.gateway import customers, inventory, products, purchases
from resthound_shop.services.gateway.currency import db

service = Service(
    [customers.router, products.router, inventory.router, purchases.router],
    db,
    description=(
        "The API of an online shop. An order is placed, paid and shipped, in that order; it can be cancelled until it "
        "is paid and returned once it is shipped. Amounts are in euro cents. Customers, orders and payments "
        "belong to the user who made them; the rest is shared. A request without a known token is the guest's."
    ),
)
