# One image for all parts: the command, the orchestrator, a run's sidecars, and a tool of RESTberus, RESTgym
# or the Web Fuzzing Evaluations.
FROM python:3.12-slim AS clients
# BuildKit sets this, and a default here would override it.
ARG TARGETARCH
ARG KUBECTL=https://dl.k8s.io/release/v1.34.3/bin/linux/${TARGETARCH:-amd64}/kubectl
ARG HELM=https://get.helm.sh/helm-v4.2.0-linux-${TARGETARCH:-amd64}.tar.gz
WORKDIR /clients
ADD ${KUBECTL} ${KUBECTL}.sha256 ${HELM} ${HELM}.sha256sum ./
RUN echo "$(cat kubectl.sha256)  kubectl" | sha256sum --check \
    && sha256sum --check helm-*.sha256sum \
    && tar --extract --strip-components=1 --file helm-*.tar.gz \
    && install -D --target-directory=bin kubectl helm

FROM python:3.12-slim
COPY --from=clients /clients/bin/ /usr/local/bin/
COPY pyproject.toml README.md /source/
COPY src /source/src
RUN pip install --no-cache-dir '/source[grpc]' && rm -r /source && useradd --uid 1000 --create-home resthound
USER 1000
WORKDIR /home/resthound
ENTRYPOINT ["/usr/local/bin/python3", "-P", "-m", "resthound.cli.container"]
