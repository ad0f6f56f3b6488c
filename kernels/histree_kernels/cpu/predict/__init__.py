"""Walk rows down finished trees."""
