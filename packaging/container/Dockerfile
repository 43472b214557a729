# `make dist` lays out the build context:
#
#   docker build --tag localhost/idgen:dev dist/image
FROM scratch
ARG TARGETARCH

COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY ${TARGETARCH}/idgen /usr/bin/idgen
# With no shell to run mkdir, copying an empty folder is the way to make one.
COPY --chown=65532:65532 empty /run/idgen
COPY --chown=65532:65532 empty /var/lib/idgen

# The store is Consul outright: containers that each fell to an embedded store
# would issue the same IDs. For PostgreSQL, set IDGEN_STORE=postgres.
ENV PATH=/usr/bin \
    IDGEN_STORE=consul \
    IDGEN_SOCKET=/run/idgen/idgen.sock \
    IDGEN_STATE_DIR=/var/lib/idgen

# A number, so that Kubernetes can verify runAsNonRoot. It must not change, since it owns
# the files in existing volumes. The chart and the manifests choose a less common one.
USER 65532:65532
ENTRYPOINT ["/usr/bin/idgen"]
CMD ["serve"]
