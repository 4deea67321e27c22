"""Files to tables and curves with units."""
