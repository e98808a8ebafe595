FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md config.example.yaml cli.py ./
COPY reconcilers reconcilers
RUN python -m venv /opt/reconcile \
    && /opt/reconcile/bin/pip install --no-cache-dir --no-compile --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/reconcile /opt/reconcile
# The root is read-only in the pod, so Python would compile each module anew at every start. That includes the standard
# library, whose bytecode the base image deletes. Hashes keep the bytecode valid if a builder resets the files' times.
RUN python -m compileall -q -f --invalidation-mode unchecked-hash \
    /opt/reconcile/lib "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

ARG VERSION
ARG REVISION
LABEL org.opencontainers.image.title="reconcile" \
      org.opencontainers.image.description="Keeps Kubernetes objects in their wanted state by polling." \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION"
ENV PATH=/opt/reconcile/bin:$PATH
USER 65532:65532
ENTRYPOINT ["reconcile"]
