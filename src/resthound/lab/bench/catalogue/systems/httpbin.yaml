about: httpbin 0.10.4, which keeps nothing, and has slow and redirecting operations
source: https://github.com/psf/httpbin
tried: {backends: [local], revision: "0.10.4", how: in the tests}
spec: /spec.json
services:
  httpbin:
    pip: [httpbin==0.10.4, flasgger==0.9.7.1, waitress==3.0.2]
    command: [waitress-serve, "--listen=${HOST}:${PORT}", --threads=16, "httpbin:app"]
    ready: /status/200
    coverage: {probe: python, source: httpbin}
