"""Server-sent events. The database is the truth; an open stream is only a position in a room's log."""
