"""The vector index, a cache. It proposes clips in a rough order, and the database scores them."""

from hullsong.index.vectors.openmp import prepare_for_faiss

prepare_for_faiss()
