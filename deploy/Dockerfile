# From the repository's root: docker build -f deploy/Dockerfile -t socrates-mol .
FROM python:3.11-slim AS build
WORKDIR /source
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY producer producer
COPY shared shared
COPY worker worker
RUN python -m venv /opt/socrates-mol \
    && /opt/socrates-mol/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
# For RDKit's drawing.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 socrates
COPY --from=build /opt/socrates-mol /opt/socrates-mol
ENV PATH=/opt/socrates-mol/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/socrates
ENTRYPOINT ["socrates"]
CMD ["worker"]
