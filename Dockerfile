FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 halluguard \
    && install --directory --owner halluguard /models

USER 1000
ENV HF_HOME=/models
VOLUME /models
EXPOSE 8000
HEALTHCHECK --start-period=15m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]

# It refuses to start without HALLUGUARD_API_KEY.
ENTRYPOINT ["halluguard", "serve", "--host", "0.0.0.0"]
