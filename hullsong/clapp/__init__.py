"""The dual encoder that puts sound and text in one space. Importing the package loads no torch."""
