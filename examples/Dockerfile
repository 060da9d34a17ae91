# An image for `supervisor run --container --image shop-dev`: `docker build -t shop-dev examples`.
# It needs bash and your project's toolchain. The supervisor, its binary and your key stay outside.
# Its root is read-only while it runs: bake dependencies in here, or have `setup` install them into the checkout.
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends git make \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir pytest
