"""Records of what really ran: US on-time records, TIDES tables and plain tables."""
