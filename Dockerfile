FROM python:3.11-slim AS build
ARG EXTRAS=""
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./
COPY service service
RUN python -m venv /opt/jackfit \
    && /opt/jackfit/bin/pip install --no-cache-dir -c requirements.lock ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
RUN useradd --system --uid 10001 --create-home jackfit && install -d -o jackfit -m 700 /data
COPY --from=build /opt/jackfit /opt/jackfit
USER 10001
ENV PATH=/opt/jackfit/bin:$PATH JACKFIT_HOST=0.0.0.0 JACKFIT_PORT=8000 JACKFIT_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import os, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(f'http://127.0.0.1:{os.environ[\"JACKFIT_PORT\"]}/readyz')"]
ENTRYPOINT ["jackfit"]
CMD ["serve"]
