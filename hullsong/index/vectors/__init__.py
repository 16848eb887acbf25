"""FAISS, as a cache. It proposes clips in a rough order, and the database gives their scores."""
