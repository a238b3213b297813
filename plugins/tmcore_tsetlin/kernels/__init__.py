"""The compiled part. Importing anything here loads numba, so the estimators do it on first use."""
