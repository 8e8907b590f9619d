"""The owner's report: some days of the journal as one HTML file. Start at `file.py`."""
