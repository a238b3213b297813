"""XCSF beside the xcsf C library: python -m benchmarks.xcsf"""
