"""Save HLS and Icecast streams as timed WAV files."""
