# Build from the repository root: docker build -f deploy/Dockerfile -t topoplan .
# The base uses glibc, since google-re2 and cel-expr-python have no musl wheels.
FROM python:3.11-slim AS helm
ARG TARGETARCH
ARG HELM=helm-v4.2.0-linux-$TARGETARCH.tar.gz
WORKDIR /helm
ADD https://get.helm.sh/$HELM https://get.helm.sh/$HELM.sha256sum ./
RUN sha256sum --check $HELM.sha256sum && tar --extract --strip-components=1 --file $HELM

FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/topoplan \
 && /opt/topoplan/bin/pip install --no-cache-dir -c constraints.txt ".[functions,oidc,postgres,redis]"

FROM python:3.11-slim
COPY --from=build /opt/topoplan /opt/topoplan
COPY --from=helm /helm/helm /usr/local/bin/helm
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home topoplan \
 && install -d -o topoplan -m 700 /data
ENV PATH=/opt/topoplan/bin:$PATH \
    TOPOPLAN_DATA_DIR=/data \
    TOPOPLAN_LOG_FORMAT=json
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["topoplan"]
CMD ["serve", "--host", "0.0.0.0"]
