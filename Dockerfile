FROM python:3.11-slim

COPY . /tmp/hullsong
RUN pip install --no-cache-dir --constraint /tmp/hullsong/constraints.txt "/tmp/hullsong[apprise,ray]" \
    && rm -r /tmp/hullsong

# faiss-cpu and faiss-gpu are both imported as faiss, so one must be removed to install the other.
ARG FAISS=faiss-cpu
RUN [ "$FAISS" = faiss-cpu ] || (pip uninstall --yes faiss-cpu && pip install --no-cache-dir "$FAISS")

RUN useradd --create-home --uid 1000 hullsong && install -d -o hullsong /archive /weights
USER hullsong
WORKDIR /home/hullsong
# Without this file, a Ray head asks the clouds' metadata servers where it is.
RUN echo "provider: {type: local}" > ray_bootstrap_config.yaml
ENV HULLSONG_ARCHIVE=/archive HF_HOME=/weights RAY_USAGE_STATS_ENABLED=0

EXPOSE 7860
CMD ["hullsong", "serve", "--host", "0.0.0.0", "--allow", "/recordings"]
