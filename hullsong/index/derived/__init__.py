"""What is worked out from the stored clips and AIS."""
