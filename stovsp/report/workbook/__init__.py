"""The sheets that follow the schedule in a plan's workbook."""
