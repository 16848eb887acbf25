"""Views of a whole archive or of one clip, and answers about files outside any archive."""
