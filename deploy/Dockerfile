# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.12-slim

RUN useradd --system --create-home workbench && install -d -o workbench -m 700 /data
COPY requirements.txt /tmp/requirements.txt
RUN pip install --no-cache-dir -r /tmp/requirements.txt
COPY . /tmp/source
RUN pip install --no-cache-dir "/tmp/source[grpc,redis,s3,saml]" && rm -r /tmp/source

USER workbench
WORKDIR /home/workbench
ENV WORKBENCH_DATA_DIR=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000 9090
HEALTHCHECK CMD ["python", "-c", "import os, urllib.request as u; u.urlopen('http://127.0.0.1:%s/readyz' % (os.getenv('WORKBENCH_PORT') or os.getenv('PORT') or 8000), timeout=5)"]
ENTRYPOINT ["workbench"]
CMD ["serve", "--host", "0.0.0.0"]
