# Save as .github/workflows/api.yml, with the place of your copy of Resthound after `uses:`.
name: API
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "0 4 * * 1,4"  # GitHub drops a cache that was not used for seven days

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --wait
      - uses: OWNER/resthound@main
        with:
          spec: openapi.yaml
          url: http://localhost:8080
          args: |
            --budget=3000
            --bearer=${{ secrets.API_TOKEN }}
