"""The phrases and the calendar arithmetic behind `periods.find_period`."""
