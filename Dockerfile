FROM python:3.11-slim

# Give PyTorch's index of CPU builds here, to leave out several gigabytes of CUDA.
ARG PIP_EXTRA_INDEX_URL=""
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && useradd --create-home --uid 10001 sentinel \
    && install --directory --owner sentinel --mode 700 /data

USER 10001
ENV SENTINEL_DATA_DIR=/data PYTHONUNBUFFERED=1
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["sentinel"]
CMD ["serve", "--host", "0.0.0.0"]
