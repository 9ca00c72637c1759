"""Checkpoints: the completed seeds of a study, stored in an SQLite file so that the study can resume.

A *variant* is one simulation combined with one analysis. A checkpoint stores the settings and the record
layout of each variant, and one record of metrics for each variant and seed. A study that gains cells stores
them as another variant with equal settings, and later studies merge the records of all such variants.
"""
