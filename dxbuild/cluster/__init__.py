"""Compiles and links on a Dask cluster. docs/studio.md is its manual.

on the client:     executor, packing, farm, roster
on the scheduler:  keeper
on each machine:   machine, and child in each DXC process
"""
