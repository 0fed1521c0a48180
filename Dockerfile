# One image for the server and its workers. docs/fleet.md says what a worker's container must be allowed.
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/source
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt '/tmp/source[temporal]' \
    && rm -rf /tmp/source \
    && useradd --create-home --uid 10001 reperform \
    && install --directory --owner reperform --group reperform /data

USER reperform
ENV REPERFORM_HOME=/data/home REPERFORM_CACHE=/data/cache
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["reperform"]
CMD ["serve", "--host", "0.0.0.0"]
