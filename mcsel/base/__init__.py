"""What every layer uses: arrays, errors, settings, statuses and the registry of variables."""
