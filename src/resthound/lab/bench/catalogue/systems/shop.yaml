about: The bundled demo, six FastAPI services with planted faults
tried: {backends: [local, kubernetes], revision: this one, how: in the demo and the tests}
spec: /openapi.json
target: gateway
services:  # -P: a module in the user's folder must not stand in for one that they import
  gateway:
    command: ["${PYTHON}", -P, -m, resthound_shop, gateway]
    ready: /health
    coverage: {probe: python, source: resthound_shop.services.gateway}
    calls: [orders, accounts, catalog, stock, payments]
  orders:
    command: ["${PYTHON}", -P, -m, resthound_shop, orders]
    ready: /health
    coverage: {probe: python, source: resthound_shop.services.orders}
    calls: [catalog, stock, payments, accounts]
  payments:
    command: ["${PYTHON}", -P, -m, resthound_shop, payments]
    ready: /health
    coverage: {probe: python, source: resthound_shop.services.payments}
    calls: [accounts]
  catalog:
    command: ["${PYTHON}", -P, -m, resthound_shop, catalog]
    ready: /health
    coverage: {probe: python, source: resthound_shop.services.catalog}
    calls: [stock]
  accounts:
    command: ["${PYTHON}", -P, -m, resthound_shop, accounts]
    ready: /health
    coverage: {probe: python, source: resthound_shop.services.accounts}
  stock:
    command: ["${PYTHON}", -P, -m, resthound_shop, stock]
    ready: /health
    coverage: {probe: python, source: resthound_shop.services.stock}
