# Build from the project's root: docker build --file deploy/Dockerfile --tag xuejian .
FROM python:3.15-slim AS build
COPY . /source
RUN python -m venv /opt/xuejian && /opt/xuejian/bin/pip install --no-cache-dir /source

FROM python:3.15-slim
COPY --from=build /opt/xuejian /opt/xuejian
RUN useradd --system xuejian && install -d -o xuejian -m 700 /var/lib/xuejian
ENV PATH=/opt/xuejian/bin:$PATH XUEJIAN_DATA_DIR=/var/lib/xuejian
USER xuejian
WORKDIR /var/lib/xuejian
VOLUME /var/lib/xuejian
EXPOSE 8000
ENTRYPOINT ["xuejian"]
CMD ["serve", "--host", "0.0.0.0"]
