"""Timetable, rules, scenarios, connections and schedule: validated data, no I/O."""
