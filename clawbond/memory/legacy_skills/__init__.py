"""The three memory skills that clawbond replaces. Start at `takeover.py`."""
