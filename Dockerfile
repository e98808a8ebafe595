FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md config.example.yaml cli.py ./
COPY reconcilers reconcilers
RUN python -m venv /opt/reconcile && /opt/reconcile/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/reconcile /opt/reconcile
ENV PATH=/opt/reconcile/bin:$PATH
USER 65532:65532
ENTRYPOINT ["reconcile"]
