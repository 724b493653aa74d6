"""The table of flaws that give no 5xx of their own, and that `SHOP_FLAWS=mended` removes.

It is ground truth for evaluation: no tester or check may read it. No two flaws share a check and an operation, so those
two identify a flaw among the faults of a run.
"""

from typing import NamedTuple


class Flaw(NamedTuple):
    name: str
    check: str
    operation: str
    service: str  # whose code is wrong
    needs: str  # what shows it: "requests", "spans", or "injection" of a failure
    description: str
    fail: str = ""  # for injection: the callee, and the ways of failing that show the flaw


_ORDER = "/orders/{order_id}"
_CUSTOMER = "/customers/{customer_id}"
_PRODUCT = "/products/{product_id}"

# fmt: off
FLAWS: tuple[Flaw, ...] = (
    Flaw("others-receipt", "cross_user_access", f"GET {_ORDER}/receipt", "gateway", "requests",
         "The receipt is fetched with the gateway's own rights."),
    Flaw("others-payment", "cross_user_access", "GET /payments/{payment_id}", "payments", "requests",
         "A payment is read by its id alone."),
    Flaw("others-orders-by-filter", "cross_user_access", "GET /orders", "orders", "requests",
         "The filter by customer replaces the filter by user."),
    Flaw("others-customer-changed", "cross_user_access", f"PATCH {_CUSTOMER}", "accounts", "requests",
         "An update does not check the owner."),
    Flaw("others-customer-deleted", "cross_user_access", f"DELETE {_CUSTOMER}", "accounts", "requests",
         "A deletion does not check the owner."),
    Flaw("others-order-cancelled", "cross_user_access", f"POST {_ORDER}/cancellation", "orders", "requests",
         "The order to cancel is loaded with the rights of staff."),
    Flaw("others-address-deleted", "cross_user_access", f"DELETE {_CUSTOMER}/addresses/{{address_id}}", "accounts",
         "requests", "The customer must be the user's own, but the address need not be that customer's."),
    Flaw("order-for-others-customer", "cross_user_access", "POST /orders", "orders", "requests",
         "The body may name another user's customer, who then has the order."),
    Flaw("alerts-stay-on", "lost_write", f"PATCH {_CUSTOMER}", "accounts", "requests",
         "`text_alerts: false` is taken for a field that was left out."),
    Flaw("description-erased", "lost_write", f"PATCH {_PRODUCT}", "catalog", "requests",
         "An update that leaves out the description erases it."),
    Flaw("state-not-stored", "lost_write", f"POST {_CUSTOMER}/addresses", "accounts", "requests",
         "The reply echoes `state`, but the list of columns lacks it."),
    Flaw("comment-cut-short", "lost_write", f"POST {_PRODUCT}/reviews", "catalog", "requests",
         "A comment may have 1,000 characters, and 255 are kept."),
    Flaw("refused-customer-stored", "partial_write", "POST /customers", "accounts", "requests",
         "The date of birth is checked after the customer is stored."),
    Flaw("refused-update-stored", "partial_write", f"PATCH {_PRODUCT}", "catalog", "requests",
         "The other fields are stored before an unknown category is refused."),
    Flaw("refused-transfer-arrives", "partial_write", f"POST {_PRODUCT}/stock/transfers", "stock", "requests",
         "The units arrive before the source is found to lack them."),
    Flaw("opening-points", "read_only_written", "POST /customers", "accounts", "requests",
         "A new customer keeps the `points` that were sent."),
    Flaw("self-featured", "read_only_written", f"PATCH {_PRODUCT}", "catalog", "requests",
         "An update stores `featured`."),
    Flaw("max-price-excluded", "wrong_listing", "GET /products", "catalog", "requests",
         "A product that costs exactly `max_price` is left out."),
    Flaw("status-filtered-after-paging", "wrong_listing", "GET /orders", "orders", "requests",
         "`status` filters the page, not the list, so the list ends early."),
    Flaw("percent-sorted-as-text", "wrong_listing", "GET /coupons", "orders", "requests",
         "Sorted by `percent_off`, 5 comes after 10."),
    Flaw("offset-counts-pages", "wrong_listing", "GET /customers", "accounts", "requests",
         "`offset` is multiplied by `limit`, so paging skips customers."),
    Flaw("one-review-too-many", "wrong_listing", f"GET {_PRODUCT}/reviews", "catalog", "requests",
         "A page has one review more than `limit`."),
    Flaw("deleted-category-listed", "wrong_listing", "GET /categories", "catalog", "requests",
         "Deleted categories are only marked, and the list ignores the mark."),
    Flaw("category-name-twice", "race", "POST /categories", "catalog", "requests",
         "Two requests both find a name free."),
    Flaw("adjustment-overwritten", "race", f"POST {_PRODUCT}/stock/adjustments", "stock", "requests",
         "Two adjustments start from the same level."),
    Flaw("refunded-twice", "race", "POST /payments/{payment_id}/refunds", "payments", "requests",
         "Two refunds both find the whole amount left."),
    Flaw("shipped-twice", "race", f"POST {_ORDER}/shipment", "orders", "requests",
         "Two requests both find the order not yet shipped."),
    Flaw("query-per-order", "repeated_call", "GET /orders", "orders", "spans",
         "Each listed order costs a query for its return."),
    Flaw("call-per-item", "repeated_call", "POST /orders", "orders", "spans",
         "Each item costs a call to the catalog."),
    Flaw("invoice-job-dies", "masked_error", f"POST {_ORDER}/invoice", "orders", "spans",
         "After the 202, the job crashes if there is no VAT number. Its span links to the producer's."),
    Flaw("restocked-twice", "duplicate_write", f"POST {_ORDER}/returns", "orders", "spans",
         "Undamaged goods are queued for restocking twice. The jobs' spans are children of the producers'."),
    Flaw("refused-order-reserves", "partial_write", "POST /orders", "orders", "spans",
         "Stock is reserved before an unknown coupon is refused."),
    Flaw("reserved-twice", "duplicate_write", "POST /orders", "orders", "injection",
         "A reservation without a reply is repeated under a new reference.", "stock: dropped"),
    Flaw("product-without-stock", "partial_write", "POST /products", "catalog", "injection",
         "The product stays when its stock cannot be opened.", "stock: error, refused, dropped"),
    Flaw("charged-but-unpaid", "partial_write", f"POST {_ORDER}/payment", "orders", "injection",
         "When the reply to a charge is lost, the payment stays and the order is unpaid.", "payments: dropped"),
    Flaw("points-never-awarded", "lost_write", f"POST {_ORDER}/payment", "payments", "injection",
         "A failure to award loyalty points is ignored.", "accounts: error, refused"),
    Flaw("cancelled-but-reserved", "lost_write", f"POST {_ORDER}/cancellation", "orders", "injection",
         "A failure to release the stock is ignored.", "stock: error, refused"),
    Flaw("stock-retry-storm", "retry_storm", f"GET {_PRODUCT}", "catalog", "injection",
         "The catalog tries six times without a pause, and the gateway asks it three times.",
         "stock: error, refused, dropped"),
)
# fmt: on
