# The two users of the demo shop, for `resthound test --auth`.
- name: alice
  bearer: shop-token-alice
- name: bob
  bearer: shop-token-bob
