# The patched server, as a replacement for the official postgres:18 image.
# Build from the repository's root: docker build -f patches/Dockerfile .

# The official image has this base, and so the same collations.
ARG BASE=debian:trixie-slim
# Where PostgreSQL's source package and its extensions come from: a Debian suite, or pgdg.
ARG SOURCE=sid

FROM $BASE AS build
ARG SOURCE

WORKDIR /src
COPY patches/lib/common.sh patches/lib/
COPY patches/packaging patches/packaging
COPY patches/base patches/series patches/*.patch patches/
RUN patches/packaging/build "$SOURCE" /packages && rm -r /build
RUN cd /packages && rm optional/*-dbgsym_* && dpkg-scanpackages . >Packages


FROM $BASE
ARG SOURCE

COPY --from=build /packages /usr/local/share/pgvac/packages
COPY patches/image/prepare patches/image/install-packages /tmp/pgvac/image/
COPY patches/packaging/add-repository /tmp/pgvac/packaging/
RUN /tmp/pgvac/image/prepare less \
    && /tmp/pgvac/image/install-packages "$SOURCE" /usr/local/share/pgvac/packages \
    && rm -r /tmp/pgvac
COPY patches/image/docker-entrypoint.sh backend/src/pgvac/cli/pgvac-describe-binaries /usr/local/bin/

ENV PATH=$PATH:/usr/lib/postgresql/18/bin PG_MAJOR=18 PGDATA=/var/lib/postgresql/18/docker LANG=en_US.utf8
VOLUME /var/lib/postgresql
EXPOSE 5432
# SIGTERM would wait for every client to leave; SIGINT is PostgreSQL's fast shutdown.
STOPSIGNAL SIGINT
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s --retries=5 \
    CMD pg_isready --quiet --host=127.0.0.1 --port="$(sed -n 4p "$PGDATA/postmaster.pid")" \
        --username="${POSTGRES_USER:-postgres}" --dbname=postgres
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
