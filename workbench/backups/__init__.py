"""A backup is a zip file that either database can restore.

manifest.json        the format's version, the migrations applied, and the keys
tables/<model>.jsonl a line of column names, then a line for each row
uploads/<name>       each stored file
"""

FORMAT = 1
MANIFEST = "manifest.json"
TABLES = "tables/"
UPLOADS = "uploads/"
