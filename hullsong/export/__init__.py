"""Clips, hits and passages as tables, Raven selections, audio or a map, and spectra as netCDF."""

from hullsong.export.job import SUFFIXES, ExportJob, Format
from hullsong.export.run import run_export

__all__ = ["SUFFIXES", "ExportJob", "Format", "run_export"]
