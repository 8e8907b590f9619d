"""An opened agent: its home, journal, platform client and model."""
