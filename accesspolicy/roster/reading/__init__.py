"""Turns a CSV or XLSX file into the people that it lists. Nothing here touches the database."""
