# The demo's patched server. It has few build options and no packages, so that it builds in a few minutes.
FROM debian:trixie-slim AS build

WORKDIR /src
COPY scripts/system-packages scripts/
RUN scripts/system-packages build

COPY patches/lib/common.sh patches/lib/compile.sh patches/lib/
COPY patches/base patches/fetch patches/
RUN patches/fetch

COPY patches/bindir patches/series patches/*.patch patches/
COPY scripts/repack-dir scripts/
RUN bin=$(patches/bindir patched) \
    && repack=$(scripts/repack-dir) \
    && mv "${bin%/bin}" /pgsql \
    && cp -r "$repack/lib" "$repack/share" /pgsql \
    && sed -i "s/^#listen_addresses = 'localhost'/listen_addresses = '*'/" /pgsql/share/postgresql.conf.sample \
    && rm -rf /var/cache/pgvac /pgsql/include /pgsql/lib/pgxs /pgsql/lib/*.a


FROM debian:trixie-slim

COPY patches/image/prepare /tmp/
RUN /tmp/prepare libicu76 liblz4-1 libreadline8t64 libssl3t64 libzstd1 zlib1g && rm /tmp/prepare
COPY --from=build /pgsql /usr/local/pgsql
COPY patches/image/docker-entrypoint.sh /usr/local/bin/

ENV PATH=/usr/local/pgsql/bin:$PATH PG_MAJOR=18 PGDATA=/var/lib/postgresql/18/docker LANG=en_US.utf8
VOLUME /var/lib/postgresql
EXPOSE 5432
# SIGTERM would wait for every client to leave; SIGINT is PostgreSQL's fast shutdown.
STOPSIGNAL SIGINT
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s --retries=5 \
    CMD pg_isready --quiet --host=127.0.0.1 --port="$(sed -n 4p "$PGDATA/postmaster.pid")" \
        --username="${POSTGRES_USER:-postgres}" --dbname=postgres
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
