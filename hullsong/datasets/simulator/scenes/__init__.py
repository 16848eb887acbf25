"""Single clips of known sounds in varied seas, synthesised from their published descriptions."""
